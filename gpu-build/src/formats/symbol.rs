//! C++ names from mangled symbols.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Variables named with this and an index point at a module's `instantiate` kernels.
pub(crate) const INSTANCE_PREFIX: &str = "__gpu_build_instance_";

/// Deep enough for CUTLASS's template arguments.
const NESTING: u32 = 512;

/// The qualified name without parameters, as source at global scope would write it: anonymous
/// namespaces are left out. A name that is not mangled is returned as it is.
pub(crate) fn name(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_params())
        .unwrap_or_else(|| without_file_prefix(symbol).to_owned())
}

/// The name with parameter types, if the symbol is mangled.
pub(crate) fn signature(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new())
}

/// In relocatable code, what has internal linkage is `__nv_static_<length>_<file>_<symbol>`.
fn without_file_prefix(symbol: &str) -> &str {
    let own = symbol.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    });
    own.unwrap_or(symbol)
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    let symbol = without_file_prefix(symbol);
    // Without this, `f` would be read as the type `float`.
    symbol.strip_prefix("_Z")?;
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(NESTING)).ok()?;
    let text =
        parsed.demangle_with_options(&options.no_return_type().recursion_limit(NESTING)).ok()?;
    let mut text = text.replace("(anonymous namespace)::", "");
    // nvcc wraps what has internal linkage in a namespace of its own making.
    while let Some((start, length)) =
        text.find("_INTERNAL_").and_then(|at| Some((at, text[at..].find("::")? + 2)))
    {
        text.replace_range(start..start + length, "");
    }
    Some(text)
}

/// A variable's namespaces and name. `None` for a function's statics, variable templates, and what
/// compilers and probes add.
pub(crate) fn variable_path(symbol: &str) -> Option<Vec<String>> {
    let path = segments(&name(symbol));
    let is_named = path.iter().all(|part| is_identifier(part) && !part.starts_with("__"));
    (is_named && !without_file_prefix(symbol).starts_with("_ZZ")).then_some(path)
}

pub(crate) fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(unicode_ident::is_xid_continue)
}

/// `a::B<c::d>::e` as `a`, `B<c::d>` and `e`.
pub(crate) fn segments(name: &str) -> Vec<String> {
    let (mut segments, mut depth) = (Vec::<String>::new(), 0isize);
    for piece in name.split("::") {
        match segments.last_mut().filter(|_| depth > 0) {
            Some(open) => *open = format!("{open}::{piece}"),
            None => segments.push(piece.to_owned()),
        }
        depth += piece.matches('<').count() as isize - piece.matches('>').count() as isize;
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_that_source_cannot_spell_are_left_out() {
        assert_eq!(name("f"), "f");
        assert_eq!(name("__nv_static_18__1cc32a40_4_c_cu_p__Z2stv"), "st");
        assert_eq!(name("_ZN31_INTERNAL_ec0736a9_7_unit_cu_ec1n2sgE"), "n::sg");
        assert_eq!(
            signature("_ZN33_GLOBAL__N__ec0736a9_7_unit_cu_ec4anonENS_1ZEPi").unwrap(),
            "anon(Z, int*)"
        );
        assert_eq!(name("_Z2tpIfLi3EEvPT_"), "tp<float, 3>");
        assert_eq!(segments("a::B<c::d>::e"), ["a", "B<c::d>", "e"]);
    }
}
