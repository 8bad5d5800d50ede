//! Parts of the language and of `core` that C++ kernels have no twin of.

use std::fmt::Write;

use gpu_device::{Disjoint, kernel, thread};

trait Shape {
    fn area(&self) -> u32;
}

struct Square(u32);
struct Rectangle(u32, u32);

impl Shape for Square {
    fn area(&self) -> u32 {
        self.0 * self.0
    }
}

impl Shape for Rectangle {
    fn area(&self) -> u32 {
        self.0 * self.1
    }
}

static PRIMES: [u32; 6] = [2, 3, 5, 7, 11, 13];

fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Results {
    sorted: [u32; 8],
    area: u32,
    fibonacci: u32,
    is_prime: bool,
    parsed: Option<i64>,
    text: Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Text {
    bytes: [u8; 32],
    len: usize,
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let room = self.bytes.get_mut(self.len..self.len + text.len()).ok_or(std::fmt::Error)?;
        room.copy_from_slice(text.as_bytes());
        self.len += text.len();
        Ok(())
    }
}

pub fn results(seed: u32) -> Results {
    let mut sorted = std::array::from_fn(|i| (seed + i as u32).wrapping_mul(2_654_435_761) >> 20);
    sorted.sort_unstable();
    let shapes: [&dyn Shape; 2] = [&Square(seed), &Rectangle(seed, 3)];
    let mut text = Text::default();
    write!(text, "-{seed} {:#x} {:?}", sorted[0], Some(seed as f32 / 8.0)).unwrap();
    let words = str::from_utf8(&text.bytes[..text.len]).unwrap_or_default();
    Results {
        sorted,
        area: shapes[seed as usize % 2].area(),
        fibonacci: fibonacci(seed % 8),
        is_prime: PRIMES.binary_search(&seed).is_ok(),
        parsed: words
            .split(' ')
            .next()
            .filter(|word| *word != "-3")
            .and_then(|word| word.parse().ok()),
        text,
    }
}

#[kernel(max_threads = 64, local_arrays)]
pub fn everything(mut out: Disjoint<Results>) {
    out.all_mine().for_each(|(i, out)| *out = results(i as u32));
}

#[kernel]
pub fn greet(x: &[f32]) {
    gpu_device::println!("thread {} has {:.2}: 100%d é", thread::index(), x[thread::index()]);
}

mod other {
    pub fn shadow(_: gpu_device::Disjoint<u32>) {}
}

/// Its body imports a function that has its own name.
#[kernel]
pub fn shadow(mut out: Disjoint<u32>) {
    use other::shadow;
    if let Some((_, out)) = out.mine() {
        *out = 7;
    }
    shadow(out);
}
