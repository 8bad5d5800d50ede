//! Reads the modules in a file, or those of the crates in a folder.

use std::path::{Path, PathBuf};

use formats::fatbin::{self, Kind};
use formats::{cubin, ptx, symbol};
use model::binary::{Binary, Format, Image, Object};
use model::error::{self, Result, gather};
use model::interface::{Bounds, SpillBytes, Usage};
use model::target::{Arch, Target};
use services::files;

use super::super::workspace::Workspace;
use crate::bundle;

pub(super) struct Module {
    /// `None` where the image does not say.
    pub name: Option<String>,
    /// The size of the image as it is embedded, which may be compressed.
    pub bytes: usize,
    pub objects: Vec<Code>,
}

pub(super) struct Code {
    pub object: Object,
    /// It is empty for what is neither machine code nor PTX.
    pub bytes: Vec<u8>,
    pub kernels: Vec<Kernel>,
}

pub(super) struct Kernel {
    pub name: String,
    pub symbol: String,
    /// `None` but for machine code.
    pub usage: Option<Usage>,
    pub code_bytes: Option<u32>,
    /// Only a bundle records them, but a kernel without a stack has none.
    pub spills: Option<SpillBytes>,
    pub bounds: Bounds,
}

impl Kernel {
    fn new(symbol: String, usage: Option<Usage>, bounds: Bounds) -> Self {
        let has_no_stack = usage.as_ref().is_some_and(|usage| usage.local_bytes == 0);
        let spills = has_no_stack.then(SpillBytes::default);
        Self { name: symbol::name(&symbol), symbol, usage, code_bytes: None, spills, bounds }
    }
}

impl Code {
    fn new(arch: Arch, format: Format, bytes: &[u8], kernels: Vec<Kernel>) -> Self {
        let object = Object { target: Target::Nvidia(arch), format, options: String::new() };
        Self { object, bytes: bytes.to_vec(), kernels }
    }
}

