//! Turns the types of lowered C into the nodes that debug info has for them.

use formats::dwarf::{Encoding, Id, Node, Tag};
use formats::symbol;
use model::types::{Definitions, Layout, MAX_TYPE_BYTES};
use reflect::builtin;
use reflect::probe::Answer;
use reflect::records::{MAX_DEPTH, is_made_up};

use super::builder::{Builder, Described, unknown};
use super::integers::{Site, Written};
use super::syntax::{Base, Definition, Item, Rank, Type};

pub(super) const POINTER: Layout = Layout { size: 8, align: 8 };

impl<'a> Builder<'a> {
    /// `None` for `void`.
    pub(super) fn convert(&mut self, ty: &Type<'a>, written: Written) -> Described<Option<Id>> {
        if self.depth == MAX_DEPTH / 2 {
            return Err("its types are nested too deeply".into());
        }
        self.depth += 1;
        let id = match ty {
            Type::Void => None,
            Type::Base(base) if self.integers.is_true(*base, written, self.is_lenient) => {
                Some(self.base(*base))
            }
            Type::Base(_) => {
                return Err(format!("lowered C may have lost the type of `{:.60}`", written.name));
            }
            Type::Tagged(name) => Some(self.tagged(name)?),
            Type::Typedef(name) => Some(self.typedef(name)?),
            Type::Pointer(inner) | Type::Reference(inner) => {
                let is_pointer = matches!(ty, Type::Pointer(_));
                let tag = if is_pointer { Tag::PointerType } else { Tag::ReferenceType };
                let ty = self.convert(inner, written)?;
                Some(self.add_sized(Node { ty, ..Node::new(tag) }, Some(POINTER)))
            }
            Type::Const(inner) => Some(self.around(Node::new(Tag::ConstType), inner, written)?),
            Type::Volatile(inner) => {
                Some(self.around(Node::new(Tag::VolatileType), inner, written)?)
            }
            Type::Array(element, length) => Some(self.array(element, *length, written)?),
        };
        self.depth -= 1;
        Ok(id)
    }

    pub(super) fn add_sized(&mut self, node: Node, layout: Option<Layout>) -> Id {
        let id = self.add(node);
        self.layouts.extend(layout.map(|layout| (id, layout)));
        id
    }

    /// Adds a qualifier or a typedef, which has the layout of what is inside it.
    fn around(&mut self, node: Node, inner: &Type<'a>, written: Written) -> Described<Id> {
        let ty = self.convert(inner, written)?;
        let layout = ty.and_then(|ty| self.layouts.get(&ty)).copied();
        Ok(self.add_sized(Node { ty, ..node }, layout))
    }

    /// One node has all the dimensions.
    fn array(&mut self, mut element: &Type<'a>, length: u64, written: Written) -> Described<Id> {
        let mut lengths = vec![length];
        while let Type::Array(inner, length) = element {
            lengths.push(*length);
            element = inner;
        }
        let mut node = Node { ty: self.convert(element, written)?, ..Node::new(Tag::ArrayType) };
        let layout = node.ty.and_then(|ty| self.layouts.get(&ty)).filter(|layout| layout.size > 0);
        let mut layout = *layout.ok_or_else(|| unknown(written.name))?;
        for length in lengths {
            let size = layout.size.checked_mul(length).filter(|size| *size <= MAX_TYPE_BYTES);
            layout.size = size.ok_or_else(|| unknown(written.name))?;
            let range = Node { value: Some(length.into()), ..Node::new(Tag::SubrangeType) };
            node.children.push(self.add(range));
        }
        Ok(self.add_sized(node, Some(layout)))
    }

