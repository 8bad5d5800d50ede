//! The names in the C++ that is compiled after a user's source, to instantiate its kernels and to
//! ask the compiler about its types. Those who write that text and those who read the result share them.

/// Variables and functions named with this and an index give the addresses of a module's instances.
pub const INSTANCE_PREFIX: &str = "__gpu_build_instance_";

/// An array whose length is 1 if plain `char` has a sign. NVIDIA's debug info calls it signed, however it was compiled.
pub const CHAR_SIGN: &str = "__gpu_build_char_sign";

/// The file name that messages give for the lines of a probe.
pub const PROBE_FILE: &str = "gpu-build-probe";

/// A C++ expression for a kernel's address. `add(float*, int)` selects that overload.
pub fn kernel_pointer(expression: &str) -> String {
    let expression = expression.trim();
    if let Some(start) = parameter_list_start(expression) {
        let (name, parameters) = expression.split_at(start);
        // An expression that starts with a cast has already selected its overload.
        if !name.is_empty() && !name.starts_with("static_cast") {
            return format!("static_cast<void (*){parameters}>({name})");
        }
    }
    format!("({expression})")
}

/// The position of the first parenthesis outside template arguments.
fn parameter_list_start(expression: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, c) in expression.char_indices() {
        match c {
            '<' => depth += 1,
            '>' => depth -= 1,
            '(' if depth == 0 => return Some(at),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::kernel_pointer;

    #[test]
    fn only_a_trailing_parameter_list_selects_an_overload() {
        assert_eq!(kernel_pointer("gemm<(Mode)1, 8>"), "(gemm<(Mode)1, 8>)");
        assert_eq!(
            kernel_pointer("a::add<2>(float*, int)"),
            "static_cast<void (*)(float*, int)>(a::add<2>)"
        );
        assert_eq!(kernel_pointer("(void (*)(int))add"), "((void (*)(int))add)");
    }
}
