//! Where an integer in lowered C may stand for something else.
//!
//! The front end writes `__int128` as `long long`, a texture or surface object as `unsigned long long`,
//! and an enum that states its underlying type as that type.

use std::collections::HashSet;
use std::path::Path;

use formats::declarations::enums_that_state_a_type;
use formats::lowered::{Base, Lowered, Place, Rank};
use formats::search::contains;
use formats::symbol;

use super::FrontEnd;
use crate::Files;
use crate::mirror::is_made_up;

/// Where a type is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    Parameter,
    Variable,
    Member {
        is_own: bool,
    },
    Typedef,
    /// One of a system header that is in no template, such as `uint32_t`.
    SystemTypedef,
}

pub(super) struct Doubts<'a> {
    /// The symbols of the enums that are written as integers.
    hidden_enums: HashSet<&'a str>,
    /// Whether one of them may be behind an integer that is narrower than `unsigned long long`.
    has_hidden_enum: bool,
    /// The stub has each parameter's true type in a symbol, which tells these two.
    has_hidden_enum_parameter: bool,
    has_int128_parameter: bool,
}

impl<'a> Doubts<'a> {
    /// `None` if a kernel takes a reference, which lowered C shows as a pointer.
    pub fn new(lowered: &Lowered<'a>, front_end: FrontEnd, files: Files) -> Option<Self> {
        let stub = front_end.stub;
        if contains(stub, "__cudaAddressOf(") {
            return None;
        }
        let mut this = Self {
            hidden_enums: HashSet::new(),
            has_hidden_enum: false,
            has_hidden_enum_parameter: false,
            has_int128_parameter: contains(stub, "int128"),
        };
        if lowered.enums.is_empty() {
            return Some(this);
        }
        let stating = enums_that_state_a_type(front_end.text);
        for item in &lowered.enums {
            // Libraries have hundreds of these, for constants. None is the type of anything.
            if is_unnamed(item.name) && is_system(item.place, front_end, files) {
                continue;
            }
            let name = symbol::own_name(item.name);
            let is_nameless = is_unnamed(item.name) || is_made_up(&name);
            if stating.contains(if is_nameless { "" } else { &name }) {
                this.hidden_enums.insert(item.name);
                this.has_hidden_enum |= !item.has_widest_values();
                this.has_hidden_enum_parameter |= is_nameless || contains(stub, &name);
            }
        }
        Some(this)
    }

    pub fn is_hidden(&self, enum_symbol: &str) -> bool {
        self.hidden_enums.contains(enum_symbol)
    }

    /// Whether the type may have another size than it seems to.
    pub fn hides_size(&self, base: Base) -> bool {
        let is_long_long =
            matches!(base, Base::Signed(Rank::LongLong) | Base::Unsigned(Rank::LongLong));
        is_long_long && self.has_int128_parameter
    }

    /// Whether debug info may show another type here.
    pub fn hides_type(&self, base: Base, site: Site) -> bool {
        match (base, site) {
            (Base::Float | Base::Double, _) => false,
            (Base::Unsigned(Rank::LongLong), _) => true,
            (Base::Signed(Rank::LongLong), Site::Parameter) => {
                self.has_int128_parameter || self.has_hidden_enum_parameter
            }
            (Base::Signed(Rank::LongLong), _) => true,
            (_, Site::Parameter) => self.has_hidden_enum_parameter,
            (_, Site::SystemTypedef) => false,
            (_, Site::Variable | Site::Member { .. } | Site::Typedef) => self.has_hidden_enum,
        }
    }
}

/// The symbol of a type without a name ends in `Ut`, perhaps a number, and `_`.
fn is_unnamed(symbol: &str) -> bool {
    let before_number = symbol.trim_end_matches('E').strip_suffix('_').unwrap_or_default();
    before_number.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("Ut")
}

/// Whether it is in a header of the toolkit or the system.
pub(super) fn is_system(place: Place, front_end: FrontEnd, files: Files) -> bool {
    let file = place.file();
    files.inputs.system.contains(Path::new(front_end.places.source_file(&file)))
}
