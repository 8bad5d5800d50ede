//! Turns the types of lowered C into the nodes that debug info has for them.

use formats::dwarf::{Encoding, Id, Node, Tag};
use formats::lowered::{Base, Definition, Item, Rank, Type};
use formats::symbol;
use model::types::{Definitions, Layout, MAX_TYPE_BYTES};

use super::{Builder, Site};
use crate::builtin;
use crate::probe::Answer;
use crate::records::MAX_DEPTH;

pub(super) const POINTER: Layout = Layout { size: 8, align: 8 };

impl<'a> Builder<'a> {
    /// `Some(None)` for `void`.
    pub(super) fn convert(&mut self, ty: &Type<'a>, site: Site) -> Option<Option<Id>> {
        if self.depth == MAX_DEPTH / 2 {
            return None;
        }
        self.depth += 1;
        let id = match ty {
            Type::Void => None,
            Type::Base(base) => {
                let hides_type = !self.is_lenient && self.doubts.hides_type(*base, site);
                if hides_type || self.doubts.hides_size(*base) {
                    return None;
                }
                Some(self.base(*base))
            }
            Type::Tagged(name) => Some(self.tagged(name, site)?),
            Type::Typedef(name) => Some(self.typedef(name)?),
            Type::Pointer(inner) => {
                let ty = self.convert(inner, site)?;
                Some(self.add_sized(Node { ty, ..Node::new(Tag::PointerType) }, Some(POINTER)))
            }
            Type::Const(inner) => Some(self.around(Node::new(Tag::ConstType), inner, site)?),
            Type::Volatile(inner) => {
                Some(self.around(Node::new(Tag::VolatileType), inner, site)?)
            }
            Type::Array(element, length) => Some(self.array(element, *length, site)?),
        };
        self.depth -= 1;
        Some(id)
    }

    fn add_sized(&mut self, node: Node, layout: Option<Layout>) -> Id {
        let id = self.add(node);
        self.layouts.extend(layout.map(|layout| (id, layout)));
        id
    }

    /// A qualifier or a typedef, which has the layout of what is inside it.
    fn around(&mut self, node: Node, inner: &Type<'a>, site: Site) -> Option<Id> {
        let ty = self.convert(inner, site)?;
        let layout = ty.and_then(|ty| self.layouts.get(&ty)).copied();
        Some(self.add_sized(Node { ty, ..node }, layout))
    }

    /// One node has all the dimensions.
    fn array(&mut self, mut element: &Type<'a>, length: u64, site: Site) -> Option<Id> {
        let mut lengths = vec![length];
        while let Type::Array(inner, length) = element {
            lengths.push(*length);
            element = inner;
        }
        let mut node = Node { ty: self.convert(element, site)?, ..Node::new(Tag::ArrayType) };
        let mut layout = *self.layouts.get(&node.ty?).filter(|layout| layout.size > 0)?;
        for length in lengths {
            layout.size = layout.size.checked_mul(length).filter(|size| *size <= MAX_TYPE_BYTES)?;
            let range = Node { value: Some(length.into()), ..Node::new(Tag::SubrangeType) };
            node.children.push(self.add(range));
        }
        Some(self.add_sized(node, Some(layout)))
    }

    fn base(&mut self, base: Base) -> Id {
        let (name, size, encoding) = match base {
            Base::Bool => ("bool", 1, Encoding::Boolean),
            Base::Char if self.front_end.is_char_signed => ("char", 1, Encoding::SignedChar),
            Base::Char => ("char", 1, Encoding::UnsignedChar),
            Base::Signed(Rank::Char) => ("signed char", 1, Encoding::SignedChar),
            Base::Signed(Rank::Short) => ("short", 2, Encoding::Signed),
            Base::Signed(Rank::Int) => ("int", 4, Encoding::Signed),
            Base::Signed(Rank::Long) => ("long", 8, Encoding::Signed),
            Base::Signed(Rank::LongLong) => ("long long", 8, Encoding::Signed),
            Base::Unsigned(Rank::Char) => ("unsigned char", 1, Encoding::UnsignedChar),
            Base::Unsigned(Rank::Short) => ("unsigned short", 2, Encoding::Unsigned),
            Base::Unsigned(Rank::Int) => ("unsigned int", 4, Encoding::Unsigned),
            Base::Unsigned(Rank::Long) => ("unsigned long", 8, Encoding::Unsigned),
            Base::Unsigned(Rank::LongLong) => ("unsigned long long", 8, Encoding::Unsigned),
            Base::Float => ("float", 4, Encoding::Float),
            Base::Double => ("double", 8, Encoding::Float),
        };
        let node = Node {
            name: Some(name.into()),
            size: Some(size),
            encoding: Some(encoding),
            ..Node::new(Tag::BaseType)
        };
        self.add_sized(node, Some(Layout { size, align: size }))
    }

