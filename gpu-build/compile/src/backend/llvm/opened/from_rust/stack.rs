//! Gives a kernel the stack that its recursion and its calls through pointers need, and makes an
//! overflow a panic.
//!
//! ptxas and LLVM count only the frames of direct calls that do not recurse, and the driver otherwise gives a
//! thread 1 KiB. So each kernel gets a variable whose size is what it needs beyond its own frame. One
//! that needs nothing has a single byte, since compute-sanitizer reports a lookup that fails.
//!
//! No size is enough for every recursion, so each call that ptxas cannot bound checks the stack first.
//! The size is then odd. On NVIDIA's GPUs, gpu-runtime writes into the variable how much stack there is.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use inkwell::targets::TargetData;
use model::target::Vendor;

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::call_graph::Paths;
use super::entries::launched;
use super::names::REPORTERS;
use crate::backend::llvm::rust::Kernel;

/// The prefix of the variable's name. The kernel's symbol follows.
const VARIABLE_PREFIX: &str = "__gpu_stack_";
/// The prefix of the functions in `stack.ll`.
const HELPER: &str = "__gpu_stack.";
/// Room for the registers that a call saves or spills.
const BYTES_PER_CALL: u64 = 96;
/// Room for functions that are re-entered, as when formatting nested structs.
const SPARE_BYTES: u64 = 768;
/// Room that a check keeps free, for a call that saves all 255 registers and to report the
/// overflow.
const RESERVED_BYTES: u64 = 1024 + 256;

pub(super) fn reserve(
    module: &TargetModule,
    kernels: &[Kernel],
    vendor: Vendor,
) -> Result<(), String> {
    let mut pointed_to = Value::functions_of(module);
    pointed_to.retain(|function| {
        !function.is_declaration() && function.users().len() > function.calls().len()
    });
    let mut walk =
        Walk { layout: module.machine.get_target_data(), pointed_to, depths: HashMap::new() };
    let launched = launched(module, kernels);
    let depths = Vec::from_iter(launched.iter().map(|function| walk.depth(*function)));
    let unbounded = Vec::from_iter(launched.iter().map(|function| walk.unbounded_calls(*function)));
    let checked: HashMap<_, _> = unbounded.iter().flatten().copied().collect();
    let to_checks = Paths::to(checked.keys().filter_map(|call| call.parent()));

    let inserter = Inserter::new(module);
    let mut text = if checked.is_empty() { String::new() } else { helpers(vendor) };
    for (index, (function, kernel)) in launched.iter().zip(kernels).enumerate() {
        let variable = format!("{VARIABLE_PREFIX}{}", kernel.symbol);
        let beyond_frame = depths[index].bytes - walk.frame(*function) + SPARE_BYTES;
        let start = function.instructions().into_iter().find(|one| !one.is_alloca());
        let size = match start {
            Some(start) if !unbounded[index].is_empty() => {
                let size = (beyond_frame + RESERVED_BYTES) | 1;
                let name = inserter.string(&kernel.name());
                inserter.call_before(start, &format!("{HELPER}of.{index}"), &[name]);
                let _ = writeln!(
                    text,
                    "define void @{HELPER}of.{index}(ptr %kernel) alwaysinline {{\n\
                     call void @{HELPER}begin(ptr addrspace(1) @{variable}, i64 {size}, ptr %kernel)\nret void\n}}"
                );
                size
            }
            Some(start) if depths[index].is_hidden => {
                if to_checks.exists_from(*function) {
                    inserter.call_before(start, &format!("{HELPER}unlimited"), &[]);
                }
                beyond_frame.next_multiple_of(2)
            }
            _ => 1,
        };
        let _ = writeln!(
            text,
            "@{variable} = addrspace(1) externally_initialized global [{size} x i8] zeroinitializer, align 8"
        );
    }
    for call in Value::instructions_of(module) {
        if let Some(bytes) = checked.get(&call) {
            let bytes = inserter.integer(bytes + RESERVED_BYTES);
            inserter.call_before(call, &format!("{HELPER}check"), &[bytes]);
        }
    }
    module.link_text(&text)?;
    for function in
        Value::functions_of(module).into_iter().filter(|one| one.name().starts_with(HELPER))
    {
        function.make_internal();
    }
    if checked.is_empty() { Ok(()) } else { module.run_passes("always-inline") }
}

