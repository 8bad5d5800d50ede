//! The emit stage: interfaces and images become Rust and files in the output folder.

mod docs;
mod images;
mod launcher;
mod layout;
mod module;
mod names;
mod record;
mod scope;
mod type_names;
mod types;

use std::collections::HashSet;
use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;

use crate::cache::{Entry, Key};
use crate::error::{Error, Result, gather};
use crate::files;
use crate::formats::symbol::is_identifier;
use crate::interface::Interface;
use crate::package::Package;
use crate::plan::ModulePlan;
use crate::session::Session;
use crate::toolkit::Release;
pub(crate) use images::image_files;
use names::Name;
use scope::{Claim, Scope};
use types::Types;

/// What `gpu_runtime::__private::check_version` is given. Raise both together.
const GENERATED_CODE_VERSION: u32 = 1;

pub(crate) struct ModuleOutput<'a> {
    pub plan: &'a ModulePlan,
    pub interface: Interface,
    pub package: Package,
    pub toolkit: Option<Release>,
}

pub(crate) struct Embedded {
    /// `None` for libdevice.
    pub name: Option<String>,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Finds clashes between modules' names before anything is compiled.
pub(crate) fn check_names(plans: &[ModulePlan]) -> Result<()> {
    claim_modules(plans.iter()).map(drop)
}

fn claim_modules<'a>(plans: impl Iterator<Item = &'a ModulePlan>) -> Result<Scope> {
    let mut root = Scope::default();
    gather(plans.map(|plan| {
        root.claim(
            &names::module_path(&plan.path),
            Claim::Module,
            plan.source.path.display().to_string(),
        )
    }))?;
    Ok(root)
}

/// Writes the images and the Rust, and gives the path of the latter.
pub(crate) fn emit(
    modules: &[ModuleOutput],
    embedded: &[Embedded],
    mappings: &[(String, String)],
    session: &Session,
) -> Result<PathBuf> {
    let folder = &session.name;
    let mut images = Vec::new();
    let mut key = Key::new("rust").with_own_code().with(&(folder, mappings));
    for module @ ModuleOutput { plan, interface, package, toolkit } in modules {
        key = key.with(&(
            &plan.path,
            module::source_name(plan),
            &plan.formats,
            &plan.section,
            &plan.targets.requirement,
        ));
        key = key.with(&(interface, package, toolkit));
        images.extend(image_files(module));
    }
    for file in embedded {
        key = key.with(&(&file.name, file.path.file_name(), file.bytes.len()));
        images.push((format!("{}.bin", embedded_name(file)?), &file.bytes));
    }
    let rust = session.cache.pure(key, || {
        let types = Types::new(modules, mappings)?;
        Ok(Entry::new(types.warnings(), format(generate(modules, embedded, &types, folder)?)?))
    })?;
    rust.facts.iter().for_each(|warning| session.warn(warning));

    let folder = session.output(folder);
    images.iter().try_for_each(|(name, bytes)| files::write(&folder.join(name), bytes))?;
    let current: HashSet<_> = images.iter().map(|(name, _)| folder.join(name)).collect();
    for old in folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| !current.contains(&entry.path()))
    {
        let _ = std::fs::remove_file(old.path());
    }
    let path = session.output(format!("{}.rs", session.name));
    files::write(&path, &rust.blob)?;
    Ok(path)
}

fn embedded_name(file: &Embedded) -> Result<Name> {
    match &file.name {
        None => Ok(Name::new("libdevice")),
        Some(name) if is_identifier(name) => Ok(Name::avoiding(name, names::TOP_LEVEL)),
        Some(name) => Err(Error::setting(
            format!("embed({name:?}, {:?})", file.path),
            "the name must be a Rust identifier",
        )),
    }
}

fn generate(
    modules: &[ModuleOutput],
    embedded: &[Embedded],
    types: &Types,
    folder: &str,
) -> Result<TokenStream> {
    let mut root = claim_modules(modules.iter().map(|module| module.plan))?;
    gather(modules.iter().map(|module| module::claim(module, &mut root)))?;
    for module in modules {
        module::fill(module, types, folder, &mut root);
    }
    let all = modules
        .iter()
        .map(|module| names::module_path(&module.plan.path))
        .map(|path| quote!(&#(#path)::*::MODULE));
    let (version, lints, children, types) = (
        docs::number(GENERATED_CODE_VERSION),
        scope::allowed_lints(),
        root.children(),
        types.module(),
    );
    let mut taken = Scope::default();
    let accessors = gather(embedded.iter().map(|file| {
        let name = embedded_name(file)?;
        taken.claim(std::slice::from_ref(&name), Claim::Item, file.path.display().to_string())?;
        let doc = docs::line(&format!(
            "The bytes of {}.",
            docs::code(&file.path.file_name().unwrap_or_default().to_string_lossy())
        ));
        let body = images::bytes(&format!("{folder}/{name}.bin"), file.bytes.len(), None);
        Ok(quote! {
            #doc
            #[allow(dead_code, non_snake_case)]
            #[must_use]
            pub const fn #name() -> &'static [u8] { #body }
        })
    }))?;
    Ok(quote! {
        const _: () = __rt::__private::check_version(#version);
        #[doc = " Every module of this build."]
        #[allow(dead_code)]
        pub static MODULES: &[&__rt::Module] = &[#(#all),*];
        #(#accessors)*
        #[doc = " The structs, unions and enums of all modules. Each module also names the ones that it uses."]
        #lints
        pub mod types { #types }
        #children
    })
}

fn format(tokens: TokenStream) -> Result<String> {
    let file = syn::parse2(tokens).map_err(|error| {
        Error::setting(
            "the generated code",
            format!("it is not Rust ({error}). This is a bug in gpu-build"),
        )
    })?;
    let mut text = String::from("// @generated by gpu-build. Do not edit.\n\n");
    let mut after_item = false;
    for line in prettyplease::unparse(&file).lines() {
        if after_item && line.trim_start().starts_with("///") {
            text.push('\n');
        }
        after_item = line.ends_with(['}', ';']) && !line.trim_start().starts_with("///");
        text.extend([line, "\n"]);
    }
    Ok(text)
}
