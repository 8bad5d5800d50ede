//! A contract: the extents of a kernel's buffers and the whole of its launch, as its author states them.

use crate::encode;
use crate::error::{self, Error};
use crate::types::Scalar;

/// The start and the end of a part of a contract's text, in bytes.
pub type Span = [usize; 2];

#[derive(Clone, Default)]
pub struct Contract {
    /// The kernel, template or family, as the script names it.
    pub kernel: String,
    pub text: String,
    pub pointers: Vec<Pointer>,
    /// Arguments of the checked launcher that the kernel does not take, such as its count of rows.
    pub extras: Vec<Extra>,
    pub conditions: Vec<Formula>,
    /// A contract has either this or a grid.
    pub threads: Option<Formula>,
    /// Each of these three has up to three sizes.
    pub grid: Vec<Formula>,
    pub block: Vec<Formula>,
    pub cluster: Vec<Formula>,
    pub shared_bytes: Option<Formula>,
    pub is_cooperative: bool,
    /// The type in which the kernel computes indices, if that is stated.
    pub index: Option<Scalar>,
}

/// What a contract says of one pointer parameter.
#[derive(Clone)]
pub struct Pointer {
    pub name: String,
    pub span: Span,
    /// How many elements the buffer needs. `None` for a pointer that is always null.
    pub extent: Option<Formula>,
    /// The power of two that its address is a multiple of.
    pub alignment: u32,
    /// Whether it may be null.
    pub is_optional: bool,
}

#[derive(Clone)]
pub struct Extra {
    pub name: String,
    pub span: Span,
    pub ty: Scalar,
}

#[derive(Clone)]
pub struct Formula {
    pub span: Span,
    pub node: Node,
}

/// Every formula is an integer. One that is true or false is 1 or 0.
#[derive(Clone)]
pub enum Node {
    Number(i128),
    /// A scalar parameter, one of a template's values, or an extra argument.
    Name(String),
    /// The bytes of a parameter, or of what it points to.
    SizeOf(String),
    Binary {
        operator: Operator,
        operands: Box<[Formula; 2]>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    DivideUp,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    And,
    Or,
}

/// A contract that has been checked against one launcher, beside which it gives a `checked` one.
#[derive(Clone)]
pub struct Checked {
    pub launcher: Launcher,
    pub contract: Contract,
    /// What the contract calls each of the launcher's arguments.
    pub names: Vec<String>,
    /// The template's values, for the launcher of one instance.
    pub constants: Vec<(String, i128)>,
    pub index: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Launcher {
    /// That of the kernel with this index in the interface.
    Own(usize),
    /// The generic one with this index.
    Generic(usize),
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        use Operator::*;
        matches!(self, Equal | NotEqual | Less | AtMost | Greater | AtLeast)
    }
}

impl Formula {
    /// This formula and all that are inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        if let Node::Binary { operands, .. } = &self.node {
            parts.extend(operands.iter().flat_map(Self::parts));
        }
        parts
    }

    /// The parameters and values that it names, each once.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in self.parts() {
            if let Node::Name(name) = &part.node
                && !names.contains(&name.as_str())
            {
                names.push(name.as_str());
            }
        }
        names
    }
}

impl Contract {
    /// The formulas that are sizes: the extents, and those of the launch.
    pub fn sizes(&self) -> impl Iterator<Item = &Formula> {
        let extents = self.pointers.iter().filter_map(|pointer| pointer.extent.as_ref());
        let shapes = [&self.grid, &self.block, &self.cluster].into_iter().flatten();
        extents.chain(&self.threads).chain(shapes).chain(&self.shared_bytes)
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.sizes().chain(&self.conditions)
    }

    /// A part of its text, on one line.
    pub fn excerpt(&self, [start, end]: Span) -> String {
        Vec::from_iter(self.text[start..end].split_whitespace()).join(" ")
    }

    /// Makes the error for a mistake, which shows the line that has it and marks its place.
    pub fn mistake(&self, [start, end]: Span, problem: &str) -> Error {
        let is_line_end = |c: char| c == '\n' || c == '\r';
        let before = self.text[..start].rsplit(is_line_end).next().unwrap_or_default().trim_start();
        let rest = self.text[start..].split(is_line_end).next().unwrap_or_default();
        let line = format!("{before}{rest}").replace(char::is_control, " ");
        let width = rest[..rest.len().min(end - start)].chars().count().max(1);
        let mark = " ".repeat(before.chars().count()) + &"^".repeat(width);
        self.error(&format!("{problem}\n    {line}\n    {mark}"))
    }

    pub fn error(&self, problem: &str) -> Error {
        error::setting(format!("contract({:?}, …)", self.kernel), problem)
    }
}

/// The rest of a contract follows from these two.
impl crate::codec::Encode for Contract {
    fn encode(&self, out: &mut Vec<u8>) {
        (&self.kernel, &self.text).encode(out);
    }
}

encode!(struct Checked { launcher, contract, names, constants, index });
encode!(
    enum Launcher {
        Own(kernel),
        Generic(index),
    }
);
