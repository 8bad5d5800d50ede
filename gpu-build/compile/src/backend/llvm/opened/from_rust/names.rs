//! The names of the symbols that several steps use.

/// The variable through which gpu-runtime tells a module where to report a panic.
pub(super) const PANIC_RECORD: &str = "__gpu_panic_record";
/// The function that reports a panic, and the one that takes its constant arguments as a struct.
pub(super) const REPORT: &str = "__gpu_report";
pub(super) const REPORT_SITE: &str = "__gpu_report_site";
/// The function that reports a stack overflow. Calls of it are added last.
pub(super) const REPORT_OVERFLOW: &str = "__gpu_report_overflow";

/// The functions that report a panic. They are never inlined, so a panic costs the kernel one call.
pub(super) const REPORTERS: [&str; 4] =
    [REPORT, REPORT_SITE, REPORT_OVERFLOW, "__gpu_report_formatted"];

/// The placeholders for the running kernel's name, and for the barriers of `publish`.
pub(super) const KERNEL_NAME: &str = "__gpu_kernel_name";
pub(super) const CHECKED_BARRIER: &str = "__gpu_checked_barrier";

/// The prefix of the undefined functions that stand for the host's inline assembly.
pub(super) const HOST_ASSEMBLY: &str = "__gpu_host_assembly.";

/// The prefix of the functions that stand for a `ptx!`.
pub(super) const INLINE_PTX: &str = "__gpu_ptx.";

/// Names the entry that gpu-device generated for a kernel.
pub(super) fn entry_name(index: usize) -> String {
    format!("__gpu_entry.{index}")
}

/// Names a kernel until the last step, since its real name may clash with a C function.
pub(super) fn kernel_name(index: usize) -> String {
    format!("__gpu_launched.{index}")
}
