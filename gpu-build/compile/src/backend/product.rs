//! What the tools give for one target.

use model::compiled::Compiled;
use model::inputs::Inputs;

use super::messages::Said;

pub(crate) struct Product {
    pub compiled: Compiled,
    pub said: Said,
    /// The headers that were read for it.
    pub inputs: Inputs,
}

impl Product {
    pub fn new(compiled: Compiled, said: Said) -> Self {
        Self { compiled, said, inputs: Inputs::default() }
    }

    /// Adds what an earlier step said and read.
    pub fn after(mut self, said: Said, inputs: Inputs) -> Self {
        self.said = said.and(self.said);
        self.inputs.extend(inputs);
        self
    }
}
