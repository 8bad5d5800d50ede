//! The parts of a launcher that come from its arguments.

use model::generic::Form;
use model::types::Access;
use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::names::{Name, Unique};

#[derive(Default)]
pub(crate) struct Call {
    bindings: Unique,
    /// The launcher's own type parameters, and then one for each pointer whose element is not known.
    pub type_parameters: Vec<Name>,
    /// The parameters of the Rust function.
    pub parameters: Vec<TokenStream>,
    /// Statements that take arguments apart before the launch.
    preamble: TokenStream,
    /// The variable that takes a Rust kernel's buffers apart, once there is one.
    buffers: Option<Name>,
    /// An `Arg` for each of the kernel's parameters.
    values: Vec<TokenStream>,
}

impl Call {
    /// `bindings` must have given out the arguments' names, so that no name made up here takes one.
    pub fn new(bindings: Unique, type_parameters: &[Name]) -> Self {
        Self { bindings, type_parameters: type_parameters.to_vec(), ..Self::default() }
    }

    /// Writes the statements that make the array `args`. `kernel` is an expression for the kernel's table.
    pub fn statements(&self, kernel: &TokenStream, stream: &Name, args: &Name) -> TokenStream {
        let start = self.buffers.as_ref().map(|buffers| {
            quote!(let #buffers = __rt::__private::Buffers::new(#kernel.name(), #stream);)
        });
        let Self { preamble, values, .. } = self;
        quote!(#start #preamble let #args = [#(#values),*];)
    }

    /// `element` is the type of a value, or what a pointer points to, if that is known.
    pub fn add(&mut self, name: &Name, form: Form, element: Option<TokenStream>) {
        match form {
            // The driver still copies the one byte of an empty struct. For scratch memory or a tensor map,
            // the runtime puts its own value in its place.
            Form::Implicit => self.values.push(quote!(__rt::Arg::value(&0u8))),
            Form::MemRef { rank } => self.add_memref(name, element, rank),
            Form::Slice(_) | Form::Matrix | Form::Pitched | Form::Counted => {
                self.add_sized_buffer(name, form, element)
            }
            Form::Input => self.add_buffer(name, element, quote!(Input), quote!(Arg::input)),
            Form::Output => self.add_buffer(name, element, quote!(Output), quote!(Arg::output)),
            Form::Word => self.add_buffer(name, None, quote!(Word), quote!(__private::word)),
            Form::Value => {
                self.parameters.push(quote!(#name: #element));
                self.values.push(quote!(__rt::Arg::value(&#name)));
            }
            Form::Pack { most } => {
                self.parameters.push(quote!(#name: #element));
                for index in 0..most {
                    let index = docs::number(index as u64);
                    self.values.push(quote!(__rt::__private::item(&#name, #index)));
                }
            }
        }
    }

    /// For a value whose type may have no size in Rust, as a tag has none.
    pub fn add_generic_value(&mut self, name: &Name, ty: Option<TokenStream>) {
        self.parameters.push(quote!(#name: #ty));
        self.values.push(quote!(__rt::__private::value(&#name)));
    }

    /// `bound` is the runtime's trait for the argument, and `constructor` makes an `Arg` of it.
    fn add_buffer(
        &mut self,
        name: &Name,
        element: Option<TokenStream>,
        bound: TokenStream,
        constructor: TokenStream,
    ) {
        let element = element.unwrap_or_else(|| self.any_type());
        self.parameters.push(quote!(#name: impl __rt::#bound<#element>));
        self.values.push(quote!(__rt::#constructor(#name)));
    }

    /// One argument fills an address, and then its sizes. The last of a counted buffer is the count's address.
    fn add_sized_buffer(&mut self, name: &Name, form: Form, element: Option<TokenStream>) {
        let element = element.unwrap_or_else(|| self.any_type());
        let exclusive = quote!(&mut impl __rt::SliceMut<#element>);
        let (ty, method, sizes): (_, _, &[&str]) = match form {
            Form::Slice(Access::Read) => {
                (quote!(&impl __rt::Slice<#element>), quote!(slice), &["len"])
            }
            Form::Matrix => (quote!((#exclusive, usize)), quote!(matrix), &["rows", "columns"]),
            Form::Pitched => (
                quote!(impl __rt::AsMatrix<#element>),
                quote!(pitched),
                &["rows", "columns", "pitch"],
            ),
            Form::Counted => (
                quote!((#exclusive, &mut impl __rt::SliceMut<u64>)),
                quote!(counted),
                &["len", "count"],
            ),
            _ => (exclusive, quote!(slice_mut), &["len"]),
        };
        let mut sizes: Vec<_> =
            sizes.iter().map(|size| self.bindings.name(&format!("{name}_{size}"))).collect();
        let buffers = self.buffers.get_or_insert_with(|| self.bindings.name("buffers"));
        let label = name.as_str();
        let borrow = (form == Form::Pitched).then(|| quote!(&));
        self.preamble
            .extend(quote!(let (#name, #(#sizes),*) = #buffers.#method(#label, #borrow #name)?;));
        let count = sizes.pop_if(|_| form == Form::Counted);
        self.parameters.push(quote!(#name: #ty));
        self.values.push(quote!(#name));
        self.values.extend(sizes.iter().map(|size| quote!(__rt::Arg::value(&#size))));
        self.values.extend(count.map(|count| quote!(#count)));
    }

    /// One argument fills two pointers, an offset, and a size and a stride for each dimension.
    fn add_memref(&mut self, name: &Name, element: Option<TokenStream>, rank: usize) {
        let element = element.unwrap_or_else(|| self.any_type());
        let aligned = self.bindings.name(&format!("{name}_aligned"));
        let shape = self.bindings.name(&format!("{name}_shape"));
        self.preamble.extend(quote! {
            let (#name, #aligned, #shape) = unsafe { __rt::__private::memref(#name) };
        });
        let offset = quote!(__rt::Arg::value(&#shape.offset));
        self.values.extend([quote!(#name), quote!(#aligned), offset]);
        for field in &[quote!(sizes), quote!(strides)] {
            for axis in 0..rank {
                let axis = docs::number(axis as u64);
                self.values.push(quote!(__rt::Arg::value(&#shape.#field[#axis])));
            }
        }
        let rank = docs::number(rank as u64);
        self.parameters.push(quote!(#name: impl __rt::AsMemRef<#element, #rank>));
    }

    /// A new type parameter: the first of `T0`, `T1` and so on that is free.
    fn any_type(&mut self) -> TokenStream {
        let mut number = 0;
        loop {
            let name = Name::new(&format!("T{number}"));
            if !self.type_parameters.contains(&name) {
                self.type_parameters.push(name.clone());
                return quote!(#name);
            }
            number += 1;
        }
    }
}
