//! A finished library of host code, whether it was compiled or read from a bundle.

use crate::codec;
use crate::digest::Blob;
use crate::target::{Release, Target};
use crate::types::{Access, Definitions, Location, Type};

#[derive(Clone, Default)]
pub struct Archive {
    /// As the linker knows it, without `lib`.
    pub name: String,
    /// How many sources it has.
    pub files: usize,
    /// Whether it is optional, and the target list has nothing for it.
    pub is_left_out: bool,
    /// The CUDA that compiled it.
    pub toolkit: Option<Release>,
    /// Those that its device code was built for.
    pub targets: Vec<Target>,
    pub objects: Vec<Blob>,
    /// The libraries of the toolkit and of the host compiler that come with it, by their files' names,
    /// in the order of linking.
    pub runtimes: Vec<(String, Blob)>,
    /// The host compiler's other libraries, such as `stdc++`, which the linker finds by name.
    pub system_libraries: Vec<String>,
    pub declarations: Declarations,
}

/// What the report calls a library, which tells it from a module of the same name.
pub fn label(name: &str) -> String {
    format!("lib{name}")
}

/// The `extern "C"` functions that a library or one of its sources defines.
#[derive(Clone, Default)]
pub struct Declarations {
    pub functions: Vec<Function>,
    pub types: Definitions,
    /// The name of each function that Rust cannot call, and the reason.
    pub omissions: Vec<(String, String)>,
    /// Why the host compiler did not describe some source at all.
    pub failure: Option<String>,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub location: Option<Location>,
    /// The comment above it, a line in each item.
    pub docs: Vec<String>,
    /// Its declaration as C++.
    pub spelling: String,
    pub prototype: Prototype,
}

#[derive(Clone)]
pub struct Prototype {
    /// Each with its name, if it has one.
    pub parameters: Vec<(Option<String>, HostType)>,
    pub is_variadic: bool,
    pub result: HostType,
}

/// A type in a host function's prototype, where a pointer is a raw one.
#[derive(Clone)]
pub enum HostType {
    Void,
    Data(Type),
    Pointer { pointee: Box<HostType>, access: Access },
    FunctionPointer(Box<Prototype>),
}

impl Prototype {
    /// Visits the data types that it has, behind any pointers.
    pub fn for_each_type(&mut self, visit: &mut dyn FnMut(&mut Type)) {
        for (_, ty) in &mut self.parameters {
            ty.for_each_type(visit);
        }
        self.result.for_each_type(visit);
    }
}

impl HostType {
    fn for_each_type(&mut self, visit: &mut dyn FnMut(&mut Type)) {
        match self {
            Self::Void => {}
            Self::Data(ty) => visit(ty),
            Self::Pointer { pointee, .. } => pointee.for_each_type(visit),
            Self::FunctionPointer(prototype) => prototype.for_each_type(visit),
        }
    }
}

codec!(struct Declarations { functions, types, omissions, failure });
codec!(struct Function { name, location, docs, spelling, prototype });
codec!(struct Prototype { parameters, is_variadic, result });
codec!(enum HostType { Void, Data(ty), Pointer { pointee, access }, FunctionPointer(prototype) });
