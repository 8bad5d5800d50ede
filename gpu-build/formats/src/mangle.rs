//! Makes up the symbols of kernels whose language has none that a GPU's tools take.

/// A symbol that PTX takes. It is the name itself where that can be. Otherwise it is mangled as in C++,
/// so that profilers show `blas::scale<f32, 64>`.
pub fn kernel_symbol(path: &[String], arguments: &[String]) -> String {
    if let [name] = path
        && arguments.is_empty()
        && name.is_ascii()
        && !name.starts_with('_')
        && name != "vprintf"
    {
        return name.clone();
    }
    let mut name: String = path.iter().map(|part| mangled_name(part)).collect();
    if !arguments.is_empty() {
        name +=
            &format!("I{}E", arguments.iter().map(|one| mangled_argument(one)).collect::<String>());
    }
    let name = if path.len() > 1 { format!("N{name}E") } else { name };
    // A template's symbol also has its result.
    format!("_Z{name}{}", if arguments.is_empty() { "v" } else { "vv" })
}

fn mangled_argument(argument: &str) -> String {
    match argument.parse::<i128>() {
        Ok(value) => format!("Li{}E", value.to_string().replace('-', "n")),
        Err(_) => mangled_name(argument),
    }
}

fn mangled_name(text: &str) -> String {
    let mut name = String::new();
    for c in text.chars() {
        match c {
            _ if c.is_ascii_alphanumeric() || c == '_' => name.push(c),
            _ if !c.is_ascii() => name += &format!("_u{:x}", u32::from(c)),
            _ if !name.ends_with('_') => name.push('_'),
            _ => {}
        }
    }
    format!("{}{name}", name.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbol;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_profiler_can_read_each_symbol() {
        let shown =
            |path, arguments| symbol::name(&kernel_symbol(&strings(path), &strings(arguments)));
        assert_eq!(kernel_symbol(&strings(&["saxpy"]), &[]), "saxpy");
        assert_eq!(shown(&["blas", "größe"], &[]), "blas::gr_uf6_udfe");
        assert_eq!(
            shown(&["blas", "shift"], &["f32", "-64", "true"]),
            "blas::shift<f32, -64, true>"
        );
        assert_eq!(shown(&["k"], &["Pair<f32, u8>"]), "k<Pair_f32_u8_>");
    }
}
