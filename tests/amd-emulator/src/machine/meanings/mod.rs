//! What each arithmetic instruction computes from its operands. `tests/pseudocode` compares this with AMD's manuals.
//!
//! A `bool` is the scalar condition code, or for a vector instruction one lane's bit of a mask. An input for which an
//! instruction has no operand is its destination.

use std::cmp::Ordering;

use half::f16;

/// The type of an input or a result, with its bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Kind {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    Flag,
}

/// The bits of each input.
pub type Inputs = [u64; 4];

/// One instruction's arithmetic.
pub struct Meaning {
    /// The kinds of its inputs, in the order of its operands.
    pub inputs: Vec<Kind>,
    /// `None` if it gives only a flag.
    pub result: Option<Kind>,
    /// Whether it gives a flag.
    pub sets_flag: bool,
    /// Gives the result's bits and the flag.
    pub apply: Box<dyn Fn(Inputs) -> (u64, bool)>,
}

impl Kind {
    /// How wide it is.
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
            Self::Flag => 1,
        }
    }

    /// The number that a float's bits stand for.
    pub fn float(self, bits: u64) -> f64 {
        match self.bits() {
            16 => f16::of(bits).into(),
            32 => f32::of(bits).into(),
            _ => f64::of(bits),
        }
    }

    /// The number that an integer's bits stand for.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if matches!(self, Self::Signed(_)) {
            ((bits << unused) as i64 >> unused).into()
        } else {
            (bits << unused >> unused).into()
        }
    }
}

trait Value: Sized {
    const KIND: Kind;
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! values {
    ($($ty:ty: $kind:expr, $raw:ty, $of:expr, $bits:expr;)*) => {$(
        impl Value for $ty {
            const KIND: Kind = $kind;
            fn of(bits: u64) -> Self { $of(bits as $raw) }
            fn bits(self) -> u64 { $bits(self).into() }
        }
    )*};
}

values! {
    u16: Kind::Unsigned(16), u16, u16::from, u16::from;
    u32: Kind::Unsigned(32), u32, u32::from, u32::from;
    u64: Kind::Unsigned(64), u64, std::convert::identity, std::convert::identity::<u64>;
    i16: Kind::Signed(16), u16, u16::cast_signed, i16::cast_unsigned;
    i32: Kind::Signed(32), u32, u32::cast_signed, i32::cast_unsigned;
    i64: Kind::Signed(64), u64, u64::cast_signed, i64::cast_unsigned;
    f16: Kind::Float(16), u16, f16::from_bits, f16::to_bits;
    f32: Kind::Float(32), u32, f32::from_bits, f32::to_bits;
    f64: Kind::Float(64), u64, f64::from_bits, f64::to_bits;
}

impl Value for bool {
    const KIND: Kind = Kind::Flag;
    fn of(bits: u64) -> Self {
        bits & 1 == 1
    }
    fn bits(self) -> u64 {
        self.into()
    }
}

/// A value, a flag, or both.
trait Outcome {
    const RESULT: Option<Kind>;
    const SETS_FLAG: bool;
    fn parts(self) -> (u64, bool);
}

impl<V: Value> Outcome for V {
    const SETS_FLAG: bool = matches!(V::KIND, Kind::Flag);
    const RESULT: Option<Kind> = if Self::SETS_FLAG { None } else { Some(V::KIND) };
    fn parts(self) -> (u64, bool) {
        let bits = self.bits();
        (bits, bits == 1)
    }
}

impl<V: Value> Outcome for (V, bool) {
    const RESULT: Option<Kind> = Some(V::KIND);
    const SETS_FLAG: bool = true;
    fn parts(self) -> (u64, bool) {
        (self.0.bits(), self.1)
    }
}

fn meaning<O: Outcome>(inputs: &[Kind], apply: impl Fn(Inputs) -> O + 'static) -> Meaning {
    let apply = Box::new(move |inputs| apply(inputs).parts());
    Meaning { inputs: inputs.to_vec(), result: O::RESULT, sets_flag: O::SETS_FLAG, apply }
}

/// A row has an instruction's names in both generations, and a closure.
macro_rules! table {
    ($function:ident; $($($name:literal)+ => |$($input:ident: $ty:ty),*| $body:expr;)*) => {
        /// Every name in the table, with its meaning.
        pub fn $function() -> Vec<(&'static str, fn() -> Meaning)> {
            let mut all = Vec::<(_, fn() -> Meaning)>::new();
            $(
                let make = || meaning(&[$(<$ty>::KIND),*], |inputs| {
                    let [$($input,)* ..] = inputs;
                    $(let $input = <$ty>::of($input);)*
                    $body
                });
                all.extend([$($name),+].map(|name| (name, make as fn() -> Meaning)));
            )*
            all
        }
    };
}

mod scalar;
mod vector;

/// The meaning of an instruction with this name, after which may come ` clamp`.
pub fn of(name: &str) -> Option<Meaning> {
    let mut rows = scalar::all().into_iter().chain(vector::all());
    rows.find(|(own, _)| *own == name).map(|(_, make)| make()).or_else(|| comparison(name))
}

/// The names that have a meaning, apart from comparisons.
pub fn names() -> Vec<&'static str> {
    scalar::all().into_iter().chain(vector::all()).map(|(name, _)| name).collect()
}

