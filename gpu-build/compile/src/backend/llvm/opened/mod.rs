//! Implements [`Llvm`] with inkwell, on a shared library that is opened at run time.

mod amd;
mod atomics;
mod barriers;
mod describe;
mod flow;
mod forward;
mod from_rust;
mod generate;
mod insert;
mod ir;
mod library;
mod load;
mod nvidia;
mod parse;
mod remainders;
mod sandbox;
mod search;
mod target_module;
#[cfg(target_env = "msvc")]
mod unreached;
mod value;
mod version_checks;

use model::options::Ir;
use model::target::Vendor;
use services::env::Env;

use super::interface::{Described, Failure, Generated, Identity, Llvm, Program, Request};
use super::rust;
use library::Library;

pub(super) fn open(env: &Env) -> model::error::Result<&'static Library> {
    library::open_for_build(env, forward::NAMES)
}

impl Llvm for Library {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn vendor(&self, input: &Ir) -> Result<Option<Vendor>, String> {
        let input = input.clone();
        sandbox::run(move |context| ir::vendor(&parse::parse(context, &input)?))
    }

    fn describe(&self, program: &Program) -> Result<Described, String> {
        let program = program.clone();
        sandbox::run(move |context| describe::describe(context, &program))
    }

    fn generate(&self, request: &Request) -> Result<Generated, Failure> {
        let request = request.clone();
        sandbox::run(move |context| {
            let generated = generate::generate(context, &request)?;
            Ok(Generated { warnings: sandbox::take_warnings(), ..generated })
        })
    }

    fn empty_ptx(&self, features: &str) -> Result<Vec<u8>, String> {
        let features = features.to_owned();
        sandbox::run(move |context| nvidia::empty_ptx(context, &features))
    }

    fn link_rust(&self, crates: rust::Crates) -> Result<rust::Linked, String> {
        sandbox::run(move |context| from_rust::link(context, &crates))
    }

    fn retarget_rust(&self, request: &rust::Request) -> Result<rust::Retargeted, String> {
        let request = request.clone();
        sandbox::run(move |context| from_rust::retarget(context, &request))
    }
}
