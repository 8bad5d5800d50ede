//! Joins the PTX of a source's parts.
//!
//! Each part has every kernel, but most as empty stand-ins. The joined file has the real ones, and one
//! copy of what they use. It is the same however the kernels were divided, and if they were not.

use std::collections::BTreeMap;

use formats::ptx::items::{Item, Items, Kind};
use formats::ptx::join::{Joiner, Scope, scope};
use formats::search::{contains, positions};
use model::digest::Blob;

use super::parts::LEFT_OUT;

pub(crate) const TAKES_ADDRESS: &str = "it takes the address of a function";
pub(crate) const USES_TABLE: &str =
    "a kernel has a string, a table or a call, so its machine code could differ from nvcc's";
const DISAGREE: &str = "its parts do not agree";

/// The first part is from the present text, and gives the kernels, their order and the variables.
/// `holders` has, for each of the source's definitions, the parts that compiled it.
pub fn join(parts: &[Blob], holders: &[Vec<usize>], is_exact: bool) -> Result<Blob, &'static str> {
    let items: Option<Vec<_>> = parts.iter().map(|ptx| Items::read(ptx)).collect();
    let items = items.ok_or("its PTX is not as expected")?;
    let lead = items.first().ok_or(DISAGREE)?;
    let variables =
        BTreeMap::from_iter(lead.of_kind(Kind::Variable).map(|item| (item.name, item.text)));
    let parts: Vec<_> =
        items.iter().map(|one| Part::new(one, &variables)).collect::<Result<_, _>>()?;

    let mut joiner = Joiner::new(lead.header);
    for variable in lead.of_kind(Kind::Variable) {
        // A kernel's address would be used before the kernel is declared.
        if variable.names().any(|name| parts[0].kernels.contains_key(name)) {
            return Err(TAKES_ADDRESS);
        }
        joiner.add(variable, &parts[0].scope).ok_or(DISAGREE)?;
    }
    for kernel in lead.of_kind(Kind::Kernel) {
        let (kernel, part) = real_kernel(kernel.name, &parts, holders).ok_or(DISAGREE)?;
        joiner.add(kernel, &part.scope).ok_or("its functions call each other in a circle")?;
        if is_exact && joiner.has_table {
            return Err(USES_TABLE);
        }
    }
    Ok((joiner.text + "\n").into_bytes().into())
}

struct Part<'a> {
    kernels: BTreeMap<&'a str, &'a Item<'a>>,
    /// What its kernels may use, but for the variables of the first part.
    scope: Scope<'a>,
}

impl<'a> Part<'a> {
    fn new(items: &'a Items<'a>, variables: &BTreeMap<&str, &str>) -> Result<Self, &'static str> {
        // What a part assumes about a call through a pointer need not hold for others' pointers.
        if items.takes_a_function_address() {
            return Err(TAKES_ADDRESS);
        }
        let differs = |item: &Item| variables.get(item.name).is_some_and(|text| *text != item.text);
        if items.of_kind(Kind::Kernel).any(|kernel| !kernel.has_body())
            || items.all.iter().any(differs)
        {
            return Err(DISAGREE);
        }
        let mut scope = scope(items);
        scope.retain(|name, _| !variables.contains_key(name));
        Ok(Self {
            kernels: items.of_kind(Kind::Kernel).map(|item| (item.name, item)).collect(),
            scope,
        })
    }
}

fn real_kernel<'a>(
    name: &str,
    parts: &'a [Part<'a>],
    holders: &[Vec<usize>],
) -> Option<(&'a Item<'a>, &'a Part<'a>)> {
    let in_lead = parts[0].kernels.get(name)?;
    let Some(mark) = positions(in_lead.text, LEFT_OUT).pop() else {
        return Some((in_lead, &parts[0]));
    };
    let after = &in_lead.text[mark + LEFT_OUT.len()..];
    let definition: usize = after.split_whitespace().next()?.parse().ok()?;
    holders.get(definition)?.iter().find_map(|holder| {
        let part = parts.get(*holder)?;
        let kernel = part.kernels.get(name).filter(|kernel| !contains(kernel.text, LEFT_OUT))?;
        Some((*kernel, part))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ptx(items: &str) -> Blob {
        let items = items.replace('@', LEFT_OUT);
        format!(".version 8.0\n.target sm_90\n.address_size 64\n{items}\n").into_bytes().into()
    }

    #[test]
    fn the_joined_text_is_that_of_the_whole() {
        let [a, b] = ["a", "b"].map(|name| format!(".entry {name}() {{\n mov.u64 %r, $str;\n}}"));
        let literal = |name, value| format!(".global .b8 {name}[1] = {{{value}}};");
        let parts = [
            ptx(&format!("{}\n{a}\n.entry b() {{\n@1\n}}", literal("$str", 1))),
            ptx(&format!("{}\n.entry a() {{\n@0\n}}\n{b}", literal("$str", 2))),
        ];
        let both = literal("$str", 1) + &literal("$str$1", 2);
        let whole = ptx(&format!("{both}\n{a}\n{}", b.replace("$str", "$str$1")));
        let holders = [vec![0], vec![1]];
        assert_eq!(*join(&parts, &holders, false).unwrap(), *join(&[whole], &[], false).unwrap());
        assert_eq!(join(&parts, &holders, true).err(), Some(USES_TABLE));
        assert_eq!(join(&parts, &[vec![0], vec![0]], false).err(), Some(DISAGREE));
    }
}