/// Reads a name such as `v_cmp_nlt_f32` or `s_cmpk_gt_u32`.
fn comparison(name: &str) -> Option<Meaning> {
    use Ordering::{Equal, Greater, Less};
    let [_, "cmp" | "cmpx" | "cmpk", relation, ty] = Vec::from_iter(name.split('_'))[..] else {
        return None;
    };
    let bits = ty[1..].parse().ok()?;
    let kind = match &ty[..1] {
        "u" => Kind::Unsigned(bits),
        "i" => Kind::Signed(bits),
        _ => Kind::Float(bits),
    };
    if relation == "class" {
        return Some(meaning(&[kind, u32::KIND], move |[a, classes, ..]| {
            classes >> class_of(kind, a) & 1 == 1
        }));
    }
    let (relation, is_negated) = relation
        .strip_prefix('n')
        .filter(|rest| *rest != "e")
        .map_or((relation, false), |rest| (rest, true));
    let holds_for: &[_] = match relation {
        "eq" => &[Some(Equal)],
        "ne" | "lg" => &[Some(Less), Some(Greater)],
        "lt" => &[Some(Less)],
        "le" => &[Some(Less), Some(Equal)],
        "gt" => &[Some(Greater)],
        "ge" => &[Some(Greater), Some(Equal)],
        "o" => &[Some(Less), Some(Equal), Some(Greater)],
        "u" => &[None],
        _ => return None,
    };
    Some(meaning(&[kind; 2], move |[a, b, ..]| {
        let order = match kind {
            Kind::Float(_) => kind.float(a).partial_cmp(&kind.float(b)),
            _ => kind.integer(a).partial_cmp(&kind.integer(b)),
        };
        holds_for.contains(&order) != is_negated
    }))
}

/// The classes are the two NaNs, and then from negative infinity to positive.
fn class_of(kind: Kind, bits: u64) -> u32 {
    let (fraction_bits, smallest_normal) = match kind.bits() {
        16 => (10, f16::MIN_POSITIVE.into()),
        32 => (23, f32::MIN_POSITIVE.into()),
        _ => (52, f64::MIN_POSITIVE),
    };
    let value = kind.float(bits);
    let step_from_zero = match value.abs() {
        size if size.is_nan() => return (bits >> (fraction_bits - 1) & 1) as u32,
        0.0 => 0,
        size if size < smallest_normal => 1,
        f64::INFINITY => 3,
        _ => 2,
    };
    if value.is_sign_negative() { 5 - step_from_zero } else { 6 + step_from_zero }
}

/// The place of the first bit that is set, as a count of zeros, or all ones if there is none.
fn unless_zero(is_zero: bool, zeros: u32) -> u32 {
    if is_zero { u32::MAX } else { zeros }
}

/// The field of a value that is so many bits wide. `value` has already been shifted.
fn field(value: i128, width: u32, is_signed: bool) -> i128 {
    match (width.min(64), is_signed) {
        (0, _) => 0,
        (width, true) => value << (128 - width) >> (128 - width),
        (width, false) => value & ((1 << width) - 1),
    }
}

/// Adds, and gives the carry.
fn carrying(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = u64::from(a) + u64::from(b) + u64::from(carry);
    (sum as u32, sum >> 32 != 0)
}

/// Subtracts, and gives the borrow.
fn borrowing(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let difference = i64::from(a) - i64::from(b) - i64::from(borrow);
    (difference as u32, difference < 0)
}
