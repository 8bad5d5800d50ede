//! The safe launcher `checked`, which a contract gives to a kernel or to a generic launcher.

use model::contract::{Checked, Contract, Formula, Launcher, Node, Operator, Pointer};
use model::generic::Form;
use model::interface::Interface;
use model::types::Scalar;
use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::names::{Name, Unique};
use crate::tokens::{angle_brackets, commas};
use crate::types::scalar_tokens;

/// One argument of the unsafe launcher.
pub(crate) struct Argument {
    pub form: Form,
    /// The type of the value, or of what it points to, if that is known.
    pub element: Option<TokenStream>,
}

/// What a generic launcher has besides its arguments.
#[derive(Default)]
pub(crate) struct Generics<'a> {
    pub type_parameters: &'a [Name],
    pub bounds: Vec<TokenStream>,
    /// The type of its `values`, and the name of each of them.
    pub values: Option<(TokenStream, Vec<&'a str>)>,
}

/// Finds the contract of a launcher, if it has one.
pub(crate) fn of(launcher: Launcher, interface: &Interface) -> Option<&Checked> {
    interface.checked.iter().find(|checked| checked.launcher == launcher)
}

/// Writes the function, for the Rust module that has the launcher's name.
pub(crate) fn function(
    checked: &Checked,
    arguments: &[Argument],
    generics: Generics,
) -> TokenStream {
    let Checked { contract, names, index, .. } = checked;
    let statics = ["KERNEL", "__NAME", "__VALUES", "Resources", "Target"].map(Name::new);
    let mut bindings = Unique::for_bindings(&statics);
    let [stream, values] = ["stream", "values"].map(|name| bindings.name(name));
    let extras = contract.extras.iter().map(|extra| &extra.name);
    let own_names = Vec::from_iter(names.iter().chain(extras).map(|name| bindings.name(name)));
    let [kernel, check, launch, args] =
        ["kernel", "contract", "launch", "args"].map(|name| bindings.name(name));
    let mut writer = Writer { checked, arguments, own_names, check, numbers: Vec::new() };

    let Generics { type_parameters, mut bounds, values: value_names } = generics;
    let type_arguments = (!type_parameters.is_empty()).then(|| quote!(::<#(#type_parameters),*>));
    let (values_parameter, choose) = match (&value_names, checked.launcher) {
        (_, Launcher::Own(_)) => (None, quote!(&self::KERNEL)),
        (None, _) => (None, quote!(self::kernel #type_arguments())),
        (Some((ty, _)), _) => {
            (Some(quote!(#values: #ty,)), quote!(self::kernel #type_arguments(#values)?))
        }
    };
    let value_names = value_names.map(|(_, names)| names).unwrap_or_default();
    let numbers = writer.numbers(&values, &value_names, &mut bindings, &mut bounds);
    let conditions = contract.conditions.iter().map(|condition| writer.condition(condition));
    let (parameters, buffers, all) = writer.arguments();
    let shape = writer.launch();

    let check = &writer.check;
    let index = match index {
        Scalar::Int(4) => quote!(I32),
        Scalar::Uint(4) => quote!(U32),
        _ => quote!(Wide),
    };
    let docs = documentation(contract);
    let generics = angle_brackets(type_parameters);
    let bounds = (!bounds.is_empty()).then(|| quote!(where #(#bounds),*));
    quote! {
        #docs
        #[inline]
        pub fn checked #generics(
            #stream: &impl __rt::Stream,
            #values_parameter
            #(#parameters),*
        ) -> ::core::result::Result<(), __rt::Error> #bounds {
            use __rt::__private::contract::{self as __c, number as __n};
            let #kernel = #choose;
            let #check = __c::Contract::new(#kernel, #stream, __c::Index::#index);
            #numbers
            #(#conditions)*
            #buffers
            let #launch = #shape;
            let #args = [#(#all),*];
            unsafe { __rt::__private::launch_checked(#kernel, #stream, #launch, #args) }
        }
    }
}

fn documentation(contract: &Contract) -> TokenStream {
    let text = contract.excerpt([0, contract.text.len()]);
    docs::lines(&[
        "Checks the arguments against the kernel's contract, and launches it as that says.",
        "",
        "```text",
        &text,
        "```",
        "",
        "# Errors",
        "`InvalidLaunch` if the arguments breach the contract. Nothing is launched then.",
    ])
}

struct Writer<'a> {
    checked: &'a Checked,
    arguments: &'a [Argument],
    /// The Rust name of each argument, and then of each extra one.
    own_names: Vec<Name>,
    /// The variable for the runtime's `Contract`.
    check: Name,
    /// Each name that a formula has, with the variable for its value.
    numbers: Vec<(&'a str, Name)>,
}

impl Writer<'_> {
    fn position(&self, name: &str) -> Option<usize> {
        self.checked.names.iter().position(|known| known == name)
    }

    /// A `void*` takes bytes.
    fn element(&self, position: usize) -> TokenStream {
        self.arguments[position].element.clone().unwrap_or(quote!(u8))
    }

    /// Writes a variable for each value that a formula names. One that gives a size must not be negative.
    fn numbers(
        &mut self,
        values: &Name,
        value_names: &[&str],
        bindings: &mut Unique,
        bounds: &mut Vec<TokenStream>,
    ) -> TokenStream {
        let Checked { contract, constants, launcher, .. } = self.checked;
        let mut statements = TokenStream::new();
        for name in contract.formulas().flat_map(Formula::names) {
            if self.numbers.iter().any(|(known, _)| *known == name) {
                continue;
            }
            let value = if let Some(position) = self.position(name) {
                let (own, ty) = (&self.own_names[position], self.element(position));
                // Which integer it is may depend on the launcher's types.
                if matches!(launcher, Launcher::Generic(_))
                    && ty.to_string().contains(char::is_uppercase)
                {
                    bounds.push(quote!(#ty: ::core::convert::TryInto<i64>));
                }
                quote!(#own)
            } else if let Some(extra) = contract.extras.iter().position(|extra| extra.name == name)
            {
                let own = &self.own_names[self.arguments.len() + extra];
                quote!(#own)
            } else if let Some((_, value)) = constants.iter().find(|(known, _)| known == name) {
                let value = proc_macro2::Literal::i128_suffixed(*value);
                quote!(#value)
            } else {
                let at = value_names
                    .iter()
                    .position(|known| *known == name)
                    .map(|at| docs::number(at as u64));
                if value_names.len() == 1 { quote!(#values) } else { quote!(#values.#at) }
            };
            let (check, variable) = (&self.check, bindings.name(name));
            let is_size = contract.sizes().any(|size| size.names().contains(&name));
            statements.extend(match is_size {
                true => quote!(let #variable = #check.size(#name, #value)?;),
                false => quote!(let #variable = __c::Number::of(#value);),
            });
            self.numbers.push((name, variable));
        }
        statements
    }

    /// An expression that computes it in checked arithmetic.
    fn compute(&self, formula: &Formula) -> TokenStream {
        let (operator, [left, right]) = match &formula.node {
            Node::Number(number) => {
                let number = docs::number(*number);
                return quote!(__n(#number));
            }
            Node::Name(name) => {
                let variable = self
                    .numbers
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, variable)| variable);
                return quote!(#variable);
            }
            Node::SizeOf(name) => {
                let element = self.position(name).map(|position| self.element(position));
                return quote!(__c::Number::of(::core::mem::size_of::<#element>()));
            }
            Node::Binary { operator, operands } => (operator, &**operands),
        };
        let method = Name::new(match operator {
            Operator::Add => "plus",
            Operator::Subtract => "minus",
            Operator::Multiply => "times",
            Operator::Divide => "over",
            Operator::Remainder => "modulo",
            Operator::DivideUp => "cdiv",
            Operator::Min => "min",
            Operator::Max => "max",
            Operator::Equal => "equals",
            Operator::NotEqual => "differs_from",
            Operator::Less => "is_below",
            Operator::AtMost => "is_at_most",
            Operator::Greater => "is_above",
            Operator::AtLeast => "is_at_least",
            Operator::And => "and",
            Operator::Or => "or",
        });
        let (left, right) = (self.compute(left), self.compute(right));
        quote!(#left.#method(#right))
    }

    fn condition(&self, condition: &Formula) -> TokenStream {
        let text = self.checked.contract.excerpt(condition.span);
        let sides = match &condition.node {
            Node::Binary { operator, operands } if operator.is_comparison() => &operands[..],
            _ => &[],
        };
        let sides = commas(sides.iter().map(|side| self.compute(side)));
        let named = self.numbers.iter().filter(|(name, _)| condition.names().contains(name));
        let named = commas(named.map(|(name, variable)| quote!((#name, #variable))));
        let (check, holds) = (&self.check, self.compute(condition));
        quote! {
            if !#holds.is_true() {
                return ::core::result::Result::Err(#check.breach(#text, &[#sides], &[#named]));
            }
        }
    }

    /// Gives the function's parameters, the statements that check its buffers, and each `Arg`.
    fn arguments(&self) -> (Vec<TokenStream>, TokenStream, Vec<TokenStream>) {
        let Checked { contract, names, .. } = self.checked;
        let (mut parameters, mut statements, mut all) = <(Vec<_>, TokenStream, Vec<_>)>::default();
        for (position, Argument { form, .. }) in self.arguments.iter().enumerate() {
            let (name, element) = (&self.own_names[position], self.element(position));
            let pointer = contract.pointers.iter().find(|pointer| pointer.name == names[position]);
            all.push(match (form, pointer) {
                (Form::Implicit, _) => quote!(__rt::Arg::value(&0u8)),
                (_, Some(pointer @ Pointer { extent: Some(extent), .. })) => {
                    let (ty, statement) = self.buffer(name, &element, *form, pointer, extent);
                    parameters.push(quote!(#name: #ty));
                    statements.extend(statement);
                    quote!(#name)
                }
                (_, Some(_)) => quote!(__c::null()),
                (_, None) => {
                    parameters.push(quote!(#name: #element));
                    quote!(__rt::__private::value(&#name))
                }
            });
        }
        for (extra, name) in contract.extras.iter().zip(&self.own_names[self.arguments.len()..]) {
            let ty = scalar_tokens(extra.ty);
            parameters.push(quote!(#name: #ty));
        }
        (parameters, statements, all)
    }

    /// Gives a buffer's type, and the statement that checks it and makes it an `Arg`.
    fn buffer(
        &self,
        name: &Name,
        element: &TokenStream,
        form: Form,
        pointer: &Pointer,
        extent: &Formula,
    ) -> (TokenStream, TokenStream) {
        let (ty, method) = match form {
            Form::Input => (quote!(&impl __rt::Slice<#element>), quote!(input)),
            _ => (quote!(&mut impl __rt::SliceMut<#element>), quote!(output)),
        };
        let (check, label) = (&self.check, &pointer.name);
        let text = self.checked.contract.excerpt(pointer.span);
        let (len, alignment) = (self.compute(extent), docs::number(pointer.alignment));
        let argument =
            quote!(#check.#method(#name, __c::Extent::new(#label, #text, #len, #alignment))?);
        match pointer.is_optional {
            true => (
                quote!(::core::option::Option<#ty>),
                quote!(let #name = match #name { ::core::option::Option::Some(#name) => #argument, _ => __c::null() };),
            ),
            false => (ty, quote!(let #name = #argument;)),
        }
    }

    /// An expression for the `Launch`.
    fn launch(&self) -> TokenStream {
        let (check, contract) = (&self.check, &self.checked.contract);
        let size = |formula: &Formula| {
            let (text, value) = (contract.excerpt(formula.span), self.compute(formula));
            quote!((#text, #value))
        };
        let shape = |name: &str, sizes: &[Formula]| {
            let sizes = commas(sizes.iter().map(size));
            quote!(#check.shape(#name, [#sizes])?)
        };
        let (grid, block) = (shape("grid", &contract.grid), shape("block", &contract.block));
        let mut launch = match (contract.threads.as_ref().map(size), contract.block.is_empty()) {
            (Some(threads), true) => quote!(#check.threads(#threads)?),
            (Some(threads), false) => quote!(#check.threads_in_blocks(#threads, #block)?),
            (None, true) => quote!(__rt::Launch::grid(#grid)),
            (None, false) => quote!(__rt::Launch::new(#grid, #block)),
        };
        launch.extend(
            contract
                .shared_bytes
                .as_ref()
                .map(size)
                .map(|bytes| quote!(.shared_memory(#check.count("shared", #bytes)?))),
        );
        let cluster = shape("cluster", &contract.cluster);
        launch.extend((!contract.cluster.is_empty()).then(|| quote!(.cluster(#cluster))));
        launch.extend(contract.is_cooperative.then(|| quote!(.cooperative())));
        quote!(#check.within_index(#launch)?)
    }
}
