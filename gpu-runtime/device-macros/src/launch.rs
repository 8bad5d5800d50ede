//! `cpu::launch!` evaluates each argument once, and gives a closure that each thread calls.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Path, Result, Token};

pub struct Launch {
    /// The path of `gpu_device`.
    library: Path,
    shape: Expr,
    call: ExprCall,
}

impl Parse for Launch {
    fn parse(input: ParseStream) -> Result<Self> {
        let library = input.parse()?;
        input.parse::<Token![,]>()?;
        let shape = input.parse()?;
        input.parse::<Token![,]>()?;
        let call = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { library, shape, call })
    }
}

impl Launch {
    pub fn expand(&self) -> TokenStream {
        let Self { library, shape, call } = self;
        let arguments = quote!(#library::__private::arguments);
        let frame = Ident::new("frame", Span::mixed_site());
        let launch = Ident::new("launch", Span::mixed_site());

        let mut names = Vec::new();
        let mut held = Vec::new();
        let mut made = Vec::new();
        for (index, argument) in (0u32..).zip(&call.args) {
            let name = format_ident!("argument_{index}", span = Span::mixed_site());
            match holder(argument, index, &arguments) {
                Some(holder) => {
                    let place = Span::mixed_site().located_at(argument.span());
                    let make = quote_spanned!(place=> #arguments::make(&#name, #frame));
                    held.push(holder);
                    made.push(quote!({
                        #[allow(unused_unsafe)]
                        unsafe { #make }
                    }));
                }
                None => {
                    held.push(quote!(#argument));
                    made.push(quote!(#name));
                }
            }
            names.push(name);
        }
        let kernel = &call.func;
        // A `match` keeps the temporaries of its operand alive, as a call does.
        quote! {
            match (#shape, #(#held,)*) {
                (#launch, #(#names,)*) => #arguments::run(#launch, |#frame| {
                    #(let #names = #made;)*
                    #frame.start();
                    #kernel(#(#names),*)
                }),
            }
        }
    }
}

/// What holds a buffer, or stands for shared memory. `None` for a value, which each thread copies.
fn holder(argument: &Expr, index: u32, arguments: &TokenStream) -> Option<TokenStream> {
    match argument {
        Expr::Group(group) => holder(&group.expr, index, arguments),
        Expr::Infer(_) => Some(quote!(#arguments::InSharedMemory(#index))),
        Expr::Reference(reference) if reference.mutability.is_some() => {
            Some(quote!(#arguments::Output::new(#reference)))
        }
        Expr::Reference(reference) => Some(quote!(#arguments::Input::new(#reference))),
        Expr::Tuple(tuple) => match Vec::from_iter(&tuple.elems)[..] {
            [Expr::Reference(buffer), columns] if buffer.mutability.is_some() => {
                Some(quote!(#arguments::Output::new(#buffer).with_columns(#columns)))
            }
            _ => None,
        },
        _ => None,
    }
}