impl Module {
    pub fn shown_name(&self) -> &str {
        self.name.as_deref().unwrap_or("(unnamed)")
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<Module>> {
    if !path.is_dir() {
        return read_file(path);
    }
    let images = images_in(path)?;
    if images.is_empty() {
        let problem =
            "no build has left a fatbin, a cubin or a code object for it. Run `cargo check` first";
        return Err(error::in_source(path, problem));
    }
    Ok(gather(images.iter().map(|image| read_file(image)))?.into_iter().flatten().collect())
}

/// Lists the images of each package's latest build in the folder, or those that `compile` wrote there.
fn images_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut outputs = vec![folder.join("gpu-build")];
    if folder.join("Cargo.toml").is_file() || !outputs[0].is_dir() {
        let real = folder.canonicalize().map_err(error::io("read", folder))?;
        let mut packages = Workspace::around(folder)?.packages;
        packages.retain(|package| {
            package.folder.canonicalize().is_ok_and(|own| own.starts_with(&real))
        });
        outputs = packages.iter().filter_map(|package| package.outputs.first().cloned()).collect();
    }
    let mut images = Vec::new();
    for output in outputs {
        let mut cubins = files::matches(&output, "*/*.cubin");
        // A cubin is named after its module and its target.
        cubins.retain(|cubin| !cubin.with_extension("").with_extension("fatbin").exists());
        images.extend(files::matches(&output, "*/*.fatbin").into_iter().chain(cubins));
        images.extend(files::matches(&output, "*/*.hsaco"));
    }
    // The other folders hold intermediate files.
    images.retain(|image| image.parent().is_some_and(|folder| folder.extension().is_none()));
    Ok(images)
}

fn read_file(path: &Path) -> Result<Vec<Module>> {
    let bytes = files::read(path)?;
    let modules = match model::paths::extension(path).as_str() {
        "gpubundle" => of_bundle(&bytes),
        _ if bytes.starts_with(bundle::file::MAGIC) => of_bundle(&bytes),
        "ptx" => of_ptx(&bytes)
            .map(|code| vec![Module { name: None, bytes: bytes.len(), objects: vec![code] }]),
        _ => search(&bytes),
    };
    modules.map_err(|problem| error::in_source(path, problem))
}

fn search(bytes: &[u8]) -> Result<Vec<Module>, String> {
    let mut modules = Vec::new();
    let mut at = 0;
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        let found = if fatbin::length(rest).is_some() {
            Some(of_fatbin(rest))
        } else {
            cubin::length(rest)
                .map(|length| {
                    let code = machine_code(rest.get(..length).unwrap_or(rest))?;
                    Ok(Module { name: None, bytes: length, objects: vec![code] })
                })
                .or_else(|| of_amd(rest))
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
        let problem = "it holds no fatbin, no cubin and no code object of AMD's, which only the feature `llvm` reads. \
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

fn of_bundle(bytes: &[u8]) -> Result<Vec<Module>, String> {
    bundle::file::read(bytes)?.contents.modules.iter().map(of_binary).collect()
}

/// The images have the code, and the interface has the names and all the figures.
fn of_binary(module: &Binary) -> Result<Module, String> {
    let mut in_images = Vec::new();
    for Image { format, bytes, objects, .. } in &module.package.images {
        let codes = match format {
            Format::Fatbin => of_fatbin(bytes)?.objects,
            Format::Cubin => vec![machine_code(bytes)?],
            Format::Ptx => vec![of_ptx(bytes)?],
            Format::Hsaco => of_amd(bytes).transpose()?.map_or(Vec::new(), |module| module.objects),
            Format::Bitcode | Format::OptixIr => Vec::new(),
        };
        in_images.extend(codes.into_iter().map(|code| (objects, code)));
    }
    let mut objects = Vec::new();
    for (index, object) in module.package.objects.iter().enumerate() {
        // A cubin for a family reads as one for the plain target.
        let capability = |object: &Object| object.target.nvidia().map(|arch| arch.capability);
        let mut candidates = Vec::from_iter(in_images.iter().filter(|(holders, code)| {
            holders.contains(&index)
                && code.object.format == object.format
                && capability(&code.object) == capability(object)
        }));
        candidates.sort_by_key(|(_, code)| code.object.target != object.target);
        objects.push(of_object(module, object, candidates.first().map(|(_, code)| code)));
    }
    Ok(Module { name: Some(module.name()), bytes: module.package.embedded_bytes(), objects })
}

fn of_object(module: &Binary, object: &Object, code: Option<&Code>) -> Code {
    let is_machine_code = matches!(object.format, Format::Cubin | Format::Hsaco);
    let mut kernels = Vec::new();
    for kernel in &module.interface.kernels {
        let row = kernel.resources.iter().find(|(target, _)| *target == object.target);
        let Some((_, resources)) = row else { continue };
        let symbol = &kernel.signature.symbol;
        let in_code = code.and_then(|code| code.kernels.iter().find(|one| one.symbol == *symbol));
        // The figures describe machine code, so they say nothing of a target's PTX or bitcode.
        let usage = resources.usage.clone().filter(|_| is_machine_code);
        let plain = Kernel::new(symbol.clone(), usage, resources.bounds.clone());
        kernels.push(Kernel {
            name: kernel.name.clone(),
            code_bytes: in_code.and_then(|one| one.code_bytes),
            spills: resources.spills.filter(|_| is_machine_code).or(plain.spills),
            ..plain
        });
    }
    let bytes = code.map_or(Vec::new(), |code| code.bytes.clone());
    Code { object: object.clone(), bytes, kernels }
}

fn of_fatbin(bytes: &[u8]) -> Result<Module, String> {
    let entries = fatbin::parse(bytes)?;
    let mut objects = Vec::new();
    for entry in &entries {
        let read = if entry.kind == Kind::Cubin { machine_code } else { of_ptx };
        let mut code = read(&entry.bytes)?;
        code.object.target = Target::Nvidia(entry.target);
        objects.push(code);
    }
    let name = entries.first().map(|entry| entry.name.clone()).filter(|name| !name.is_empty());
    Ok(Module { name, bytes: fatbin::length(bytes).unwrap_or_default(), objects })
}

/// Reads the code object of AMD's that starts these bytes, if one does.
#[cfg(feature = "llvm")]
fn of_amd(bytes: &[u8]) -> Option<Result<Module, String>> {
    use formats::hsaco::{self, AmdKernel};
    let bytes = bytes.get(..hsaco::length(bytes)?)?;
    let object = Object {
        target: Target::Amd(hsaco::target(bytes)?),
        format: Format::Hsaco,
        options: String::new(),
    };
    let kernel = |AmdKernel { symbol, resources, .. }| Kernel {
        spills: resources.spills,
        ..Kernel::new(symbol, resources.usage, resources.bounds)
    };
    Some(hsaco::parse(bytes).map(|kernels| {
        let code = Code {
            object,
            bytes: bytes.to_vec(),
            kernels: kernels.into_iter().map(kernel).collect(),
        };
        Module { name: None, bytes: bytes.len(), objects: vec![code] }
    }))
}

#[cfg(not(feature = "llvm"))]
fn of_amd(_: &[u8]) -> Option<Result<Module, String>> {
    None
}

fn of_ptx(bytes: &[u8]) -> Result<Code, String> {
    let arch = ptx::header(bytes)?.target;
    let entries = ptx::parse(bytes)?.entries.into_iter();
    let kernels = entries.map(|entry| Kernel::new(entry.symbol, None, entry.bounds));
    Ok(Code::new(arch, Format::Ptx, bytes, kernels.collect()))
}

fn machine_code(bytes: &[u8]) -> Result<Code, String> {
    let cubin = cubin::parse(bytes)?;
    let kernel = |kernel: cubin::Kernel| Kernel {
        code_bytes: Some(kernel.code_bytes),
        ..Kernel::new(kernel.symbol, Some(kernel.usage), kernel.bounds)
    };
    let kernels = cubin.kernels.into_iter().map(kernel).collect();
    Ok(Code::new(cubin.target, Format::Cubin, bytes, kernels))
}
