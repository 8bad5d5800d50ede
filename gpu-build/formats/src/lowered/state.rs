//! Finds variables through which the code of one kernel depends on another.
//!
//! An optimiser that sees only some of a variable's users drops the stores that none of them reads, and
//! folds a value that none of them writes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Item, Lowered, is_made_up};
use crate::literal;
use crate::search::positions;

/// How a mangled symbol starts.
const MANGLED: &str = "_Z";

impl<'a> Lowered<'a> {
    /// Whether there is a variable that kernels may write, or shared memory that two of them use.
    pub fn has_common_state(&self) -> bool {
        self.variables.iter().any(may_be_written) || self.has_common_shared_memory()
    }

    fn has_common_shared_memory(&self) -> bool {
        let mut of_kernels = BTreeSet::new();
        for kernel in &self.kernels {
            of_kernels.insert(match kernel.name.strip_prefix(MANGLED) {
                Some(encoded) => format!("_ZZ{encoded}E"),
                None => format!("_ZZ{}{}E", kernel.name.len(), kernel.name),
            });
        }
        let is_a_kernel_s_own = |name: &&str| {
            let nearest = of_kernels.range(..=name.to_string()).next_back();
            nearest.is_some_and(|prefix| name.starts_with(prefix))
        };
        let others: Vec<_> =
            self.shared.iter().copied().filter(|name| !is_a_kernel_s_own(name)).collect();
        if others.is_empty() {
            return false;
        }
        let users = self.users();
        let kernels: BTreeSet<_> = self.kernels.iter().map(|kernel| kernel.name).collect();
        others.into_iter().any(|variable| {
            let mut reached = BTreeSet::new();
            let mut pending = vec![variable];
            while let Some(name) = pending.pop() {
                if !reached.insert(name) || kernels.contains(name) {
                    continue;
                }
                if !name.starts_with(MANGLED) {
                    return true;
                }
                pending.extend(users.get(name).into_iter().flatten());
            }
            reached.intersection(&kernels).count() > 1
        })
    }

    /// For each mangled symbol, the functions and kernels that name it.
    fn users(&self) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
        let mut starts = BTreeMap::new();
        for item in self.kernels.iter().chain(&self.functions) {
            starts.insert(self.text.len() - item.rest.len(), item.name);
        }
        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        for at in positions(self.text, MANGLED) {
            if let Some((_, user)) = starts.range(..=at).next_back()
                && let Some(end) = literal::skip(self.text, at)
            {
                users.entry(&self.text[at..end]).or_default().insert(*user);
            }
        }
        users
    }
}

fn may_be_written(variable: &Item) -> bool {
    let head = variable.rest.split([';', '=']).next().unwrap_or_default();
    let after_last_pointer = head.rsplit('*').next().unwrap_or_default();
    let is_fixed =
        head.contains("__constant__") || after_last_pointer.split(' ').any(|word| word == "const");
    // The front end keeps the value of an initialiser in a variable such as `__T3`.
    !is_fixed && !is_made_up(variable.name)
}
