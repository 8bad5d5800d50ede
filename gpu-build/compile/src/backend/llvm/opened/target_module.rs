//! A module with its context and target machine, and the operations that need all three.

use std::collections::HashSet;
use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::null_mut;

use inkwell::context::Context;
use inkwell::llvm_sys::linker;
use inkwell::llvm_sys::transforms::pass_builder::LLVMRunPasses;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use inkwell::values::GlobalValue;
use model::options::Ir;
use model::target::Vendor;

use super::{ir, parse, sandbox};

/// What errors call the IR that this crate writes.
const OWN_IR: &str = "gpu-build's own IR";

pub(super) struct TargetModule<'c> {
    pub inner: Module<'c>,
    pub context: &'c Context,
    pub machine: &'c TargetMachine,
}

impl<'c> Deref for TargetModule<'c> {
    type Target = Module<'c>;

    fn deref(&self) -> &Module<'c> {
        &self.inner
    }
}

impl<'c> TargetModule<'c> {
    /// Gives the module the machine's triple and data layout.
    pub fn new(context: &'c Context, inner: Module<'c>, machine: &'c TargetMachine) -> Self {
        inner.set_triple(&machine.get_triple());
        inner.set_data_layout(&machine.get_target_data().get_data_layout());
        Self { inner, context, machine }
    }

    /// Runs a pipeline, written in the syntax of `opt`.
    pub fn run_passes(&self, passes: &str) -> Result<(), String> {
        self.run_passes_with(passes, PassBuilderOptions::create())
    }

    pub fn run_passes_with(&self, passes: &str, options: PassBuilderOptions) -> Result<(), String> {
        self.inner.run_passes(passes, self.machine, options).map_err(|error| error.to_string())?;
        sandbox::check()
    }

    /// Runs a pipeline that knows nothing of the target.
    pub fn run_generic_passes(&self, passes: &CStr) -> Result<(), String> {
        let options = PassBuilderOptions::create();
        // SAFETY: the module and the options are alive, and the machine may be null.
        let error = unsafe {
            LLVMRunPasses(self.as_mut_ptr(), passes.as_ptr(), null_mut(), options.as_mut_ptr())
        };
        if error.is_null() {
            sandbox::check()
        } else {
            Err(format!("this LLVM cannot run {passes:?}"))
        }
    }

    /// Generates assembly or an object. This changes the module.
    pub fn emit(&self, kind: FileType) -> Result<Vec<u8>, String> {
        let buffer = self.machine.write_to_memory_buffer(self, kind);
        Ok(buffer.map_err(|error| error.to_string())?.as_slice().to_vec())
    }

    /// Retargets `other` and links it in. inkwell's method would leave a dangling diagnostic handler.
    pub fn link(&self, other: Module<'c>) -> Result<(), String> {
        let other = ManuallyDrop::new(Self::new(self.context, other, self.machine));
        // SAFETY: both belong to one context, and LLVM frees `other`, which is not dropped here.
        let failed =
            unsafe { linker::LLVMLinkModules2(self.as_mut_ptr(), other.as_mut_ptr()) } != 0;
        // LLVM's own message says more than ours, so it comes first.
        sandbox::check()?;
        if failed { Err("linking failed".into()) } else { Ok(()) }
    }

    /// Links in all the definitions of IR that this crate wrote.
    pub fn link_text(&self, text: &str) -> Result<(), String> {
        self.link(parse::parse(self.context, &parse::named(OWN_IR, text))?)
    }

    /// Links in only the needed definitions of IR that this crate wrote, and makes them internal.
    pub fn link_text_as_library(&self, text: &str) -> Result<(), String> {
        self.link_libraries(&[parse::named(OWN_IR, text)])
    }

    /// Links in the definitions that the module needs, and makes them internal. An earlier library
    /// wins, and libraries may depend on each other. Libraries for another vendor are skipped.
    pub fn link_libraries(&self, libraries: &[Ir]) -> Result<(), String> {
        let definitions = ir::symbols(self).into_iter().filter(|value| !value.is_declaration());
        let own: HashSet<_> = definitions.map(ir::name).collect();
        let own_vendor = ir::vendor(self)?;
        // The symbols that each library still offers, to avoid parsing it again.
        let mut offers: Vec<Option<HashSet<String>>> = vec![None; libraries.len()];
        let mut index = 0;
        while let Some(input) = libraries.get(index) {
            let wanted: Vec<_> = ir::needs(self).into_iter().map(ir::name).collect();
            let offers_some =
                |offer: &HashSet<String>| wanted.iter().any(|name| offer.contains(name));
            if wanted.is_empty() || offers[index].as_ref().is_some_and(|offer| !offers_some(offer))
            {
                index += 1;
                continue;
            }
            let library = parse::parse(self.context, input)?;
            let exported = exports(&library, own_vendor);
            let offer = offers[index]
                .get_or_insert_with(|| exported.iter().copied().map(ir::name).collect());
            if !offers_some(offer) {
                continue;
            }
            offer.retain(|name| !wanted.contains(name));
            // The linker copies a definition with this linkage only if something uses it.
            for value in &exported {
                value.set_linkage(Linkage::LinkOnceODR);
            }
            self.link(library).map_err(|error| format!("{}: {error}", input.name))?;
            // What was just linked may need something from an earlier library.
            index = 0;
        }
        ir::make_internal_except(self, &own);
        Ok(())
    }
}

/// Lists the symbols that a library exports, or none if it is for another vendor.
fn exports<'c>(library: &Module<'c>, own_vendor: Option<Vendor>) -> Vec<GlobalValue<'c>> {
    if let Ok(Some(other)) = ir::vendor(library)
        && Some(other) != own_vendor
    {
        return Vec::new();
    }
    let is_exported = |value: &GlobalValue| {
        let local = [Linkage::Internal, Linkage::Private, Linkage::Appending];
        !value.is_declaration() && !local.contains(&value.get_linkage())
    };
    ir::symbols(library).into_iter().filter(is_exported).collect()
}
