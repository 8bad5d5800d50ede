//! The generated Rust for each source in `snapshots/`. `cargo xtask bless` rewrites the files, and
//! `downstream` compiles the same sources under clippy.

use std::fs;
use std::path::Path;

use crate::project::Project;

/// Hides the figures that depend on the toolkit's release.
fn stable(rust: &str) -> String {
    let mut text = rust.to_owned();
    for (before, after) in
        [("Aligned<", ">"), (".uses(", ","), ("toolkit: ::core::option::Option::Some((", ")")]
    {
        let mut pieces = text.split(before);
        let start = pieces.next().unwrap().to_owned();
        text = pieces.fold(start, |text, piece| {
            format!("{text}{before}_{}", &piece[piece.find(after).unwrap()..])
        });
    }
    text
}

fn check(source: &str, settings: &[&str]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots").join(source);
    let project = Project::new();
    project.write(source, fs::read(&path).unwrap());
    let actual = stable(&project.build(&[&["archs=90"], settings].concat()).rust());
    let snapshot = path.with_extension("rs.snap");
    if std::env::var_os("GPU_BUILD_BLESS").is_some() {
        fs::write(&snapshot, &actual).unwrap();
    }
    let expected = fs::read_to_string(&snapshot).unwrap_or_default();
    let first_change = actual
        .lines()
        .zip(expected.lines())
        .enumerate()
        .find(|(_, (actual, expected))| actual != expected);
    assert!(
        actual == expected,
        "{}: {first_change:?}\nIf it is intended, run `cargo xtask bless`",
        snapshot.display()
    );
}

#[test]
fn plain() {
    check(
        "plain.cu",
        &[
            "embed=source=plain.cu",
            "module=plain",
            "file=plain.cu",
            "instantiate=tiled_16=tiled<16>",
            "contract=saxpy=x[n] % 16, y[n]; n % 4 == 0; threads = n",
            "contract=tiled=rows: u32; out[rows * N]?; grid = rows; block = N",
        ],
    );
}

#[test]
fn types() {
    check("types.cu", &["map_type=Mapped=[f32; 2]", "module=mirrors", "file=types.cu"]);
}

#[test]
fn ptx() {
    check("hand.ptx", &["file=hand.ptx", "formats=ptx,cubin"]);
}

#[test]
fn generic() {
    let instances = "instances={apply<float, Negate, {64,128}, Phase::On>, reduce<{int,float}>}";
    check("generic.cu", &["module=generic", "file=generic.cu", instances, "family=fill_{}"]);
}
