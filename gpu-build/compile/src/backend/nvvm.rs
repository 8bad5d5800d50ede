//! libNVVM, NVIDIA's own code generator, in place of LLVM's.

use std::ffi::{c_char, c_int};

use model::error::{Result, Verdict};
use model::options::DebugInfo;
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::toolkit::shared_library::{CStrings, Handle, Library};

use super::llvm::{Generated, Request};
use crate::context::Services;
use crate::unit::Unit;

const OTHER_ROUTE: &str = "before Blackwell, libNVVM reads only LLVM 7 IR, which has typed \
    pointers, and the IR must state `!nvvmir.version` and NVVM's data layout. \
    Remove `libnvvm(true)` to compile it with LLVM, which reads any version";

/// Compiles the request's IR to PTX. `own` are the options that the user gave for libNVVM.
pub(super) fn generate(
    unit: Unit,
    request: &Request,
    own: &[String],
    services: Services,
) -> Result<Generated> {
    let toolkit = services.cuda()?;
    let path = toolkit.find_library("nvvm", "nvidia-nvvm")?;
    let options = options(request, own);
    let key = Key::new("libnvvm").with(&services.watch_tool(&path)).with(&toolkit.identity);
    let key = key.with(request).with(&options);
    let entry = services.cache.pure(key, || {
        let target = Some(request.program.target.clone());
        let job = unit.job(target.clone(), Stage::Compile);
        let (ptx, log) =
            services.runner.run(job, |_| compile(Library::open(&path)?, request, &options))?;
        let Some(ptx) = ptx else {
            let hint = (!log.contains("unsupported option")).then(|| OTHER_ROUTE.to_owned());
            let refusal = unit.refusal(target, format!("libNVVM: {log}"));
            return Err(refusal.with_hint_from(&|_| hint.clone()));
        };
        Ok(Entry::new(log.lines().map(str::to_owned).collect(), ptx))
    })?;
    Ok(Generated { code: entry.blob.to_vec(), warnings: entry.facts, ..Generated::default() })
}

fn options(request: &Request, own: &[String]) -> Vec<String> {
    let precise = u8::from(!request.fast);
    let mut options = vec![
        format!("-arch={}", request.program.target.to_string().replace("sm_", "compute_")),
        format!("-opt={}", if request.level == 0 { 0 } else { 3 }),
        format!("-ftz={}", u8::from(request.ftz)),
        format!("-prec-div={precise}"),
        format!("-prec-sqrt={precise}"),
    ];
    match request.debug {
        DebugInfo::None => {}
        DebugInfo::Lines => options.push("-generate-line-info".into()),
        DebugInfo::Full => options.push("-g".into()),
    }
    // It refuses an option that is given twice, so the user's replace ours.
    let name = |option: &str| option.split('=').next().unwrap_or_default().to_owned();
    options.retain(|ours| !own.iter().any(|theirs| name(theirs) == name(ours)));
    options.extend_from_slice(own);
    options
}

/// Gives the PTX, or `None` if libNVVM refused the IR, and its log in either case.
fn compile(
    nvvm: Library,
    request: &Request,
    options: &[String],
) -> Result<(Option<Vec<u8>>, String)> {
    type Create = unsafe extern "C" fn(*mut Handle) -> c_int;
    type Add = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> c_int;
    type Run = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
    const ADD_WHOLE: &str = "nvvmAddModuleToProgram";
    const ADD_AS_NEEDED: &str = "nvvmLazyAddModuleToProgram";

    let options = CStrings::new(options)?;
    let mut inputs = Vec::from_iter(request.program.modules.iter().map(|ir| (ADD_WHOLE, ir)));
    for library in &request.libraries {
        // It can take only what is needed from bitcode, but not from text.
        let is_bitcode = library.bytes.starts_with(b"BC");
        let add = if is_bitcode { ADD_AS_NEEDED } else { ADD_WHOLE };
        inputs.push((add, library));
    }
    // SAFETY: the types are those in nvvm.h, each buffer has the length given, and the program is
    // used only after it has been made.
    unsafe {
        let mut program = nvvm.owner("nvvmDestroyProgram")?;
        let mut status = nvvm.function::<Create>("nvvmCreateProgram")?(&mut program.handle);
        for (add, input) in inputs {
            let add = nvvm.function::<Add>(add)?;
            let bytes = formats::without_byte_order_mark(&input.bytes);
            let name = CStrings::new([&input.name])?;
            if status == 0 {
                status = add(program.handle, bytes.as_ptr(), bytes.len(), name[0]);
            }
        }
        // Unverified IR can crash the compiler.
        for step in ["nvvmVerifyProgram", "nvvmCompileProgram"] {
            let step = nvvm.function::<Run>(step)?;
            if status == 0 {
                status = step(program.handle, options.len() as c_int, options.as_ptr());
            }
        }
        let log = nvvm.text(program.handle, "nvvmGetProgramLog")?;
        let log = String::from_utf8_lossy(&log).trim().to_owned();
        match status {
            0 => Ok((Some(nvvm.text(program.handle, "nvvmGetCompiledResult")?), log)),
            _ => Ok((None, format!("{log} (error {status})"))),
        }
    }
}
