//! Keeps the ordering and scope of atomics on NVIDIA's GPUs. LLVM emits every `atomicrmw` as
//! relaxed with device scope, and before release 21 it does much the same to `cmpxchg`.
//!
//! After optimisation, each atomic is replaced with inline PTX. Where PTX has no such instruction,
//! LLVM emits a loop, and fences around the loop give the ordering.

use std::collections::HashSet;

use inkwell::llvm_sys::LLVMOpcode;
use model::target::{Arch, Capability};

use super::insert::{Helpers, Inserter};
use super::ir;
use super::target_module::TargetModule;
use super::value::Value;

/// The first architecture whose atomics have an ordering.
const VOLTA: Capability = Capability(70);
/// The first architecture with clusters.
const HOPPER: Capability = Capability(90);

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Block,
    Cluster,
    Device,
    System,
}

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Generic,
    Global,
    Shared,
}

struct Atomic {
    /// LLVM's name for the operation, such as `umax` or `cmpxchg`.
    operation: String,
    scope: Scope,
    acquires: bool,
    releases: bool,
    is_sequential: bool,
}

pub(super) fn keep_ordering_and_scope(module: &TargetModule, arch: Arch) -> Result<(), String> {
    let inserter = Inserter::new(module);
    let mut helpers = Helpers::default();
    for instruction in Value::instructions_of(module) {
        let Some(atomic) = Atomic::read(instruction, arch) else { continue };
        let operands = instruction.operands();
        // No other thread can reach the stack, and PTX has no atomics there.
        let Some(space) = space_of(operands[0]) else { continue };
        if atomic.needs_no_rewrite(space) {
            continue;
        }
        if let Some(body) = atomic.as_ptx(&operands, space).filter(|_| arch.capability >= VOLTA) {
            let name = helpers.define("atomic", &instruction.type_text(), body);
            inserter.replace_with_call(instruction, &name, &operands);
            continue;
        }
        if atomic.releases {
            let fence = helpers.define("fence", "void", atomic.fence());
            inserter.call_before(instruction, &fence, &[]);
        }
        if atomic.acquires {
            inserter.call_after(instruction, &helpers.define("fence", "void", atomic.fence()));
        }
    }
    if helpers.text.is_empty() {
        return Ok(());
    }
    module.link_text_as_library(&helpers.text)?;
    module.run_passes("always-inline,globaldce")
}

impl Atomic {
    /// Parses the instruction's text, because the C API cannot name a scope.
    fn read(instruction: Value, arch: Arch) -> Option<Self> {
        let keyword = match instruction.opcode()? {
            LLVMOpcode::LLVMAtomicRMW => "atomicrmw",
            LLVMOpcode::LLVMAtomicCmpXchg => "cmpxchg",
            _ => return None,
        };
        let text = instruction.text();
        let (_, rest) = text.split_once(&format!(" = {keyword} "))?;
        let (rest, _) = rest.rsplit_once(", align ")?;
        let words: Vec<_> = rest.split(' ').collect();
        let operation = match words[..] {
            _ if keyword == "cmpxchg" => keyword,
            ["volatile", operation, ..] | [operation, ..] => operation,
            [] => return None,
        };
        // A `cmpxchg` has two orderings, and PTX's one must serve for both.
        let orderings = words.get(words.len().checked_sub(2)?..)?;
        let has = |names: &[&str]| orderings.iter().any(|word| names.contains(word));
        let scope =
            words.iter().find_map(|word| word.strip_prefix("syncscope(\"")?.strip_suffix("\")"));
        Some(Self {
            operation: operation.to_owned(),
            scope: match scope {
                Some("singlethread" | "block" | "wavefront" | "workgroup") => Scope::Block,
                Some("cluster") if arch.capability >= HOPPER => Scope::Cluster,
                Some("cluster" | "device" | "agent") => Scope::Device,
                _ => Scope::System,
            },
            acquires: has(&["acquire", "acq_rel", "seq_cst"]),
            releases: has(&["release", "acq_rel", "seq_cst"]),
            is_sequential: has(&["seq_cst"]),
        })
    }

    /// Whether LLVM's own output is correct. Shared memory never needs more than device scope.
    fn needs_no_rewrite(&self, space: Space) -> bool {
        !self.acquires && !self.releases && (self.scope == Scope::Device || space == Space::Shared)
    }

    fn fence(&self) -> String {
        let scope = match self.scope {
            Scope::Block => "syncscope(\"block\")",
            Scope::Cluster => "syncscope(\"cluster\")",
            Scope::Device => "syncscope(\"device\")",
            Scope::System => "",
        };
        let ordering = if self.is_sequential { "seq_cst" } else { "acq_rel" };
        format!("() alwaysinline {{\nfence {scope} {ordering}\nret void\n}}")
    }

