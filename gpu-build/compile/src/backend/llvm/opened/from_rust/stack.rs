//! Gives a kernel the stack that its calls through pointers need, as formatting makes.
//!
//! ptxas counts only the frames of direct calls, and the driver otherwise gives a thread 1 KiB. So
//! such a kernel gets a direct call, which is never made, of a function with a large enough frame.

use std::collections::HashMap;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::{TargetData, TargetMachine};

use super::super::insert::{Helpers, Inserter};
use super::super::ir;
use super::super::value::Value;

/// What the driver gives each thread, unless the program or the kernel asks for more.
const DEFAULT_BYTES: u64 = 1024;
/// For the registers that a call saves or spills.
const BYTES_PER_CALL: u64 = 96;
/// For functions that are entered again, as those that format a struct in a struct are.
const SPARE_BYTES: u64 = 384;

pub(super) fn reserve<'c>(
    context: &'c Context,
    module: &Module<'c>,
    launched: &[Value],
    machine: &TargetMachine,
) -> Result<(), String> {
    let mut pointed_to = Value::functions_of(module);
    pointed_to.retain(|function| {
        !function.is_declaration() && function.users().len() > function.calls().len()
    });
    let mut walk = Walk { layout: machine.get_target_data(), pointed_to, depths: HashMap::new() };
    let inserter = Inserter::new(context, module);
    let mut helpers = Helpers::default();
    for kernel in launched {
        let Depth { bytes, is_hidden } = walk.depth(*kernel);
        if is_hidden && bytes + SPARE_BYTES > DEFAULT_BYTES {
            let frame = (bytes + SPARE_BYTES - walk.frame(*kernel)).next_multiple_of(256);
            let holder = helpers.define("frame", "internal void", holder(frame));
            let name = helpers.define("reserve", "void", never_calling(&holder));
            inserter.call_before(kernel.instructions()[0], &name, &[]);
        }
    }
    if helpers.text.is_empty() {
        Ok(())
    } else {
        ir::link_text(context, module, &helpers.text, machine)
    }
}

fn holder(bytes: u64) -> String {
    format!(
        "() noinline {{
           %frame = alloca [{bytes} x i8]
           %at = call i64 asm sideeffect \"mov.u64 $0, %clock64;\", \"=l\"()
           %byte = getelementptr i8, ptr %frame, i64 %at
           store volatile i8 0, ptr %byte
           ret void
         }}"
    )
}

/// No compiler can tell that a launch never has so much shared memory.
fn never_calling(function: &str) -> String {
    format!(
        "() alwaysinline {{
           %bytes = call i32 asm \"mov.u32 $0, %dynamic_smem_size;\", \"=r\"()
           %is_impossible = icmp eq i32 %bytes, -1
           br i1 %is_impossible, label %never, label %always
         never:
           call void @{function}()
           br label %always
         always:
           ret void
         }}"
    )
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
