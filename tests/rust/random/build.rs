//! Writes the types `T0` to `T23`, from `GPU_BUILD_TEST_SEED`.

use fastrand::Rng;

/// The tests' own build script asks for an instance of each.
const TYPES: usize = 24;
/// A value has at most so many numbers in it.
const MAX_LEAVES: usize = 24;
const INTEGERS: [&str; 11] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "u128", "i128", "usize"];

#[derive(Clone)]
enum Type {
    Integer(&'static str),
    Float(&'static str),
    Bool,
    Char,
    NonZero,
    Option(Box<Type>),
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
    /// With its name, and the path and the fields of each variant. A struct has one.
    Defined(String, Vec<(String, Vec<Type>)>),
}

fn list<T>(items: impl IntoIterator<Item = T>, mut text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(|item| text(item) + ", ").collect()
}

impl Type {
    fn random(rng: &mut Rng, earlier: &[Self]) -> Self {
        let ty = match rng.u32(..14) {
            0 => Self::Float(["f32", "f64", "gpu_device::f16", "gpu_device::bf16"][rng.usize(..4)]),
            1 => Self::Bool,
            2 => Self::Char,
            3 => Self::NonZero,
            4 | 5 => Self::Option(Self::random(rng, earlier).into()),
            6 => Self::Array(Self::random(rng, earlier).into(), rng.usize(..4)),
            7 => Self::Tuple((0..rng.usize(..3)).map(|_| Self::random(rng, earlier)).collect()),
            8..=10 if !earlier.is_empty() => earlier[rng.usize(..earlier.len())].clone(),
            _ => Self::Integer(INTEGERS[rng.usize(..INTEGERS.len())]),
        };
        if ty.leaves() > MAX_LEAVES / 4 { Self::Bool } else { ty }
    }

    fn leaves(&self) -> usize {
        let sum = |fields: &[Self]| fields.iter().map(Self::leaves).sum();
        match self {
            Self::Option(inner) => inner.leaves(),
            Self::Array(inner, len) => inner.leaves() * len,
            Self::Tuple(fields) => sum(fields),
            Self::Defined(_, variants) => {
                variants.iter().map(|(_, fields)| sum(fields)).max().unwrap_or(0)
            }
            _ => 1,
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Integer(name) => (*name).into(),
            Self::Float(name) => format!("Float<{name}>"),
            Self::Bool => "bool".into(),
            Self::Char => "char".into(),
            Self::NonZero => "std::num::NonZeroU16".into(),
            Self::Option(inner) => format!("Option<{}>", inner.name()),
            Self::Array(inner, len) => format!("[{}; {len}]", inner.name()),
            Self::Tuple(fields) => format!("({})", list(fields, Self::name)),
            Self::Defined(name, _) => name.clone(),
        }
    }

    fn value(&self, rng: &mut Rng) -> String {
        match self {
            Self::Integer(name) => format!("{}_u128 as {name}", rng.u128(..)),
            Self::Float(name) if name.contains("::") => {
                format!("Float({name}::from_bits({}))", rng.u16(..0x7000))
            }
            Self::Float(_) => format!("Float({}.5)", rng.i16(..)),
            Self::Bool => rng.bool().to_string(),
            Self::Char => format!("{:?}", rng.char('a'..='\u{1f600}')),
            Self::NonZero => format!("std::num::NonZeroU16::new({}).unwrap()", rng.u16(1..)),
            Self::Option(inner) if rng.u32(..3) > 0 => format!("Some({})", inner.value(rng)),
            Self::Option(_) => "None".into(),
            Self::Array(inner, len) => format!("[{}]", list(0..*len, |_| inner.value(rng))),
            Self::Tuple(fields) => format!("({})", list(fields, |field| field.value(rng))),
            Self::Defined(_, variants) => {
                let (path, fields) = &variants[rng.usize(..variants.len())];
                format!(
                    "{path} {{ {} }}",
                    list(fields.iter().enumerate(), |(at, ty)| format!("f{at}: {}", ty.value(rng)))
                )
            }
        }
    }
}

/// The type, and the Rust that defines it.
fn define(name: String, rng: &mut Rng, earlier: &[Type]) -> (Type, String) {
    let is_enum = rng.bool();
    let mut variants = Vec::new();
    for at in 0..if is_enum { rng.usize(1..=4) } else { 1 } {
        let path = if is_enum { format!("{name}::V{at}") } else { name.clone() };
        variants
            .push((path, Vec::from_iter((0..rng.usize(..=4)).map(|_| Type::random(rng, earlier)))));
    }
    let fields = |fields: &[Type], visibility: &str| {
        list(fields.iter().enumerate(), |(at, ty)| format!("{visibility} f{at}: {}", ty.name()))
    };
    let (reprs, item) = if is_enum {
        let all = list(variants.iter().enumerate(), |(at, (_, own))| {
            format!("V{at} {{ {} }}", fields(own, ""))
        });
        (["C", "u8", "i64"], format!("enum {name} {{ {all} }}"))
    } else {
        let holds_aligned = variants[0].1.iter().any(|ty| ty.name().contains('T'));
        let packed = if holds_aligned { "C" } else { "Rust, packed" };
        (
            ["C", "align(32)", packed],
            format!("struct {name} {{ {} }}", fields(&variants[0].1, ["pub", ""][rng.usize(..2)])),
        )
    };
    let repr = reprs.get(rng.usize(..8)).unwrap_or(&"Rust");
    let ty = Type::Defined(name.clone(), variants);
    let values = list(0..3, |_| ty.value(rng));
    let text = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Hash)] #[repr({repr})] pub {item}\n\
         impl Sample for {name} {{ const VALUES: [Self; 3] = [{values}]; }}\n"
    );
    (ty, text)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=GPU_BUILD_TEST_SEED");
    let mut rng =
        Rng::with_seed(std::env::var("GPU_BUILD_TEST_SEED").map_or(Ok(1), |seed| seed.parse())?);
    let mut types = Vec::new();
    let mut items = String::new();
    for index in 0..TYPES {
        let (ty, text) = define(format!("T{index}"), &mut rng, &types);
        types.push(ty);
        items += &text;
    }
    let calls: String =
        (0..TYPES).map(|index| format!("$check::<$crate::T{index}>($argument)?;")).collect();
    let text = format!(
        "#[allow(clippy::all, unused)] mod types {{ use super::{{Float, Sample}};\n{items}}}\n\
         pub use types::*;\n\
         /// Calls a generic function for each type.\n\
         #[macro_export] macro_rules! for_each_type {{ ($check:ident($argument:expr)) => {{ {calls} }} }}\n"
    );
    Ok(std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("types.rs"), text)?)
}
