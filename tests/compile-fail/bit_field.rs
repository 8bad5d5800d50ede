// A struct with bit-fields has hidden fields, so its plain members alone do not make one.
include!("../prelude.rs");

fn case() {
    kernels::Flags { count: 1 };
}
