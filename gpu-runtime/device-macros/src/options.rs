//! The options of `#[kernel]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Error, Expr, Result};

#[derive(Default)]
pub struct Options {
    /// Three constants, with commas between them.
    pub block: Option<TokenStream>,
    pub max_threads: Option<TokenStream>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if options.block.is_some() || options.max_threads.is_some() {
                return Err(option.error("give either `block` or `max_threads`, once"));
            }
            if option.path.is_ident("block") {
                options.block = Some(block(option.value()?.parse()?)?);
            } else if option.path.is_ident("max_threads") {
                let threads: Expr = option.value()?.parse()?;
                options.max_threads = Some(quote!(const { #threads }));
            } else {
                return Err(option.error("the options of a kernel are `block` and `max_threads`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

fn block(shape: Expr) -> Result<TokenStream> {
    let sizes = match &shape {
        Expr::Tuple(tuple) => Vec::from_iter(&tuple.elems),
        size => vec![size],
    };
    match sizes[..] {
        [x] => Ok(quote!(const { #x }, 1, 1)),
        [x, y] => Ok(quote!(const { #x }, const { #y }, 1)),
        [x, y, z] => Ok(quote!(const { #x }, const { #y }, const { #z })),
        _ => Err(Error::new_spanned(&shape, "a block has one, two or three dimensions")),
    }
}
