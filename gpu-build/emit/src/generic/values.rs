//! A template's values: their Rust type, their literals and patterns, and what a message needs.

use std::cmp::Ordering;

use model::generic::{Member, ValueParameter};
use model::types::{Scalar, Shape, Type};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::one_or_tuple;
use crate::definitions::enumerators;
use crate::docs::number;
use crate::tokens::commas;
use crate::types::{Types, scalar_tokens};

pub(super) struct Values<'a> {
    pub parameters: &'a [ValueParameter],
    pub types: &'a Types,
}

/// Orders members by ascending values, with a shorter pack before a longer one.
pub(super) fn order(a: &Member, b: &Member) -> Ordering {
    let lengths_first = |values| (Vec::len(values), values);
    a.values.iter().map(lengths_first).cmp(b.values.iter().map(lengths_first))
}

impl<'a> Values<'a> {
    /// The one value's type, or a tuple of several. `None` if there are no values.
    pub fn ty(&self, depth: usize) -> Option<TokenStream> {
        let mut all = Vec::new();
        for parameter in self.parameters {
            let ty = self.types.tokens(&parameter.ty, depth);
            all.push(if parameter.is_pack { quote!(&'static [#ty]) } else { ty });
        }
        (!all.is_empty()).then(|| one_or_tuple(all))
    }

    /// The member's values, as a caller writes them.
    pub fn literal(&self, member: &Member, depth: usize) -> TokenStream {
        self.write(member, &|ty, value| self.one_literal(ty, value, depth))
    }

    /// The pattern that they match, once each enum of the user's has become its integer.
    pub fn pattern(&self, member: &Member, depth: usize) -> TokenStream {
        self.write(member, &|ty, value| match self.types.is_mapped(ty) {
            true => number(value).into_token_stream(),
            false => self.one_literal(ty, value, depth),
        })
    }

    fn write(&self, member: &Member, one: &dyn Fn(&Type, i128) -> TokenStream) -> TokenStream {
        let mut all = Vec::new();
        for (parameter, values) in self.parameters.iter().zip(&member.values) {
            let items = commas(values.iter().map(|value| one(&parameter.ty, *value)));
            all.push(if parameter.is_pack { quote!(&[#items]) } else { items });
        }
        one_or_tuple(all)
    }

    fn one_literal(&self, ty: &Type, value: i128, depth: usize) -> TokenStream {
        let literal = number(value);
        if *ty == Type::Scalar(Scalar::Bool) {
            return (value != 0).into_token_stream();
        }
        let Some((_, values)) = self.enumeration(ty) else { return quote!(#literal) };
        if let Some((name, underlying)) = self.mapped_enum(ty, depth) {
            return quote!(__rt::__private::cast::<#underlying, #name>(#literal));
        }
        let name = self.types.tokens(ty, depth);
        match enumerators(values).into_iter().find(|(_, known)| *known == value) {
            Some((constant, _)) => quote!(#name::#constant),
            None => quote!(#name(#literal)),
        }
    }

    fn enumeration(&self, ty: &Type) -> Option<(Scalar, &'a [(String, i128)])> {
        match &self.types.definitions[&ty.key()?].shape {
            Shape::Enum { underlying, values } => Some((*underlying, values)),
            _ => None,
        }
    }

    /// Returns the user's Rust type for an enum from `map_type`, and the enum's integer type.
    fn mapped_enum(&self, ty: &Type, depth: usize) -> Option<(TokenStream, TokenStream)> {
        let (underlying, _) = self.enumeration(ty).filter(|_| self.types.is_mapped(ty))?;
        Some((self.types.tokens(ty, depth), scalar_tokens(underlying)))
    }

    pub fn has_mapped_enum(&self) -> bool {
        self.parameters.iter().any(|parameter| self.types.is_mapped(&parameter.ty))
    }

    /// The value with this index in the variable `values`.
    fn field(&self, index: usize) -> TokenStream {
        let index = number(index as u64);
        if self.parameters.len() == 1 { quote!(values) } else { quote!(values.#index) }
    }

    /// The variable `values`, in a form that can be matched whatever the user's enums are like.
    pub fn with_mapped_enums_as_integers(&self, depth: usize) -> TokenStream {
        let mut all = Vec::new();
        for (index, ValueParameter { ty, is_pack, .. }) in self.parameters.iter().enumerate() {
            let value = self.field(index);
            let types = self.mapped_enum(ty, depth).map(|(name, integer)| match is_pack {
                true => quote!(&[#name], &[#integer]),
                false => quote!(#name, #integer),
            });
            all.push(match types {
                Some(types) => quote!(__rt::__private::cast::<#types>(#value)),
                None => value,
            });
        }
        one_or_tuple(all)
    }

    /// An iterator over the integers of the variable `values`. A pack has its length before its items.
    pub fn integers(&self, depth: usize) -> TokenStream {
        // Each pack's items are chained on, after the single values that come before them.
        let mut parts = Vec::new();
        let mut singles = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let value = self.field(index);
            if parameter.is_pack {
                singles.push(quote!(#value.len() as i128));
                let before = commas(std::mem::take(&mut singles));
                let integer = self.integer(&parameter.ty, quote!(item), depth);
                parts.push(quote!([#before]));
                parts.push(quote!(#value.iter().map(|&item| #integer)));
            } else {
                singles.push(self.integer(&parameter.ty, value, depth));
            }
        }
        if !singles.is_empty() {
            let rest = commas(&singles);
            parts.push(quote!([#rest]));
        }
        let first = parts.remove(0);
        quote!(#first.into_iter() #(.chain(#parts))*)
    }

    fn integer(&self, ty: &Type, value: TokenStream, depth: usize) -> TokenStream {
        match self.mapped_enum(ty, depth) {
            Some((name, int)) => quote!(__rt::__private::cast::<#name, #int>(#value) as i128),
            None if self.enumeration(ty).is_some() => quote!(#value.0 as i128),
            None => quote!(#value as i128),
        }
    }

    /// How the runtime writes each value in a message.
    pub fn kinds(&self) -> TokenStream {
        let mut kinds = Vec::new();
        for ValueParameter { ty, is_pack, .. } in self.parameters {
            let kind = match self.enumeration(ty) {
                Some((_, values)) => {
                    let rows = commas(values.iter().map(|(name, value)| {
                        let value = number(*value);
                        quote!((#value, #name))
                    }));
                    quote!(ValueKind::Enum(&[#rows]))
                }
                None if *ty == Type::Scalar(Scalar::Bool) => quote!(ValueKind::Bool),
                None => quote!(ValueKind::Integer),
            };
            kinds.push(if *is_pack { quote!(ValueKind::Pack(&#kind)) } else { kind });
        }
        commas(&kinds)
    }
}
