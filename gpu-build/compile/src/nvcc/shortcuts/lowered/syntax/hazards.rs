//! Finds what the kernels of a source reach that stands in the way of compiling them apart.

use std::collections::{BTreeMap, BTreeSet};

use formats::cpp::Tokens;

use super::index::Lowered;
use super::items::{Item, is_made_up};

/// The driver supplies these, or libdevice has them with a table or a function that is not inlined.
const NOT_INLINED: [&str; 24] = [
    "printf",
    "vprintf",
    "__assert_fail",
    "__assertfail",
    "malloc",
    "free",
    "sin",
    "cos",
    "tan",
    "sincos",
    "sinf",
    "cosf",
    "tanf",
    "sincosf",
    "pow",
    "exp10",
    "lgamma",
    "tgamma",
    "j0",
    "j1",
    "jn",
    "y0",
    "y1",
    "yn",
];

/// From the mildest to the worst. The optimiser may yet remove what the first two are about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    None,
    /// A string, a table or a call. Machine code finds those by numbers that depend on the other kernels.
    UsesTable,
    /// A function's address, which must be the same in every kernel.
    TakesAddress,
    /// A variable that a kernel may write, or shared memory that two use. An optimiser that sees only some
    /// of its users drops the stores that none of them reads, and folds a value that none of them writes.
    SharesState,
    /// The lowered C could not be read.
    Unknown,
}

model::codec!(
    enum Hazard {
        None,
        UsesTable,
        TakesAddress,
        SharesState,
        Unknown,
    }
);

/// What one definition has by itself.
struct Uses<'a> {
    hazard: Hazard,
    /// The other definitions that it names.
    names: BTreeSet<&'a str>,
}

impl<'a> Lowered<'a> {
    /// Gives the worst hazard that any kernel reaches.
    pub fn hazard(&self) -> Hazard {
        let mut worst = Hazard::None;
        let mut scanned = BTreeMap::new();
        let mut shared_memory = BTreeSet::new();
        for kernel in &self.kernels {
            let mut seen = BTreeSet::new();
            let mut pending = vec![kernel];
            while let Some(item) = pending.pop() {
                let uses = scanned.entry(item.name).or_insert_with(|| self.uses(item));
                worst = worst.max(uses.hazard);
                let new = uses.names.iter().filter(|name| seen.insert(**name));
                pending.extend(new.map(|name| &self.definitions[name]));
                if !is_function(item)
                    && head(item).contains("__shared__")
                    && !shared_memory.insert(item.name)
                {
                    return Hazard::SharesState;
                }
            }
        }
        worst
    }

    fn uses(&self, item: &Item<'a>) -> Uses<'a> {
        let mut uses = Uses { hazard: own_hazard(item), names: BTreeSet::new() };
        let mut tokens = Tokens::new(item.rest, 0);
        let mut depth = 0usize;
        let mut is_in_asm = false;
        while let Some(token) = tokens.next() {
            let hazard = match token.as_bytes()[0] {
                b'}' if depth <= 1 => break,
                b';' if depth == 0 => break,
                byte @ (b'{' | b'}' | b';') => {
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    is_in_asm = false;
                    continue;
                }
                b'"' if !is_in_asm => Hazard::UsesTable,
                b'_' | b'a'..=b'z' | b'A'..=b'Z' | b'$' | 0x80.. if token != item.name => {
                    is_in_asm |= token == "__asm";
                    let is_called = item.rest.as_bytes().get(tokens.at) == Some(&b'(');
                    match self.definitions.get(token) {
                        Some(named) => {
                            uses.names.insert(named.name);
                            if is_called || !is_function(named) {
                                continue;
                            }
                            Hazard::TakesAddress
                        }
                        None if is_called && NOT_INLINED.contains(&token) => Hazard::UsesTable,
                        None => continue,
                    }
                }
                _ => continue,
            };
            uses.hazard = uses.hazard.max(hazard);
        }
        uses
    }
}

fn is_function(item: &Item) -> bool {
    !item.rest.starts_with("static")
}

/// A definition's first line, up to any value.
fn head<'a>(item: &Item<'a>) -> &'a str {
    let line = &item.rest[..formats::search::next(item.rest.as_bytes(), 0, b'\n')];
    &line[..formats::search::next(line.as_bytes(), 0, b'=')]
}

fn own_hazard(item: &Item) -> Hazard {
    let head = head(item);
    if is_function(item) {
        let is_called = formats::search::contains(head, "__noinline__");
        return if is_called { Hazard::UsesTable } else { Hazard::None };
    }
    let is_const =
        head.rsplit('*').next().unwrap_or_default().split(' ').any(|word| word == "const");
    if head.contains("__constant__") || head.contains("__shared__") {
        Hazard::None
    } else if is_const || is_made_up(item.name) {
        // The front end keeps the value of an initialiser in a variable such as `__T3`.
        Hazard::UsesTable
    } else {
        Hazard::SharesState
    }
}
