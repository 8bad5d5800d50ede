//! What a language is: one trait, and what its methods give.

use model::binary::{Binary, Format};
use model::compiled::Compiled;
use model::error::Result;
use model::inputs::Inputs;
use model::language::{FlagStyle, Production, Profile, Reach};
use model::plan::{ModulePlan, Source};
use model::target::{Target, Vendor};
use reflect::{Facts, View};
use services::env::Env;

use crate::backend::messages::Diagnostics;
use crate::context::Services;
use crate::editor::EditorCommand;

/// The profile that a language starts from: compiled, with nvcc's style of flags.
pub(crate) const COMPILED: Profile = Profile {
    scanned: &[],
    named: &[],
    production: Production::Compiled,
    flags: FlagStyle::Nvcc,
    abilities: &[],
};

/// A kind of source. Each is one folder in `lang`, and one line of the list there.
pub trait Language: Sync {
    /// Its extensions, and the settings that it can honour.
    fn profile(&self) -> &'static Profile;

    /// Which GPUs this source can be compiled for. `triple` is the vendor that the `triple` setter
    /// names. It is asked before anything is compiled, so it also says if a tool is missing.
    fn reach(&self, source: &Source, triple: Option<Vendor>, env: &Env) -> Result<Reach>;

    /// Makes the module's objects for each built target, and describes it for each declared one.
    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output>;

    /// How clangd is to read the module's sources, if it can.
    fn editor_commands(&self, _: &ModulePlan, _: Services) -> Result<Vec<EditorCommand>> {
        Ok(Vec::new())
    }

    /// Fails if the module from a bundle cannot serve this build, although its sources are the same.
    fn accept_stored(&self, _: &Source, _: &Binary, _: Services) -> Result<()> {
        Ok(())
    }
}

/// All that a language has to say about a module.
#[derive(Default)]
pub struct Output {
    pub objects: Objects,
    /// What the source declares. NVIDIA's targets come first.
    pub views: Vec<(Target, View)>,
    /// What the objects hold.
    pub facts: Vec<(Target, Facts)>,
    /// The files that were read, beyond the sources themselves.
    pub inputs: Inputs,
    pub diagnostics: Diagnostics,
    /// The report's lines on which compiler ran, and how.
    pub notes: Vec<String>,
}

pub enum Objects {
    Compiled(Vec<Compiled>),
    /// The source is itself an image of this format, which holds these objects.
    ReadyMade(Format, Vec<(Target, Format)>),
}

impl Default for Objects {
    fn default() -> Self {
        Self::Compiled(Vec::new())
    }
}
