// Safe code cannot give a variable a type of its own choice.
include!("../prelude.rs");

fn case() {
    gpu_runtime::__private::global::<&u8>(&kernels::MODULE, "table", c"table");
}
