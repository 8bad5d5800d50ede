//! The getter and the setter of a bit-field.

use model::types::{Scalar, Shape, Type};
use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::layout::{BitField, Mirror};
use crate::names::{Name, Unique};
use crate::types::{IN_TYPES, Types, scalar_tokens};

pub(crate) struct Accessors<'a> {
    pub bits: &'a BitField,
    /// The Rust field whose bytes hold the bits.
    pub storage: &'a Name,
    pub get: Name,
    pub set: Name,
}

impl Accessors<'_> {
    pub fn methods(&self, mirror: &Mirror, types: &Types, bindings: &Unique) -> TokenStream {
        let Self { bits, get, set, .. } = self;
        let ty = types.tokens(&bits.ty, IN_TYPES);
        let value = bindings.free("value");
        let mut read = self.read(&ty, types);
        let mut write = self.write(&value, &ty, types);
        let name = docs::code(bits.name.as_str());
        let width = bits.width;
        let get_doc = docs::line(&format!("The {width}-bit field {name}."));
        let set_doc = docs::line(&format!("Sets {name} to the low {width} bits of `{value}`."));
        let (mut safety, mut keyword, mut allow) = (None, None, None);
        if mirror.is_union {
            let rule = "The bytes of the union that hold it are initialised.";
            safety = Some(docs::lines(&["", "# Safety", rule]));
            keyword = Some(quote!(unsafe));
            allow = Some(quote!(#[allow(unused_unsafe)]));
            write = quote!(unsafe { #write });
            // The read of an enum has an `unsafe` block already.
            if matches!(bits.ty, Type::Scalar(_)) {
                read = quote!(unsafe { #read });
            }
        }
        quote! {
            #get_doc
            #safety
            pub #keyword fn #get(&self) -> #ty { #read }
            #set_doc
            #safety
            #allow
            pub #keyword fn #set(&mut self, #value: #ty) { #write }
        }
    }

    fn read(&self, ty: &TokenStream, types: &Types) -> TokenStream {
        let (scalar, extends_sign) = integer_of(self.bits, types);
        let reader = if extends_sign { quote!(get_signed_bits) } else { quote!(get_bits) };
        let place = self.place();
        let raw = quote!(__rt::__private::#reader(&#place));
        match self.bits.ty {
            Type::Scalar(Scalar::Bool) => quote!(#raw != 0),
            Type::Scalar(_) => quote!(#raw as #ty),
            // This is an enum's newtype, or the user's type for it.
            _ => {
                let integer = scalar_tokens(scalar);
                quote!(unsafe { ::core::mem::transmute::<#integer, #ty>(#raw as #integer) })
            }
        }
    }

    fn write(&self, value: &Name, ty: &TokenStream, types: &Types) -> TokenStream {
        let mut raw = quote!(#value);
        if !matches!(self.bits.ty, Type::Scalar(_)) {
            let integer = scalar_tokens(integer_of(self.bits, types).0);
            raw = quote!(unsafe { ::core::mem::transmute::<#ty, #integer>(#value) });
        }
        let place = self.place();
        quote!(__rt::__private::set_bits(&mut #place, #raw as u128))
    }

    /// The arguments that tell the runtime's functions where the bits are.
    fn place(&self) -> TokenStream {
        let storage = self.storage;
        let start = docs::number(self.bits.start);
        let width = docs::number(self.bits.width);
        quote!(self.#storage, #start, #width)
    }
}

/// Returns the integer that a bit-field's value is converted through, and whether its sign is extended.
fn integer_of(BitField { ty, width, .. }: &BitField, types: &Types) -> (Scalar, bool) {
    match (ty, ty.key().map(|key| &types.definitions[&key].shape)) {
        (Type::Scalar(scalar), _) => (*scalar, scalar.is_signed()),
        (_, Some(Shape::Enum { underlying, values })) => {
            let has_negative = values.iter().any(|(_, value)| *value < 0);
            // An enumerator that needs the top bit must be read as itself, since a Rust enum may stand for the type.
            let needs_top_bit = values.iter().any(|(_, value)| {
                value.checked_ilog2().is_some_and(|bit| u64::from(bit) + 1 >= *width)
            });
            let follows_type = !types.has_unsigned_enum_fields && !needs_top_bit;
            (*underlying, has_negative || (follows_type && underlying.is_signed()))
        }
        _ => (Scalar::Uint(16), false),
    }
}
