// Safe code cannot give a variable a type of its own choice.
include!("../prelude.rs");

fn case() {
    gpu_runtime::Global::<&u8>::new(&kernels::MODULE, "table", c"table");
}
