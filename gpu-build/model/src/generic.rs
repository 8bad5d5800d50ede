//! The launchers of kernels that have no plain name: templates, families and overloads.
//!
//! [`Launchers`] are worked out from an interface and its [`Hints`]. A bundle stores only those two,
//! so it gives the same launchers as a compile.

use crate::codec;
use crate::text::is_identifier;
use crate::types::{Access, Definitions, Type};

/// Stands in the pattern of a `family` for the part of a kernel's name that varies.
pub const FAMILY_GAP: &str = "{}";
/// Each gap multiplies the ways in which a name can fit a pattern.
pub const MAX_FAMILY_GAPS: usize = 4;

/// Whether it is a kernel's name, with gaps after its namespaces and something besides them.
pub fn is_family_pattern(pattern: &str) -> bool {
    let (namespaces, name) = pattern.rsplit_once("::").unwrap_or(("none", pattern));
    (1..=MAX_FAMILY_GAPS).contains(&name.matches(FAMILY_GAP).count())
        && name.contains(char::is_alphanumeric)
        && is_identifier(&name.replace(FAMILY_GAP, "x"))
        && namespaces.split("::").all(is_identifier)
}

/// What generic launchers need beyond the kernels' symbols and parameters.
#[derive(Clone, Default)]
pub struct Hints {
    /// The enums of which templates take values.
    pub enums: Definitions,
    /// Each template's name with those of its parameters, which only documentation shows.
    pub parameter_names: Vec<(String, Vec<String>)>,
    /// The patterns given to `family`.
    pub families: Vec<String>,
    /// Whether plain `char` has no sign, as on Arm Linux. A symbol does not say.
    pub is_char_unsigned: bool,
}

#[derive(Clone, Default)]
pub struct Launchers {
    pub overloads: Vec<Overload>,
    pub generics: Vec<Generic>,
    /// The tags and enums that the generics use, and that no kernel's parameter leads to.
    pub types: Definitions,
    pub omissions: Vec<Omission>,
    /// The names that overloads share, and that therefore no launcher has.
    pub shared_names: Vec<SharedName>,
}

#[derive(Clone)]
pub struct SharedName {
    /// Its namespaces and name.
    pub path: Vec<String>,
    /// The name of each overload's launcher.
    pub launchers: Vec<String>,
    /// One overload as `instantiate` takes it, unless all are templates.
    pub example: Option<String>,
}

#[derive(Clone)]
pub struct Overload {
    /// Its index in the interface.
    pub kernel: usize,
    /// Its namespaces, and a name made from its parameter types.
    pub path: Vec<String>,
}

/// A kernel that a launcher could not take in.
#[derive(Clone)]
pub struct Omission {
    pub kernel: usize,
    /// A clause such as "it has the same Rust types as `k<long>`".
    pub reason: String,
}

/// One launcher for several kernels. Rust types choose among them, and then values.
#[derive(Clone)]
pub struct Generic {
    /// The namespaces and name that it wants. Any other name of the module comes first.
    pub path: Vec<String>,
    pub kind: Kind,
    /// The names of its Rust type parameters.
    pub type_parameters: Vec<String>,
    /// The names of the types that follow from those.
    pub associated_types: Vec<String>,
    pub value_parameters: Vec<ValueParameter>,
    pub arguments: Vec<Argument>,
    /// There is at least one. No two have the same types and values.
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub enum Kind {
    /// With its parameters as its language writes them, such as `typename T` and `int TILE`.
    Template(Vec<String>),
    /// With its pattern.
    Family(String),
}

#[derive(Clone)]
pub struct ValueParameter {
    pub name: String,
    /// A `bool`, an integer or an enum.
    pub ty: Type,
    /// A pack takes any number of values.
    pub is_pack: bool,
}

#[derive(Clone)]
pub struct Member {
    /// Its index in the interface.
    pub kernel: usize,
    /// One for each type parameter.
    pub types: Vec<Choice>,
    /// One for each associated type.
    pub associated: Vec<Choice>,
    /// Those of each value parameter.
    pub values: Vec<Vec<i128>>,
}

/// The Rust type that a parameter stands for in one member. [`Type::Empty`] stands for `void` too.
#[derive(Clone, PartialEq)]
pub enum Choice {
    One(Type),
    /// A pack of types is a tuple.
    Tuple(Vec<Type>),
}

/// One argument of a generic launcher.
#[derive(Clone)]
pub struct Argument {
    pub name: String,
    /// Its type as C++, for documentation.
    pub spelling: String,
    pub form: Form,
    pub element: Element,
}

/// How an argument reaches the kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Value,
    Input,
    Output,
    /// A 64-bit parameter that may be a pointer or an integer.
    Word,
    MemRef {
        rank: usize,
    },
    Slice(Access),
    Matrix,
    Pitched,
    Counted,
    /// The caller passes nothing.
    Implicit,
    /// A tuple fills the last parameters, of which no member has more than `most`.
    Pack {
        most: usize,
    },
}

/// The type of a value, or of what a pointer points to.
#[derive(Clone)]
pub enum Element {
    /// Any type, as for `void*`.
    Unknown,
    /// The same in every member.
    Fixed(Choice),
    /// The type parameter with this index.
    Parameter(usize),
    /// The associated type with this index.
    Associated(usize),
}

impl Generic {
    /// With no parameters or arguments yet.
    pub fn new(path: Vec<String>, kind: Kind, members: Vec<Member>) -> Self {
        Self {
            path,
            kind,
            type_parameters: Vec::new(),
            associated_types: Vec::new(),
            value_parameters: Vec::new(),
            arguments: Vec::new(),
            members,
        }
    }
}

impl Member {
    pub fn of(kernel: usize) -> Self {
        Self { kernel, types: Vec::new(), associated: Vec::new(), values: Vec::new() }
    }
}

codec!(struct Hints { enums, parameter_names, families, is_char_unsigned });
codec!(struct Launchers { overloads, generics, types, omissions, shared_names });
codec!(struct SharedName { path, launchers, example });
codec!(struct Overload { kernel, path });
codec!(struct Omission { kernel, reason });
codec!(struct Generic {
    path, kind, type_parameters, associated_types, value_parameters, arguments, members,
});
codec!(
    enum Kind {
        Template(parameters),
        Family(pattern),
    }
);
codec!(struct ValueParameter { name, ty, is_pack });
codec!(struct Member { kernel, types, associated, values });
codec!(
    enum Choice {
        One(ty),
        Tuple(types),
    }
);
codec!(struct Argument { name, spelling, form, element });
codec!(enum Form { Value, Input, Output, Word, MemRef { rank }, Slice(access), Matrix, Pitched, Counted, Implicit, Pack { most } });
codec!(
    enum Element {
        Unknown,
        Fixed(choice),
        Parameter(index),
        Associated(index),
    }
);
