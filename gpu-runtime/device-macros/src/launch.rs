//! `cpu::launch!` evaluates each argument once, and gives a closure that each thread calls.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprReference, Path, Result, Token};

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
        let mut pairs = Vec::new();
        for (index, argument) in (0u32..).zip(&call.args) {
            let name = format_ident!("argument_{index}", span = Span::mixed_site());
            let Some(holder) = holder(argument, index, &arguments) else {
                held.push(quote!(#argument));
                names.push(name);
                continue;
            };
            let pair = format_ident!("pair_{index}", span = Span::mixed_site());
            let place = Span::mixed_site().located_at(argument.span());
            let make = quote_spanned!(place=> #arguments::make(&#name, #frame));
            held.push(holder);
            made.push(quote! {
                #[allow(unused_unsafe)]
                let (#name, #pair) = unsafe { #make };
            });
            pairs.push(pair);
            names.push(name);
        }
        let kernel = &call.func;
        // A `match` keeps the temporaries of its operand alive, as a call does.
        quote! {
            match (#shape, #(#held,)*) {
                (#launch, #(#names,)*) => #arguments::run(#launch, |#frame| {
                    #(#made)*
                    #frame.start();
                    let () = #kernel(#(#names),*);
                    #[allow(unused_imports)]
                    use #arguments::Infer as _;
                    #(#pairs.infer();)*
                }),
            }
        }
    }
}

/// What holds a buffer, or stands for shared memory. `None` for a value, which each thread copies.
fn holder(argument: &Expr, index: u32, arguments: &TokenStream) -> Option<TokenStream> {
    let buffer = |reference: &ExprReference| match reference.mutability {
        Some(_) => quote!(#arguments::Buffer::output(#reference)),
        None => quote!(#arguments::Buffer::input(#reference)),
    };
    match ungrouped(argument) {
        Expr::Infer(_) => Some(quote!(#arguments::Nothing(#index))),
        Expr::Reference(reference) => Some(buffer(reference)),
        Expr::Tuple(tuple) => {
            let parts = Vec::from_iter(tuple.elems.iter().map(ungrouped));
            let [Expr::Reference(first), rest @ ..] = &parts[..] else { return None };
            let first = buffer(first);
            match rest {
                [Expr::Reference(count)] => {
                    let count = buffer(count);
                    Some(quote!(#arguments::Counted(#first, #count, #index)))
                }
                [columns] => Some(quote!(#first.with_columns(#columns))),
                [columns, pitch] => Some(quote!(#first.with_pitch(#columns, #pitch))),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Removes the invisible parentheses that `macro_rules!` adds.
fn ungrouped(expression: &Expr) -> &Expr {
    if let Expr::Group(group) = expression { ungrouped(&group.expr) } else { expression }
}
