// Code from an older generator, which starts with this line, is refused.
const _: () = gpu_runtime::__private::check_version(6);

fn main() {}
