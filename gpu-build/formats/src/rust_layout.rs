//! Reads the layout of Rust types from the debug info in the IR that rustc writes.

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
        let kind = if ty.kind == "!DIBasicType" { format!("`{name}`, of ") } else { String::new() };
        let size = ty.bytes("size").unwrap_or(0);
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
        self.add_content(ty, place, parts)
    }

    fn add_content(&self, ty: &Record, place: &Place, parts: &mut Vec<Part>) -> Result<(), String> {
        let is_tuple = ty.string("name").is_some_and(|name| name.starts_with('('));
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
    if name.starts_with('*') {
        Some(Pointer::Raw)
    } else if name.starts_with('&') || tag == "DW_TAG_pointer_type" {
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