    fn base(&mut self, base: Base) -> Id {
        let (name, size, encoding) = match base {
            Base::Bool => ("bool", 1, Encoding::Boolean),
            Base::Char if self.run.is_char_signed => ("char", 1, Encoding::SignedChar),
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

    fn typedef(&mut self, symbol: &'a str) -> Described<Id> {
        if let Some(id) = self.named.get(&(symbol, true)) {
            return Ok(*id);
        }
        let declaration = self.lowered.typedef(symbol).and_then(|item| item.declaration());
        let declaration =
            declaration.filter(|one| one.align.is_none()).ok_or_else(|| unknown(symbol))?;
        let own_name = symbol::own_name(symbol);
        let name = own_name.split('<').next().unwrap_or_default();
        let written =
            Written { site: Site::Statement, name, place: declaration.place, owner: symbol };
        let node = Node { name: Some(name.to_owned()), ..Node::new(Tag::Typedef) };
        let id = self.around(node, &declaration.ty, written)?;
        // A struct that points to itself through this typedef has no layout yet.
        if self.layouts.contains_key(&id) {
            self.named.insert((symbol, true), id);
        }
        Ok(id)
    }

    /// Adds a struct, a union or an enum.
    pub(super) fn tagged(&mut self, symbol: &'a str) -> Described<Id> {
        if let Some(id) = self.builtin(symbol).or_else(|| self.named.get(&(symbol, false)).copied())
        {
            return Ok(id);
        }
        let unknown = || unknown(symbol);
        let item = self.lowered.tagged(symbol).ok_or_else(unknown)?;
        let qualified_name = symbol::type_name(symbol, "");
        // Debug info and a probe give such a type another name.
        let is_unnamed = symbol.starts_with("_ZZ")
            || qualified_name.starts_with("_Z")
            || qualified_name.contains('{');
        if is_unnamed || is_made_up(&qualified_name) {
            return Err("it has a type without a name".into());
        }
        let id = self.next_id();
        self.named.insert((symbol, false), id);
        let (mut node, layout, underlying) = match item.definition().ok_or_else(unknown)? {
            // Only a probe can make the compiler complete it.
            Definition::Incomplete => return Err(unknown()),
            Definition::Record(record) => {
                let (node, layout) = self.record(&item, &record)?;
                (node, layout, None)
            }
            Definition::Enum(values) => {
                let (node, underlying) = self.enumeration(&item, &qualified_name, &values);
                (node, Layout { size: 4, align: 4 }, Some(underlying))
            }
        };
        node.name = symbol::segments(&qualified_name).pop();
        node.size = Some(layout.size.max(1));
        self.graph.insert(id, node);
        self.layouts.insert(id, layout);
        self.answers.insert(id, Answer { align: Some(layout.align), qualified_name, underlying });
        Ok(id)
    }

    /// Adds one of CUDA's own structs. Lowered C does not even declare some of them, such as `float4`.
    fn builtin(&mut self, name: &str) -> Option<Id> {
        let mut layout = builtin::named_struct(name)?.layout(&Definitions::new())?;
        let item = self.lowered.tagged(name);
        // The alignment of a tensor map depends on the toolkit's release.
        if let Some(Definition::Record(record)) = item.and_then(|item| item.definition()) {
            layout.align = layout.align.max(record.stated_align());
        }
        let mut node = match item {
            Some(item) => self.node_at(Tag::StructureType, item.place),
            None => Node::new(Tag::StructureType),
        };
        node.name = Some(name.to_owned());
        builtin::recognise(&self.graph, &node)?;
        Some(self.add_sized(node, Some(layout)))
    }

    /// Gives the enum and its underlying type.
    fn enumeration(
        &mut self,
        item: &Item,
        qualified_name: &str,
        values: &[(&str, i64)],
    ) -> (Node, Id) {
        let mut node = self.node_at(Tag::EnumerationType, item.place);
        for (name, value) in values {
            let name = Some((*name).to_owned());
            let value = Some((*value).into());
            node.children.push(self.add(Node { name, value, ..Node::new(Tag::Enumerator) }));
        }
        // The enumerators of an `enum class` are in its scope. Any other enum is unsigned if it can be.
        let scope = format!("{qualified_name}::");
        let is_scoped =
            values.iter().take(1).any(|(name, _)| symbol::name(name).starts_with(&scope));
        let is_signed = is_scoped || values.iter().any(|(_, value)| *value < 0);
        let base = if is_signed { Base::Signed(Rank::Int) } else { Base::Unsigned(Rank::Int) };
        (node, self.base(base))
    }
}
