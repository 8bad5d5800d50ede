//! The byte accessors. Each image is a `static` of its own, so the linker drops those that the
//! program never names.

use model::binary::{Binary, Format, Image};
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::{self, Name};
use crate::{c_header, docs};

/// What documentation calls an image of this format.
fn description(format: Format) -> &'static str {
    match format {
        Format::Fatbin => "fatbin, with the code for all its targets",
        Format::Cubin => "machine code",
        Format::Ptx => "PTX, ending in one NUL,",
        Format::Bitcode => "LLVM bitcode",
        Format::Hsaco => "AMD code object",
        Format::OptixIr => "OptiX-IR",
    }
}

/// Each file's name and content.
pub(crate) fn image_files(module: &Binary) -> Vec<(String, &[u8])> {
    let images =
        module.package.images.iter().map(|image| (file_name(module, image), &*image.bytes));
    let custom = module.package.custom.iter();
    images.chain(custom.map(|(name, bytes)| (custom_file_name(module, name), &**bytes))).collect()
}

fn stem(module: &Binary) -> String {
    names::join(&names::module_path(&module.path), "-")
}

fn file_name(module: &Binary, image: &Image) -> String {
    let stem = stem(module);
    let extension = image.format.name();
    match target_name(image) {
        Some(target) => format!("{stem}.{target}.{extension}"),
        None => format!("{stem}.{extension}"),
    }
}

pub(crate) fn custom_file_name(module: &Binary, target: &str) -> String {
    format!("{}.{target}.custom", stem(module))
}

fn target_name(image: &Image) -> Option<Name> {
    image.target.as_ref().map(|target| Name::new(&target.word()))
}

/// The settings of a build that shape the generated code.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    /// The folder of the images, beside the generated file.
    pub folder: &'a str,
    /// From `c_symbols`.
    pub c_prefix: Option<&'a str>,
    /// From `map_type`: the C++ name and the Rust type.
    pub type_mappings: &'a [(String, String)],
}

impl Style<'_> {
    /// A function body that gives the bytes of a file.
    pub(crate) fn bytes(self, file: &str, len: usize, section: Option<&str>) -> TokenStream {
        let path = format!("{}/{file}", self.folder);
        let len = docs::number(len as u64);
        let link_section = section.map(|name| quote!(#[unsafe(link_section = #name)]));
        let wrapper = if section.is_some() { quote!(Adjacent) } else { quote!(Aligned) };
        let exports = self.c_prefix.map(|prefix| {
            let bytes = c_header::symbol(prefix, file);
            let size = format!("{bytes}_size");
            quote! {
                #[unsafe(export_name = #size)]
                static SIZE: usize = #len;
                #[unsafe(export_name = #bytes)]
            }
        });
        quote! {
            #exports
            #link_section
            static BYTES: __rt::__private::#wrapper<#len> =
                __rt::__private::#wrapper(*include_bytes!(#path));
            &BYTES.0
        }
    }
}

/// An expression, in the module, for the image's bytes.
pub(crate) fn call(image: &Image) -> TokenStream {
    let format = Name::new(image.format.name());
    match target_name(image) {
        Some(target) => quote!(#format::#target()),
        None => quote!(#format()),
    }
}

pub(crate) fn accessors(module: &Binary, style: Style) -> TokenStream {
    let mut tokens = TokenStream::new();
    for &format in &module.formats {
        tokens.extend(accessor(module, format, style));
        if format != Format::Fatbin {
            tokens.extend(accessors_by_target(module, format, style));
        }
    }
    tokens
}

fn image_bytes(module: &Binary, image: &Image, style: Style) -> TokenStream {
    style.bytes(&file_name(module, image), image.bytes.len(), module.section.as_deref())
}

/// A function such as `ptx()`, which gives the first image of its format.
fn accessor(module: &Binary, format: Format, style: Style) -> TokenStream {
    let name = Name::new(format.name());
    let first = module.package.images.iter().find(|image| image.format == format);
    let body = match first {
        None => quote!(&[]),
        Some(image) if format == Format::Fatbin => image_bytes(module, image, style),
        Some(image) => call(image),
    };
    let which =
        if first.is_some() && format != Format::Fatbin { " for its first target" } else { "" };
    let doc = docs::lines(&[
        &format!("The module's {}{which}.", description(format)),
        "It is empty if the build's target list left the module out.",
    ]);
    quote! {
        #doc
        pub const fn #name() -> &'static [u8] { #body }
    }
}

/// A Rust module such as `ptx`, with a function for each target's image.
fn accessors_by_target(module: &Binary, format: Format, style: Style) -> TokenStream {
    let mut arms = TokenStream::new();
    let mut functions = TokenStream::new();
    for image in module.package.images.iter().filter(|image| image.format == format) {
        let function = target_name(image);
        let body = image_bytes(module, image, style);
        functions.extend(quote!(pub(super) const fn #function() -> &'static [u8] { #body }));
        if let Some(target) = &image.target {
            let target = target.to_string();
            arms.extend(quote!(#target => Some(#function()),));
        }
    }
    let name = Name::new(format.name());
    let doc = docs::line(&format!("The module's {} for each target.", description(format)));
    quote! {
        #doc
        pub mod #name {
            use super::__rt;
            #[doc = " The image for a target such as `\"sm_90\"`, if it was built."]
            pub fn for_target(target: &str) -> Option<&'static [u8]> {
                match target { #arms _ => None }
            }
            #functions
        }
    }
}
