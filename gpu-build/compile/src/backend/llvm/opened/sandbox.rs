//! Runs LLVM so that its errors come back as values.
//!
//! By default LLVM ends the process on a diagnostic of error severity, and on a fatal error. The
//! first are collected here. A fatal error cannot return into LLVM, so each job has a thread of
//! its own, which reports the error and then sleeps for good.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Once, mpsc};

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core};
use inkwell::targets::{InitializationConfig, Target};
use model::options::Ir;
use model::target::Vendor;

use super::library::Library;
use super::{describe, from_rust, generate, ir, nvidia};
use crate::backend::llvm::{Described, Failure, Generated, Identity, Llvm, Program, Request, rust};

impl Llvm for Library {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn vendor(&self, input: &Ir) -> Result<Option<Vendor>, String> {
        let input = input.clone();
        run(move |context| ir::vendor(&ir::parse(context, &input)?))
    }

    fn describe(&self, program: &Program) -> Result<Described, String> {
        let program = program.clone();
        run(move |context| describe::describe(context, &program))
    }

    fn generate(&self, request: &Request) -> Result<Generated, Failure> {
        let request = request.clone();
        run(move |context| {
            let generated = generate::generate(context, &request)?;
            Ok(Generated { warnings: WARNINGS.take(), ..generated })
        })
    }

    fn empty_ptx(&self, features: &str) -> Result<Vec<u8>, String> {
        let features = features.to_owned();
        run(move |context| nvidia::empty_ptx(context, &features))
    }

    fn link_rust(&self, crates: rust::Crates) -> Result<rust::Linked, String> {
        run(move |context| from_rust::link(context, &crates))
    }

    fn retarget_rust(&self, request: &rust::Request) -> Result<rust::Retargeted, String> {
        let request = request.clone();
        run(move |context| from_rust::retarget(context, &request))
    }
}

type Reporter = Box<dyn FnOnce(String)>;

thread_local! {
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static ON_FATAL: RefCell<Option<Reporter>> = const { RefCell::new(None) };
}

/// The errors that LLVM has reported on this thread since the last call.
pub(super) fn check() -> Result<(), String> {
    let errors = ERRORS.take();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
}

/// A context whose diagnostics are collected, so that they do not end the process.
pub(super) fn new_context() -> Context {
    let context = Context::create();
    // SAFETY: the context is alive, and the handler needs no data.
    unsafe {
        core::LLVMContextSetDiagnosticHandler(context.raw(), Some(diagnostic), std::ptr::null_mut())
    };
    context
}

fn run<T: Send + 'static, E: From<String> + Send + 'static>(
    work: impl FnOnce(&Context) -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        Target::initialize_nvptx(&InitializationConfig::default());
        Target::initialize_amd_gpu(&InitializationConfig::default());
        // SAFETY: the handler never returns, as LLVM requires, and it is installed once.
        unsafe { inkwell::support::error_handling::install_fatal_error_handler(fatal) };
    });
    let (sender, receiver) = mpsc::channel();
    let on_fatal = sender.clone();
    let job = move || {
        let report = move |message: String| {
            let _ = on_fatal.send(Err(message.into()));
        };
        ON_FATAL.set(Some(Box::new(report)));
        let context = new_context();
        let result = work(&context);
        // An error that LLVM reported is the cause of any that the work returned, so it wins.
        let result = match check() {
            Ok(()) => result,
            Err(errors) => Err(E::from(errors)),
        };
        let _ = sender.send(result);
    };
    let thread = std::thread::Builder::new().stack_size(services::jobs::STACK_BYTES).spawn(job);
    thread.map_err(|error| format!("could not start a thread for LLVM: {error}"))?;
    receiver.recv().unwrap_or_else(|_| {
        Err("LLVM's bindings panicked on this IR; their message is above".to_owned().into())
    })
}

extern "C" fn fatal(reason: *const c_char) {
    // SAFETY: LLVM passes a NUL-terminated string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let message = format!("{}\nLLVM cannot go on: {reason}", ERRORS.take().join("\n"));
    match ON_FATAL.take() {
        Some(report) => report(message.trim().to_owned()),
        // The program uses LLVM itself, on a thread that is not ours. Returning ends the process.
        None => return eprintln!("{message}"),
    }
    loop {
        std::thread::park();
    }
}

extern "C" fn diagnostic(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    // SAFETY: `info` is valid during this call, and the description is ours to free.
    let (severity, message) = unsafe {
        let description = core::LLVMGetDiagInfoDescription(info);
        let message = CStr::from_ptr(description).to_string_lossy().trim().to_owned();
        core::LLVMDisposeMessage(description);
        (core::LLVMGetDiagInfoSeverity(info), message)
    };
    match severity {
        LLVMDiagnosticSeverity::LLVMDSError => ERRORS.with_borrow_mut(|all| all.push(message)),
        LLVMDiagnosticSeverity::LLVMDSWarning => WARNINGS.with_borrow_mut(|all| all.push(message)),
        _ => {}
    }
}
