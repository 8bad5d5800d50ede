//! The record of one run of a preprocessor, by which the cache tells whether a result is stale.

use std::time::SystemTime;

use model::digest::Digest;
use model::inputs::Inputs;

/// One run of a preprocessor.
#[derive(Clone)]
pub struct Reading {
    pub inputs: Inputs,
    /// Of the text that came out.
    pub text: Digest,
    pub started: SystemTime,
    /// Whether the same inputs are known to give the same text. `__TIME__` makes that untrue.
    pub is_repeatable: bool,
    /// Whether the inputs have every path that was looked for, which takes a trace.
    pub is_complete: bool,
}

impl Reading {
    /// For a result that is made from both.
    pub fn and(mut self, other: Self) -> Self {
        self.inputs.extend(other.inputs);
        Self {
            inputs: self.inputs,
            text: Digest::of_value(&[self.text, other.text]),
            started: self.started.min(other.started),
            is_repeatable: self.is_repeatable && other.is_repeatable,
            is_complete: self.is_complete && other.is_complete,
        }
    }
}
