//! The one launcher of a template or a family, and the Rust module beside it that chooses a kernel.
//!
//! Rust's types choose an implementation of that module's trait `Types`. The implementation
//! matches the values against those of its instances. A table would cost a launch several cache misses.

mod choice;
mod docs;
mod values;

use std::collections::{HashMap, HashSet};

use model::contract::Checked;
use model::generic::{Choice, Element, Form, Generic, Member};
use model::interface::Interface;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::call::Call;
use crate::checked::{self, Argument, Generics};
use crate::launcher::{Place, Safety};
use crate::names::{Name, PRIMITIVES, Unique};
use crate::tokens::{angle_brackets, commas, tuple};
use crate::types::Types;
use values::Values;

/// What a generic launcher needs of its module.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub interface: &'a Interface,
    pub types: &'a Types,
    /// For each kernel, the path below the module of the Rust module that has its `KERNEL`.
    pub tables: &'a [Vec<Name>],
}

pub(crate) struct Launcher<'a> {
    generic: &'a Generic,
    context: Context<'a>,
    name: &'a Name,
    place: Place,
    type_parameters: Vec<Name>,
    associated_types: Vec<Name>,
    values: Values<'a>,
    /// The names that the function's parameters and variables can have.
    bindings: Unique,
}

/// The members that have the same Rust types, in the order of their values. There is at least one.
type Group<'a> = Vec<&'a Member>;

impl<'a> Launcher<'a> {
    pub fn new(
        generic: &'a Generic,
        context: Context<'a>,
        name: &'a Name,
        place: Place,
        bindings: Unique,
    ) -> Self {
        Self {
            generic,
            context,
            name,
            place,
            type_parameters: type_names(&generic.type_parameters),
            associated_types: type_names(&generic.associated_types),
            values: Values { parameters: &generic.value_parameters, types: context.types },
            bindings,
        }
    }

    pub fn tokens(&self, contract: Option<&Checked>) -> TokenStream {
        let name = self.name;
        let (groups, _) = groups(self.generic, self.context.types);
        if groups.is_empty() {
            return TokenStream::new();
        }
        let docs = self.documentation(&groups);
        let function = self.function();
        let module_doc = crate::docs::line(&format!("The kernels that `{name}` chooses among."));
        let module = self.module(&groups);
        let checked = contract.map(|contract| self.checked(contract));
        quote! {
            #docs
            #function
            #module_doc
            pub mod #name { #module #checked }
        }
    }

    /// Writes the safe launcher that goes into the Rust module beside this one.
    fn checked(&self, contract: &Checked) -> TokenStream {
        let depth = self.place.depth() + 1;
        let the_trait = quote!(self::Types);
        let arguments = self.generic.arguments.iter();
        let arguments = arguments.map(|one| Argument {
            form: one.form,
            element: self.element(&one.element, &the_trait, depth),
        });
        let value_names = self.generic.value_parameters.iter().map(|one| one.name.as_str());
        let generics = Generics {
            type_parameters: &self.type_parameters,
            bounds: self.bounds(&the_trait),
            values: self.values.ty(depth).map(|ty| (ty, value_names.collect())),
        };
        checked::function(contract, &Vec::from_iter(arguments), generics)
    }

    fn safety(&self) -> Safety {
        let is_safe = |member| self.kernel_of(member).signature.is_safe();
        Safety::new(self.generic.members.iter().all(is_safe))
    }

