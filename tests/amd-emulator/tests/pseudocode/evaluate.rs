//! Runs pseudocode for lane 0. Integers are exact until a type cuts them, and floats are rounded when they are stored.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use amd_emulator::machine::meanings::Kind;
use half::f16;

use crate::syntax::{self, Node};

/// The text for each instruction.
pub type Manual = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Integer(i128),
    /// With the bits of its type.
    Float(f64, u32),
}
use Value::{Float, Integer};

impl Value {
    pub fn of(kind: Kind, bits: u64) -> Self {
        if let Kind::Float(width) = kind {
            Float(kind.float(bits), width)
        } else {
            Integer(kind.integer(bits))
        }
    }

    pub fn bits(self) -> i128 {
        match self {
            Integer(value) => value,
            Float(value, 16) => f16::from_f64(value).to_bits().into(),
            Float(value, 32) => (value as f32).to_bits().into(),
            Float(value, _) => value.to_bits().into(),
        }
    }

    fn float(self) -> f64 {
        match self {
            Integer(value) => value as f64,
            Float(value, _) => value,
        }
    }

    fn width(self) -> u32 {
        if let Float(_, width) = self { width } else { 0 }
    }

    /// The field of a float that holds its exponent.
    pub fn exponent(self) -> i128 {
        let bits = [5, 8, 11][self.width() as usize / 32];
        self.bits() >> (self.width() - 1 - bits) & ((1 << bits) - 1)
    }

    /// `ty` is like `u32`.
    fn seen_as(self, ty: &str) -> Self {
        let width: u32 = ty[1..].parse().unwrap();
        match (&ty[..1], self) {
            ("f", Float(value, _)) => {
                Self::of(Kind::Float(width), Float(value, width).bits() as u64)
            }
            ("f", _) => Self::of(Kind::Float(width), self.bits() as u64),
            ("i", _) => Integer(self.bits() << (128 - width) >> (128 - width)),
            _ => Integer(self.bits() & ((1 << width) - 1)),
        }
    }
}

pub struct Scope<'a> {
    manual: &'a Manual,
    variables: HashMap<String, Value>,
    functions: HashMap<String, (Vec<String>, Rc<Node>)>,
    byte_arrays: Vec<String>,
    /// It is set by `break` and `return`.
    is_leaving: bool,
}

impl<'a> Scope<'a> {
    pub fn new(manual: &'a Manual) -> Self {
        let variables = HashMap::from([("INF".into(), Float(f64::INFINITY, 0))]);
        Self {
            manual,
            variables,
            functions: HashMap::new(),
            byte_arrays: Vec::new(),
            is_leaving: false,
        }
    }

    pub fn set(&mut self, name: &str, bits: u64) {
        self.variables.insert(name.into(), Integer(bits.into()));
    }

    pub fn get(&self, name: &str) -> u64 {
        self.variable(name).bits() as u64
    }

    fn variable(&self, name: &str) -> Value {
        self.variables.get(name).copied().unwrap_or(Integer(0))
    }

    pub fn run(&mut self, node: &Node) -> Value {
        match node {
            Node::Word(word) if word == "break" => self.is_leaving = true,
            Node::Word(word) => return number(word).unwrap_or(self.variable(word)),
            Node::Typed(_, mode) if mode == "IEEE" => return Integer(1),
            Node::Typed(inner, ty) => return self.run(inner).seen_as(ty),
            Node::Bits(inner, range) => {
                let (places, whole) = (self.places(inner, range), self.run(inner).bits());
                return Integer(
                    places.iter().rfold(0, |higher, place| higher << 1 | whole >> place & 1),
                );
            }
            Node::Apply(name, operands) => return self.apply(name, operands),
            Node::Assign(place, value) => match (&**place, &**value) {
                (Node::Word(name), Node::Lambda(names, body)) => {
                    _ = self.functions.insert(name.clone(), (names.clone(), body.clone()))
                }
                _ => {
                    let value = self.run(value);
                    self.assign(place, value);
                }
            },
            Node::Bytes(name) => self.byte_arrays.push(name.clone()),
            Node::For(name, parts) => {
                for index in self.run(&parts[0]).bits()..=self.run(&parts[1]).bits() {
                    self.set(name, index as u64);
                    self.run(&parts[2]);
                    if std::mem::take(&mut self.is_leaving) {
                        break;
                    }
                }
            }
            Node::Block(statements) => {
                return statements.iter().fold(Integer(0), |last, one| {
                    if self.is_leaving { last } else { self.run(one) }
                });
            }
            Node::Return(value) => return (self.run(value), self.is_leaving = true).0,
            Node::Lambda(..) => panic!("a lambda has no name"),
        }
        Integer(0)
    }

    /// The places of the bits that a range names, lowest of the result first.
    fn places(&mut self, whole: &Node, range: &[Node]) -> Vec<i128> {
        let (high, low) = (self.run(&range[0]).bits(), self.run(range.last().unwrap()).bits());
        match whole {
            Node::Word(name) if self.byte_arrays.contains(name) => (8 * low..8 * low + 8).collect(),
            _ if low <= high => (low..=high).collect(),
            _ => (high..=low).rev().collect(),
        }
    }

    fn assign(&mut self, place: &Node, value: Value) {
        match place {
            Node::Word(name) => _ = self.variables.insert(name.clone(), value),
            Node::Typed(inner, ty) => self.assign(inner, value.seen_as(ty)),
            Node::Bits(inner, range) => {
                let (places, old) = (self.places(inner, range), self.run(inner).bits());
                let change = |whole: i128, (index, place): (usize, &i128)| {
                    whole & !(1 << place) | (value.bits() >> index & 1) << place
                };
                self.assign(inner, Integer(places.iter().enumerate().fold(old, change)));
            }
            // A carry, and 64 bits.
            Node::Apply(_, parts) => {
                self.assign(&parts[0], Integer(value.bits() >> 64));
                self.assign(&parts[1], value);
            }
            _ => panic!("{place:?} cannot be assigned to"),
        }
    }

