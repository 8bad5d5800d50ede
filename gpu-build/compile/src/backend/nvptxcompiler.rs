//! nvPTXCompiler: ptxas in this process.
//!
//! NVIDIA ships it only as a static library. So that nobody needs it to compile this crate, the
//! host compiler links it into a shared one the first time that it is asked for.

use std::ffi::{c_char, c_int};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use formats::ptx;
use model::error::{self, Result};
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::scratch::Scratch;
use services::toolkit::Toolkit;
use services::toolkit::shared_library::{CStrings, Handle, Library};
use services::{files, lock, process};

use crate::context::Services;
use crate::unit::Unit;

pub(super) fn archive(toolkit: &Toolkit) -> Result<PathBuf> {
    if cfg!(windows) {
        let problem = "it is not available on Windows. Remove it to use ptxas";
        return Err(error::setting("nvptxcompiler(true)", problem));
    }
    toolkit.find_file("libnvptxcompiler_static.a", "nvidia-nvptxcompiler")
}

pub(super) fn open(unit: Unit, services: Services) -> Result<Library> {
    static LINKING: Mutex<()> = Mutex::new(());
    let archive = archive(services.cuda()?)?;
    let _one_at_a_time = lock(&LINKING);
    let key = Key::new("nvptxcompiler").with(&services.cache.digest_of(&archive));
    let shared = services.out_dir.path.join(format!("nvptxcompiler-{}.so", key.digest()));
    if !shared.exists() {
        let entry = services.cache.pure(key, || {
            let compiler = services.host_compiler(unit.options.host_compiler.as_ref())?.program;
            let job = unit.job(None, Stage::Assemble);
            let bytes = services.runner.run(job, |scratch| link(&archive, &compiler, scratch))?;
            Ok(Entry::new((), bytes))
        })?;
        files::write(&shared, &entry.blob)?;
    }
    Library::open(&shared)
}

fn link(archive: &Path, compiler: &Path, scratch: &Scratch) -> Result<Vec<u8>> {
    let mut command = Command::new(compiler);
    command.args(["-shared", "-s", "-Wl,--whole-archive"]).arg(archive);
    command.args(["-Wl,--no-whole-archive", "-lstdc++", "-lpthread", "-lm"]);
    let finished = process::run(command.arg("-o").arg(scratch.path().join("shared.so")))?;
    if !finished.status.success() {
        let problem = format!("{} could not link it: {}", compiler.display(), finished.stderr);
        return Err(error::in_source(archive, problem));
    }
    scratch.read("shared.so")
}

/// The cubin if it succeeded, and the log.
pub(super) fn assemble(
    library: Library,
    ptx: &[u8],
    options: &[String],
) -> Result<(Option<Vec<u8>>, String)> {
    type Create = unsafe extern "C" fn(*mut Handle, usize, *const u8) -> c_int;
    type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
    let text = ptx::terminated(ptx);
    let options = CStrings::new(options)?;
    // SAFETY: the types are those in nvPTXCompiler.h, and the text is NUL-terminated. A handle that
    // was not made is null, which every function refuses.
    unsafe {
        let create = library.function::<Create>("nvPTXCompilerCreate")?;
        let compile = library.function::<Compile>("nvPTXCompilerCompile")?;
        let mut compiler = library.owner("nvPTXCompilerDestroy")?;
        create(&mut compiler.handle, ptx.len(), text.as_ptr());
        let status = compile(compiler.handle, options.len() as c_int, options.as_ptr());

        let mut log = library.text(compiler.handle, "nvPTXCompilerGetErrorLog")?;
        log.push(b'\n');
        log.extend(library.text(compiler.handle, "nvPTXCompilerGetInfoLog")?);
        // The program calls its input by the file's name, so the library is made to do the same.
        let log = String::from_utf8_lossy(&log).replace("application ptx input", "unit.ptx");
        if status != 0 {
            return Ok((None, log));
        }
        Ok((Some(library.output(compiler.handle, "nvPTXCompilerGetCompiledProgram")?), log))
    }
}
