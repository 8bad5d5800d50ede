//! Names for mirrored types.
//!
//! A type's name is made from its qualified name alone, so that no other type changes it. Where two types
//! want one name, neither gets it, and a placeholder in its place says what to write. That never fails a
//! build, since two sources may well each have their own `Params`.

use std::collections::{BTreeMap, BTreeSet};

use model::digest::Digest;
use model::text::list;
use model::types::{Definition, TypeKey};
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::{Name, Unique};

/// A longer name, as templates have, loses its template arguments.
const MAX_LENGTH: usize = 100;

#[derive(Default)]
pub(crate) struct TypeNames {
    /// The name under which each definition is declared.
    pub own: BTreeMap<TypeKey, Name>,
    /// Further names, from the source's typedefs.
    pub aliases: BTreeMap<Name, TypeKey>,
    /// The names that several definitions want, with those definitions.
    pub contested: BTreeMap<Name, Vec<TypeKey>>,
}

/// A definition that is to be named.
pub(crate) struct Unnamed<'a> {
    pub key: TypeKey,
    pub definition: &'a Definition,
    /// The first module that uses it.
    pub module: Option<&'a str>,
}

impl Unnamed<'_> {
    /// The names that it could have, the best first. The last is one that no other type has.
    fn candidates(&self) -> Vec<Name> {
        let definition = self.definition;
        let stable = definition.stable_name();
        let mut base = Name::of_type(&stable);
        let mut candidates = Vec::new();
        if base.as_str().len() > MAX_LENGTH {
            candidates.extend(definition.aliases.iter().map(|alias| Name::of_type(alias)));
            base = Name::of_type(&without_arguments(&stable));
        }
        let file = definition.location.as_ref().and_then(|place| place.file.rsplit('/').next());
        let owners = file.and_then(|file| file.split('.').next()).into_iter().chain(self.module);
        candidates.push(base.clone());
        candidates.extend(owners.map(|owner| Name::of_type(&format!("{owner}::{base}"))));
        candidates.push(Name::new(&format!("{base}_{:.8}", Digest::of(stable.as_bytes()))));
        candidates.push(Name::new(&format!("{base}_{:016x}", self.key.0)));
        candidates
    }
}

impl TypeNames {
    /// Gives each definition the first of its candidates that no other has among its own.
    pub fn assign(all: &[Unnamed]) -> Self {
        let candidates = Vec::from_iter(all.iter().map(Unnamed::candidates));
        // A name goes to those that rank it highest.
        let mut claims = BTreeMap::<&Name, (usize, Vec<TypeKey>)>::new();
        for (one, names) in all.iter().zip(&candidates) {
            for (rank, name) in names.iter().enumerate() {
                let (best, keys) = claims.entry(name).or_insert((rank.min(1), Vec::new()));
                if rank.min(1) < *best {
                    (*best, *keys) = (rank, Vec::new());
                }
                if rank.min(1) == *best && !keys.contains(&one.key) {
                    keys.push(one.key);
                }
            }
        }
        let mut this = Self::default();
        for (one, names) in all.iter().zip(&candidates) {
            let free = names.iter().find(|name| claims[name].1 == [one.key]).or(names.last());
            this.own.extend(free.map(|name| (one.key, name.clone())));
            if claims[&names[0]].1.len() > 1 {
                this.contested.insert(names[0].clone(), claims[&names[0]].1.clone());
            }
        }
        this.add_aliases(all);
        this
    }

    fn add_aliases(&mut self, all: &[Unnamed]) {
        let mut wanted = BTreeMap::<Name, Vec<TypeKey>>::new();
        for one in all {
            for alias in &one.definition.aliases {
                wanted.entry(Name::of_type(alias)).or_default().push(one.key);
            }
        }
        for name in self.own.values().chain(self.contested.keys()) {
            wanted.remove(name);
        }
        for (name, mut keys) in wanted {
            keys.dedup();
            match keys[..] {
                [only] => _ = self.aliases.insert(name, only),
                _ => _ = self.contested.insert(name, keys),
            }
        }
    }

    /// Adds the names of other definitions. An own name that is taken or reserved gains a `_`, and any
    /// other is left out.
    pub fn add(&mut self, others: Self, reserved: &[Name]) {
        let mut taken = Unique::for_bindings(reserved.iter().chain(self.all()));
        for (key, name) in others.own {
            self.own.insert(key, taken.name(name.as_str()));
        }
        self.aliases.extend(others.aliases.into_iter().filter(|(name, _)| taken.is_free(name)));
        self.contested.extend(others.contested.into_iter().filter(|(name, _)| taken.is_free(name)));
    }

    /// Every name, of whichever kind.
    pub fn all(&self) -> impl Iterator<Item = &Name> {
        self.own.values().chain(self.aliases.keys()).chain(self.contested.keys())
    }

    pub fn of(&self, key: TypeKey) -> &Name {
        self.own.get(&key).expect("every mirrored type has a name")
    }

    /// Each definition's own name with its key, in the order of the names.
    pub fn in_order(&self) -> BTreeMap<&Name, TypeKey> {
        self.own.iter().map(|(key, name)| (name, *key)).collect()
    }

    /// Declares a contested name as a type without values. rustc's warning at a use says what to write.
    pub fn placeholder(&self, name: &Name) -> TokenStream {
        const MOST_SHOWN: usize = 8;
        let names = BTreeSet::from_iter(self.contested[name].iter().map(|key| self.of(*key)));
        let note = format!(
            "several C++ types have this name. Write one of these: {}",
            list(names.iter().take(MOST_SHOWN).map(|name| format!("`{name}`")))
        );
        quote! {
            #[doc(hidden)]
            #[deprecated(note = #note)]
            pub enum #name {}
        }
    }
}

/// `a::B<c<d>>::E` gives `a::B::E`.
fn without_arguments(name: &str) -> String {
    let mut depth = 0usize;
    let is_outside = |c: &char| {
        depth += usize::from(*c == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*c == '>'));
        is_outside
    };
    name.chars().filter(is_outside).collect()
}
