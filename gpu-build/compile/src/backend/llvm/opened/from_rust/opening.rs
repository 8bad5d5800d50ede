//! Removes the first values of shared memory, and the first barriers, where they prove nothing.
//!
//! A kernel fills its shared memory and waits. Its first `publish` then waits, writes and waits again. This file follows every
//! path from the first barrier to the next one or to a return. If no path touches shared memory:
//!
//! - The first barrier is not needed, unless some threads of a block could return while others go on.
//! - Then neither are the first values of memory that every path overwrites whole.
//! - The barrier that opens `publish` is not needed, if no path writes any memory, and no thread can come to it again.
//!
//! All threads of a block lose the same barriers, so those that are left still pair up as before.

use inkwell::llvm_sys::LLVMOpcode::{
    LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMFence, LLVMLoad, LLVMPHI, LLVMRet, LLVMStore,
};
use model::target::Vendor;

use super::super::flow::reachable;
use super::super::insert::Inserter;
use super::super::ir;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::names::{CHECKED_BARRIER, KERNEL_NAME, REPORT};

const FIRST_BARRIER: &str = "__gpu_first_barrier";
const NEEDS_FIRST_VALUES: &str = "__gpu_needs_first_values";
const OVERWRITES: &str = "__gpu_overwrites";
/// The special registers that all threads of a block have alike.
const UNIFORM_REGISTERS: [&str; 3] = [
    "llvm.nvvm.read.ptx.sreg.ctaid.",
    "llvm.nvvm.read.ptx.sreg.nctaid.",
    "llvm.nvvm.read.ptx.sreg.ntid.",
];

/// On AMD's GPUs nothing is removed, since other threads go on after a panic.
pub(super) fn simplify(module: &TargetModule, vendor: Vendor) {
    let inserter = Inserter::new(module);
    let first_barriers = Value::calls_of(module, FIRST_BARRIER);
    let kernels = Vec::from_iter(first_barriers.iter().map(|barrier| barrier.parent()));
    let mut overwritten = Vec::new();
    for (barrier, kernel) in first_barriers.into_iter().zip(&kernels) {
        let is_only_one = kernels.iter().filter(|other| *other == kernel).count() == 1;
        let opening =
            (vendor == Vendor::Nvidia && is_only_one).then(|| Opening::after(barrier)).flatten();
        if opening.as_ref().is_some_and(Opening::stays_together) {
            overwritten.extend(
                opening.iter().flat_map(Opening::overwritten).map(|memory| (*kernel, memory)),
            );
            barrier.erase();
        } else {
            inserter.replace_with_call(barrier, "__gpu_barrier.alone", &[]);
        }
        for publish in
            opening.filter(Opening::needs_no_wait).into_iter().flat_map(|opening| opening.publishes)
        {
            inserter.replace_with_integer(publish, 1);
        }
    }
    for call in Value::calls_of(module, NEEDS_FIRST_VALUES) {
        inserter.replace_with_integer(
            call,
            (!overwritten.contains(&(call.parent(), call.operands()[0]))).into(),
        );
    }
    Value::calls_of(module, OVERWRITES).into_iter().for_each(Value::erase);
}

/// The code between a kernel's first barrier and its next ones.
struct Opening<'m> {
    instructions: Vec<Value<'m>>,
    /// The barriers at which it ends, each of which opens a `publish`.
    publishes: Vec<Value<'m>>,
}

impl<'m> Opening<'m> {
    /// Returns `None` if that code may touch shared memory, or wait at a plain barrier.
    fn after(barrier: Value<'m>) -> Option<Self> {
        let instructions = until_publish(barrier.successors());
        let publishes = Vec::from_iter(instructions.iter().copied().filter(|one| is_publish(*one)));
        instructions
            .iter()
            .all(|one| leaves_shared_memory_alone(*one))
            .then_some(Self { instructions, publishes })
    }

    /// Whether all threads of a block return, or else all come to a `publish`.
    fn stays_together(&self) -> bool {
        let branches = self.instructions.iter().filter(|one| one.successors().len() > 1);
        branches.filter(|branch| !is_uniform(branch.operands()[0])).all(|branch| {
            let later = until_publish(branch.successors());
            !(later.iter().any(|one| one.is(LLVMRet)) && later.iter().any(|one| is_publish(*one)))
        })
    }

    /// Lists the shared memory that each `publish` overwrites whole.
    fn overwritten(&self) -> Vec<Value<'m>> {
        let announced = |publish: &Value<'m>| {
            let earlier = std::iter::successors(publish.previous(), |one| one.previous());
            let calls = earlier.filter(|one| one.callee_name() == OVERWRITES).map(Value::operands);
            Vec::from_iter(
                calls
                    .filter(|operands| {
                        operands[1].integer() == Some(1) && operands[0].is_constant()
                    })
                    .map(|operands| operands[0]),
            )
        };
        let common = |all: Vec<_>, more: Vec<_>| {
            all.into_iter().filter(|memory| more.contains(memory)).collect()
        };
        self.publishes.iter().map(announced).reduce(common).unwrap_or_default()
    }

    fn needs_no_wait(&self) -> bool {
        let writes = |one: &Value| {
            matches!(one.opcode(), Some(LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence))
        };
        let later = reachable(
            self.publishes.iter().flat_map(|publish| publish.successors()),
            Value::successors,
        );
        !self.instructions.iter().any(writes)
            && !later.iter().any(|one| self.publishes.contains(one))
    }
}

fn is_publish(instruction: Value) -> bool {
    instruction.callee_name() == CHECKED_BARRIER
}

fn until_publish(starts: Vec<Value>) -> Vec<Value> {
    reachable(starts, |one| if is_publish(one) { Vec::new() } else { one.successors() })
}

fn leaves_shared_memory_alone(instruction: Value) -> bool {
    let pointer = match instruction.opcode() {
        Some(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => instruction.operands()[0],
        Some(LLVMStore) => instruction.operands()[1],
        _ => {
            let Some(callee) = instruction.callee() else { return true };
            let name = callee.name();
            let is_intrinsic = name.starts_with("llvm.") && !name.starts_with("llvm.mem");
            // A panic that formats could read anything.
            return is_intrinsic
                || callee.is_empty_asm()
                || [CHECKED_BARRIER, OVERWRITES, KERNEL_NAME, REPORT].contains(&&*name);
        }
    };
    let is_elsewhere = |root: &Value| {
        root.is_argument()
            || root.is_alloca()
            || root.is_variable() && root.address_space() != Some(ir::SHARED_MEMORY.into())
    };
    reachable([pointer], Value::bases).iter().filter(|one| one.bases().is_empty()).all(is_elsewhere)
}

/// Whether all threads of a block compute the same value.
fn is_uniform(value: Value) -> bool {
    reachable([value], |one| if one.is_instruction() { one.operands() } else { Vec::new() })
        .into_iter()
        .all(|one| {
            let name = one.callee_name();
            match one.opcode() {
                _ if one.is_call() => {
                    UNIFORM_REGISTERS.iter().any(|start| name.starts_with(start))
                        || name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.")
                }
                Some(LLVMPHI | LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => false,
                _ => !one.is_alloca(),
            }
        })
}
