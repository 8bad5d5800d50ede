//! Adds to a managed toolkit what linkers need and NVIDIA's wheels leave out: the unversioned name
//! of each library, and a stub of the driver's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use model::error::{self, Result};
use services::env::Env;
use services::process;
use services::scratch::Scratch;
use services::toolkit::is_alternate_build;

/// The headers that declare the driver's functions. A toolkit need not have all of them.
const DRIVER_HEADERS: [&str; 4] = ["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaVDPAU.h"];
/// Their header is in a component of its own, and cudarc declares them without it.
const PROFILER_FUNCTIONS: [&str; 3] = ["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"];
/// `CUDA_ERROR_STUB_LIBRARY`, by which a program can tell that it has loaded the stub.
const STUB_STATUS: u32 = 34;

/// It adds only what is missing, so it also completes a toolkit that was installed without these.
pub(super) fn complete(root: &Path, env: &Env) -> Result<()> {
    let lib = root.join("lib");
    let entries = lib.read_dir().map_err(error::io("read", &lib))?;
    for entry in entries {
        let path = entry.map_err(error::io("read", &lib))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((stem, _version)) = name.split_once(".so.")
            && !is_alternate_build(&path)
        {
            link(&name, &lib.join(format!("{stem}.so")))?;
        }
    }
    // nvcc, and many build scripts, look for libraries only under this name.
    link("lib", &root.join("lib64"))?;
    driver_stub(root, env)
}

fn link(target: &str, path: &Path) -> Result<()> {
    if path.is_symlink() || path.exists() {
        return Ok(());
    }
    std::os::unix::fs::symlink(target, path).map_err(error::io("create", path))
}

/// A program that is linked against it asks for the real `libcuda.so.1` when it starts.
fn driver_stub(root: &Path, env: &Env) -> Result<()> {
    let folder = root.join("lib/stubs");
    let stub = folder.join("libcuda.so");
    if stub.exists() {
        return Ok(());
    }
    let scratch = Scratch::new(&folder)?;
    let definitions = driver_functions(&root.join("include"))
        .into_iter()
        .map(|name| format!("int {name}(void) {{ return {STUB_STATUS}; }}\n"));
    let source = scratch.write("stub.c", definitions.collect::<String>())?;
    let built = scratch.path().join("libcuda.so");
    // Kernels build without the stub, so a machine that cannot make it still gets its toolkit.
    if let Err(reason) = compile_stub(&source, &built, env) {
        eprintln!(
            "note: `-lcuda` will not link, since the driver's stub could not be made: {reason}\n\
             Install a C compiler, and run this command again"
        );
        return Ok(());
    }
    fs::rename(&built, &stub).map_err(error::io("write", &stub))
}

fn compile_stub(source: &Path, output: &Path, env: &Env) -> Result<(), String> {
    let mut compilers = ["cc", "gcc", "clang"].into_iter().flat_map(|name| env.programs(name));
    let compiler = compilers.next().ok_or("there is no cc, gcc or clang on PATH")?;
    let mut command = Command::new(&compiler);
    command.args(["-shared", "-fPIC", "-nostdlib", "-Wl,-soname,libcuda.so.1", "-o"]);
    command.arg(output).arg(source);
    let finished = process::run(&mut command).map_err(|error| error.to_string())?;
    let failure = || format!("{} failed: {}", compiler.display(), finished.stderr.trim());
    finished.status.success().then_some(()).ok_or_else(failure)
}

/// Every name of the form `cuName` outside the headers' comments. That takes in each version of a
/// function, whichever macros are defined; a name too many does no harm in a stub.
fn driver_functions(include: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::from(PROFILER_FUNCTIONS.map(str::to_owned));
    for header in DRIVER_HEADERS {
        let bytes = fs::read(include.join(header)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['*', '/'])) {
            // These two macros add a suffix for programs that use the per-thread default stream.
            let suffixes = [("__CUDA_API_PTDS(", "_ptds"), ("__CUDA_API_PTSZ(", "_ptsz")];
            let suffix = suffixes.iter().find(|(call, _)| line.contains(call));
            let words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for word in words.filter(|word| is_function_name(word)) {
                names.insert(word.to_owned());
                names.extend(suffix.map(|(_, suffix)| format!("{word}{suffix}")));
            }
        }
    }
    names
}

fn is_function_name(word: &str) -> bool {
    word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}