    fn apply(&mut self, name: &str, operands: &[Node]) -> Value {
        if name == "?" {
            let holds = self.run(&operands[0]).bits() != 0;
            return self.run(&operands[if holds { 1 } else { 2 }]);
        }
        let values = Vec::from_iter(operands.iter().map(|operand| self.run(operand)));
        let mut inner = Self::new(self.manual);
        if let Some((names, body)) = self.functions.get(name) {
            inner.variables.extend(names.iter().cloned().zip(values));
            return inner.run(body);
        }
        if let Some(text) = self.manual.get(name) {
            inner.variables.extend(["S0", "S1", "S2"].map(String::from).into_iter().zip(values));
            inner.run(&syntax::parse(text));
            return inner.variable("D0");
        }
        match values[..] {
            [a] => unary(name, a),
            [a, b] => binary(name, a, b),
            [a, b, c] if name == "fma" && a.width() == 32 => {
                Float((a.float() as f32).mul_add(b.float() as f32, c.float() as f32).into(), 32)
            }
            [a, b, c] if name == "fma" => Float(a.float().mul_add(b.float(), c.float()), 64),
            _ => panic!("`{name}` is not known"),
        }
    }
}

/// Reads such as `7`, `0.5F`, `8'0xff` and `1ULL`.
fn number(word: &str) -> Option<Value> {
    let digits = word.rsplit('\'').next()?.trim_end_matches(['U', 'L', 'F']);
    match digits.strip_prefix("0x") {
        Some(hex) => i128::from_str_radix(hex, 16).ok().map(Integer),
        None if digits.contains('.') => digits.parse().ok().map(|value| Float(value, 0)),
        None => digits.parse().ok().map(Integer),
    }
}

fn unary(name: &str, a: Value) -> Value {
    let (x, flag) = (a.float(), |holds: bool| Integer(holds.into()));
    if let Some((width, kind)) = name.split_once('\'') {
        return a.seen_as(&(kind.to_lowercase() + width));
    }
    let float = |value| Float(value, a.width());
    match (name, name.split_once("_to_").map(|(_, ty)| ty)) {
        (_, Some("i32")) => {
            Integer(
                if x.is_nan() { 0.0 } else { x.trunc().clamp(i32::MIN.into(), i32::MAX.into()) }
                    as i128,
            )
        }
        (_, Some("u32")) => {
            Integer(if x.is_nan() { 0.0 } else { x.trunc().clamp(0.0, u32::MAX.into()) } as i128)
        }
        (_, Some(ty)) => float(x).seen_as(ty),
        ("+" | "signext", _) => a,
        ("-", _) if matches!(a, Float(..)) => float(-x),
        ("-", _) => Integer(-a.bits()),
        ("~", _) => Integer(!a.bits()),
        ("!", _) => flag(a.bits() == 0),
        ("isNAN" | "isQuietNAN", _) => flag(x.is_nan()),
        ("isSignalNAN", _) => flag(false),
        ("isEven", _) => flag(x % 2.0 == 0.0),
        ("sign", _) => flag(x.is_sign_negative()),
        ("exponent", _) => Integer(a.exponent()),
        ("mantissa", _) => float(f64::from_bits(x.to_bits() & !(0x7ff << 52) | 1022 << 52)),
        ("abs", _) => float(x.abs()),
        ("trunc", _) => float(x.trunc()),
        ("floor", _) => float(x.floor()),
        ("fract", _) => float(x - x.floor()),
        ("sqrt", _) => float(x.sqrt()),
        ("log2", _) => float(x.log2()),
        _ => panic!("`{name}` is not known"),
    }
}

fn binary(name: &str, a: Value, b: Value) -> Value {
    let order = match (a, b) {
        (Integer(a), Integer(b)) => a.partial_cmp(&b),
        _ => a.float().partial_cmp(&b.float()),
    };
    let compare = |holds: fn(std::cmp::Ordering) -> bool| Integer(order.is_some_and(holds).into());
    let (x, y, float) = (a.float(), b.float(), |value| Float(value, a.width().max(b.width())));
    match (name, a, b) {
        ("==", ..) => compare(|order| order.is_eq()),
        ("!=", ..) => Integer((!order.is_some_and(|order| order.is_eq())).into()),
        ("<>", ..) => compare(|order| order.is_ne()),
        ("<", ..) => compare(|order| order.is_lt()),
        ("<=", ..) => compare(|order| order.is_le()),
        (">", ..) => compare(|order| order.is_gt()),
        (">=", ..) => compare(|order| order.is_ge()),
        (_, Integer(a), Integer(b)) => Integer(match name {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "<<" => a << b,
            ">>" => a >> b,
            "&&" => (a != 0 && b != 0).into(),
            "||" => (a != 0 || b != 0).into(),
            "{" => a << 32 | b,
            "signext_from_bit" if b == 0 => 0,
            "signext_from_bit" => a << (128 - b) >> (128 - b),
            _ => panic!("`{name}` is not known"),
        }),
        ("+", ..) => float(x + y),
        ("-", ..) => float(x - y),
        ("*", ..) => float(x * y),
        ("/", ..) => float(x / y),
        ("**" | "pow", ..) => float(x.powf(y)),
        _ => panic!("`{name}` is not known"),
    }
}
