//! The types that the host shares with a crate of kernels. Generated code uses them as they are.

use model::types::{Definition, RustType};
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::Name;
use crate::{docs, tokens};

/// More would only slow the host's build.
const MAX_OFFSET_CHECKS: usize = 256;

pub(crate) fn path(ty: &RustType) -> TokenStream {
    ty.path.parse().unwrap_or_default()
}

/// The build has compared every part of the type, with the features that the host's manifest names.
/// These catch a feature that another crate of the program turns on.
pub(crate) fn checks(definition: &Definition, ty: &RustType) -> TokenStream {
    if ty.parts.is_empty() {
        return TokenStream::new();
    }
    let path = path(ty);
    let mut conditions = tokens::has_layout(&path, definition.layout);
    for (field, offset) in ty.public_offsets.iter().take(MAX_OFFSET_CHECKS) {
        let steps = field.split('.').map(|step| match step.parse::<u32>() {
            Ok(position) => docs::number(position).to_string().parse().unwrap_or_default(),
            Err(_) => quote::ToTokens::into_token_stream(Name::new(step)),
        });
        let offset = docs::number(*offset);
        conditions.extend(quote!(&& ::core::mem::offset_of!(#path, #(#steps).*) == #offset));
    }
    let message = format!(
        "the host lays `{}` out in another way than the GPU. Give the kernels' crate the same features for both",
        // `assert!` reads its message as a format string.
        definition.name.replace(['{', '}'], "")
    );
    quote!(
        #[allow(deprecated)]
        const _: () = assert!(#conditions, #message);
    )
}
