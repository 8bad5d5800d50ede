//! `gpu-build inspect`.

use std::fmt::Write;
use std::path::PathBuf;

use formats::fatbin::{self, Kind};
use formats::{cubin, ptx, symbol};
use jzon::{JsonValue, object};
use model::binary::{Binary, Format, Object};
use model::error::{self, Result};
use model::interface::{SpillBytes, Usage};
use model::target::Target;
use services::files;

use super::Outcome;
use crate::bundle;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A fatbin, cubin or .gpubundle; or an executable or library, which is searched for fatbins and cubins.
    file: PathBuf,
}

struct Module {
    /// `None` where the image does not say.
    name: Option<String>,
    /// The size of the image as it is embedded, which may be compressed.
    bytes: usize,
    objects: Vec<Code>,
}

struct Code {
    target: String,
    kernels: Vec<Kernel>,
}

struct Kernel {
    name: String,
    registers: Option<u32>,
    shared_bytes: Option<u32>,
    /// The stack, which is where spills go.
    local_bytes: Option<u32>,
    /// Only a bundle records them, but a kernel without a stack has none.
    spills: Option<SpillBytes>,
}

impl Kernel {
    fn new(name: String, usage: Option<&Usage>, spills: Option<SpillBytes>) -> Self {
        let local_bytes = usage.map(|usage| usage.local_bytes);
        let has_no_stack = local_bytes == Some(0);
        let spills = if has_no_stack { Some(spills.unwrap_or_default()) } else { spills };
        Self {
            name,
            registers: usage.map(|usage| usage.registers),
            shared_bytes: usage.map(|usage| usage.shared_bytes),
            local_bytes,
            spills,
        }
    }
}

pub(super) fn run(Arguments { file }: &Arguments) -> Result<Outcome> {
    let bytes = files::read(file)?;
    let is_named_a_bundle = file.extension().is_some_and(|extension| extension == "gpubundle");
    let modules =
        read(&bytes, is_named_a_bundle).map_err(|problem| error::in_source(file, problem))?;
    let facts: Vec<_> = modules.iter().map(json).collect();
    Ok(Outcome::new(table(&modules), facts.into()))
}

fn read(bytes: &[u8], is_named_a_bundle: bool) -> Result<Vec<Module>, String> {
    if is_named_a_bundle || bytes.starts_with(bundle::file::MAGIC) {
        return Ok(bundle::file::read(bytes)?.contents.modules.iter().map(of_binary).collect());
    }
    let mut modules = Vec::new();
    let mut at = 0;
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        let found = if fatbin::length(rest).is_some() {
            Some(of_fatbin(rest))
        } else {
            cubin::length(rest).map(|length| of_cubin(rest, length))
        };
        match found {
            Some(Ok(module)) => {
                at += module.bytes.max(1);
                modules.push(module);
            }
            // Further in, it is other data that happens to start the same way.
            Some(Err(problem)) if at == 0 => return Err(problem),
            _ => at += 1 + distance_to_magic(&rest[1..]),
        }
    }
    if modules.is_empty() {
        let problem = "it holds no fatbin and no cubin. \
                       An executable has only the modules that its code uses";
        return Err(problem.into());
    }
    Ok(modules)
}

/// How many bytes come before the next that could start a fatbin or a cubin.
fn distance_to_magic(bytes: &[u8]) -> usize {
    const FATBIN_START: u8 = 0x50;
    const ELF_START: u8 = 0x7f;
    let found = bytes.iter().position(|byte| matches!(*byte, FATBIN_START | ELF_START));
    found.unwrap_or(bytes.len())
}

fn of_binary(module: &Binary) -> Module {
    let objects = module.package.objects.iter().map(|object| of_object(module, object));
    Module {
        name: Some(module.name()),
        bytes: module.package.embedded_bytes(),
        objects: objects.collect(),
    }
}

