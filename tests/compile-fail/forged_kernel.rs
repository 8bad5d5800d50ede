// Kernel::new` is unsafe
include!("../prelude.rs");

fn case(table: gpu_runtime::__private::KernelTable) {
    let _ = gpu_runtime::Kernel::new(table);
}
