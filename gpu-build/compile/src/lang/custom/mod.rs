//! A source of no language that is known here. Only its custom targets compile it.

use model::error::Result;
use model::language::{Ability, Production, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Output};

pub(super) struct Custom;

impl Language for Custom {
    fn profile(&self) -> &'static Profile {
        &Profile {
            production: Production::Custom,
            abilities: &[Ability::StatedSignatures],
            ..COMPILED
        }
    }

    /// It is not used, since the build's targets do not apply.
    fn reach(&self, _: &Source, _: Option<Vendor>, _: &Env) -> Result<Reach> {
        Ok(Reach::all_of(Vendors::Both))
    }

    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Ok(Output::default())
    }
}
