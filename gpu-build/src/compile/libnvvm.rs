//! libNVVM, NVIDIA's own code generator, in place of LLVM's.

use std::ffi::{c_char, c_int};

use crate::cache::{Entry, Key};
use crate::error::Result;
use crate::llvm::{Generated, Request};
use crate::plan::{DebugInfo, ModulePlan};
use crate::report::Stage;
use crate::session::Session;
use crate::target::Arch;
use crate::toolkit::libraries::{CStrings, Handle, Library};

const OTHER_ROUTE: &str = "before Blackwell, libNVVM reads only LLVM 7 IR, which has typed pointers, and the IR must state \
    `!nvvmir.version` and NVVM's data layout. Remove `libnvvm(true)` to compile it with LLVM, which reads any version";

pub(super) fn generate(
    plan: &ModulePlan,
    request: &Request,
    arch: Arch,
    session: &Session,
) -> Result<Generated> {
    let toolkit = session.toolkit()?;
    let path = toolkit.find_library("nvvm", "nvidia-nvvm")?;
    session.env.watch_file(&path);
    let own = plan.ir.libnvvm.as_deref().unwrap_or_default();
    let precise = u8::from(!request.fast);
    let mut options = vec![
        format!("-arch=compute_{arch}"),
        format!("-opt={}", if request.level == 0 { 0 } else { 3 }),
        format!("-ftz={}", u8::from(request.ftz)),
        format!("-prec-div={precise}"),
        format!("-prec-sqrt={precise}"),
    ];
    options.extend(match request.debug {
        DebugInfo::None => None,
        DebugInfo::Lines => Some("-generate-line-info".into()),
        DebugInfo::Full => Some("-g".into()),
    });
    // It refuses an option that is given twice.
    options.retain(|ours| {
        !own.iter().any(|theirs| theirs.split('=').next() == ours.split('=').next())
    });
    options.extend_from_slice(own);
    let target = Some(&request.program.target);
    let entry = session.cache.pure(
        Key::new("libnvvm").with_stamp(&path).with(&(toolkit.identity, request, &options)),
        || {
            let (ptx, log) =
                session.job(plan.label(target), Stage::Compile, plan.cost(), |_| {
                    compile(Library::open(&path)?, request, &options)
                })?;
            let hint = (!log.contains("unsupported option")).then(|| OTHER_ROUTE.to_owned());
            let warnings: Vec<_> = log.lines().map(str::to_owned).collect();
            Ok(Entry::new(
                warnings,
                ptx.ok_or_else(|| plan.failure(target, format!("libNVVM: {log}"), hint))?,
            ))
        },
    )?;
    Ok(Generated { code: entry.blob.to_vec(), warnings: entry.facts, ..Generated::default() })
}

/// The PTX if it succeeded, and the log.
fn compile(
    nvvm: Library,
    request: &Request,
    options: &[String],
) -> Result<(Option<Vec<u8>>, String)> {
    type Add = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> c_int;
    type Run = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
    let options = CStrings::new(options)?;
    let own = request.program.modules.iter().map(|input| ("nvvmAddModuleToProgram", input));
    // It can take only what is needed from bitcode, and takes all of a library that is text.
    let libraries = request.libraries.iter().map(|input| {
        (
            if input.bytes.starts_with(b"BC") {
                "nvvmLazyAddModuleToProgram"
            } else {
                "nvvmAddModuleToProgram"
            },
            input,
        )
    });
    let inputs = own.chain(libraries);
    // SAFETY: the types are those in nvvm.h, each buffer has the length given, and the program is
    // used only after it has been made.
    unsafe {
        let mut program = nvvm.owner("nvvmDestroyProgram")?;
        let mut status = nvvm
            .function::<unsafe extern "C" fn(*mut Handle) -> c_int>("nvvmCreateProgram")?(
            &mut program.handle,
        );
        for (add, input) in inputs {
            let bytes = input.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&input.bytes);
            let name = CStrings::new([&input.name])?;
            if status == 0 {
                status = nvvm.function::<Add>(add)?(
                    program.handle,
                    bytes.as_ptr(),
                    bytes.len(),
                    name[0],
                );
            }
        }
        // Unverified IR can crash the compiler.
        for step in ["nvvmVerifyProgram", "nvvmCompileProgram"] {
            if status == 0 {
                status = nvvm.function::<Run>(step)?(
                    program.handle,
                    options.len() as c_int,
                    options.as_ptr(),
                );
            }
        }
        let log = String::from_utf8_lossy(&nvvm.text(program.handle, "nvvmGetProgramLog")?)
            .trim()
            .to_owned();
        match status {
            0 => Ok((Some(nvvm.text(program.handle, "nvvmGetCompiledResult")?), log)),
            _ => Ok((None, format!("{log} (error {status})"))),
        }
    }
}
