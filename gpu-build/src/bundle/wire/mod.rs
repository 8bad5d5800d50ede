//! The stored form of a bundle's body, in each of its versions.
//!
//! This folder owns every name and shape in the manifest's JSON, and converts between those and the
//! model field by field. So a change to the model changes nothing that is stored. `v1` to `v4` say
//! what each version holds, and the other files have the parts that they are made of.

mod body;
mod field;
mod read;
mod read_library;
mod read_types;
pub(super) mod v1;
pub(super) mod v2;
pub(super) mod v3;
mod v4;
mod write;
mod write_library;
mod write_types;
