//! Reads the layout of Rust types from the debug info in the IR that rustc writes.
//!
//! For MSVC's targets rustc describes types as C++ would have them. Both forms give the same parts.

use std::collections::BTreeSet;

use crate::ir_metadata::{Metadata, Record, reference};
use crate::mlir::unescape;

/// A type with more parts than this is not plain data that a kernel should take.
const MAX_PARTS: usize = 1 << 16;
const MAX_DEPTH: usize = 128;

/// A type, or a field, element or variant at any depth in it.
#[derive(Debug, PartialEq)]
pub struct Part {
    /// From the type: `.center.x`, `.spheres[]` or `.material::Metal.0`. The type's own is empty.
    pub path: String,
    /// All that two compiles must agree on, such as `f32 of 4 bytes at byte 8`.
    pub layout: String,
    /// Its offset, if `offset_of!` can name it from another crate.
    pub public_offset: Option<u64>,
    pub pointer: Option<Pointer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointer {
    Raw,
    /// A reference, or the address of a function.
    Reference,
}

pub struct Layouts<'a>(Metadata<'a>);

/// Where a part is.
#[derive(Clone)]
struct Place {
    path: String,
    offset: u64,
    is_public: bool,
    depth: usize,
}

impl Place {
    fn inner(&self, step: &str, offset: u64, is_public: bool) -> Self {
        Self {
            path: format!("{}{step}", self.path),
            offset: self.offset.saturating_add(offset),
            is_public: self.is_public && is_public,
            depth: self.depth + 1,
        }
    }
}

impl<'a> Layouts<'a> {
    pub fn read(ir: &'a str) -> Self {
        Self(Metadata::read(ir))
    }

    /// The parts of the type that the one parameter of this function points to.
    pub fn of_pointee(&self, function: &str) -> Result<Vec<Part>, String> {
        let is_wanted = |record: &&Record| {
            record.kind == "!DISubprogram" && record.string("name").as_deref() == Some(function)
        };
        let pointee = self.0.records.values().find(is_wanted).and_then(|function| {
            let types = self.0.list(self.follow(function, "type")?, "types");
            self.follow(self.0.records.get(&reference(types.get(1)?)?)?, "baseType")
        });
        let place = Place { path: String::new(), offset: 0, is_public: true, depth: 0 };
        let mut parts = Vec::new();
        self.add(pointee.ok_or("rustc's debug info does not describe it")?, &place, &mut parts)?;
        Ok(parts)
    }

