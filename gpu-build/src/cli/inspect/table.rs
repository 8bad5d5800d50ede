//! The list of modules and kernels, with their figures.

use std::fmt::Write;

use jzon::{JsonValue, object};

use super::super::Outcome;
use super::occupancy::{Block, Occupancy};
use super::read::{Code, Kernel, Module};

pub(super) fn run(modules: &[Module], block: Option<Block>) -> Outcome {
    let facts: Vec<_> = modules.iter().map(|module| json(module, block)).collect();
    Outcome::new(modules.iter().map(|module| text(module, block)).collect::<String>(), facts.into())
}

fn text(module: &Module, block: Option<Block>) -> String {
    let name = module.shown_name().escape_debug();
    let targets = model::text::list(module.objects.iter().map(|code| &code.object));
    let more = if block.is_some() { " blocks occupancy limit     " } else { "" };
    let mut text = format!(
        "module {name}: {} bytes, [{targets}]\n  target        registers   shared    local   spills     code {more} kernel\n",
        module.bytes
    );
    for code in &module.objects {
        let target = code.object.to_string();
        for kernel in &code.kernels {
            let usage = kernel.usage.as_ref();
            let registers = cell(usage.map(|usage| usage.registers));
            let shared = cell(usage.map(|usage| usage.shared_bytes));
            let local = cell(usage.map(|usage| usage.local_bytes));
            let spills = cell(kernel.spills.map(|spills| spills.stores));
            let size = cell(kernel.code_bytes);
            let more = match block.map(|block| Occupancy::of(kernel, &code.object.target, block)) {
                Some(Some(Occupancy { blocks, percent, limit })) => {
                    format!(" {blocks:>6} {percent:>8}% {limit:<10}")
                }
                Some(None) => format!(" {0:>6} {0:>9} {0:<10}", "-"),
                None => String::new(),
            };
            let name = kernel.name.escape_debug();
            let _ = writeln!(
                text,
                "  {target:<13} {registers:>9} {shared:>8} {local:>8} {spills:>8} {size:>8} {more} {name}"
            );
        }
    }
    text
}

/// A figure of the table, or a dash where it is not known.
fn cell(figure: Option<u32>) -> String {
    figure.map_or("-".into(), |figure| figure.to_string())
}

fn json(module: &Module, block: Option<Block>) -> JsonValue {
    let object = |code: &Code| {
        let kernels: Vec<_> =
            code.kernels.iter().map(|kernel| kernel_json(kernel, code, block)).collect();
        object! { target: code.object.to_string(), kernels: kernels }
    };
    let objects: Vec<_> = module.objects.iter().map(object).collect();
    object! { name: module.name.as_deref(), bytes: module.bytes, objects: objects }
}

fn kernel_json(kernel: &Kernel, code: &Code, block: Option<Block>) -> JsonValue {
    let usage = kernel.usage.as_ref();
    let mut fields = object! {
        name: kernel.name.as_str(),
        registers: usage.map(|usage| usage.registers),
        shared_bytes: usage.map(|usage| usage.shared_bytes),
        local_bytes: usage.map(|usage| usage.local_bytes),
        spills: kernel.spills.map(|spills| object! { stores: spills.stores, loads: spills.loads }),
        code_bytes: kernel.code_bytes,
    };
    if let Some(block) = block {
        let occupancy = Occupancy::of(kernel, &code.object.target, block);
        fields["occupancy"] = occupancy
            .map(|one| object! { blocks: one.blocks, percent: one.percent, limit: one.limit })
            .into();
    }
    fields
}
