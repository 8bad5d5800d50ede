//! The documentation of a generic launcher: its source's comment, its declaration, and what was built.

use model::generic::{Kind, Member};
use model::interface::Kernel;
use model::text::list;
use proc_macro2::TokenStream;

use super::{Group, Launcher, all_choices, one_or_tuple};
use crate::{docs, launcher};

/// The table of what was built is cut after so many rows, and a row after so many values.
const MAX_ROWS: usize = 32;
const MAX_VALUES: usize = 16;

/// Rust as a person would write it, without the paths that generated code needs.
pub(super) fn plain(tokens: &TokenStream) -> String {
    let mut text = tokens.to_string().replace(' ', "");
    for path in ["r#", "super::", "__rt::half::", "__rt::float8::", "__rt::", "types::"] {
        text = text.replace(path, "");
    }
    text.replace(',', ", ").replace(", )", ",)")
}

impl Launcher<'_> {
    pub(super) fn kernel_of(&self, member: &Member) -> &Kernel {
        &self.context.interface.kernels[member.kernel]
    }

    pub(super) fn documentation(&self, groups: &[Group]) -> TokenStream {
        // A specialisation may lack the comment that its template has.
        let mut kernels = self.generic.members.iter().map(|member| self.kernel_of(member));
        let commented = kernels.find(|kernel| !kernel.signature.docs.is_empty());
        let kernel = commented.unwrap_or(self.kernel_of(groups[0][0]));
        let signature = &kernel.signature;
        let symbol_name = formats::symbol::of_kernel(signature);
        let (summary, code) = match &self.generic.kind {
            Kind::Template(parameters) => {
                let name = symbol_name.split('<').next().unwrap_or_default();
                let parameters = list(parameters);
                let code = match signature.declaration {
                    Some(_) => {
                        vec![launcher::declaration_as(&format!("{name}<{parameters}>"), signature)]
                    }
                    None => vec![format!("template <{parameters}>"), self.declaration(name)],
                };
                (format!("Launches an instance of {}.", docs::code(name)), code)
            }
            Kind::Family(pattern) => {
                let summary = format!("Launches a kernel of the family {}.", docs::code(pattern));
                (summary, vec![launcher::declaration(signature)])
            }
        };
        let mut tokens = launcher::documentation(signature, &summary, &code);
        tokens.extend(self.what_was_built(groups));
        tokens.extend(self.safety().docs);
        tokens
    }

    fn declaration(&self, name: &str) -> String {
        let arguments = self.generic.arguments.iter();
        let parameters = list(arguments.map(|one| format!("{} {}", one.spelling, one.name)));
        format!("__global__ void {name}({parameters})")
    }

    /// A table with a row for each set of types.
    fn what_was_built(&self, groups: &[Group]) -> TokenStream {
        let names = self.generic.value_parameters.iter().map(|one| &one.name);
        let values_heading = match names.len() {
            0 => "Kernel".to_owned(),
            1 => format!("`values`, for {}", docs::code(&list(names))),
            _ => format!("`values`, for {}", docs::code(&format!("({})", list(names)))),
        };
        let types_heading = docs::code(&plain(&self.all_types()));
        let mut rows = vec![[types_heading, values_heading], ["---".into(), "---".into()]];
        for group in groups.iter().take(MAX_ROWS) {
            let types = one_or_tuple(all_choices(&group[0].types, self.context.types, 1));
            rows.push([docs::code(&plain(&types)), self.members(group)]);
        }
        if groups.len() > MAX_ROWS {
            rows.push([format!("{} more", groups.len() - MAX_ROWS), String::new()]);
        }

        let mut tokens = docs::lines(&["", "# What was built"]);
        let first_column = usize::from(self.type_parameters.is_empty());
        for row in rows {
            let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
            tokens.extend(docs::line(&format!("| {} |", cells[first_column..].join(" | "))));
        }
        tokens
    }

    fn members(&self, group: &Group) -> String {
        if self.generic.value_parameters.is_empty() {
            return docs::code(&docs::shortened(&self.kernel_of(group[0]).name));
        }
        let literal = |member: &&Member| docs::code(&plain(&self.values.literal(member, 1)));
        let shown = list(group.iter().take(MAX_VALUES).map(literal));
        match group.len().saturating_sub(MAX_VALUES) {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}
