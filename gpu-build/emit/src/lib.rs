//! Finished modules become the Rust that `include_kernels!` includes, and a header for C. Finished
//! libraries become the Rust that `include_library!` includes.
//!
//! Nothing here opens a file. [`Generator`] gives the text and names the images, and its caller
//! writes them.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

mod bit_fields;
mod c_header;
mod call;
mod checked;
mod definitions;
mod derived;
mod docs;
mod features;
mod generic;
mod images;
mod kernel_table;
mod launcher;
mod layout;
mod library;
mod mapping;
mod module;
mod names;
mod record;
mod rust_types;
mod scope;
mod text;
mod tokens;
mod type_names;
mod types;

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::binary::Binary;
use model::digest::{Blob, Digest};
use model::error::{self, Result, gather};
use model::generic::Omission;
use model::text::{GENERATED_HEADER, is_identifier};
use proc_macro2::TokenStream;
use quote::quote;

pub use images::Style;
pub use library::generate_library;
use names::Name;
use scope::{Claim, Scope};
pub use text::NotRust;
use types::Types;

/// What `gpu_runtime::__private::check_version` is given. Raise both together.
const GENERATED_CODE_VERSION: u32 = 7;

/// A file that is embedded as it is.
pub struct Embedded {
    /// `None` for libdevice.
    pub name: Option<String>,
    pub path: PathBuf,
    pub bytes: Blob,
}

/// Finds clashes between modules' names, which it can do before anything is compiled. Each module
/// is its path and its source.
pub fn check_names(modules: &[(&[String], String)]) -> Result<()> {
    let mut root = Scope::default();
    gather(modules.iter().map(|(path, source)| claim_module(path, source, &mut root)))?;
    Ok(())
}

fn claim_module(path: &[String], source: &str, root: &mut Scope) -> Result<()> {
    root.claim(&names::module_path(path), Claim::Module, source.to_owned())
}

/// Writes one build's code. The file is [`top`](Self::top), and then each of the
/// [`trees`](Self::trees) after an empty line.
pub struct Generator<'a> {
    modules: &'a [Binary],
    embedded: Vec<(Name, &'a Embedded)>,
    style: Style<'a>,
    types: Types,
}

/// One Rust module at the top of the file, with all the sources below it. Each can be cached by
/// itself, so that an edit redoes one.
pub struct Tree<'a> {
    modules: Vec<&'a Binary>,
    /// The hash of the build's settings and types that shape this tree.
    context: Digest,
}

impl Tree<'_> {
    /// Hashes everything that the tree's text depends on.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&(self.context, &self.modules))
    }
}

impl<'a> Generator<'a> {
    pub fn new(modules: &'a [Binary], embedded: &'a [Embedded], style: &Style<'a>) -> Result<Self> {
        Ok(Self {
            modules,
            embedded: gather(embedded.iter().map(|file| Ok((embedded_name(file)?, file))))?,
            style: *style,
            types: Types::new(modules, style.type_mappings)?,
        })
    }

    /// The C++ name of each `map_type` that matches none of the modules' types.
    pub fn unused_mappings(&self) -> Vec<String> {
        self.types.unused_mappings()
    }

    /// For each module, a line on each kernel that its template's or family's launcher cannot reach.
    pub fn omissions(&self) -> Vec<Vec<String>> {
        let lines = |module: &Binary| {
            let line = |Omission { kernel, reason }| {
                let has_own = derived::has_own_launcher(module, kernel);
                let kind = if has_own { "generic launcher" } else { "launcher" };
                format!("no {kind} for `{}`: {reason}", module.interface.kernels[kernel].name)
            };
            derived::omissions(module, &self.types).into_iter().map(line).collect()
        };
        self.modules.iter().map(lines).collect()
    }

    /// The files that the code includes from its folder, each with its name.
    pub fn images(&self) -> Vec<(String, &'a [u8])> {
        let mut images: Vec<_> = self.modules.iter().flat_map(images::image_files).collect();
        for (name, file) in &self.embedded {
            images.push((format!("{name}.bin"), &file.bytes[..]));
        }
        images
    }

