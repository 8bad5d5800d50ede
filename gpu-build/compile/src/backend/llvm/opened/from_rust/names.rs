//! The names of the symbols that several steps use.

/// The variable through which gpu-runtime tells a module where to report a panic.
pub(super) const PANIC_RECORD: &str = "__gpu_panic_record";
/// The function that reports a panic, and the one that takes its constant arguments as a struct.
pub(super) const REPORT: &str = "__gpu_report";
pub(super) const REPORT_SITE: &str = "__gpu_report_site";
/// The function that reports a stack overflow. Calls of it are added last.
pub(super) const REPORT_OVERFLOW: &str = "__gpu_report_overflow";

/// A panic takes one call of these, and no more room in the kernel than that.
pub(super) const REPORTERS: [&str; 4] =
    [REPORT, REPORT_SITE, REPORT_OVERFLOW, "__gpu_report_formatted"];

/// The start of the name of a function that stands for the host's inline assembly. None is defined.
pub(super) const HOST_ASSEMBLY: &str = "__gpu_host_assembly.";

/// How the name of a function that stands for a `ptx!` starts.
pub(super) const INLINE_PTX: &str = "__gpu_ptx.";

/// Names the entry that gpu-device generated for a kernel.
pub(super) fn entry_name(index: usize) -> String {
    format!("__gpu_entry.{index}")
}

/// What a kernel is called until the end, since its own name may be that of a function of C.
pub(super) fn kernel_name(index: usize) -> String {
    format!("__gpu_launched.{index}")
}
