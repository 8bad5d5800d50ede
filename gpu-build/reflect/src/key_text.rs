//! The text whose digest is a type's key.
//!
//! Bundles store keys, and a generated name has one where nothing else tells two types apart. So this
//! text does not follow changes to the model's types. It is JSON.

use jzon::stringify as quoted;
use model::types::{Access, Definition, Member, Place, Scalar, Shape, Type};

/// Writes a definition, without the other definitions that it uses.
pub fn of_definition(definition: &Definition) -> String {
    // Rust's types have their path in their shape.
    let is_rust = definition.in_rust().is_some();
    let name = quoted(if is_rust { definition.name.clone() } else { definition.stable_name() });
    let size = definition.layout.size;
    let align = definition.layout.align;
    let shape = shape(&definition.shape);
    format!("\"type\"\n[{name},{{\"size\":{size},\"align\":{align}}},{shape}]\n")
}

/// One of the definitions that a type leads to.
pub struct GraphNode {
    /// The digest of its own text.
    pub content: u128,
    /// The positions, among the nodes, of the definitions that its members use.
    pub links: Vec<usize>,
}

/// Writes a type as a whole, from all the definitions that it leads to.
pub fn of_graph(nodes: &[GraphNode]) -> String {
    let item =
        |node: &GraphNode| format!("[{},[{}]]", node.content, join(&node.links, usize::to_string));
    format!("\"types\"\n[{}]\n", join(nodes, item))
}

fn join<T>(items: &[T], text: fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(text)).join(",")
}

fn shape(shape: &Shape) -> String {
    match shape {
        Shape::Struct(all) => format!(r#"{{"Struct":[{}]}}"#, join(all, member)),
        Shape::Union(all) => format!(r#"{{"Union":[{}]}}"#, join(all, member)),
        Shape::Enum { underlying, values } => {
            let underlying = scalar(*underlying);
            let values =
                join(values, |(name, value)| format!("[{},{value}]", quoted(name.as_str())));
            format!(r#"{{"Enum":{{"underlying":{underlying},"values":[{values}]}}}}"#)
        }
        Shape::Opaque => quoted("Opaque"),
        Shape::Tag => quoted("Tag"),
        Shape::Incomplete => quoted("Incomplete"),
        Shape::Rust(ty) => format!(r#"{{"Rust":{}}}"#, quoted(ty.path.as_str())),
    }
}

fn member(member: &Member) -> String {
    let name = quoted(member.name.as_str());
    let ty = ty(&member.ty);
    let place = match member.place {
        Place::Bytes(offset) => format!(r#"{{"Bytes":{offset}}}"#),
        Place::Bits { start, width } => {
            format!(r#"{{"Bits":{{"start":{start},"width":{width}}}}}"#)
        }
    };
    format!(r#"{{"name":{name},"ty":{ty},"place":{place}}}"#)
}

fn ty(ty: &Type) -> String {
    match ty {
        Type::Scalar(own) => format!(r#"{{"Scalar":{}}}"#, scalar(*own)),
        Type::Vector(vector) => format!(
            r#"{{"Vector":{{"name":{},"element":{},"len":{},"align":{}}}}}"#,
            quoted(vector.name.as_str()),
            scalar(vector.element),
            vector.len,
            vector.align
        ),
        Type::TensorMap => quoted("TensorMap"),
        Type::Pointer { pointee, access } => {
            let pointee = pointee.as_deref().map_or("null".into(), self::ty);
            let access = match access {
                Access::Read => "Read",
                Access::Write => "Write",
            };
            format!(r#"{{"Pointer":{{"pointee":{pointee},"access":"{access}"}}}}"#)
        }
        Type::Array { element, len } => {
            format!(r#"{{"Array":{{"element":{},"len":{len}}}}}"#, self::ty(element))
        }
        Type::Defined(_) => r#"{"Defined":0}"#.into(),
        Type::Empty => quoted("Empty"),
        Type::Word => quoted("Word"),
    }
}

fn scalar(scalar: Scalar) -> String {
    quoted(match scalar {
        Scalar::Int(bytes) => return format!(r#"{{"Int":{bytes}}}"#),
        Scalar::Uint(bytes) => return format!(r#"{{"Uint":{bytes}}}"#),
        Scalar::Bool => "Bool",
        Scalar::Isize => "Isize",
        Scalar::Usize => "Usize",
        Scalar::F16 => "F16",
        Scalar::Bf16 => "Bf16",
        Scalar::F32 => "F32",
        Scalar::F64 => "F64",
        Scalar::F8E4M3 => "F8E4M3",
        Scalar::F8E5M2 => "F8E5M2",
        Scalar::Texture => "Texture",
        Scalar::Surface => "Surface",
        Scalar::Stream => "Stream",
        Scalar::Event => "Event",
    })
}
