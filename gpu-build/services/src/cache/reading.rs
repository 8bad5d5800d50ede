//! The record of one run of a preprocessor, by which the cache tells whether a result is stale.

use std::time::SystemTime;

use model::digest::Digest;
use model::inputs::Inputs;

/// One run of a preprocessor.
#[derive(Clone)]
pub struct Reading {
    pub inputs: Inputs,
    /// The hash of the preprocessed text.
    pub text: Digest,
    pub started: SystemTime,
    /// Whether the same inputs are known to give the same text. `__TIME__` makes that untrue.
    pub is_repeatable: bool,
    /// Whether the inputs have every path that was looked for, which takes a trace.
    pub is_complete: bool,
}

impl Reading {
    /// Combines two runs, for a result that is made from both.
    pub fn and(mut self, other: Self) -> Self {
        self.inputs.extend(other.inputs);
        self.text = Digest::of_value(&[self.text, other.text]);
        self.started = self.started.min(other.started);
        self.is_repeatable &= other.is_repeatable;
        self.is_complete &= other.is_complete;
        self
    }
}
