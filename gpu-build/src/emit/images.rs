//! The byte accessors. Each image is a `static` of its own, so the linker drops those that the
//! program never names.

use proc_macro2::TokenStream;
use quote::quote;

use super::names::{self, Name};
use super::{c_header, docs};
use crate::binary::Binary;
use crate::package::Image;
use crate::settings::Format;

fn accessor(format: Format) -> (Name, &'static str) {
    let (name, what) = match format {
        Format::Fatbin => ("fatbin", "fatbin, with the code for all its targets"),
        Format::Cubin => ("cubin", "machine code"),
        Format::Ptx => ("ptx", "PTX, ending in one NUL,"),
        Format::Bitcode => ("bitcode", "LLVM bitcode"),
        Format::Hsaco => ("hsaco", "AMD code object"),
    };
    (Name::new(name), what)
}

/// Each file's name and content.
pub(crate) fn image_files(module: &Binary) -> impl Iterator<Item = (String, &[u8])> {
    let custom = module
        .package
        .custom
        .iter()
        .map(|(target, bytes)| (custom_file_name(module, target), &**bytes));
    module
        .package
        .images
        .iter()
        .map(|image| (file_name(module, image), &*image.bytes))
        .chain(custom)
}

fn stem(module: &Binary) -> String {
    names::module_path(&module.path).iter().map(Name::as_str).collect::<Vec<_>>().join("-")
}

fn file_name(module: &Binary, image: &Image) -> String {
    let target = target_name(image).map(|target| format!(".{target}")).unwrap_or_default();
    format!("{}{target}.{}", stem(module), accessor(image.format).0)
}

pub(super) fn custom_file_name(module: &Binary, target: &str) -> String {
    format!("{}.{target}.custom", stem(module))
}

fn target_name(image: &Image) -> Option<Name> {
    image.target.as_ref().map(|target| Name::new(&target.to_string()))
}

/// Where the images are, and how C knows them.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(super) struct Files<'a> {
    /// Beside the generated code.
    pub folder: &'a str,
    pub c_prefix: Option<&'a str>,
}

impl Files<'_> {
    /// A function body that gives the bytes of a file.
    pub fn bytes(self, file: &str, len: usize, section: Option<&str>) -> TokenStream {
        let (path, len, sections) =
            (format!("{}/{file}", self.folder), docs::number(len as u64), section.into_iter());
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
            #(#[unsafe(link_section = #sections)])*
            static BYTES: __rt::__private::#wrapper<#len> = __rt::__private::#wrapper(*include_bytes!(#path));
            &BYTES.0
        }
    }
}

/// An expression, in the module, for the image's bytes.
pub(super) fn call(image: &Image) -> TokenStream {
    let (format, target) = (accessor(image.format).0, target_name(image).into_iter());
    quote!(#format #(::#target)* ())
}

pub(super) fn accessors(module: &Binary, files: Files) -> TokenStream {
    let each = module.formats.iter().map(|&format| {
        let (name, what) = accessor(format);
        let images: Vec<_> =
            module.package.images.iter().filter(|image| image.format == format).collect();
        let body = |image: &Image| {
            files.bytes(&file_name(module, image), image.bytes.len(), module.section.as_deref())
        };
        let (first, which) = match images.first() {
            None => (quote!(&[]), ""),
            Some(image) if format == Format::Fatbin => (body(image), ""),
            Some(image) => (call(image), " for its first target"),
        };
        let doc = docs::lines([
            format!("The module's {what}{which}."),
            "It is empty if the build's target list left the module out.".into(),
        ]);
        let by_target = (format != Format::Fatbin).then(|| {
            let (names, bodies): (Vec<_>, Vec<_>) =
                images.iter().map(|image| (target_name(image), body(image))).unzip();
            let targets = images.iter().flat_map(|image| &image.target).map(ToString::to_string);
            let doc = docs::line(&format!("The module's {what} for each target."));
            quote! {
                #doc
                pub mod #name {
                    use super::__rt;
                    #[doc = " The image for a target such as `\"sm_90\"`, if it was built."]
                    pub fn for_target(target: &str) -> Option<&'static [u8]> {
                        match target { #(#targets => Some(#names()),)* _ => None }
                    }
                    #(pub(super) const fn #names() -> &'static [u8] { #bodies })*
                }
            }
        });
        quote! {
            #doc
            pub const fn #name() -> &'static [u8] { #first }
            #by_target
        }
    });
    each.collect()
}
