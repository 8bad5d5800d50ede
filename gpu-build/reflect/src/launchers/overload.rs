//! Names an overload after its own parameter types, so that adding another renames none.

use formats::instance::split_list;
use formats::symbol;
use model::digest::Digest;
use model::interface::Signature;

/// A longer name is cut to the function's own and a digest.
const MAX_LENGTH: usize = 120;

/// Each type becomes one word, or `f(long, long)` and `f(long long)` would have the same name.
const SHORT_NAMES: [(&str, &str); 10] = [
    ("unsigned long long", "ulonglong"),
    ("unsigned __int128", "uint128"),
    ("unsigned short", "ushort"),
    ("unsigned char", "uchar"),
    ("unsigned long", "ulong"),
    ("unsigned int", "uint"),
    ("signed char", "schar"),
    ("long double", "longdouble"),
    ("long long", "longlong"),
    ("*", " ptr "),
];

/// Reads the parameter types from the symbol, which has none of the source's typedefs.
pub(super) fn parameter_types(signature: &Signature) -> Vec<String> {
    let whole = symbol::signature(&signature.symbol).unwrap_or_default();
    let list = whole.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
    match list {
        Some(list) => split_list(list).into_iter().map(str::to_owned).collect(),
        None => signature.parameters.iter().map(|one| one.spelling.clone()).collect(),
    }
}

/// `add(const float*, int)` gives `add_float_const_ptr_int`.
pub(super) fn path(function: &[String], parameters: &[String]) -> Vec<String> {
    let mut list = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    for (long, short) in SHORT_NAMES {
        list = list.replace(long, short);
    }
    let words = list.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut suffix = Vec::from_iter(words).join("_");
    if suffix.len() > MAX_LENGTH {
        suffix = format!("{:.8}", Digest::of(list.as_bytes()));
    }
    let mut path = function.to_vec();
    if let Some(name) = path.last_mut() {
        *name += &format!("_{suffix}");
    }
    path
}
