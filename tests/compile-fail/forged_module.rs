// Safe code cannot hand the driver an image.
include!("../prelude.rs");

fn case(table: gpu_runtime::__private::ModuleTable) {
    gpu_runtime::__private::module(table);
}
