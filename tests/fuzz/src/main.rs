//! The fuzz target of the reader that FUZZ_READER names. `cargo xtask fuzz` runs each.

#![no_main]

use std::sync::LazyLock;

use gpu_build::__fuzz::{READERS, Reader};

static READER: LazyLock<Reader> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_READER").unwrap_or_default();
    READERS.iter().find(|(known, _)| *known == name).expect("FUZZ_READER names a reader").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    READER(bytes);
});
