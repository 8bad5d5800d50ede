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
    /// As it is embedded.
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
        Self {
            name,
            registers: usage.map(|usage| usage.registers),
            shared_bytes: usage.map(|usage| usage.shared_bytes),
            local_bytes,
            spills: spills.or((local_bytes == Some(0)).then(SpillBytes::default)),
        }
    }
}

pub(super) fn run(Arguments { file }: &Arguments) -> Result<Outcome> {
    let bytes = files::read(file)?;
    let modules = read(&bytes, file.extension().is_some_and(|extension| extension == "gpubundle"));
    let modules = modules.map_err(|problem| error::in_source(file, problem))?;
    Ok(Outcome::new(table(&modules), modules.iter().map(json).collect::<Vec<_>>().into()))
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
            // The first byte of either's magic number.
            _ => {
                at += 1 + rest[1..]
                    .iter()
                    .position(|byte| matches!(byte, 0x50 | 0x7f))
                    .unwrap_or(rest.len())
            }
        }
    }
    if modules.is_empty() {
        return Err("it holds no fatbin and no cubin. An executable has only the modules that its code uses".into());
    }
    Ok(modules)
}

fn of_binary(module: &Binary) -> Module {
    let code = |object: &Object| {
        let kernels = module.interface.kernels.iter().filter_map(|kernel| {
            let (_, resources) =
                kernel.resources.iter().find(|(target, _)| *target == object.target)?;
            let resources =
                Some(resources).filter(|_| matches!(object.format, Format::Cubin | Format::Hsaco));
            Some(Kernel::new(
                kernel.name.clone(),
                resources.and_then(|row| row.usage.as_ref()),
                resources.and_then(|row| row.spills),
            ))
        });
        Code { target: object.to_string(), kernels: kernels.collect() }
    };
    let bytes = module.package.embedded_bytes();
    Module {
        name: Some(module.name()),
        bytes,
        objects: module.package.objects.iter().map(code).collect(),
    }
}

fn of_fatbin(bytes: &[u8]) -> Result<Module, String> {
    let entries = fatbin::parse(bytes)?;
    let objects = entries.iter().map(|entry| {
        if entry.kind == Kind::Cubin {
            return Ok(Code {
                target: Target::Nvidia(entry.target).to_string(),
                ..machine_code(&entry.bytes)?
            });
        }
        let kernels = ptx::parse(&entry.bytes)?
            .entries
            .into_iter()
            .map(|kernel| Kernel::new(symbol::name(&kernel.symbol), None, None));
        Ok(Code { target: format!("compute_{}", entry.target), kernels: kernels.collect() })
    });
    Ok(Module {
        name: entries.first().map(|entry| entry.name.clone()).filter(|name| !name.is_empty()),
        bytes: fatbin::length(bytes).unwrap_or_default(),
        objects: objects.collect::<Result<_, String>>()?,
    })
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
        let _ = writeln!(
            text,
            "module {name}: {bytes} bytes, [{targets}]\n  target        registers   shared    local   spills  kernel"
        );
        for Code { target, kernels } in objects {
            for kernel in kernels {
                let spills = kernel.spills.map(|spills| spills.stores);
                let [registers, shared, local, spills] =
                    [kernel.registers, kernel.shared_bytes, kernel.local_bytes, spills]
                        .map(|figure| figure.map_or("-".into(), |figure| figure.to_string()));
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
