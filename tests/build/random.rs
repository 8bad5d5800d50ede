//! Makes random C++ types and kernel signatures from a seed, with the Rust that tests them.
//!
//! Every scalar in a value, a *leaf*, gets a number. The C++ has each type's size and alignment,
//! a constant of each type, and kernels that write their arguments' leaves out. The Rust builds
//! the same values from the generated types.

use std::fmt::Write;

use fastrand::Rng;

const RECORDS: usize = 60;
const KERNELS: usize = 40;
const MAX_LEAVES: usize = 24;
/// The signed enums below this index have a negative enumerator, which makes their bit-fields signed on every release.
const SIGNED_ENUMS: usize = 5;

/// C++ type, Rust type, bits of magnitude, and whether it can be negative.
type Number = (&'static str, &'static str, u32, bool);

const INTEGERS: [Number; 9] = [
    ("signed char", "i8", 7, true),
    ("unsigned char", "u8", 8, false),
    ("short", "i16", 15, true),
    ("uint16_t", "u16", 16, false),
    ("int", "i32", 31, true),
    ("unsigned", "u32", 32, false),
    ("long long", "i64", 60, true),
    ("uint64_t", "u64", 60, false),
    ("size_t", "usize", 60, false),
];
const FLOATS: [Number; 2] = [("float", "f32", 20, true), ("double", "f64", 50, true)];
const VECTORS: [(&str, &str, Number, usize); 6] = [
    ("uchar3", "UChar3", INTEGERS[1], 3),
    ("short2", "Short2", INTEGERS[2], 2),
    ("int3", "Int3", INTEGERS[4], 3),
    ("float2", "Float2", FLOATS[0], 2),
    ("float4", "Float4", FLOATS[0], 4),
    ("double2", "Double2", FLOATS[1], 2),
];

#[derive(Clone)]
enum Type {
    Number(Number),
    Bool,
    /// `E0` to `E7`, over the integer with that index.
    Enum(usize),
    Pointer,
    Vector(usize),
    Array(Box<Type>, usize),
    Record(usize),
}

#[derive(Clone)]
struct Member {
    name: String,
    ty: Type,
    bits: Option<u32>,
}

#[derive(Clone)]
struct Record {
    is_union: bool,
    base: Option<usize>,
    members: Vec<Member>,
    leaves: usize,
}

/// One value, as each language writes it and reads its leaves.
#[derive(Default)]
struct Value {
    cpp: String,
    rust: String,
    leaves: Vec<Leaf>,
}

struct Leaf {
    cpp: String,
    rust: String,
    number: i64,
}

pub struct Sources {
    pub cuda: String,
    pub rust: String,
}

struct Generator {
    rng: Rng,
    records: Vec<Record>,
    /// The CUDA that will compile the sources.
    release: (u32, u32),
}

pub fn generate(seed: u64, release: (u32, u32)) -> Sources {
    let mut generator = Generator { rng: Rng::with_seed(seed), records: Vec::new(), release };
    let mut cuda = String::from("#include <stdint.h>\n#include <stddef.h>\nstruct Never;\n");
    let mut types = String::new();
    let mut kernels = String::new();
    for (index, (cpp, _, _, is_signed)) in INTEGERS.iter().enumerate().take(8) {
        let first = if *is_signed && index < SIGNED_ENUMS { -1 } else { 0 };
        writeln!(cuda, "enum class E{index} : {cpp} {{ A = {first}, B }};").unwrap();
    }
    for index in 0..RECORDS {
        cuda += &generator.record(index);
        let check = generator.record_check(index);
        cuda += &check.cuda;
        types += &check.rust;
    }
    for index in 0..KERNELS {
        let kernel = generator.kernel(index);
        cuda += &kernel.cuda;
        kernels += &kernel.rust;
    }
    let rust = format!(
        "/// Calls `check` for each type.\n\
         pub fn types(check: &impl TypeCheck) {{\n{types}}}\n\
         /// Calls `check` for each kernel.\n\
         pub fn kernels(check: impl Fn(usize, Launcher, &[i64])) {{\n{kernels}}}\n"
    );
    Sources { cuda, rust }
}

fn join<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}

fn declare(ty: &Type, name: &str) -> String {
    match ty {
        Type::Number((cpp, ..)) => format!("{cpp} {name}"),
        Type::Bool => format!("bool {name}"),
        Type::Enum(index) => format!("E{index} {name}"),
        Type::Pointer => format!("Never* {name}"),
        Type::Vector(index) => format!("{} {name}", VECTORS[*index].0),
        Type::Array(element, len) => declare(element, &format!("{name}[{len}]")),
        Type::Record(index) => format!("R{index} {name}"),
    }
}

