//! `ptx!` becomes a call of an external function, whose name holds the template. gpu-build defines it.
//!
//! The name is `__gpu_ptx.`, a direction and a class for each operand, a `.`, and then the template in
//! LLVM's syntax, in hexadecimal. The function takes each input by value and each output by address.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, LitStr, Path, Result, Token};

pub struct Ptx {
    /// The path of `gpu_device`.
    library: Path,
    lines: Vec<LitStr>,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    In,
    Out,
    InOut,
}

struct Operand {
    direction: Direction,
    class: Ident,
    /// The type that a register of the class holds.
    bits: TokenStream,
    expression: Expr,
}

impl Parse for Ptx {
    fn parse(input: ParseStream) -> Result<Self> {
        let library = input.parse()?;
        input.parse::<Token![,]>()?;
        let mut ptx = Self { library, lines: vec![input.parse()?], operands: Vec::new() };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.peek(LitStr) && ptx.operands.is_empty() {
                ptx.lines.push(input.parse()?);
            } else if !input.is_empty() {
                ptx.operands.push(input.parse()?);
            }
        }
        Ok(ptx)
    }
}

impl Parse for Operand {
    fn parse(input: ParseStream) -> Result<Self> {
        let keyword = Ident::parse_any(input)?;
        let direction = match keyword.to_string().as_str() {
            "in" => Direction::In,
            "out" => Direction::Out,
            "inout" => Direction::InOut,
            "const" => {
                let (class, value) = (Ident::new("n", keyword.span()), input.parse::<Expr>()?);
                let expression = syn::parse_quote!(const { let __value = #value; __value as i64 });
                return Ok(Self { direction: Direction::In, class, bits: quote!(u64), expression });
            }
            _ => {
                return Err(Error::new_spanned(
                    keyword,
                    "expected `in`, `out`, `inout` or `const`",
                ));
            }
        };
        let inside;
        syn::parenthesized!(inside in input);
        let class: Ident = inside.parse()?;
        let bits = match class.to_string().as_str() {
            "h" => quote!(u16),
            "r" => quote!(u32),
            "l" => quote!(u64),
            "f" => quote!(f32),
            "d" => quote!(f64),
            _ => {
                return Err(Error::new_spanned(
                    class,
                    "the classes are `h`, `r`, `l`, `f` and `d`",
                ));
            }
        };
        Ok(Self { direction, class, bits, expression: input.parse()? })
    }
}

impl Ptx {
    pub fn expand(&self) -> Result<TokenStream> {
        let library = &self.library;
        let register = quote!(#library::__private::Register);
        let mut before = TokenStream::new();
        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        let mut after = TokenStream::new();
        for (index, Operand { direction, bits, expression, .. }) in self.operands.iter().enumerate()
        {
            let name = format_ident!("operand_{index}", span = Span::mixed_site());
            let value = match direction {
                Direction::Out => quote!(0 as #bits),
                _ => quote!(#register::<#bits>::into_bits(#expression)),
            };
            if *direction == Direction::In {
                before.extend(quote!(let #name = #value;));
                parameters.push(quote!(#name: #bits));
                arguments.push(quote!(#name));
            } else {
                before.extend(quote!(let mut #name = #value;));
                parameters.push(quote!(#name: *mut #bits));
                arguments.push(quote!(&raw mut #name));
                after.extend(quote!(#expression = #register::<#bits>::from_bits(#name);));
            }
        }
        let symbol = self.symbol()?;
        Ok(quote!({
            #before
            #library::__on_gpu!({
                {
                    unsafe extern "Rust" {
                        #[link_name = #symbol]
                        fn ptx(#(#parameters),*);
                    }
                    ptx(#(#arguments),*);
                }
            } else {
                #library::__private::not_on_a_gpu((#(#arguments,)*));
            });
            #after
        }))
    }

    fn symbol(&self) -> Result<String> {
        let mut symbol = "__gpu_ptx.".to_owned();
        for operand in &self.operands {
            symbol.push(match operand.direction {
                Direction::In => 'i',
                Direction::Out => 'o',
                Direction::InOut => 'b',
            });
            symbol += &operand.class.to_string();
        }
        symbol.push('.');
        for byte in self.template()?.bytes() {
            symbol += &format!("{byte:02x}");
        }
        Ok(symbol)
    }

    /// The lines in LLVM's syntax, which numbers the outputs before the inputs.
    fn template(&self) -> Result<String> {
        let mut order = Vec::from_iter(0..self.operands.len());
        order.sort_by_key(|index| self.operands[*index].direction == Direction::In);
        let mut template = String::new();
        let mut next_implicit = 0..;
        for line in &self.lines {
            let fail = |message: &str| Error::new_spanned(line, message);
            let text = line.value();
            let mut rest = text.as_str();
            while let Some(start) = rest.find(['{', '}', '$']) {
                template += &rest[..start];
                rest = &rest[start..];
                let length = if rest.starts_with("{{") || rest.starts_with("}}") {
                    template += &rest[..1];
                    2
                } else if rest.starts_with('$') {
                    template += "$$";
                    1
                } else {
                    let inside = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
                    let (inside, _) = inside.ok_or_else(|| fail("write a brace of PTX twice"))?;
                    let index =
                        if inside.is_empty() { next_implicit.next() } else { inside.parse().ok() };
                    let number = order.iter().position(|operand| Some(*operand) == index);
                    let number =
                        number.ok_or_else(|| fail(&format!("`{{{inside}}}` names no operand")))?;
                    template += &format!("${{{number}}}");
                    inside.len() + 2
                };
                rest = &rest[length..];
            }
            template += rest;
            template.push('\n');
        }
        Ok(template)
    }
}
