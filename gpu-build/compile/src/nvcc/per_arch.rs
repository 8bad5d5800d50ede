//! One value for each target, made by whoever asks first while the others wait.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use model::error::{Result, Verdict};
use model::target::{Arch, Target};
use services::lock;

use crate::unit::Unit;

pub(crate) struct PerArch<T>(Mutex<BTreeMap<Arch, Shared<T>>>);

type Shared<T> = Arc<Mutex<State<T>>>;

enum State<T> {
    Unknown,
    Made(Arc<T>),
    /// With the compiler's output. Any other failure may pass, so the work is tried again.
    Refused(String),
}

impl<T> Default for PerArch<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerArch<T> {
    pub fn get_or_make(
        &self,
        unit: Unit,
        arch: Arch,
        make: &dyn Fn() -> Result<T>,
    ) -> Result<Arc<T>> {
        let unknown = || Arc::new(Mutex::new(State::Unknown));
        let state = lock(&self.0).entry(arch).or_insert_with(unknown).clone();
        let mut state = lock(&state);
        match &*state {
            State::Made(value) => return Ok(value.clone()),
            State::Refused(output) => {
                return Err(unit.refusal(Some(Target::Nvidia(arch)), output.clone()));
            }
            State::Unknown => {}
        }
        let result = make().map(Arc::new);
        *state = match &result {
            Ok(value) => State::Made(value.clone()),
            Err(error) => match error.refusal_output() {
                Some(output) => State::Refused(output.to_owned()),
                None => State::Unknown,
            },
        };
        result
    }
}
