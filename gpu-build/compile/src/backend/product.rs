//! What the tools give for one target.

use model::compiled::Compiled;
use model::inputs::Inputs;

use super::messages::Diagnostics;

pub(crate) struct Product {
    pub compiled: Compiled,
    pub diagnostics: Diagnostics,
    /// The headers that were read for it.
    pub inputs: Inputs,
}

impl Product {
    pub fn new(compiled: Compiled, diagnostics: Diagnostics) -> Self {
        Self { compiled, diagnostics, inputs: Inputs::default() }
    }

    /// Adds the messages and the inputs of an earlier step.
    pub fn after(mut self, diagnostics: Diagnostics, inputs: Inputs) -> Self {
        self.diagnostics = diagnostics.and(self.diagnostics);
        self.inputs.extend(inputs);
        self
    }
}
