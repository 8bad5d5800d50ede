// Module::new` is unsafe
include!("../prelude.rs");

fn case(table: gpu_runtime::__private::ModuleTable) {
    let _ = gpu_runtime::Module::new(table);
}
