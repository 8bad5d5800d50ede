//! Lets the host's generated code see which features the host's copy of a kernel's crate has.
//!
//! That code may have no path to the kernel, but it can find a trait's implementation. This one is for
//! a type whose number stands for the kernel, and gives a type whose number stands for the features.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;

/// `path` is an expression for the kernel's path. It gives nothing outside rustc, as in an editor.
#[allow(clippy::disallowed_methods, reason = "a macro has no other way to learn of features")]
pub fn state(path: &TokenStream) -> Option<TokenStream> {
    let arguments = Vec::from_iter(std::env::args_os().filter_map(|one| one.into_string().ok()));
    let version = std::env::var("CARGO_PKG_VERSION").ok()?;
    arguments.iter().find(|argument| *argument == "--crate-name")?;
    let mut features = BTreeSet::new();
    for pair in arguments.windows(2).filter(|pair| pair[0] == "--cfg") {
        features.extend(pair[1].strip_prefix("feature=\"").and_then(|rest| rest.strip_suffix('"')));
    }
    features.remove("default");
    let features = Vec::from_iter(features).join(",");
    let number = quote!(::gpu_device::__private::number_of);
    Some(quote! {
        ::gpu_device::__on_gpu!({} else {
            #[allow(clippy::all, clippy::pedantic, clippy::restriction, missing_debug_implementations)]
            #[allow(unnameable_types, unreachable_pub)]
            const _: () = {
                #[doc(hidden)]
                pub struct Features;
                #[doc(hidden)]
                impl ::core::ops::Rem<Features>
                    for ::core::marker::PhantomData<[(); #number(::core::concat!(#version, " ", #path))]>
                {
                    type Output = [(); #number(#features)];
                    fn rem(self, _: Features) -> Self::Output {
                        [(); #number(#features)]
                    }
                }
            };
        });
    })
}