impl Generator {
    /// A variable of the record's type and one with its layout, and the Rust that checks both.
    fn record_check(&mut self, index: usize) -> Sources {
        let Value { cpp, leaves, .. } = self.value(&Type::Record(index), None, "", "value");
        let cuda = format!(
            "__device__ R{index} value_{index} = {cpp};\n\
             __device__ uint64_t layout_{index}[] = {{sizeof(R{index}), alignof(R{index})}};\n"
        );
        let reads = join(&leaves, |leaf| leaf.rust.clone());
        let numbers = join(&leaves, |leaf| leaf.number.to_string());
        let rust = format!(
            "// SAFETY: every byte of the value is initialised, \
             so any member of a union can be read.\n\
             check.compare::<R{index}>({index}, |value| unsafe {{ vec![{reads}] }}, \
             &[{numbers}]);\n"
        );
        Sources { cuda, rust }
    }

    /// A kernel that writes out the leaves of its arguments, and the Rust that launches it.
    fn kernel(&mut self, index: usize) -> Sources {
        let count = self.rng.usize(1..=6);
        let types: Vec<_> = (0..count).map(|_| self.ty(false)).collect();
        let mut values = Vec::new();
        let mut parameters = Vec::new();
        for (at, ty) in types.iter().enumerate() {
            let name = format!("p{at}");
            values.push(self.value(ty, None, &name, ""));
            parameters.push(declare(ty, &name));
        }
        let parameters = parameters.join(", ");
        let leaves: Vec<_> = values.iter().flat_map(|value| &value.leaves).collect();
        let stores: String =
            leaves.iter().map(|leaf| format!("    *out++ = (long long){};\n", leaf.cpp)).collect();
        let cuda =
            format!("__global__ void k{index}({parameters}, long long* out) {{\n{stores}}}\n");
        let arguments = join(&values, |value| value.rust.clone());
        let numbers = join(&leaves, |leaf| leaf.number.to_string());
        let rust = format!(
            "// SAFETY: one thread writes each leaf, and `out` has room for all.\n\
             check({index}, &|stream, launch, out| \
             unsafe {{ k{index}(stream, launch, {arguments}, out) }}, &[{numbers}]);\n"
        );
        Sources { cuda, rust }
    }

    fn leaves(&self, ty: &Type) -> usize {
        match ty {
            Type::Vector(index) => VECTORS[*index].3,
            Type::Array(element, len) => self.leaves(element) * len,
            Type::Record(index) => self.records[*index].leaves,
            _ => 1,
        }
    }

    /// A parameter cannot be an array, and a pointer parameter is not passed by value.
    fn ty(&mut self, is_member: bool) -> Type {
        match self.rng.u32(0..if is_member { 14 } else { 22 }) {
            0..=3 => Type::Number(INTEGERS[self.rng.usize(..INTEGERS.len())]),
            4 => Type::Number(FLOATS[self.rng.usize(..2)]),
            5 => Type::Bool,
            6 => Type::Enum(self.rng.usize(..8)),
            7 => Type::Vector(self.rng.usize(..VECTORS.len())),
            8 if is_member => Type::Pointer,
            9 | 10 if is_member => Type::Array(self.ty(true).into(), self.rng.usize(1..=3)),
            _ if self.records.is_empty() => Type::Bool,
            _ => Type::Record(self.rng.usize(..self.records.len())),
        }
    }

    fn record(&mut self, index: usize) -> String {
        let is_union = self.rng.u32(..8) == 0;
        // One record in four is packed.
        let pack = match self.rng.usize(..12) {
            0 => Some(1),
            1 => Some(2),
            2 => Some(4),
            _ => None,
        };
        let base = self.rng.choice(0..index).filter(|base| {
            let base = &self.records[*base];
            !is_union
                && !base.is_union
                && base.leaves < 8
                && pack.is_none()
                && self.rng.u32(..3) == 0
        });
        let mut record = Record {
            is_union,
            base,
            members: Vec::new(),
            leaves: base.map_or(0, |base| self.records[base].leaves),
        };
        let mut body = String::new();
        for at in 0..self.rng.usize(1..=6) {
            let mut ty = self.ty(true);
            if record.leaves + self.leaves(&ty) > MAX_LEAVES {
                ty = Type::Bool;
            }
            let bits = if is_union { None } else { self.bit_width(&ty) };
            let aligned = if bits.is_none() && pack.is_none() && self.rng.u32(..10) == 0 {
                "alignas(32) "
            } else {
                ""
            };
            let name = format!("m{index}_{at}");
            let width = bits.map(|bits| format!(" : {bits}")).unwrap_or_default();
            write!(body, " {aligned}{}{width};", declare(&ty, &name)).unwrap();
            // A union holds its first member.
            if !is_union || at == 0 {
                record.leaves += self.leaves(&ty);
                record.members.push(Member { name, ty, bits });
            }
        }
        self.records.push(record);
        let aligned = if self.rng.u32(..8) == 0 { "alignas(32) " } else { "" };
        let keyword = if is_union { "union" } else { "struct" };
        let base = base.map(|base| format!(" : R{base}")).unwrap_or_default();
        let definition = format!("{keyword} {aligned}R{index}{base} {{{body} }};\n");
        match pack {
            Some(pack) => format!("#pragma pack(push, {pack})\n{definition}#pragma pack(pop)\n"),
            None => definition,
        }
    }

