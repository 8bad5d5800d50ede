//! A template's values: their Rust type, their literals, and the integers that they are looked up by.

use std::cmp::Ordering;

use model::generic::{Member, ValueParameter};
use model::types::{Scalar, Shape, Type};
use proc_macro2::TokenStream;
use quote::quote;

use super::one_or_tuple;
use crate::definitions::enumerators;
use crate::docs::number;
use crate::names::Name;
use crate::tokens::commas;
use crate::types::{Types, scalar_tokens};

pub(super) struct Values<'a> {
    parameters: &'a [ValueParameter],
    types: &'a Types,
}

/// The order of the members' keys.
pub(super) fn order(a: &Member, b: &Member) -> Ordering {
    let lengths_first = |values| (Vec::len(values), values);
    a.values.iter().map(lengths_first).cmp(b.values.iter().map(lengths_first))
}

impl<'a> Values<'a> {
    pub fn new(parameters: &'a [ValueParameter], types: &'a Types) -> Self {
        Self { parameters, types }
    }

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
        let mut all = Vec::new();
        for (parameter, values) in self.parameters.iter().zip(&member.values) {
            let items = values.iter().map(|value| self.one_literal(&parameter.ty, *value, depth));
            let items = commas(&items.collect::<Vec<_>>());
            all.push(if parameter.is_pack { quote!(&[#items]) } else { items });
        }
        one_or_tuple(all)
    }

    fn one_literal(&self, ty: &Type, value: i128, depth: usize) -> TokenStream {
        let literal = number(value);
        let Some((underlying, values)) = self.enumeration(ty) else {
            let truth = value != 0;
            return if *ty == Type::Scalar(Scalar::Bool) {
                quote!(#truth)
            } else {
                quote!(#literal)
            };
        };
        let name = self.types.tokens(ty, depth);
        if self.types.is_mapped(ty) {
            let underlying = scalar_tokens(underlying);
            return quote!(__rt::__private::cast::<#underlying, #name>(#literal));
        }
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

    /// Whether the literals have to be in an `unsafe` block.
    pub fn has_mapped_enum(&self) -> bool {
        self.parameters.iter().any(|parameter| self.types.is_mapped(&parameter.ty))
    }

    /// The integers of the member's row.
    pub fn key(&self, member: &Member) -> TokenStream {
        let mut integers = Vec::new();
        for (parameter, values) in self.parameters.iter().zip(&member.values) {
            let length = parameter.is_pack.then_some(values.len() as i128);
            for integer in length.iter().chain(values).map(|value| number(*value)) {
                integers.push(quote!(#integer));
            }
        }
        commas(&integers)
    }

    /// An iterator over those integers, for the values in this variable. `item` is a free name.
    pub fn key_of(&self, variable: &Name, item: &Name, depth: usize) -> TokenStream {
        // Each pack's items are chained on, after the single values that come before them.
        let mut parts = Vec::new();
        let mut singles = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let index = number(index as u64);
            let value = match self.parameters {
                [_] => quote!(#variable),
                _ => quote!(#variable.#index),
            };
            if parameter.is_pack {
                singles.push(quote!(#value.len() as i128));
                let before = commas(&std::mem::take(&mut singles));
                let integer = self.integer(&parameter.ty, quote!(#item), depth);
                parts.push(quote!([#before]));
                parts.push(quote!(#value.iter().map(|&#item| #integer)));
            } else {
                singles.push(self.integer(&parameter.ty, value, depth));
            }
        }
        if !singles.is_empty() {
            let rest = commas(&singles);
            parts.push(quote!([#rest]));
        }
        let first = parts.remove(0);
        quote!(::core::iter::IntoIterator::into_iter(#first) #(.chain(#parts))*)
    }

    fn integer(&self, ty: &Type, value: TokenStream, depth: usize) -> TokenStream {
        match self.enumeration(ty) {
            Some((underlying, _)) if self.types.is_mapped(ty) => {
                let name = self.types.tokens(ty, depth);
                let underlying = scalar_tokens(underlying);
                quote!(__rt::__private::cast::<#name, #underlying>(#value) as i128)
            }
            Some(_) => quote!(#value.0 as i128),
            None => quote!(#value as i128),
        }
    }

    /// How the runtime writes each value in a message.
    pub fn kinds(&self) -> TokenStream {
        let mut kinds = Vec::new();
        for ValueParameter { ty, is_pack, .. } in self.parameters {
            let kind = match self.enumeration(ty) {
                Some((_, values)) => {
                    let rows = values.iter().map(|(name, value)| {
                        let value = number(*value);
                        quote!((#value, #name))
                    });
                    let rows = commas(&rows.collect::<Vec<_>>());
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
