//! The stored form of a bundle's body: a JSON manifest, and the images that it refers to.
//!
//! Each stored type implements `Stored`, mostly through the macros in `macros.rs`. Every name in the
//! manifest is a string literal in this folder, so renaming a field of the model does not change the
//! format. All versions are read, and only the newest is written.
//!
//! | Version | What it adds |
//! |---|---|
//! | 1 | The target list, and the modules with their recipes |
//! | 2 | Each module's hints for generic launchers, and the libraries of each host |
//! | 3 | Kernels in Rust and Triton: declarations, buffers, divisors, scratch memory and Rust types. Its sources called `gpu-device` `gpu-kernel`, and match under either name. |
//! | 4 | A recipe's `surroundings`, a type's `aliases`, a library's `system_libraries`, the sign of `char`, and OptiX-IR |
//!
//! `tests/bundle-v1` to `tests/bundle-v4` have samples. The file's numbers are little-endian.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `GPUBNDL` and a NUL, which keeps git from converting line ends |
//! | 4 | The version |
//! | 8 | The manifest's length |
//! | That many | The manifest, in JSON |
//! | The rest | The images, one after another |
//! | 32 | The BLAKE3 hash of all before it |
//!
//! | In the manifest | Content |
//! |---|---|
//! | `blobs` | Each image's digest and length, in their order. Elsewhere the digest stands for the image. |
//! | `bundle.targets` | The build's target list |
//! | `bundle.recipes` | What each module was made from: its `settings`, by the setter's name; the digests of its `files`; and the header `names` and `folders` to check for new headers |
//! | `bundle.contents.modules` | For each module: its `path`, `formats` and `toolkit`; the `interface` of kernels, globals and types; the `package` of objects and images; and the `hints` from which generic launchers are made |
//! | `bundle.contents.libdevice` | A digest, or null |
//! | `bundle.libraries` | For each library and `host`: its `recipe`, the digests of its `objects` and `runtimes`, and its `declarations` |
//!
//! In a recipe, a name in angle brackets belongs to a system header. It is looked for only in the folders of `-I`, `-isystem`
//! and `CPATH`. The folder `$CPATH` stands for the folders in that variable. They differ between machines, so a file recorded
//! below `$CPATH` may be missing; if it is there, it must be unchanged. `$crate:name` stands for the folder of that Cargo package.
//!
//! A digest is the first 16 bytes of a BLAKE3 hash, read as one number and written in hex.

mod basic;
mod body;
mod library;
mod macros;
mod module;
mod signature;
mod stored;
mod types;

pub(super) use body::{read, write};
