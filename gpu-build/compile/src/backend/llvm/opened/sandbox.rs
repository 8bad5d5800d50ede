//! Runs LLVM so that its errors come back as values.
//!
//! By default LLVM ends the process on an error diagnostic or a fatal error. Diagnostics are
//! collected here. The handler of a fatal error must not return, so each job has its own thread,
//! which reports the error and then sleeps forever.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Once, mpsc};

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core};
use inkwell::targets::{InitializationConfig, Target};

use super::ir;

type Reporter = Box<dyn FnOnce(String)>;

thread_local! {
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static ON_FATAL: RefCell<Option<Reporter>> = const { RefCell::new(None) };
}

/// Fails if LLVM has reported errors on this thread since the last call.
pub(super) fn check() -> Result<(), String> {
    let errors = ERRORS.take();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
}

/// Takes the warnings that LLVM has reported on this thread.
pub(super) fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

/// Creates a context whose diagnostics are collected, so that they do not end the process.
pub(super) fn new_context() -> Context {
    let context = Context::create();
    // SAFETY: the context is alive, and the handler needs no data.
    unsafe {
        core::LLVMContextSetDiagnosticHandler(context.raw(), Some(diagnostic), std::ptr::null_mut())
    };
    context
}

/// Runs `work` on a new thread, with a new context.
pub(super) fn run<T: Send + 'static, E: From<String> + Send + 'static>(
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
        // Prefer LLVM's error, since it caused any error that the work returned.
        let _ = sender.send(check().map_err(E::from).and(result));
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
        let message = ir::take_message(core::LLVMGetDiagInfoDescription(info));
        (core::LLVMGetDiagInfoSeverity(info), message.trim().to_owned())
    };
    match severity {
        LLVMDiagnosticSeverity::LLVMDSError => ERRORS.with_borrow_mut(|all| all.push(message)),
        LLVMDiagnosticSeverity::LLVMDSWarning => WARNINGS.with_borrow_mut(|all| all.push(message)),
        _ => {}
    }
}