    /// The header that declares the images, for a build that has this prefix.
    pub fn c_header(&self, prefix: &str) -> Result<String> {
        c_header::text(prefix, self.images().iter().map(|(name, _)| name.as_str()))
    }

    /// Lists the top-level modules, in the order of their names.
    pub fn trees(&self) -> Vec<Tree<'a>> {
        let context =
            Digest::of_value(&(self.style.folder, self.style.c_prefix, self.types.naming()));
        let mut trees = BTreeMap::new();
        for module in self.modules {
            let name = names::module_path(&module.path).remove(0);
            let tree = trees.entry(name).or_insert(Tree { modules: Vec::new(), context });
            tree.modules.push(module);
        }
        trees.into_values().collect()
    }

    /// The outer error is the user's, such as a clash of names. The inner one would be our bug.
    pub fn tree(&self, tree: &Tree) -> Result<Result<String, NotRust>> {
        let modules = &tree.modules;
        let mut root = Scope::default();
        gather(modules.iter().map(|module| claim_module(&module.path, &module.source, &mut root)))?;
        gather(modules.iter().map(|module| module::claim(module, &mut root)))?;
        for module in modules {
            module::export_types(module, &self.types, &mut root);
        }
        let derived_paths: Vec<_> =
            modules.iter().map(|module| derived::claim(module, &self.types, &mut root)).collect();
        for (module, paths) in modules.iter().zip(&derived_paths) {
            module::fill(module, &self.types, self.style, &mut root);
            derived::fill(module, paths, &self.types, &mut root);
        }
        Ok(text::format(root.modules(&scope::allowed_lints())))
    }

    /// What the file has before the sources' modules. The errors are as for [`tree`](Self::tree).
    pub fn top(&self) -> Result<Result<String, NotRust>> {
        let tables = self.modules.iter().map(|module| {
            let path = names::module_path(&module.path);
            quote!(&#(#path)::*::MODULE)
        });
        let version = docs::number(GENERATED_CODE_VERSION);
        let feature_checks = self.modules.iter().filter_map(features::check);
        let lints = scope::allowed_lints();
        let types = definitions::module(&self.types);
        let mut taken = Scope::default();
        let accessors = gather(self.embedded.iter().map(|(name, file)| {
            taken.claim(
                std::slice::from_ref(name),
                Claim::Item,
                file.path.display().to_string(),
            )?;
            Ok(self.accessor(name, file))
        }))?;
        let tokens = quote! {
            const _: () = __rt::__private::check_version(#version);
            #(#feature_checks)*
            #[doc = " Every module of this build."]
            #[allow(dead_code)]
            pub static MODULES: &[&__rt::Module] = &[#(#tables),*];
            #(#accessors)*
            #[doc = " The structs, unions and enums of all modules. Each module also names the ones that it uses."]
            #lints
            pub mod types { #types }
        };
        Ok(text::format(tokens).map(|text| format!("{GENERATED_HEADER}\n\n{text}")))
    }

    fn accessor(&self, name: &Name, file: &Embedded) -> TokenStream {
        let file_name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let doc = docs::line(&format!("The bytes of {}.", docs::code(&file_name)));
        let body = self.style.bytes(&format!("{name}.bin"), file.bytes.len(), None);
        quote! {
            #doc
            #[allow(dead_code, non_snake_case)]
            #[must_use]
            pub const fn #name() -> &'static [u8] { #body }
        }
    }
}

fn embedded_name(file: &Embedded) -> Result<Name> {
    match &file.name {
        None => Ok(Name::new("libdevice")),
        Some(name) if is_identifier(name) => Ok(Name::avoiding(name, names::TOP_LEVEL)),
        Some(name) => Err(error::setting(
            format!("embed({name:?}, {:?})", file.path),
            "the name must be a Rust identifier",
        )),
    }
}
