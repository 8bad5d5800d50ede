//! Makes the host's compile fail if it has a crate of kernels with other features than the GPU has.

use std::collections::BTreeSet;

use model::binary::{Binary, CrateFeatures};
use proc_macro2::TokenStream;
use quote::quote;

pub(crate) fn check(module: &Binary) -> Option<TokenStream> {
    let CrateFeatures { package, crate_name, version, features } = module.rust_crate.as_ref()?;
    let declarations =
        module.interface.kernels.iter().flat_map(|kernel| &kernel.signature.declaration);
    let kernels = BTreeSet::from_iter(
        declarations.map(|one| format!("{version} {crate_name}::{}", one.path.join("::"))),
    );
    let message = format!(
        "`{package}` has other features in this program than on the GPU, where it has [{}]",
        features.join(", ")
    );
    let cure = format!(
        "turn on the features of `{package}` in this crate's Cargo.toml, where a feature of its own \
         can forward each. Or choose the GPU's with `cargo_features` in build.rs"
    );
    let features = features.join(",");
    Some(quote!(__rt::__same_features!(#features, #message, #cure, [#(#kernels),*]);))
}