    fn typedef(&mut self, name: &'a str) -> Option<Id> {
        if let Some(id) = self.named.get(&(name, true)) {
            return Some(*id);
        }
        let item = self.lowered.typedef(name)?;
        let qualified = symbol::name(name);
        let is_fixed = self.is_in_toolkit(item.place) && !qualified.contains('<');
        let site = if is_fixed { Site::SystemTypedef } else { Site::Typedef };
        let node = Node { name: symbol::segments(&qualified).pop(), ..Node::new(Tag::Typedef) };
        let id = self.around(node, &item.declaration()?.ty, site)?;
        // A struct that points to itself through this typedef has no layout yet.
        if self.layouts.contains_key(&id) {
            self.named.insert((name, true), id);
        }
        Some(id)
    }

    /// A struct, a union or an enum.
    pub(super) fn tagged(&mut self, name: &'a str, site: Site) -> Option<Id> {
        if let Some(id) = self.builtin(name) {
            return Some(id);
        }
        if let Some(id) = self.named.get(&(name, false)) {
            return Some(*id);
        }
        let item = self.lowered.tagged(name)?;
        let qualified_name = symbol::name(name);
        if !self.has_plain_name(name, &qualified_name, site) {
            return None;
        }
        let id = self.next_id();
        self.named.insert((name, false), id);
        let (mut node, layout, underlying) = match item.definition()? {
            // Only a probe can make the compiler complete it.
            Definition::Incomplete => return None,
            Definition::Record(record) => {
                let (node, layout) = self.record(&item, &record, site)?;
                (node, layout, None)
            }
            Definition::Enum(values) => {
                let (node, underlying) = self.enumeration(&item, &qualified_name, &values)?;
                (node, Layout { size: 4, align: 4 }, Some(underlying))
            }
        };
        node.name = Some(name.to_owned());
        node.size = Some(layout.size.max(1));
        self.graph.insert(id, node);
        self.layouts.insert(id, layout);
        self.answers.insert(id, Answer { align: Some(layout.align), qualified_name, underlying });
        Some(id)
    }

    /// Whether debug info and a probe are known to give the type this name.
    fn has_plain_name(&self, symbol: &str, qualified_name: &str, site: Site) -> bool {
        let is_unnamed = symbol.starts_with("_ZZ")
            || qualified_name.starts_with("_Z")
            || qualified_name.contains('{')
            || crate::mirror::is_made_up(qualified_name);
        // Debug info spells template arguments as the source first did, with its typedefs.
        let is_template = qualified_name.contains('<');
        // A probe cannot reach a private member, whose type then has no namespace in its name.
        let may_be_private = site == Site::Member { is_own: true } && qualified_name.contains("::");
        !is_unnamed && (self.is_lenient || !(is_template || may_be_private))
    }

    /// One of CUDA's own. Lowered C does not even declare some of them, such as `float4`.
    fn builtin(&mut self, name: &str) -> Option<Id> {
        let layout = builtin::named_struct(name)?.layout(&Definitions::new())?;
        let mut node = match self.lowered.tagged(name) {
            Some(item) => self.node_at(Tag::StructureType, item.place),
            None => Node::new(Tag::StructureType),
        };
        node.name = Some(name.to_owned());
        builtin::recognise(&self.graph, &node)?;
        Some(self.add_sized(node, Some(layout)))
    }

    /// With its underlying type.
    fn enumeration(
        &mut self,
        item: &Item,
        qualified_name: &str,
        values: &[(&str, i64)],
    ) -> Option<(Node, Id)> {
        if self.doubts.is_hidden(item.name) {
            return None;
        }
        let mut node = self.node_at(Tag::EnumerationType, item.place);
        for (name, value) in values {
            let name = Some((*name).to_owned());
            let value = Some((*value).into());
            node.children.push(self.add(Node { name, value, ..Node::new(Tag::Enumerator) }));
        }
        // The enumerators of an `enum class` are in its scope. Any other enum is unsigned if it can be.
        let is_scoped = symbol::name(values.first()?.0).starts_with(&format!("{qualified_name}::"));
        let is_signed = is_scoped || values.iter().any(|(_, value)| *value < 0);
        let base = if is_signed { Base::Signed(Rank::Int) } else { Base::Unsigned(Rank::Int) };
        Some((node, self.base(base)))
    }
}
