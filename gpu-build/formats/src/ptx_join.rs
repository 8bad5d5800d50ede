//! Joins the PTX of the parts of one source into one file.
//!
//! Each part has every kernel, but most as empty stand-ins. The joined file has the real ones, and one
//! copy of what they use. It is the same however the kernels were divided, and if they were not.

use std::collections::{HashMap, HashSet};

use model::digest::{Blob, Digest};

use crate::preprocessed::LEFT_OUT;
use crate::ptx_items::{Item, Items, Kind};
use crate::search::{contains, positions};

/// Only literals that point at each other would nest deeper.
const MAX_DEPTH: usize = 8;

pub struct Joined {
    pub text: Vec<u8>,
    /// Whether it has no strings and calls. The machine code finds those through a table, whose order
    /// may differ from that of a whole compile.
    pub is_exact: bool,
}

/// The first part is from the present text, and gives the kernels, their order and the variables.
/// `holders` has, for each of the source's definitions, the parts that compiled it.
///
/// `None` if the parts disagree, or if one was compiled on an assumption that another may break.
pub fn join(parts: &[Blob], holders: &[Vec<usize>]) -> Option<Joined> {
    let items: Vec<_> = parts.iter().map(|ptx| Items::read(ptx)).collect::<Option<_>>()?;
    let lead = items.first()?;
    let mut variables = HashMap::new();
    variables.extend(lead.of_kind(Kind::Variable).map(|item| (item.name, item.text)));
    let parts: Vec<_> =
        items.iter().map(|one| Part::new(one, &variables)).collect::<Option<_>>()?;

    let mut joiner = Joiner { text: lead.header.to_owned(), is_exact: true, ..Joiner::default() };
    for variable in lead.of_kind(Kind::Variable) {
        // A kernel's address would be used before the kernel is declared.
        if variable.names().any(|name| parts[0].kernels.contains_key(name)) {
            return None;
        }
        let text = joiner.with_dependencies(variable, &parts[0], 0)?;
        joiner.add(variable.name, text)?;
    }
    for kernel in lead.of_kind(Kind::Kernel) {
        let (kernel, part) = real_kernel(kernel.name, &parts, holders)?;
        joiner.called.clear();
        let text = joiner.with_dependencies(kernel, part, 0)?;
        joiner.text += "\n\n";
        joiner.text += &text;
    }
    joiner.text.push('\n');
    Some(Joined { text: joiner.text.into_bytes(), is_exact: joiner.is_exact })
}

struct Part<'a> {
    kernels: HashMap<&'a str, Item<'a>>,
    /// What its kernels may use, but for the variables that the first part has too.
    others: HashMap<&'a str, Item<'a>>,
}

impl<'a> Part<'a> {
    fn new(items: &Items<'a>, variables: &HashMap<&str, &str>) -> Option<Self> {
        // What a part assumes about a call through a pointer need not hold for others' pointers.
        if items.takes_a_function_address() {
            return None;
        }
        let mut this = Self { kernels: HashMap::new(), others: HashMap::new() };
        for item in &items.all {
            match item.kind {
                Kind::Kernel if !item.has_body() => return None,
                Kind::Kernel => _ = this.kernels.insert(item.name, *item),
                Kind::Function if !item.has_body() => {}
                Kind::Variable if variables.get(item.name) == Some(&item.text) => {}
                _ => _ = this.others.insert(item.name, *item),
            }
        }
        Some(this)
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
        Some((kernel, part))
    })
}

#[derive(Default)]
struct Joiner {
    text: String,
    /// Each item so far that is not a kernel, by name.
    added: HashMap<String, String>,
    /// The functions that the present kernel leads to. Its machine code would have several in the order
    /// of the whole source, which no part shows.
    called: HashSet<String>,
    is_exact: bool,
}

impl Joiner {
    /// Adds all that the item uses, and gives its own text.
    fn with_dependencies(&mut self, item: &Item, part: &Part, depth: usize) -> Option<String> {
        let mut text = item.without_position();
        if part.others.is_empty() {
            return Some(text);
        }
        let mut seen = HashSet::from([item.name]);
        for name in item.names() {
            let Some(used) = part.others.get(name).filter(|_| seen.insert(name)) else { continue };
            if used.kind == Kind::Function {
                self.called.insert(name.to_owned());
            }
            if used.kind == Kind::Variable || self.called.len() > 1 || depth == MAX_DEPTH {
                return None;
            }
            self.is_exact &= used.kind == Kind::DynamicShared;
            let used_text = self.with_dependencies(used, part, depth + 1)?;
            if used.kind == Kind::Literal {
                // The compiler numbers these in each part, so each is renamed after its content.
                let digest = Digest::of(rename(&used_text, name, "_").as_bytes());
                let new_name = format!("$literal{digest:.16}");
                self.add(&new_name, rename(&used_text, name, &new_name))?;
                text = rename(&text, name, &new_name);
            } else {
                self.add(name, used_text)?;
            }
        }
        Some(text)
    }

    /// Adds the item unless it is there. `None` if the one that is there differs, as when the compiler
    /// has fitted a function to the callers that it saw.
    fn add(&mut self, name: &str, text: String) -> Option<()> {
        if let Some(earlier) = self.added.get(name) {
            return (*earlier == text).then_some(());
        }
        self.text += "\n";
        self.text += &text;
        self.added.insert(name.to_owned(), text);
        Some(())
    }
}

/// Replaces `old` wherever it is a whole word.
fn rename(text: &str, old: &str, new: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%' | '.');
    let mut renamed = String::with_capacity(text.len());
    let mut copied = 0;
    for start in positions(text, old) {
        let end = start + old.len();
        if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            renamed.push_str(&text[copied..start]);
            renamed.push_str(new);
            copied = end;
        }
    }
    renamed + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64";

    fn ptx(items: &str) -> Blob {
        format!("{HEADER}\n{}\n", items.replace('@', LEFT_OUT)).into_bytes().into()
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
        let joined = join(&parts, &[vec![0], vec![1]]).unwrap();
        assert_eq!(joined.text, join(&[whole], &[]).unwrap().text);
        assert!(!joined.is_exact);
        assert!(join(&parts, &[vec![0], vec![0]]).is_none());
    }
}
