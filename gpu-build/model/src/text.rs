//! Small rules about names and messages that every layer needs.

use std::fmt::Display;

/// The items with `, ` between them.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut texts = Vec::new();
    for item in items {
        texts.push(item.to_string());
    }
    texts.join(", ")
}

/// C++ and Rust have the same rule.
pub fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(unicode_ident::is_xid_continue)
}

/// Whether it has only ASCII letters, digits and these other characters.
pub fn is_made_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Whether it can be part of a file's name and of a linker's argument.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && is_made_of(name, "_-")
}
