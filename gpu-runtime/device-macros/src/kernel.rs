//! `#[kernel]` puts an entry function inside the kernel, and registers it there. So each instance of a
//! generic kernel brings its own entry, and the function's name is all that gpu-build needs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Error, FnArg, GenericParam, ItemFn, Meta, Pat, Result, ReturnType, Signature, Stmt, parse_quote,
};

use crate::options::Options;
use crate::{features, parameter};

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(item)?;
    check(&function.sig)?;

    let entry = entry(&function, &options)?;
    let generics = generic_arguments(&function.sig);
    let cpu_checks = cpu_checks(&options);
    let preamble = parse_quote!({
        #entry
        unsafe { ::gpu_device::__private::register(__gpu_entry::<#(#generics),*>) };
        ::gpu_device::__on_gpu!({} else { #cpu_checks });
    });
    let export = generics.is_empty().then(|| export(&function.sig));
    let rebinding = unshadow(&mut function.sig);
    // In a block of their own, the body's items and imports cannot hide the names that the entry uses.
    let body = std::mem::take(&mut function.block.stmts);
    let braces = Span::call_site().located_at(function.block.brace_token.span.join());
    let body = Stmt::Expr(syn::parse_quote_spanned!(braces=> { #(#body)* }), None);
    function.block.stmts = [preamble].into_iter().chain(rebinding).chain([body]).collect();
    let features = features::state(&path(&function.sig));
    // The host may never call it.
    function.attrs.insert(0, parse_quote!(#[allow(dead_code)]));
    Ok(quote!(#function #export #features))
}

fn check(signature: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if let Some(keyword) = &signature.asyncness {
        return refuse(keyword, "a kernel cannot be `async`");
    }
    if let Some(keyword) = &signature.constness {
        return refuse(keyword, "a kernel cannot be `const`");
    }
    if let ReturnType::Type(_, ty) = &signature.output {
        return refuse(ty, "a kernel returns nothing. Write its result to a `Disjoint`");
    }
    Ok(())
}

/// The entry calls the kernel by its name, which a parameter of that name would hide. So that
/// parameter gets another, and this statement gives it its own after the entry.
fn unshadow(signature: &mut Signature) -> Option<Stmt> {
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input
            && matches!(&*parameter.pat, Pat::Ident(binding) if binding.ident == signature.ident)
        {
            let renamed = format_ident!("{}_", signature.ident, span = Span::mixed_site());
            let binding = std::mem::replace(&mut *parameter.pat, parse_quote!(#renamed));
            return Some(parse_quote!(let #binding = #renamed;));
        }
    }
    None
}

/// The names of its type and constant parameters.
fn generic_arguments(signature: &Signature) -> Vec<Ident> {
    let name = |parameter: &GenericParam| match parameter {
        GenericParam::Type(ty) => Some(ty.ident.clone()),
        GenericParam::Const(constant) => Some(constant.ident.clone()),
        GenericParam::Lifetime(_) => None,
    };
    signature.generics.params.iter().filter_map(name).collect()
}

fn path(signature: &Signature) -> TokenStream {
    let name = signature.ident.unraw().to_string();
    quote!(::core::concat!(::core::module_path!(), "::", #name))
}

/// The symbol by which gpu-build finds a kernel that is not generic.
fn export(signature: &Signature) -> TokenStream {
    let name = &signature.ident;
    let path = path(signature);
    quote! {
        ::gpu_device::__on_gpu!({
            const _: () = {
                #[unsafe(export_name = ::core::concat!("__gpu_kernel.", #path))]
                static __GPU_KERNEL: ::gpu_device::__private::Address =
                    ::gpu_device::__private::Address(#name as *const ());
            };
        } else {});
    }
}

fn cpu_checks(options: &Options) -> TokenStream {
    let optional = |value: &Option<TokenStream>| match value {
        Some(value) => quote!(::core::option::Option::Some((#value))),
        None => quote!(::core::option::Option::None),
    };
    let (block, max_threads) = (optional(&options.block), optional(&options.max_threads));
    quote!(if ::gpu_device::__private::arguments::only_describes(#block, #max_threads) { return; })
}

fn entry(function: &ItemFn, options: &Options) -> Result<TokenStream> {
    let signature = &function.sig;
    let name = &signature.ident;
    let is_safe = signature.unsafety.is_none();
    let frame = Ident::new("__frame", Span::mixed_site());
    let values = Ident::new("__values", Span::mixed_site());

    let mut names = Vec::new();
    let mut arguments = Vec::new();
    for (index, input) in (0u32..).zip(&signature.inputs) {
        names.push(format_ident!("__argument_{index}", span = Span::mixed_site()));
        arguments.push(parameter::take(input, index, is_safe, &frame)?);
    }
    let description = description(function);
    let described_generics = describe_generics(signature, &frame);
    let block = options.block.iter();
    let max_threads = options.max_threads.iter();
    let min_blocks = options.min_blocks.iter();
    let local_arrays = options.local_arrays.then(|| quote!(#frame.local_arrays();));
    let generic_arguments = generic_arguments(signature);
    let call = quote!(#name::<#(#generic_arguments),*>(#(#names),*));
    let call = if is_safe { call } else { quote!(unsafe { #call }) };
    let (generics, _, bounds) = signature.generics.split_for_impl();
    Ok(quote! {
        #[allow(clippy::all, clippy::pedantic, clippy::restriction, deprecated, unused_lifetimes)]
        unsafe fn __gpu_entry #generics(#values: *const *const u8) #bounds {
            let #frame = unsafe { ::gpu_device::__private::Frame::new(#values, #description) };
            #described_generics
            #(
                let (__x, __y, __z) = (#block);
                #frame.block(__x, __y, __z);
            )*
            #(#frame.max_threads(#max_threads);)*
            #(#frame.min_blocks(#min_blocks);)*
            #local_arrays
            #(let #names = #arguments;)*
            #frame.start();
            #call;
            #frame.finish();
        }
    })
}

fn description(function: &ItemFn) -> TokenStream {
    let signature = &function.sig;
    let path = path(signature);
    let is_safe = signature.unsafety.is_none();
    let docs = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    // With the name's own place, this is the line of the function and not that of the attribute.
    let line = quote::quote_spanned!(signature.ident.span()=> ::core::line!());
    quote! {
        ::gpu_device::__private::Description {
            path: #path,
            docs: ::core::concat!(#(#docs, "\n"),*),
            file: ::core::file!(),
            line: #line,
            is_safe: #is_safe,
        }
    }
}

fn describe_generics(signature: &Signature, frame: &Ident) -> TokenStream {
    let mut calls = TokenStream::new();
    for (index, parameter) in (0u32..).zip(&signature.generics.params) {
        calls.extend(match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                let name = ident.unraw().to_string();
                quote!(#frame.type_argument::<#ident>(#index, #name);)
            }
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                let name = ident.unraw().to_string();
                quote!(#frame.value_argument::<#ty>(#index, #name, const { #ident as i128 });)
            }
            GenericParam::Lifetime(_) => continue,
        });
    }
    calls
}
