//! Tells gpu-runtime how much stack a kernel's calls through pointers need, as formatting makes.
//!
//! ptxas counts only the frames of direct calls that do not recurse, and the driver otherwise gives a
//! thread 1 KiB. So each kernel gets a variable whose size is what it needs beyond its own frame. One
//! that needs nothing has a single byte, since compute-sanitizer reports a lookup that fails.

use std::collections::HashMap;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::{TargetData, TargetMachine};

use super::super::value::Value;
use super::entries::{launched, link_whole};
use crate::backend::llvm::rust::Kernel;

/// The variable's name is this and the kernel's symbol.
const VARIABLE_PREFIX: &str = "__gpu_stack_";
/// For the registers that a call saves or spills.
const BYTES_PER_CALL: u64 = 96;
/// For functions that are entered again, as those that format a struct in a struct are.
const SPARE_BYTES: u64 = 768;

pub(super) fn state_needs<'c>(
    context: &'c Context,
    module: &Module<'c>,
    kernels: &[Kernel],
    machine: &TargetMachine,
) -> Result<(), String> {
    let mut pointed_to = Value::functions_of(module);
    pointed_to.retain(|function| {
        !function.is_declaration() && function.users().len() > function.calls().len()
    });
    let mut walk = Walk { layout: machine.get_target_data(), pointed_to, depths: HashMap::new() };
    let mut variables = String::new();
    for (function, kernel) in launched(module, kernels).into_iter().zip(kernels) {
        let Depth { bytes, is_hidden } = walk.depth(function);
        let size = if is_hidden { bytes - walk.frame(function) + SPARE_BYTES } else { 1 };
        let name = format!("{VARIABLE_PREFIX}{}", kernel.symbol);
        variables += &format!("@{name} = addrspace(1) global [{size} x i8] zeroinitializer\n");
    }
    link_whole(context, module, &variables, machine)
}

/// The most stack that a call of a function takes, if no function is entered twice.
#[derive(Clone, Copy, Default)]
struct Depth {
    bytes: u64,
    /// Whether ptxas cannot see all of it.
    is_hidden: bool,
}

struct Walk<'m> {
    layout: TargetData,
    /// A call through a pointer may reach any of these that has its type.
    pointed_to: Vec<Value<'m>>,
    depths: HashMap<Value<'m>, Depth>,
}

impl<'m> Walk<'m> {
    fn frame(&self, function: Value) -> u64 {
        function
            .instructions()
            .into_iter()
            .filter_map(|one| one.allocated_bytes(&self.layout))
            .sum()
    }

    fn depth(&mut self, function: Value<'m>) -> Depth {
        if let Some(known) = self.depths.get(&function) {
            return *known;
        }
        // This is what a function finds that leads back to itself.
        self.depths.insert(function, Depth { bytes: 0, is_hidden: true });
        let mut deepest = Depth::default();
        for call in function.instructions() {
            let Some(callee) =
                call.callee().filter(|one| !one.is_inline_asm() && !one.is_declaration())
            else {
                continue;
            };
            let mut callees = vec![callee];
            if !callee.is_function() {
                deepest.is_hidden = true;
                callees = self.pointed_to.clone();
                callees.retain(|one| one.content_type() == call.called_type());
            }
            for callee in callees {
                let below = self.depth(callee);
                deepest.bytes = deepest.bytes.max(below.bytes + BYTES_PER_CALL);
                deepest.is_hidden |= below.is_hidden;
            }
        }
        deepest.bytes += self.frame(function);
        self.depths.insert(function, deepest);
        deepest
    }
}