fn of_object(module: &Binary, object: &Object) -> Code {
    let is_machine_code = matches!(object.format, Format::Cubin | Format::Hsaco);
    let mut kernels = Vec::new();
    for kernel in &module.interface.kernels {
        let row = kernel.resources.iter().find(|(target, _)| *target == object.target);
        let Some((_, resources)) = row else { continue };
        let name = kernel.name.clone();
        // The figures describe machine code, so they say nothing of a target's PTX or bitcode.
        if is_machine_code {
            kernels.push(Kernel::new(name, resources.usage.as_ref(), resources.spills));
        } else {
            kernels.push(Kernel::new(name, None, None));
        }
    }
    Code { target: object.to_string(), kernels }
}

fn of_fatbin(bytes: &[u8]) -> Result<Module, String> {
    let entries = fatbin::parse(bytes)?;
    let mut objects = Vec::new();
    for entry in &entries {
        if entry.kind == Kind::Cubin {
            let target = Target::Nvidia(entry.target).to_string();
            objects.push(Code { target, kernels: machine_code(&entry.bytes)?.kernels });
        } else {
            let target = format!("compute_{}", entry.target);
            objects.push(Code { target, kernels: ptx_kernels(&entry.bytes)? });
        }
    }
    let name = entries.first().map(|entry| entry.name.clone()).filter(|name| !name.is_empty());
    Ok(Module { name, bytes: fatbin::length(bytes).unwrap_or_default(), objects })
}

fn ptx_kernels(bytes: &[u8]) -> Result<Vec<Kernel>, String> {
    let mut kernels = Vec::new();
    for entry in ptx::parse(bytes)?.entries {
        kernels.push(Kernel::new(symbol::name(&entry.symbol), None, None));
    }
    Ok(kernels)
}

fn of_cubin(bytes: &[u8], length: usize) -> Result<Module, String> {
    Ok(Module { name: None, bytes: length, objects: vec![machine_code(bytes)?] })
}

fn machine_code(bytes: &[u8]) -> Result<Code, String> {
    let cubin = cubin::parse(bytes)?;
    let kernels = cubin
        .kernels
        .iter()
        .map(|kernel| Kernel::new(symbol::name(&kernel.symbol), Some(&kernel.usage), None));
    Ok(Code { target: Target::Nvidia(cubin.target).to_string(), kernels: kernels.collect() })
}

fn table(modules: &[Module]) -> String {
    let mut text = String::new();
    for Module { name, bytes, objects } in modules {
        let name = name.as_deref().unwrap_or("(unnamed)").escape_debug();
        let targets = model::text::list(objects.iter().map(|code| &code.target));
        let _ = writeln!(text, "module {name}: {bytes} bytes, [{targets}]");
        text += "  target        registers   shared    local   spills  kernel\n";
        for Code { target, kernels } in objects {
            for kernel in kernels {
                let registers = cell(kernel.registers);
                let shared = cell(kernel.shared_bytes);
                let local = cell(kernel.local_bytes);
                let spills = cell(kernel.spills.map(|spills| spills.stores));
                let name = kernel.name.escape_debug();
                let _ = writeln!(
                    text,
                    "  {target:<13} {registers:>9} {shared:>8} {local:>8} {spills:>8}  {name}"
                );
            }
        }
    }
    text
}

/// A figure of the table, or a dash where it is not known.
fn cell(figure: Option<u32>) -> String {
    figure.map_or("-".into(), |figure| figure.to_string())
}

fn json(module: &Module) -> JsonValue {
    let kernel = |kernel: &Kernel| {
        object! {
            name: kernel.name.as_str(),
            registers: kernel.registers,
            shared_bytes: kernel.shared_bytes,
            local_bytes: kernel.local_bytes,
            spills: kernel.spills.map(|spills| object! { stores: spills.stores, loads: spills.loads }),
        }
    };
    let mut objects = Vec::new();
    for code in &module.objects {
        let kernels: Vec<_> = code.kernels.iter().map(kernel).collect();
        objects.push(object! { target: code.target.as_str(), kernels: kernels });
    }
    object! { name: module.name.as_deref(), bytes: module.bytes, objects: objects }
}
