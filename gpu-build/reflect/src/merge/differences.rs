//! Finds where two targets, or a target and its real code, disagree about a type, and says so in a
//! message for the user.

use std::collections::HashMap;

use model::interface::{Global, Kernel, Parameter, Signature};
use model::target::Target;
use model::types::{Definition, Definitions, Place, Type};

use crate::Slot;
use crate::identity::Reachable;

const CURE: &str = "One Rust type cannot mirror both: make it the same on every target, or give \
                    the module `archs` that agree";

/// Compares what two targets declare. Each method takes the first target's form and then the
/// second's, and gives a message if they differ.
pub(super) struct Comparison<'a> {
    first: &'a Target,
    second: &'a Target,
    types: &'a Definitions,
}

impl<'a> Comparison<'a> {
    /// `None` across vendors. HIP has types of its own for CUDA's, so there only the sizes in the
    /// real code are checked.
    pub fn within_vendor(
        first: &'a Target,
        second: &'a Target,
        types: &'a Definitions,
    ) -> Option<Self> {
        (first.vendor() == second.vendor()).then_some(Self { first, second, types })
    }

    pub fn signatures(&self, name: &str, a: &Signature, b: &Signature) -> Option<String> {
        let Self { first, second, .. } = self;
        let count = a.parameters.len();
        let other_count = b.parameters.len();
        if count != other_count {
            return Some(format!(
                "`{name}` has {count} parameters on {first} and {other_count} on {second}. {CURE}"
            ));
        }
        let mut pairs = a.parameters.iter().zip(&b.parameters).enumerate();
        let (index, (a, b)) = pairs.find(|(_, (a, b))| a.ty != b.ty)?;
        let label = a.name.clone().unwrap_or(index.to_string());
        Some(self.explain(&format!("parameter `{label}` of `{name}`"), &a.spelling, &a.ty, &b.ty))
    }

    pub fn globals(&self, a: &Global, b: &Global) -> Option<String> {
        let user = || format!("the variable `{}`", b.path.join("::"));
        (a.ty != b.ty).then(|| self.explain(&user(), &a.spelling, &a.ty, &b.ty))
    }

    /// Says how two types differ. `user` is the parameter or the variable that has them.
    fn explain(&self, user: &str, spelling: &str, a: &Type, b: &Type) -> String {
        let Self { first, second, .. } = self;
        let Some((a, b)) = self.culprit(a, b) else {
            return format!(
                "{user}, a `{spelling}`, is not the same type on {first} and on {second}. {CURE}"
            );
        };
        let name = a.cpp_name();
        let layout = describe_layout(a);
        let other_layout = describe_layout(b);
        if layout == other_layout {
            format!(
                "the type `{name}`, used by {user}, has other member types or values on {first} \
                 than on {second}. {CURE}"
            )
        } else {
            format!(
                "the type `{name}`, used by {user}, has {layout} on {first}, but {other_layout} on \
                 {second}. {CURE}"
            )
        }
    }

    /// The two forms of the definition that makes the types differ.
    ///
    /// A definition's key changes with any definition that it leads to, so the cause is taken to be
    /// the last whose own layout differs, or else the last whose key does.
    fn culprit(&self, a: &Type, b: &Type) -> Option<(&'a Definition, &'a Definition)> {
        let in_a = Reachable::from_type(a, self.types).keys;
        let in_b = Reachable::from_type(b, self.types).keys;
        let changed = in_a.iter().zip(&in_b).filter(|(a, b)| a != b);
        let pairs = changed.map(|(a, b)| (&self.types[a], &self.types[b]));
        let pairs = Vec::from_iter(pairs.filter(|(a, b)| a.name == b.name));
        let with_other_layout =
            pairs.iter().rfind(|(a, b)| describe_layout(a) != describe_layout(b));
        with_other_layout.or(pairs.last()).copied()
    }
}

/// Formats a layout, such as `size 8 and alignment 4 (x at byte 0, y at byte 4)`.
fn describe_layout(definition: &Definition) -> String {
    let members = definition.members().iter().map(|member| match member.place {
        Place::Bytes(offset) => format!("{} at byte {offset}", member.name),
        Place::Bits { start, width } => format!("{}:{width} at bit {start}", member.name),
    });
    format!("{} ({})", definition.layout, model::text::list(members))
}

/// A mangled name changes with the parameter types, so a kernel whose types depend on the target
/// looks like two kernels. They have one name and one place in the source, and no target in common.
pub(super) fn hidden_by_mangling(kernels: &[Kernel], types: &Definitions) -> Vec<String> {
    let mut problems = Vec::new();
    let mut first_at_place = HashMap::<_, &Kernel>::new();
    for kernel in kernels {
        let Some(location) = &kernel.signature.location else { continue };
        let place = (&kernel.name, &location.file, location.line);
        let earlier = *first_at_place.entry(place).or_insert(kernel);
        // This also skips the first kernel at each place, which has its own targets.
        if earlier.targets.iter().any(|target| kernel.targets.contains(target)) {
            continue;
        }
        let comparison =
            Comparison { first: &earlier.targets[0], second: &kernel.targets[0], types };
        let problem = comparison.signatures(&kernel.name, &earlier.signature, &kernel.signature);
        problems.extend(problem);
    }
    problems
}

/// How a kernel's signature differs from the parameters that its real code takes, if it does.
pub(super) fn from_code(
    kernel: &Kernel,
    target: &Target,
    slots: &[Slot],
    types: &Definitions,
) -> Option<String> {
    let name = &kernel.name;
    let mut parameters = Vec::from_iter(&kernel.signature.parameters);
    if parameters.len() != slots.len() {
        // AMD's code has no slot for an empty struct.
        parameters.retain(|parameter| parameter.ty != Type::Empty);
    }
    if parameters.len() != slots.len() {
        return Some(format!(
            "`{name}` has {} parameters, but its code for {target} takes {}",
            parameters.len(),
            slots.len()
        ));
    }
    for (index, slot) in slots.iter().enumerate() {
        let Parameter { ty, spelling, .. } = parameters[index];
        let Some(layout) = ty.layout(types) else { continue };
        let is_aggregate = matches!(ty, Type::Defined(_) | Type::Vector(_));
        let is_underaligned = is_aggregate && slot.align.is_some_and(|align| align < layout.align);
        // A Rust type may have no size, and a parameter has at least a byte.
        if layout.size.max(1) != slot.size.max(1) || is_underaligned {
            let size = slot.size;
            let align = slot.align.unwrap_or(size);
            return Some(format!(
                "the type `{spelling}`, a parameter of `{name}`, has {layout} in debug info, but \
                 size {size} and alignment {align} in the code for {target}. {CURE}"
            ));
        }
    }
    None
}
