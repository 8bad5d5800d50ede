// Safe code cannot describe a kernel, since a launch by name trusts the description.
include!("../prelude.rs");

fn case(table: gpu_runtime::__private::KernelTable) {
    gpu_runtime::__private::kernel(table);
}