    /// Writes a helper that takes the instruction's operands. Returns `None` if PTX has no such
    /// instruction.
    fn as_ptx(&self, operands: &[Value], space: Space) -> Option<String> {
        let pointer = operands[0].type_text();
        let ty = operands[1].type_text();
        let (bits, class) = match ty.as_str() {
            "i32" => (32, "r"),
            "float" => (32, "f"),
            "i64" | "ptr" => (64, "l"),
            "double" => (64, "d"),
            _ => return None,
        };
        let (operation, negation) = match self.operation.as_str() {
            "add" => ("add.u", ""),
            "sub" => ("add.u", "sub"),
            "fadd" => ("add.f", ""),
            "fsub" => ("add.f", "fneg"),
            "and" => ("and.b", ""),
            "or" => ("or.b", ""),
            "xor" => ("xor.b", ""),
            "xchg" => ("exch.b", ""),
            "cmpxchg" => ("cas.b", ""),
            "min" => ("min.s", ""),
            "max" => ("max.s", ""),
            "umin" => ("min.u", ""),
            "umax" => ("max.u", ""),
            "uinc_wrap" if bits == 32 => ("inc.u", ""),
            "udec_wrap" if bits == 32 => ("dec.u", ""),
            _ => return None,
        };
        let (state_space, address_type) = match space {
            Space::Generic => ("", "ptr"),
            Space::Global => (".global", "ptr addrspace(1)"),
            Space::Shared => (".shared", "ptr addrspace(3)"),
        };
        let cast = if pointer == address_type { "bitcast" } else { "addrspacecast" };
        let mut lines = vec![
            format!("%in_space = {cast} {pointer} %pointer to {address_type}"),
            format!("%address = ptrtoint {address_type} %in_space to i64"),
            match negation {
                "sub" => format!("%operand = sub {ty} 0, %given"),
                "fneg" => format!("%operand = fneg {ty} %given"),
                _ => format!("%operand = bitcast {ty} %given to {ty}"),
            },
        ];
        let atom = format!("{}{state_space}.{operation}{bits}", self.ptx_prefix());
        if self.operation != "cmpxchg" {
            lines.push(format!(
                "%found = call {ty} asm sideeffect \"{atom} $0, [$1], $2;\", \
                 \"={class},l,{class},~{{memory}}\"(i64 %address, {ty} %operand)"
            ));
            let lines = lines.join("\n");
            return Some(format!(
                "({pointer} %pointer, {ty} %given) alwaysinline {{\n{lines}\nret {ty} %found\n}}"
            ));
        }
        let lines = lines.join("\n");
        Some(format!(
            "({pointer} %pointer, {ty} %given, {ty} %new) alwaysinline {{
               {lines}
               %found = call {ty} asm sideeffect \"{atom} $0, [$1], $2, $3;\",
                   \"={class},l,{class},{class},~{{memory}}\"(i64 %address, {ty} %operand, {ty} %new)
               %is_expected = icmp eq {ty} %found, %given
               %first = insertvalue {{ {ty}, i1 }} poison, {ty} %found, 0
               %both = insertvalue {{ {ty}, i1 }} %first, i1 %is_expected, 1
               ret {{ {ty}, i1 }} %both
             }}"
        ))
    }

    /// Writes the PTX instruction up to its scope. Sequential consistency needs a fence before it.
    fn ptx_prefix(&self) -> String {
        let scope = match self.scope {
            Scope::Block => "cta",
            Scope::Cluster => "cluster",
            Scope::Device => "gpu",
            Scope::System => "sys",
        };
        let ordering = match (self.acquires, self.releases) {
            (false, false) => "relaxed",
            (true, false) => "acquire",
            (false, true) => "release",
            (true, true) => "acq_rel",
        };
        let fence = if self.is_sequential { format!("fence.sc.{scope}; ") } else { String::new() };
        format!("{fence}atom.{ordering}.{scope}")
    }
}

/// Infers a pointer's address space, since a generic address is slower and LLVM does not infer it
/// for inline PTX. Returns `None` for memory that is neither global nor shared.
fn space_of(pointer: Value) -> Option<Space> {
    let mut spaces = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![pointer];
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match (value.address_space(), value.opcode()) {
            (Some(1), _) => spaces.push(Space::Global),
            (Some(3), _) => spaces.push(Space::Shared),
            (Some(2..), _) | (_, Some(LLVMOpcode::LLVMAlloca)) => return None,
            (_, Some(LLVMOpcode::LLVMGetElementPtr | LLVMOpcode::LLVMAddrSpaceCast)) => {
                pending.push(value.operands()[0]);
            }
            (_, Some(LLVMOpcode::LLVMSelect)) => pending.extend(&value.operands()[1..]),
            (_, Some(LLVMOpcode::LLVMPHI)) => pending.extend(value.operands()),
            _ if value.is_variable() || is_kernel_argument(value) => spaces.push(Space::Global),
            _ => spaces.push(Space::Generic),
        }
    }
    let first = *spaces.first()?;
    Some(if spaces.iter().all(|space| *space == first) { first } else { Space::Generic })
}

fn is_kernel_argument(value: Value) -> bool {
    let convention = value.parent().and_then(Value::calling_convention);
    value.is_argument() && convention == Some(ir::PTX_KERNEL) && !value.text().contains("byval")
}
