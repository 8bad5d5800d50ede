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
        let write = self.write(&value, &ty, types);
        let name = docs::code(bits.name.as_str());
        let width = bits.width;
        let get_doc = docs::line(&format!("The {width}-bit field {name}."));
        let set_doc = docs::line(&format!("Sets {name} to the low {width} bits of `{value}`."));
        if !mirror.is_union {
            return quote! {
                #get_doc
                pub fn #get(&self) -> #ty { #read }
                #set_doc
                pub fn #set(&mut self, #value: #ty) { #write }
            };
        }
        let safety =
            docs::lines(&["", "# Safety", "The bytes of the union that hold it are initialised."]);
        // The read of an enum has an `unsafe` block already.
        if matches!(bits.ty, Type::Scalar(_)) {
            read = quote!(unsafe { #read });
        }
        quote! {
            #get_doc
            #safety
            pub unsafe fn #get(&self) -> #ty { #read }
            #set_doc
            #safety
            #[allow(unused_unsafe)]
            pub unsafe fn #set(&mut self, #value: #ty) { unsafe { #write } }
        }
    }

    fn read(&self, ty: &TokenStream, types: &Types) -> TokenStream {
        let Integer { scalar, extends_sign } = Integer::behind(&self.bits.ty, types);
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
            let integer = scalar_tokens(Integer::behind(&self.bits.ty, types).scalar);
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

/// The integer that a bit-field's value is converted through.
struct Integer {
    scalar: Scalar,
    extends_sign: bool,
}

impl Integer {
    fn behind(ty: &Type, types: &Types) -> Self {
        if let Type::Scalar(scalar) = *ty {
            return Self { scalar, extends_sign: scalar.is_signed() };
        }
        if let Some(key) = ty.key()
            && let Shape::Enum { underlying, values } = &types.definitions[&key].shape
        {
            // nvcc extends the sign of an enum's bit-field only if an enumerator is negative.
            let extends_sign = values.iter().any(|(_, value)| *value < 0);
            return Self { scalar: *underlying, extends_sign };
        }
        Self { scalar: Scalar::Uint(16), extends_sign: false }
    }
}
