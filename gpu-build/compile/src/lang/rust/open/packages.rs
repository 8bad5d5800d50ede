//! Reads the packages out of what `cargo metadata` says of the generated one.

use std::collections::HashMap;
use std::path::Path;

use jzon::{JsonValue, array};
use model::paths::folder_of;
use model::rust_crate::{Dependency, Package};

/// The kinds of target that are no library.
const OTHER_KINDS: [&str; 5] = ["bin", "example", "test", "bench", "custom-build"];

type ById<'a> = HashMap<&'a str, &'a JsonValue>;

/// As [`RustCrate::packages`](model::rust_crate::RustCrate::packages) has them.
pub(super) fn read(metadata: &JsonValue) -> Result<Vec<Package>, String> {
    let nodes = by_id(&metadata["resolve"]["nodes"]);
    let described = by_id(&metadata["packages"]);
    let mut order = Vec::new();
    add_after_dependencies(text(&metadata["resolve"]["root"]), &nodes, &mut Vec::new(), &mut order);
    // The last is the generated package.
    order.pop();
    order.reverse();

    let mut packages = Vec::new();
    for id in &order {
        let (Some(node), Some(package)) = (nodes.get(id), described.get(id)) else { continue };
        let dependency = |edge: &JsonValue| {
            let package = order.iter().position(|other| *other == text(&edge["pkg"]))?;
            Some(Dependency { name: text(&edge["name"]).to_owned(), package })
        };
        let is_library = |target: &&JsonValue| !OTHER_KINDS.contains(&text(&target["kind"][0]));
        let library = package["targets"].members().find(is_library).unwrap_or(&JsonValue::Null);
        let is_linkable =
            library["kind"].members().any(|kind| ["lib", "rlib"].contains(&text(kind)));
        if packages.is_empty() && !is_linkable {
            return Err(NO_LIBRARY.into());
        }
        packages.push(Package {
            id: (*id).to_owned(),
            name: text(&package["name"]).to_owned(),
            version: text(&package["version"]).to_owned(),
            crate_name: text(&library["name"]).replace('-', "_"),
            folder: folder_of(Path::new(text(&package["manifest_path"]))).to_owned(),
            is_local: package["source"].is_null(),
            dependencies: node["deps"].members().filter_map(dependency).collect(),
            features: node["features"].members().map(|name| text(name).to_owned()).collect(),
            is_users: packages.is_empty(),
            is_linked: packages.is_empty(),
            source: package["source"].as_str().map(str::to_owned),
            summary: summary(package),
        });
    }
    if packages.is_empty() || packages.len() != order.len() {
        return Err(NO_LIBRARY.into());
    }
    // A package comes before its dependencies, so one pass reaches them all.
    for (index, id) in order.iter().enumerate() {
        for edge in nodes[id]["deps"].members() {
            let target = text(&edge["pkg"]);
            let Some(at) = order.iter().position(|other| *other == target) else { continue };
            let is_normal = edge["dep_kinds"].members().any(|kind| kind["kind"].is_null());
            let is_macro = |target: &JsonValue| target["kind"][0] == "proc-macro";
            let is_library = !described[target]["targets"].members().any(is_macro);
            packages[at].is_linked |= packages[index].is_linked && is_normal && is_library;
            packages[at].is_users |= packages[index].is_users && !packages[at].is_ours();
        }
    }
    Ok(packages)
}

const NO_LIBRARY: &str = "it has no library that other crates can use. Put the kernels in its \
                          `src/lib.rs`, and have `rlib` in any `crate-type`";

fn text(value: &JsonValue) -> &str {
    value.as_str().unwrap_or_default()
}

fn by_id(list: &JsonValue) -> ById<'_> {
    list.members().map(|item| (text(&item["id"]), item)).collect()
}

fn add_after_dependencies<'a>(
    id: &'a str,
    nodes: &ById<'a>,
    seen: &mut Vec<&'a str>,
    order: &mut Vec<&'a str>,
) {
    let Some(node) = nodes.get(id).filter(|_| !seen.contains(&id)) else { return };
    seen.push(id);
    for edge in node["deps"].members() {
        add_after_dependencies(text(&edge["pkg"]), nodes, seen, order);
    }
    order.push(id);
}

/// It is part of a bundle's recipe, so its form never changes.
fn summary(package: &JsonValue) -> String {
    let mut lines = vec![package["edition"].dump()];
    for (name, members) in package["features"].entries() {
        lines.push(array![name, members.clone()].dump());
    }
    for dependency in package["dependencies"].members().filter(|one| one["kind"] != "dev") {
        let fields = [
            "name",
            "req",
            "kind",
            "rename",
            "optional",
            "uses_default_features",
            "features",
            "target",
        ];
        lines.push(JsonValue::Array(fields.map(|field| dependency[field].clone()).into()).dump());
    }
    lines.sort();
    lines.join("\n")
}
