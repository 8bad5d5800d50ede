//! The Rust mirrors of random types against the device compiler's own numbers and bytes.

use gpu_build_tests::random::{self, TypeCheck, echo};

struct AgainstPtx(&'static str);

/// A number, or one byte of an address: `0xFF00(4660)`.
fn number(text: &str) -> i128 {
    match text.trim_end_matches(')').split_once('(') {
        Some((mask, address)) => address.parse::<i128>().unwrap() >> ((mask.len() - 4) * 4),
        None => text.parse().unwrap(),
    }
}

impl AgainstPtx {
    /// The initial bytes of a variable, from `.global .align 8 .b8 name[24] = {1, 2};`.
    fn bytes(&self, name: &str) -> Vec<u8> {
        let line = self.0.lines().find(|line| line.contains(&format!(" {name}["))).unwrap();
        let (declaration, values) = line.split_once('=').unwrap_or((line, ""));
        let width = if declaration.contains(".u64") { 8 } else { 1 };
        let count: usize = declaration.split(['[', ']']).nth(1).unwrap().parse().unwrap();
        let values = values.split(['{', '}', ',', ';', ' ']).filter(|value| !value.is_empty());
        let mut bytes: Vec<_> =
            values.flat_map(|value| number(value).to_le_bytes().into_iter().take(width)).collect();
        bytes.resize(count * width, 0);
        bytes
    }
}

impl TypeCheck for AgainstPtx {
    fn compare<T: Copy>(&self, index: usize, leaves: fn(T) -> Vec<i64>, expected: &[i64]) {
        let layout =
            [size_of::<T>(), align_of::<T>()].map(|number| (number as u64).to_le_bytes()).concat();
        assert_eq!(layout, self.bytes(&format!("layout_{index}")), "R{index}");
        let bytes = self.bytes(&format!("value_{index}"));
        assert_eq!(bytes.len(), size_of::<T>(), "R{index}");
        // SAFETY: they are as many as a `T` has, and are the compiler's for a value of that type.
        let value = unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
        assert_eq!(leaves(value), expected, "R{index}");
    }
}

#[test]
fn random_types_have_the_device_s_layout() {
    random::types(&AgainstPtx(std::str::from_utf8(echo::ptx()).unwrap()));
}
