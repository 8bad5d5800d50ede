//! The typed function that launches one kernel.

use model::contract::Launcher;
use model::generic::Form;
use model::interface::{Interface, Kernel, Parameter, Passing, Signature, Syntax};
use model::types::{Access, Type};
use proc_macro2::TokenStream;
use quote::quote;

use crate::call::Call;
use crate::checked::{self, Argument, Generics};
use crate::docs;
use crate::names::{Name, Unique};
use crate::tokens::{angle_brackets, commas};
use crate::types::Types;

const SAFETY: [&str; 5] = [
    "",
    "# Safety",
    "With this launch and these arguments, the kernel stays inside the memory that it is given",
    "and has no data race. What it writes to buffers and variables is valid for their Rust",
    "types: a `bool` is 0 or 1, and a Rust enum from `map_type` is one of its variants.",
];

/// What makes a launcher safe or unsafe.
pub(crate) struct Safety {
    /// The last section of its documentation.
    pub docs: TokenStream,
    pub keyword: Option<TokenStream>,
    /// The runtime's function that it calls.
    pub entry: TokenStream,
}

impl Safety {
    pub fn new(is_safe: bool) -> Self {
        Self {
            docs: docs::lines(if is_safe { &[] } else { &SAFETY }),
            keyword: (!is_safe).then(|| quote!(unsafe)),
            entry: if is_safe { quote!(launch_safe) } else { quote!(launch) },
        }
    }
}

/// Where a launcher is in the tree of Rust modules.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub module_depth: usize,
    /// How many namespaces it is in.
    pub below_module: usize,
}

impl Place {
    pub fn depth(self) -> usize {
        self.module_depth + self.below_module
    }
}

pub(crate) fn source_name(parameter: &Parameter, index: usize) -> String {
    parameter.name.clone().unwrap_or_else(|| format!("arg{index}"))
}

/// `table` is the content of the Rust module that has its `KERNEL`.
pub(crate) fn launcher(
    kernel: &Kernel,
    name: &Name,
    place: Place,
    table: TokenStream,
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let stream = bindings.name("stream");
    let launch = bindings.name("launch");
    let args = bindings.free("args");
    let call = call(&kernel.signature, types, place.depth(), bindings);
    let generics = angle_brackets(&call.type_parameters);
    let parameters = commas(&call.parameters);
    let statements = call.statements(&quote!(self::#name::KERNEL), &stream, &args);
    let summary = format!("Launches {}.", docs::code(&kernel.name));
    let docs = documentation(&kernel.signature, &summary, &[declaration(&kernel.signature)]);
    let Safety { docs: safety, keyword, entry } = Safety::new(kernel.signature.is_safe());
    let table_doc = docs::line(&format!("The description of the kernel that `{name}` launches."));
    quote! {
        #docs
        #safety
        pub #keyword fn #name #generics(
            #stream: &impl __rt::Stream,
            #launch: __rt::Launch,
            #parameters
        ) -> ::core::result::Result<(), __rt::Error> {
            #statements
            unsafe { __rt::__private::#entry(&self::#name::KERNEL, #stream, #launch, #args) }
        }
        #table_doc
        pub mod #name { #table }
    }
}

fn call(signature: &Signature, types: &Types, depth: usize, mut bindings: Unique) -> Call {
    let parameters = &signature.parameters;
    let arguments = signature.arguments();
    let wanted = arguments.iter().map(|one| source_name(&parameters[one.first], one.first));
    let names: Vec<_> = wanted.map(|name| bindings.name(&name)).collect();
    let mut call = Call::new(bindings, &[]);
    for (argument, name) in arguments.iter().zip(&names) {
        let ty = &parameters[argument.first].ty;
        let Argument { form, element } = argument_of(ty, argument.passing, types, depth);
        if types.is_empty(ty) {
            call.add_generic_value(name, element);
        } else {
            call.add(name, form, element);
        }
    }
    call
}

fn argument_of(ty: &Type, passing: Passing, types: &Types, depth: usize) -> Argument {
    let (form, element) = match (passing, ty) {
        (Passing::Implicit, _) => (Form::Implicit, None),
        (passing, Type::Pointer { pointee, access }) => {
            let form = match (passing, access) {
                (Passing::MemRef { rank }, _) => Form::MemRef { rank },
                (Passing::Slice, _) => Form::Slice(*access),
                (Passing::Matrix, _) => Form::Matrix,
                (Passing::Pitched, _) => Form::Pitched,
                (Passing::Counted, _) => Form::Counted,
                (_, Access::Read) => Form::Input,
                (_, Access::Write) => Form::Output,
            };
            (form, pointee.as_deref())
        }
        (_, Type::Word) => (Form::Word, None),
        _ => (Form::Value, Some(ty)),
    };
    Argument { form, element: element.map(|ty| types.tokens(ty, depth)) }
}

/// Writes `checked` for the kernel with this index, if it has a contract. `place` is its launcher's.
pub(crate) fn checked(
    interface: &Interface,
    kernel: usize,
    place: Place,
    types: &Types,
) -> Option<TokenStream> {
    let contract = checked::of(Launcher::Own(kernel), interface)?;
    let signature = &interface.kernels[kernel].signature;
    let arguments = signature.arguments().into_iter();
    let arguments = arguments.map(|one| {
        argument_of(&signature.parameters[one.first].ty, one.passing, types, place.depth() + 1)
    });
    Some(checked::function(contract, &Vec::from_iter(arguments), Generics::default()))
}

/// The kernel's comment, and then these lines of its language.
pub(crate) fn documentation(signature: &Signature, summary: &str, code: &[String]) -> TokenStream {
    // A block of Rust would be run as a test.
    let language = if signature.declaration.is_some() { "text" } else { "cpp" };
    docs::of_declaration(&signature.docs, summary, (language, code), &signature.location)
}

pub(crate) fn declaration(signature: &Signature) -> String {
    declaration_as(&formats::symbol::of_kernel(signature), signature)
}

/// In the kernel's own language, under this name.
pub(crate) fn declaration_as(name: &str, signature: &Signature) -> String {
    let mut parameters = Vec::new();
    let is_declared = |first| !signature.is_scratch(first) && signature.tensor_map(first).is_none();
    for argument in signature.arguments().iter().filter(|one| is_declared(one.first)) {
        let Parameter { name, spelling, .. } = &signature.parameters[argument.first];
        let name = name.as_deref().unwrap_or_default();
        parameters.push(match signature.declaration {
            Some(_) => format!("{name}: {spelling}"),
            None => format!("{spelling} {name}").trim_end().to_owned(),
        });
    }
    let start = match &signature.declaration {
        Some(declaration) if declaration.syntax == Syntax::Triton => "def",
        Some(declaration) if declaration.is_safe => "fn",
        Some(_) => "unsafe fn",
        None => "__global__ void",
    };
    format!("{start} {name}({})", parameters.join(", "))
}
