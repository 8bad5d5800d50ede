//! Remembers where a build's toolkit, host compiler and target list came from.

use super::Env;
use crate::lock;

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// Such as "the host compiler /usr/bin/g++".
    pub subject: String,
    /// The setter, the variable or the place that gave it.
    pub origin: String,
}

impl Choice {
    /// Whether a variable made it, which nothing in the build script shows.
    pub fn is_from_variable(&self) -> bool {
        self.origin.starts_with(|c: char| c.is_ascii_uppercase())
            || self.origin.contains("` in NVCC_")
    }
}

impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} comes from {}", self.subject, self.origin)
    }
}

impl Env {
    pub fn note_choice(&self, subject: String, origin: &str) {
        let choice = Choice { subject, origin: origin.to_owned() };
        let mut choices = lock(&self.choices);
        if !choices.contains(&choice) {
            choices.push(choice);
        }
    }

    /// The choices so far, in the order of their subjects.
    pub fn choices(&self) -> Vec<Choice> {
        let mut choices = lock(&self.choices).clone();
        choices.sort_by(|a, b| a.subject.cmp(&b.subject));
        choices
    }
}