    fn follow(&self, record: &Record, field: &str) -> Option<&Record<'a>> {
        self.0.records.get(&reference(record.field(field)?)?)
    }

    fn elements(&self, record: &Record) -> Vec<&Record<'a>> {
        let items = self.0.list(record, "elements").iter();
        items.filter_map(|item| self.0.records.get(&reference(item)?)).collect()
    }

    fn add(&self, ty: &Record, place: &Place, parts: &mut Vec<Part>) -> Result<(), String> {
        if parts.len() > MAX_PARTS || place.depth > MAX_DEPTH {
            return Err("it has too many fields, or is nested too deeply".into());
        }
        let tag = ty.field("tag").unwrap_or_default();
        let name = ty.string("name").unwrap_or_default();
        let name = if name == "tuple$<>" { "()".to_owned() } else { name };
        let kind = match ty.kind == "!DIBasicType" || tag == "DW_TAG_typedef" || name == "()" {
            true => format!("`{name}`, of "),
            false => String::new(),
        };
        let size = self.size(ty);
        let pointer = pointer(tag, &name);
        parts.push(Part {
            path: place.path.clone(),
            layout: format!("{kind}{size} bytes at byte {}", place.offset),
            public_offset: (place.is_public && place.depth > 0).then_some(place.offset),
            pointer,
        });
        if pointer.is_some() {
            return Ok(());
        }
        if tag == "DW_TAG_array_type" {
            let element = self.follow(ty, "baseType").ok_or("an array has no type")?;
            return self.add(element, &place.inner("[]", 0, false), parts);
        }
        if name.starts_with("enum2$<") {
            return self.add_cpp_variants(ty, place, parts);
        }
        self.add_content(ty, place, parts)
    }

    /// For MSVC, each number is a typedef of one of C++'s.
    fn size(&self, ty: &Record) -> u64 {
        let is_typedef = ty.field("tag") == Some("DW_TAG_typedef");
        self.follow(ty, "baseType").filter(|_| is_typedef).unwrap_or(ty).bytes("size").unwrap_or(0)
    }

    fn member(&self, ty: &Record, name: &str) -> Option<&Record<'a>> {
        self.elements(ty).into_iter().find(|member| member.string("name").as_deref() == Some(name))
    }

    /// For MSVC, an enum is a union of its tag and a struct for each variant, which has the tag's value as a
    /// constant. A tag of 128 bits is in two halves.
    fn add_cpp_variants(
        &self,
        ty: &Record,
        place: &Place,
        parts: &mut Vec<Part>,
    ) -> Result<(), String> {
        // The only variant of an enum has a constant in the tag's place.
        let tag = self.member(ty, "tag").filter(|tag| tag.field("extraData").is_none());
        let mut tag_bytes = None;
        if let Some(tag) = tag.or(self.member(ty, "tag128_lo")) {
            let place = place.inner("'s tag", tag.bytes("offset").unwrap_or(0), false);
            let tag_type = self.follow(tag, "baseType").ok_or("a tag has no type")?;
            tag_bytes =
                Some(if self.member(ty, "tag128_hi").is_some() { 16 } else { self.size(tag_type) });
            self.add(tag_type, &place, parts)?;
            if let (Some(16), Some(part)) = (tag_bytes, parts.last_mut()) {
                part.layout = format!("`u128`, of 16 bytes at byte {}", place.offset);
            }
        }
        for wrapper in self.elements(ty).into_iter().filter_map(|one| self.follow(one, "baseType"))
        {
            let value = self.member(wrapper, "value");
            let Some(content) = value.and_then(|value| self.follow(value, "baseType")) else {
                continue;
            };
            let constant = |name| {
                let typed = self.member(wrapper, name)?.field("extraData")?;
                Some(u128::from(typed.rsplit(' ').next()?.parse::<i128>().ok()? as u64))
            };
            let halves =
                || Some(constant("DISCR128_EXACT_HI")? << 64 | constant("DISCR128_EXACT_LO")?);
            // In the other form, LLVM prints it as a signed number of the tag's width.
            let value =
                constant("DISCR_EXACT").or_else(halves).zip(tag_bytes).map(|(value, bytes)| {
                    let unused_bits = 128 - 8 * bytes.clamp(1, 16);
                    ((value << unused_bits) as i128 >> unused_bits).to_string()
                });
            let name = content.string("name").unwrap_or_default();
            parts.push(variant(place, &name, value.as_deref()));
            if place.depth > MAX_DEPTH {
                return Err("it is nested too deeply".into());
            }
            self.add_content(content, &place.inner(&format!("::{name}"), 0, false), parts)?;
        }
        Ok(())
    }

    fn add_content(&self, ty: &Record, place: &Place, parts: &mut Vec<Part>) -> Result<(), String> {
        let is_tuple = ty
            .string("name")
            .is_some_and(|name| name.starts_with('(') || name.starts_with("tuple$<"));
        for element in self.elements(ty) {
            let name = element.string("name").unwrap_or_default();
            if element.kind == "!DIEnumerator" {
                parts.push(variant(place, &name, element.field("value")));
            } else if element.field("tag") == Some("DW_TAG_variant_part") {
                self.add_variants(element, place, parts)?;
            } else if let Some(field_type) = self.follow(element, "baseType") {
                let is_public = is_tuple || element.field("flags") == Some("DIFlagPublic");
                // Debug info calls the field `0` of a tuple `__0`.
                let number = name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok());
                let step = format!(".{}", number.unwrap_or(&name));
                let offset = element.bytes("offset").unwrap_or(0);
                self.add(field_type, &place.inner(&step, offset, is_public), parts)?;
            }
        }
        Ok(())
    }

    fn add_variants(
        &self,
        all: &Record,
        place: &Place,
        parts: &mut Vec<Part>,
    ) -> Result<(), String> {
        if let Some(tag) = self.follow(all, "discriminator")
            && let Some(tag_type) = self.follow(tag, "baseType")
        {
            let offset = tag.bytes("offset").unwrap_or(0);
            self.add(tag_type, &place.inner("'s tag", offset, false), parts)?;
        }
        for member in self.elements(all) {
            let name = member.string("name").unwrap_or_default();
            let value = member.field("extraData").and_then(|typed| typed.rsplit(' ').next());
            parts.push(variant(place, &name, value));
            let content = self.follow(member, "baseType").ok_or("a variant has no type")?;
            if place.depth > MAX_DEPTH {
                return Err("it is nested too deeply".into());
            }
            self.add_content(content, &place.inner(&format!("::{name}"), 0, false), parts)?;
        }
        Ok(())
    }
}

fn variant(place: &Place, name: &str, tag: Option<&str>) -> Part {
    let layout = match tag {
        Some(tag) => format!("the variant with the tag {tag}"),
        None => "the variant without a tag".to_owned(),
    };
    Part { path: format!("{}::{name}", place.path), layout, public_offset: None, pointer: None }
}

/// A pointer to a slice or a trait object is described as a struct, which has the pointer's name.
fn pointer(tag: &str, name: &str) -> Option<Pointer> {
    let starts_with = |starts: [&str; 3]| starts.iter().any(|start| name.starts_with(start));
    if starts_with(["*", "ptr_const$<", "ptr_mut$<"]) {
        Some(Pointer::Raw)
    } else if starts_with(["&", "ref$<", "ref_mut$<"]) || tag == "DW_TAG_pointer_type" {
        Some(Pointer::Reference)
    } else {
        None
    }
}

/// The text of each constant string in the IR.
pub fn strings(ir: &str) -> BTreeSet<String> {
    let read = |line: &str| {
        let (_, rest) = line.strip_prefix('@')?.split_once(" c\"")?;
        Some(String::from_utf8_lossy(&unescape(rest.split_once('"')?.0)?).into_owned())
    };
    ir.lines().filter_map(read).collect()
}
