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
    pub min_blocks: Option<TokenStream>,
    pub local_arrays: bool,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            let name = option.path.get_ident().map(ToString::to_string).unwrap_or_default();
            let constant = || option.value()?.parse().map(|number: Expr| quote!(const { #number }));
            match name.as_str() {
                "block" | "max_threads" if options.block.is_some() || options.max_threads.is_some() => {
                    return Err(option.error("give either `block` or `max_threads`, once"));
                }
                "block" => options.block = Some(block(option.value()?.parse()?)?),
                "max_threads" => options.max_threads = Some(constant()?),
                "min_blocks" => options.min_blocks = Some(constant()?),
                "local_arrays" => options.local_arrays = true,
                _ => return Err(option.error("the options of a kernel are `block`, `max_threads`, `min_blocks` and `local_arrays`")),
            }
            Ok(())
        });
        parser.parse2(tokens.clone())?;
        if options.min_blocks.is_some() && options.block.is_none() && options.max_threads.is_none()
        {
            return Err(Error::new_spanned(
                tokens,
                "`min_blocks` needs the size of a block. Give `block` or `max_threads` too",
            ));
        }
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
