//! A cubin or a fatbin that was made elsewhere. It is embedded as it is.

use model::binary::Format;
use model::error::{self, Result};
use model::language::{Ability, Production, Profile, Reach, Vendors};
use model::paths;
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use reflect::objects::ReadyMade;
use services::cache::Key;
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Objects, Output};

pub(super) struct Image;

impl Language for Image {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["cubin", "fatbin"],
            production: Production::ReadyMade,
            abilities: &[Ability::StatedSignatures],
            ..COMPILED
        }
    }

    /// It is not used, since the image has its targets already.
    fn reach(&self, _: &Source, _: Option<Vendor>, _: &Env) -> Result<Reach> {
        Ok(Reach::all_of(Vendors::Nvidia))
    }

    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        let Source { path, content, .. } = plan.source();
        let is_fatbin = paths::extension(path) == "fatbin";
        let format = if is_fatbin { Format::Fatbin } else { Format::Cubin };
        let key = Key::new("ready-made").with(&format).with(content);
        let ReadyMade { objects, views, facts } = services.cache.derived(key, || {
            reflect::objects::ready_made(format, content)
                .map_err(|problem| error::in_source(path, problem))
        })?;
        Ok(Output {
            objects: Objects::ReadyMade(format, objects),
            views,
            facts,
            ..Output::default()
        })
    }
}