    /// Makes a bit-field of half of the integers and enums.
    fn bit_width(&mut self, ty: &Type) -> Option<u32> {
        let (_, _, magnitude, _) = match ty {
            Type::Number(number) if !FLOATS.contains(number) => *number,
            Type::Enum(index) => INTEGERS[*index],
            _ => return None,
        };
        if self.rng.bool() { Some(self.rng.u32(2..magnitude)) } else { None }
    }

    fn number(&mut self, (_, _, magnitude, is_signed): Number, bits: Option<u32>) -> i64 {
        // A signed bit-field spends one of its bits on the sign.
        let magnitude = bits.map_or(magnitude, |bits| bits - u32::from(is_signed));
        let limit = 1i64 << magnitude;
        let lowest = if is_signed { -limit } else { 0 };
        self.rng.i64(lowest..limit)
    }

    /// `cpp` and `rust` are expressions for the value's place.
    fn value(&mut self, ty: &Type, bits: Option<u32>, cpp: &str, rust: &str) -> Value {
        let leaf = |number, cpp_value, rust_value, read: &str| Value {
            cpp: cpp_value,
            rust: rust_value,
            leaves: vec![Leaf {
                cpp: cpp.to_owned(),
                rust: format!("{rust}{read} as i64"),
                number,
            }],
        };
        match ty {
            Type::Number(kind) => {
                let number = self.number(*kind, bits);
                leaf(number, format!("({}){number}LL", kind.0), format!("{number}_{}", kind.1), "")
            }
            Type::Bool => {
                let value = self.rng.bool();
                leaf(value.into(), value.to_string(), value.to_string(), "")
            }
            Type::Enum(index) => {
                let (cpp, rust, magnitude, is_signed) = INTEGERS[*index];
                let keeps_sign = bits.is_none() || *index < SIGNED_ENUMS || self.release >= (13, 1);
                let is_signed = is_signed && keeps_sign;
                let number = self.number((cpp, rust, magnitude, is_signed), bits);
                leaf(number, format!("E{index}({number}LL)"), format!("E{index}({number})"), ".0")
            }
            Type::Pointer => {
                let number = self.rng.i64(1..1 << 40);
                leaf(
                    number,
                    format!("(Never*){number}LL"),
                    format!("Ptr::<c_void>::from_address({number})"),
                    ".address()",
                )
            }
            Type::Vector(index) => {
                let (_, name, element, len) = VECTORS[*index];
                let parts = ["x", "y", "z", "w"][..len].iter().map(|axis| {
                    self.value(
                        &Type::Number(element),
                        None,
                        &format!("{cpp}.{axis}"),
                        &format!("{rust}.{axis}"),
                    )
                });
                compose(parts.collect(), &format!("{name}::new("), ")")
            }
            Type::Array(element, len) => {
                let parts = (0..*len).map(|at| {
                    self.value(element, None, &format!("{cpp}[{at}]"), &format!("{rust}[{at}]"))
                });
                compose(parts.collect(), "[", "]")
            }
            Type::Record(index) => {
                let parts = self.members(*index, cpp, rust);
                let record = &self.records[*index];
                if record.is_union {
                    let first = &record.members[0].name;
                    compose(parts, &format!("R{index} {{ {first}: ("), ").into() }")
                } else {
                    compose(parts, &format!("R{index}::new("), ")")
                }
            }
        }
    }

    /// A base is one braced value in C++, and its members one by one in Rust.
    fn members(&mut self, index: usize, cpp: &str, rust: &str) -> Vec<Value> {
        let record = self.records[index].clone();
        let mut parts = Vec::new();
        if let Some(base) = record.base {
            parts.push(compose(self.members(base, cpp, rust), "", ""));
        }
        for Member { name, ty, bits } in &record.members {
            let read = if bits.is_some() {
                format!("{rust}.{name}()")
            } else {
                format!("({{ {rust}.{name} }}).get()")
            };
            parts.push(self.value(ty, *bits, &format!("{cpp}.{name}"), &read));
        }
        parts
    }
}

fn compose(parts: Vec<Value>, open: &str, close: &str) -> Value {
    Value {
        cpp: format!("{{{}}}", join(&parts, |part| part.cpp.clone())),
        rust: format!("{open}{}{close}", join(&parts, |part| part.rust.clone())),
        leaves: parts.into_iter().flat_map(|part| part.leaves).collect(),
    }
}
