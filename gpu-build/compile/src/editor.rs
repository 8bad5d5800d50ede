//! The commands with which clangd reads a build's C++ as its compiler does.

use std::path::{Path, PathBuf};

use model::error::Result;
use model::language::FlagStyle;
use model::options::{CompileOptions, Link};
use model::plan::{Dialect, LibraryPlan, LibrarySource, ModulePlan, Source};
use model::target::{Arch, Capability, Scope, Targets};
use services::files;
use services::toolkit::programs;

use crate::context::Services;

/// An editor's clang may be years older than the toolkit, and refuses a target that it does not know.
const NEWEST_WELL_KNOWN: Capability = Capability(90);
/// clang includes these for every CUDA source. A toolkit may lack the first, and CUDA 13 has dropped the second.
const ASSUMED_HEADERS: [&str; 2] = ["curand_mtgp32_kernel.h", "texture_fetch_functions.h"];
/// For the device's side, or a toolkit that it does not recognise, clang looks `<<<…>>>` up under the name that
/// it had until CUDA 9.2.
const LAUNCH_DECLARATION: &str = "#pragma clang system_header\n\
    extern \"C\" __host__ __device__ int cudaConfigureCall(dim3, dim3, size_t = 0, void* = 0);\n";

/// One entry of `compile_commands.json`. Its folder is the crate's root.
pub struct EditorCommand {
    pub file: PathBuf,
    pub arguments: Vec<String>,
}

/// Makes the commands for CUDA C++ or HIP. It is read as device code, so that `__CUDA_ARCH__` is
/// defined.
pub(crate) fn of_module(plan: &ModulePlan, services: Services) -> Result<Vec<EditorCommand>> {
    let mut language = match arch(&plan.targets) {
        Some(arch) => cuda(arch, &plan.options, services)?,
        None => hip(plan, services),
    };
    language.push("--cuda-device-only".into());
    let command = |source| command(source, &language, &plan.options, services);
    Ok(plan.sources.iter().map(command).collect())
}

pub fn of_library(plan: &LibraryPlan, services: Services) -> Result<Vec<EditorCommand>> {
    let mut commands = Vec::new();
    for LibrarySource { source, dialect, options, targets } in &plan.sources {
        let Some(arch) = arch(targets) else { continue };
        let language = match dialect {
            Dialect::Cuda => cuda(arch, options, services)?,
            Dialect::Cpp => {
                [vec!["-xc++".into(), standard(options)], toolkit_headers(services)?].concat()
            }
            Dialect::C => [vec!["-xc".into()], toolkit_headers(services)?].concat(),
        };
        commands.push(command(source, &language, options, services));
    }
    Ok(commands)
}

/// The newest target that any clang knows, or else the oldest. Few know the families, such as `100f`.
fn arch(targets: &Targets) -> Option<Arch> {
    let all = targets.declared_for_nvidia();
    let arch = *all.iter().rfind(|arch| arch.capability <= NEWEST_WELL_KNOWN).or(all.first())?;
    Some(if arch.scope == Scope::Family { Arch::plain(arch.capability) } else { arch })
}

fn folder(services: Services) -> PathBuf {
    services.out_dir.path.join("clangd.d")
}

fn cuda(arch: Arch, options: &CompileOptions, services: Services) -> Result<Vec<String>> {
    for name in ASSUMED_HEADERS {
        files::write(&folder(services).join(name), b"")?;
    }
    let declaration = folder(services).join("launch.h");
    files::write(&declaration, LAUNCH_DECLARATION.as_bytes())?;
    // clang needs the folder that holds `include`, which under conda is below `targets`.
    let toolkit = services.cuda()?;
    let headers = toolkit.include_dirs();
    let root = headers.first().and_then(|folder| folder.parent()).unwrap_or(&toolkit.root);
    let mut arguments = vec![
        "-xcuda".to_owned(),
        standard(options),
        format!("--cuda-path={}", text(root)),
        format!("--cuda-gpu-arch=sm_{arch}"),
        // It must know this PTX version to offer the instructions of the last five generations.
        "--cuda-feature=+ptx80".into(),
        "--no-cuda-version-check".into(),
        "-Wno-unknown-cuda-version".into(),
        "-nocudalib".into(),
        format!("-idirafter{}", text(&folder(services))),
        "-include".into(),
        text(&declaration),
    ];
    arguments.extend((options.link != Link::None).then(|| "-fgpu-rdc".into()));
    arguments.extend(toolkit_headers(services)?);
    Ok(arguments)
}