    fn function(&self) -> TokenStream {
        let name = self.name;
        let depth = self.place.depth();
        let mut bindings = self.bindings.clone();
        let stream = bindings.name("stream");
        let launch = bindings.name("launch");
        let args = bindings.free("args");
        let arguments = &self.generic.arguments;
        let names: Vec<_> = arguments.iter().map(|one| bindings.name(&one.name)).collect();
        let values = bindings.name("values");
        let kernel = bindings.name("kernel");

        let the_trait = quote!(self::#name::Types);
        let mut call = Call::new(bindings, &self.type_parameters);
        let mut bounds = self.bounds(&the_trait);
        for (argument, name) in arguments.iter().zip(&names) {
            let element = self.element(&argument.element, &the_trait, depth);
            let is_fixed = matches!(argument.element, Element::Fixed(_));
            let is_empty = matches!(&argument.element, Element::Fixed(Choice::One(ty)) if self.context.types.is_empty(ty));
            match argument.form {
                Form::Value if !is_fixed || is_empty => call.add_generic_value(name, element),
                Form::Pack { .. } if !is_fixed => {
                    bounds.push(quote!(#element: __rt::Pack));
                    call.add(name, argument.form, element);
                }
                form => call.add(name, form, element),
            }
        }

        let own = &self.type_parameters;
        let type_arguments = (!own.is_empty()).then(|| quote!(::<#(#own),*>));
        let (values_parameter, choose) = match self.values.ty(depth) {
            Some(ty) => (quote!(#values: #ty,), quote!(kernel #type_arguments(#values)?)),
            None => (quote!(), quote!(kernel #type_arguments())),
        };
        let generics = angle_brackets(&call.type_parameters);
        let bounds = where_clause(&bounds);
        let parameters = commas(&call.parameters);
        let statements = call.statements(&quote!(#kernel), &stream, &args);
        let Safety { keyword, entry, .. } = self.safety();
        quote! {
            pub #keyword fn #name #generics(
                #stream: &impl __rt::Stream,
                #launch: __rt::Launch,
                #values_parameter
                #parameters
            ) -> ::core::result::Result<(), __rt::Error> #bounds {
                let #kernel = self::#name::#choose;
                #statements
                unsafe { __rt::__private::#entry(#kernel, #stream, #launch, #args) }
            }
        }
    }

    fn element(
        &self,
        element: &Element,
        the_trait: &TokenStream,
        depth: usize,
    ) -> Option<TokenStream> {
        Some(match element {
            Element::Unknown => return None,
            Element::Fixed(choice) => choice_tokens(choice, self.context.types, depth),
            Element::Parameter(index) => self.type_parameters[*index].to_token_stream(),
            Element::Associated(index) => {
                let all = self.all_types();
                let name = &self.associated_types[*index];
                quote!(<#all as #the_trait>::#name)
            }
        })
    }

    /// What implements `Types`: the one type parameter, or a tuple of several.
    fn all_types(&self) -> TokenStream {
        one_or_tuple(self.type_parameters.iter().map(|name| quote!(#name)).collect())
    }

    fn bounds(&self, the_trait: &TokenStream) -> Vec<TokenStream> {
        let all = self.all_types();
        if self.type_parameters.is_empty() { Vec::new() } else { vec![quote!(#all: #the_trait)] }
    }
}

fn type_names(wanted: &[String]) -> Vec<Name> {
    let mut taken = Unique::default();
    wanted.iter().map(|name| taken.name(Name::avoiding(name, PRIMITIVES).as_str())).collect()
}

fn where_clause(bounds: &[TokenStream]) -> TokenStream {
    let list = commas(bounds);
    if bounds.is_empty() { list } else { quote!(where #list) }
}

fn one_or_tuple(mut items: Vec<TokenStream>) -> TokenStream {
    if items.len() == 1 { items.remove(0) } else { tuple(&items) }
}

fn choice_tokens(choice: &Choice, types: &Types, depth: usize) -> TokenStream {
    match choice {
        Choice::One(ty) => types.tokens(ty, depth),
        Choice::Tuple(all) => tuple(&Vec::from_iter(all.iter().map(|ty| types.tokens(ty, depth)))),
    }
}

fn all_choices(choices: &[Choice], types: &Types, depth: usize) -> Vec<TokenStream> {
    choices.iter().map(|choice| choice_tokens(choice, types, depth)).collect()
}

/// Groups the members by their Rust types. Also returns the ambiguous members.
///
/// Several C++ types may be one Rust type through `map_type`, or as the vectors `long2` and
/// `longlong2` are. The members that nothing else then tells apart are all ambiguous, which may leave
/// no group.
pub(crate) fn groups<'a>(generic: &'a Generic, types: &Types) -> (Vec<Group<'a>>, Vec<&'a Member>) {
    let text = |choices: &[Choice]| commas(all_choices(choices, types, 1)).to_string();
    let mut groups: Vec<Group> = Vec::new();
    let mut by_types = HashMap::new();
    for member in &generic.members {
        let at = *by_types.entry(text(&member.types)).or_insert(groups.len());
        if at == groups.len() {
            groups.push(Vec::new());
        }
        groups[at].push(member);
    }
    let mut ambiguous = Vec::new();
    for group in &mut groups {
        let associated =
            HashSet::<_>::from_iter(group.iter().map(|member| text(&member.associated)));
        let mut counts = HashMap::<_, usize>::new();
        group.iter().for_each(|member| *counts.entry(&member.values).or_default() += 1);
        ambiguous.extend(
            group.extract_if(.., |member| associated.len() > 1 || counts[&member.values] > 1),
        );
        group.sort_by(|a, b| values::order(a, b));
    }
    groups.retain(|group| !group.is_empty());
    (groups, ambiguous)
}
