//! nvPTXCompiler: ptxas in this process.
//!
//! NVIDIA ships it only as a static library. So that nobody needs it to compile this crate, the
//! host compiler links it into a shared one the first time that it is asked for.

use std::ffi::{c_char, c_int};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use crate::cache::{Entry, Key};
use crate::error::{Error, Result};
use crate::jobs::lock;
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;
use crate::toolkit::libraries::{CStrings, Handle, Library};
use crate::{files, process};

pub(super) fn archive(session: &Session) -> Result<PathBuf> {
    if cfg!(windows) {
        return Err(Error::setting(
            "nvptxcompiler(true)",
            "it is not available on Windows. Remove it to use ptxas",
        ));
    }
    session.toolkit()?.find_file("libnvptxcompiler_static.a", "nvidia-nvptxcompiler")
}

pub(super) fn open(plan: &ModulePlan, session: &Session) -> Result<Library> {
    static LINKING: Mutex<()> = Mutex::new(());
    let (archive, _one_at_a_time) = (archive(session)?, lock(&LINKING));
    let key = Key::new("nvptxcompiler").with_stamp(&archive);
    let shared = session.output(format!("nvptxcompiler-{}.so", key.digest()));
    if !shared.exists() {
        let entry = session.cache.pure(key, || {
            let compiler = session.host_compiler(plan.options.host_compiler.as_deref())?.program;
            session.job(plan.label(None), Stage::Assemble, plan.cost(), |scratch| {
                let mut command = Command::new(&compiler);
                command.args(["-shared", "-s", "-Wl,--whole-archive"]).arg(&archive).args([
                    "-Wl,--no-whole-archive",
                    "-lstdc++",
                    "-lpthread",
                    "-lm",
                    "-o",
                ]);
                let finished = process::run(command.arg(scratch.path().join("shared.so")))?;
                if !finished.status.success() {
                    return Err(Error::in_source(
                        &archive,
                        format!("{} could not link it: {}", compiler.display(), finished.stderr),
                    ));
                }
                Ok(Entry::new((), scratch.read("shared.so")?))
            })
        })?;
        files::write(&shared, &entry.blob)?;
    }
    Library::open(&shared)
}

/// The cubin if it succeeded, and the log.
pub(super) fn assemble(
    library: Library,
    ptx: &[u8],
    options: &[String],
) -> Result<(Option<Vec<u8>>, String)> {
    let (text, options) = (crate::formats::ptx::terminated(ptx), CStrings::new(options)?);
    // SAFETY: the types are those in nvPTXCompiler.h, and the text is NUL-terminated. A handle that
    // was not made is null, which every function refuses.
    unsafe {
        let mut compiler = library.owner("nvPTXCompilerDestroy")?;
        library.function::<unsafe extern "C" fn(*mut Handle, usize, *const u8) -> c_int>(
            "nvPTXCompilerCreate",
        )?(&mut compiler.handle, ptx.len(), text.as_ptr());
        let compile = library
            .function::<unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int>(
                "nvPTXCompilerCompile",
            )?;
        let status = compile(compiler.handle, options.len() as c_int, options.as_ptr());
        let logs = [
            library.text(compiler.handle, "nvPTXCompilerGetErrorLog")?,
            library.text(compiler.handle, "nvPTXCompilerGetInfoLog")?,
        ];
        let cubin = (status == 0)
            .then(|| library.output(compiler.handle, "nvPTXCompilerGetCompiledProgram"))
            .transpose()?;
        Ok((
            cubin,
            String::from_utf8_lossy(&logs.join(&b'\n'))
                .replace("application ptx input", "unit.ptx"),
        ))
    }
}
