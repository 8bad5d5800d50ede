//! Reads the lowered C that nvcc's front end writes beside its code, as `*.cudafe1.gpu`. It has each
//! kernel and variable with its types, after templates have been instantiated.
//!
//! NVIDIA does not document the format. So the reader knows only the plain forms, and gives `None`
//! for any other.

mod index;
mod parser;
mod state;

use std::collections::HashMap;

use parser::Parser;

pub struct Lowered<'a> {
    text: &'a str,
    /// The definition of each kernel.
    pub kernels: Vec<Item<'a>>,
    /// Those in global, managed and constant memory.
    pub variables: Vec<Item<'a>>,
    pub enums: Vec<Item<'a>>,
    /// The definitions of structs, unions and enums, and the declarations of those that have none.
    tagged: HashMap<&'a str, Item<'a>>,
    typedefs: HashMap<&'a str, Item<'a>>,
    /// The definitions of other functions.
    functions: Vec<Item<'a>>,
    /// The symbols of the variables in shared memory that have a size.
    shared: Vec<&'a str>,
}

/// A declaration or definition at the top level.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// Mangled, unless it is a plain name at global scope.
    pub name: &'a str,
    pub place: Place<'a>,
    /// The text from its start on.
    rest: &'a str,
    /// The limit of the `#pragma pack` around it.
    packing: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    file: crate::marker::File<'a>,
    pub line: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type<'a> {
    Void,
    Base(Base),
    /// A struct, a union or an enum.
    Tagged(&'a str),
    Typedef(&'a str),
    Pointer(Box<Self>),
    Const(Box<Self>),
    Volatile(Box<Self>),
    Array(Box<Self>, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Bool,
    /// Without `signed` or `unsigned`.
    Char,
    Signed(Rank),
    Unsigned(Rank),
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

/// A parameter, a member, a variable or a typedef.
#[derive(Debug, PartialEq)]
pub struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
}

pub enum Definition<'a> {
    /// It is only declared, since the code never looks inside it.
    Incomplete,
    Record(Record<'a>),
    /// Each enumerator's symbol and value. All the values fit an `int`.
    Enum(Vec<(&'a str, i64)>),
}

pub struct Record<'a> {
    pub is_union: bool,
    pub members: Vec<Declaration<'a>>,
    /// From `alignas` on the record itself.
    pub align: Option<u64>,
    /// No member is aligned to more than this.
    pub packing: Option<u64>,
}

impl<'a> Lowered<'a> {
    pub fn tagged(&self, name: &str) -> Option<Item<'a>> {
        self.tagged.get(name).copied()
    }

    pub fn typedef(&self, name: &str) -> Option<Item<'a>> {
        self.typedefs.get(name).copied()
    }

    /// For each function whose name starts so: the rest of its name, and the first symbol in its body.
    pub fn symbols_returned_by(&self, prefix: &str) -> Vec<(&'a str, &'a str)> {
        let mut found = Vec::new();
        for function in &self.functions {
            if let Some(suffix) = function.name.strip_prefix(prefix)
                && let Some(symbol) = Parser::new(function.rest).returned_symbol()
            {
                found.push((suffix, symbol));
            }
        }
        found
    }
}

impl<'a> Item<'a> {
    /// Those of a kernel. The front end makes up a name for one that has none.
    pub fn parameters(&self) -> Option<Vec<Declaration<'a>>> {
        Parser::new(self.rest).parameters(self.name)
    }

    /// For a variable or a typedef.
    pub fn declaration(&self) -> Option<Declaration<'a>> {
        Parser::new(self.rest).top_level()
    }

    /// For a struct, a union or an enum.
    pub fn definition(&self) -> Option<Definition<'a>> {
        Parser::new(self.rest).definition(self.packing)
    }

    /// Whether an enum's values show that its type is `unsigned long long`.
    pub fn has_widest_values(&self) -> bool {
        let values = self.rest.split('}').next().unwrap_or_default();
        Parser::new(values)
            .any(|token| token.starts_with(|c: char| c.is_ascii_digit()) && token.ends_with("ULL"))
    }
}

impl Type<'_> {
    /// Whether it is written `const`. A typedef may hide that.
    pub fn is_const(&self) -> bool {
        match self {
            Self::Array(element, _) => element.is_const(),
            other => matches!(other, Self::Const(_)),
        }
    }
}

impl Place<'_> {
    pub fn file(&self) -> String {
        crate::unescape(self.file.name.as_bytes())
    }
}

/// Whether the front end invented the name, as it does `__T3`.
pub fn is_made_up(name: &str) -> bool {
    name.strip_prefix("__T").is_some_and(|number| number.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "typedef char __nv_bool;\n# 3 \"a.cu\"\nstruct P;\n#pragma pack(2)\n\
        # 3 \"a.cu\"\nstruct P {\n# 4\nconst float *a[2];} __attribute__((__aligned__(16)));\n\
        #pragma pack()\nenum E {\nA = (-2),\nB};\nstruct Bits {\nint a: 3;};\n\
        static  __device__  __var_used__ const char *state;\n\
        __global__ __var_used__ extern void k(struct P, unsigned);\n# 7 \"a.cu\"\n\n\
        __launch_bounds__(32) __global__ __var_used__ void k(\nstruct P __val_param(p), \n\
        # 9\nunsigned n){\nstate = 0; }\n";

    #[test]
    fn plain_forms_are_read_and_others_are_not() {
        let lowered = Lowered::read(TEXT).unwrap();
        let [kernel] = lowered.kernels[..] else { panic!() };
        assert_eq!((kernel.name, kernel.place.file(), kernel.place.line), ("k", "a.cu".into(), 8));
        let parameters = [
            Declaration { name: "p", ty: Type::Tagged("P") },
            Declaration { name: "n", ty: Type::Base(Base::Unsigned(Rank::Int)) },
        ];
        assert_eq!(kernel.parameters().unwrap(), parameters);

        let definition = |name| lowered.tagged(name).unwrap().definition();
        let Some(Definition::Record(record)) = definition("P") else { panic!() };
        let pointer = Type::Pointer(Type::Const(Type::Base(Base::Float).into()).into());
        assert_eq!(record.members, [Declaration { name: "a", ty: Type::Array(pointer.into(), 2) }]);
        assert_eq!((record.align, record.packing), (Some(16), Some(2)));
        let Some(Definition::Enum(values)) = definition("E") else { panic!() };
        assert_eq!(values, [("A", -2), ("B", -1)]);
        assert!(definition("Bits").is_none());
        assert!(lowered.has_common_state());
    }

    #[test]
    fn a_text_that_is_cut_short_is_not_read() {
        assert!(Lowered::read(&TEXT[..TEXT.find("__launch_bounds__").unwrap()]).is_none());
        assert!(Lowered::read("").is_none());
    }
}