fn helpers(vendor: Vendor) -> String {
    let (own, scope) = match vendor {
        Vendor::Nvidia => (include_str!("stack_nvidia.ll"), "\"block\""),
        Vendor::Amd => (include_str!("stack_amd.ll"), "\"workgroup\""),
    };
    own.to_owned() + &include_str!("stack.ll").replace("\"block\"", scope)
}

/// The most stack that a call of a function takes, with one level of recursion.
#[derive(Clone, Copy, Default)]
struct Depth {
    bytes: u64,
    /// Whether part of the depth is hidden from ptxas.
    is_hidden: bool,
    /// Whether part of it is hidden even on paths that do not panic.
    is_unbounded: bool,
}

struct Walk<'m> {
    layout: TargetData,
    /// The functions whose address is taken. An indirect call may reach any that has its type.
    pointed_to: Vec<Value<'m>>,
    depths: HashMap<Value<'m>, Depth>,
}

impl<'m> Walk<'m> {
    fn frame(&self, function: Value) -> u64 {
        function.instructions().iter().filter_map(|one| one.allocated_bytes(&self.layout)).sum()
    }

    /// Lists the functions that an instruction may call, and says whether the call is indirect.
    fn callees(&self, call: Value<'m>) -> (Vec<Value<'m>>, bool) {
        match call.callee().filter(|one| !one.is_inline_asm() && !one.is_declaration()) {
            None => (Vec::new(), false),
            Some(callee) if callee.is_function() => (vec![callee], false),
            Some(_) => {
                let has_its_type = |one: &&Value| one.content_type() == call.called_type();
                (self.pointed_to.iter().filter(has_its_type).copied().collect(), true)
            }
        }
    }

    fn depth(&mut self, function: Value<'m>) -> Depth {
        if let Some(known) = self.depths.get(&function) {
            return *known;
        }
        // A recursive call finds this entry, and so counts the frame a second time.
        let frame = self.frame(function);
        self.depths.insert(function, Depth { bytes: frame, is_hidden: true, is_unbounded: true });
        let mut deepest = Depth::default();
        for call in function.instructions() {
            let (callees, is_indirect) = self.callees(call);
            deepest.is_hidden |= is_indirect;
            deepest.is_unbounded |= is_indirect;
            for callee in callees {
                let below = self.depth(callee);
                deepest.bytes = deepest.bytes.max(below.bytes + BYTES_PER_CALL);
                deepest.is_hidden |= below.is_hidden;
                deepest.is_unbounded |= below.is_unbounded && !is_reporter(callee);
            }
        }
        deepest.bytes += frame;
        self.depths.insert(function, deepest);
        deepest
    }

    /// Lists the calls below a kernel that need a check, with the bytes used until the next check.
    fn unbounded_calls(&mut self, kernel: Value<'m>) -> Vec<(Value<'m>, u64)> {
        let mut found = Vec::new();
        let mut seen = HashSet::from([kernel]);
        let mut pending = vec![kernel];
        while let Some(function) = pending.pop() {
            for call in function.instructions() {
                let (mut callees, is_indirect) = self.callees(call);
                callees.retain(|callee| !is_reporter(*callee));
                if is_indirect || callees.iter().any(|callee| self.depth(*callee).is_unbounded) {
                    let most = callees.iter().map(|callee| self.bytes_to_next_check(*callee)).max();
                    found.push((call, most.unwrap_or(0)));
                    pending.extend(callees.into_iter().filter(|callee| seen.insert(*callee)));
                }
            }
        }
        found
    }

    fn bytes_to_next_check(&mut self, function: Value<'m>) -> u64 {
        let mut deepest = 0;
        for call in function.instructions() {
            if let (callees, false) = self.callees(call)
                && let [callee] = callees[..]
                && !is_reporter(callee)
                && !self.depth(callee).is_unbounded
            {
                deepest = deepest.max(self.depth(callee).bytes + BYTES_PER_CALL);
            }
        }
        self.frame(function) + deepest
    }
}

/// Whether the function reports a panic. A reporter needs no check: it writes the location before
/// it formats the message, so the host sees the panic even if the stack then overflows.
fn is_reporter(function: Value) -> bool {
    REPORTERS.contains(&function.name().as_str())
}