fn hip(plan: &ModulePlan, services: Services) -> Vec<String> {
    let mut arguments = vec!["-xhip".into(), standard(&plan.options), "-nogpulib".into()];
    if let Some(chip) = plan.targets.declared.first().map(ToString::to_string) {
        let lanes = if plan.ir.amd.is_wave64(&chip) { 64 } else { 32 };
        arguments.push(format!("--offload-arch={chip}"));
        arguments.push(format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}"));
    }
    let roots = programs::rocm_roots(services.env, plan.ir.rocm.as_deref());
    let root = roots.iter().find(|root| root.join("include/hip").is_dir());
    arguments.extend(root.map(|root| format!("--rocm-path={}", text(root))));
    arguments.extend(["-include".into(), "hip/hip_runtime.h".into()]);
    arguments
}

/// nvcc's default is C++17.
fn standard(options: &CompileOptions) -> String {
    format!("-std={}", options.std.as_deref().unwrap_or("c++17"))
}

/// The system's own folder is left out, since naming it would change the order of the search.
fn toolkit_headers(services: Services) -> Result<Vec<String>> {
    let folders = services.cuda()?.include_dirs();
    let others = folders.iter().filter(|folder| *folder != Path::new("/usr/include"));
    Ok(others.map(|folder| format!("-isystem{}", text(folder))).collect())
}

fn command(
    source: &Source,
    language: &[String],
    options: &CompileOptions,
    services: Services,
) -> EditorCommand {
    let absolute = |path: &Path| services.env.root.join(path);
    let mut arguments = vec!["clang".to_owned(), "-fsyntax-only".into()];
    for (flag, folders) in [("-I", &options.includes), ("-isystem", &options.system_includes)] {
        arguments.extend(folders.iter().map(|folder| format!("{flag}{}", text(&absolute(folder)))));
    }
    arguments.extend_from_slice(language);
    arguments.extend(options.macros.iter().map(|one| one.argument()));
    match options.flag_style {
        FlagStyle::Clang => arguments.extend_from_slice(&options.flags),
        FlagStyle::Nvcc => arguments.extend(preprocessor_flags(&options.flags)),
    }
    let file = absolute(&source.path);
    arguments.push(text(&file));
    EditorCommand { file, arguments }
}

/// What clang needs of the flags that are left for nvcc: the headers that they force in, and the macros and
/// folders that they give the host compiler.
fn preprocessor_flags(flags: &[String]) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut rest = flags.iter();
    while let Some(flag) = rest.next() {
        let (name, value) =
            flag.split_once('=').map_or((flag.as_str(), None), |(name, value)| (name, Some(value)));
        let mut items =
            || value.or_else(|| rest.next().map(String::as_str)).unwrap_or_default().split(',');
        match name {
            "-include" | "--pre-include" => {
                arguments.extend(items().flat_map(|header| ["-include", header]))
            }
            "-Xcompiler" | "--compiler-options" => {
                let is_kept = |item: &&str| {
                    item.len() > 2 && ["-D", "-U", "-I"].iter().any(|start| item.starts_with(start))
                };
                arguments.extend(items().flat_map(str::split_whitespace).filter(is_kept));
            }
            _ => {}
        }
    }
    arguments.into_iter().map(str::to_owned).collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
