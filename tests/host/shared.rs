//! Results that come from another machine: in a copy of its cache, or through sccache.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_build_tests::harness::assert_has;

use crate::project::{Built, Project, real_toolkit};

const SOURCE: &str = "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n#include \"factor.h\"\n\
    __global__ void k(__half* x) { *x = __hmul(*x, FACTOR); cooperative_groups::this_grid().sync(); }\n\
    extern \"C\" void run(__half* x) { k<<<1, 1>>>(x); }";

const BUILD: [&str; 4] = ["archs=90", "file=k.cu", "library=ops", "file=k.cu"];

fn checkout(name: &str) -> Project {
    let project = Project::named(name);
    project.write("k.cu", SOURCE).write("factor.h", "#define FACTOR __half(2.0f)");
    project
}

/// The module's image and Rust, and the library's object.
fn outputs(project: &Project, built: &Built) -> [Vec<u8>; 3] {
    let object = fs::read(project.out_dir().join("gpu-build/kernels.libraries/ops-0.o")).unwrap();
    [built.image("k.fatbin"), built.rust().into(), object]
}

fn copy(from: &Path, to: &Path, how: &str) {
    let status = Command::new("cp").args(["-R", how]).args([from, to]).status().unwrap();
    assert!(status.success());
}

#[test]
fn a_restored_cache_serves_wherever_the_checkout_and_the_toolkit_are() {
    let first = checkout("first");
    let expected = outputs(&first, &first.build(&BUILD));

    let mut second = checkout("second place");
    copy(&first.cache(), &second.cache(), "-P");
    // Hard links are quick, and need the same file system.
    let place = tempfile::tempdir_in(real_toolkit().parent().unwrap()).unwrap();
    let moved = place.path().join("toolkit");
    copy(real_toolkit(), &moved, "-Pl");
    let built = second.env("CUDA_PATH", &moved).build(&BUILD);
    assert_eq!(built.toolkit(), moved);
    let stages = [" compile ", " assemble ", " reflect ", " package "];
    assert!(!stages.iter().any(|stage| built.report.contains(stage)), "{}", built.report);
    assert!(outputs(&second, &built) == expected);
}

#[test]
fn a_wrapper_that_fails_or_leaves_half_a_file_changes_nothing() {
    let image = |project: &Project| {
        let built = project.build(&["archs=90", "file=k.cu"]);
        (built.image("k.fatbin"), built.warnings())
    };
    let (expected, _) = image(&Project::simple());
    let cases = [
        ("echo \"$1\" >> \"$(dirname \"$0\")/seen\"; exec \"$@\"", ""),
        ("echo 'no store' >&2; exit 2", "compiled without it: no store"),
        ("\"$@\"; for last; do :; done; truncate -s 150 \"$last\"", "its output is damaged"),
    ];
    for (script, warning) in cases {
        let mut project = Project::simple();
        let wrapper = project.script("tools/sccache", script);
        let (image, warnings) = image(project.env("RUSTC_WRAPPER", wrapper));
        assert!(image == expected && warnings.contains(warning), "{warnings}");
        if warning.is_empty() {
            assert_has(
                fs::read_to_string(project.root.join("tools/seen")).unwrap(),
                &["cicc", "ptxas"],
            );
        }
    }
}

#[test]
fn a_wrapper_s_object_is_not_used_if_the_assembler_read_a_file() {
    let mut project = Project::new();
    // As sccache does, it keeps the object and the output of a command that it has seen.
    let keeps = r#"case "$*" in *unit.o*) ;; *) exec "$@" ;; esac
        kept="$(dirname "$0")/$(echo "$*" | cksum | tr -d ' ')"
        [ -f "$kept.o" ] || { "$@" > "$kept.out" && cp unit.o "$kept.o"; } || exit
        cp "$kept.o" unit.o; cat "$kept.out""#;
    let wrapper = project.script("tools/sccache", keeps);
    project.env("RUSTC_WRAPPER", wrapper);
    let table = project.root.join("table.bin");
    let embeds = format!(r#"asm(".data\n.inc" "bin \"{}\"\n.text");"#, table.display());
    project.write("k.cu", embeds);
    for content in ["the first table", "the other table"] {
        project.write("table.bin", content).build(&["archs=90", "library=ops", "file=k.cu"]);
        let object = fs::read(project.out_dir().join("gpu-build/kernels.libraries/ops-0.o"));
        assert!(String::from_utf8_lossy(&object.unwrap()).contains(content), "{content}");
    }
}

/// A server of sccache's, for the Redis on this port.
struct Sccache {
    variables: [(&'static str, String); 2],
}

/// The folder of sccache and redis-cli.
fn tools() -> PathBuf {
    std::env::var_os("GPU_BUILD_TEST_TOOLS").unwrap().into()
}

pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

impl Sccache {
    fn new(redis_port: &str) -> Self {
        let endpoint = format!("redis://127.0.0.1:{redis_port}");
        Self {
            variables: [("SCCACHE_SERVER_PORT", free_port()), ("SCCACHE_REDIS_ENDPOINT", endpoint)],
        }
    }

    fn ask(&self, option: &str) -> String {
        let mut command = Command::new(tools().join("sccache"));
        let output = command.arg(option).envs(self.variables.clone()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// Its count of this name, such as `Cache hits`.
    fn count(&self, name: &str) -> u32 {
        let statistics = self.ask("--show-stats");
        let mut counts =
            statistics.lines().filter_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        counts.next().unwrap()
    }

    /// In a new checkout, with an empty cache.
    fn build(&self) -> ([Vec<u8>; 3], String) {
        let mut project = checkout("checkout");
        for (name, value) in &self.variables {
            project.env(name, value);
        }
        let built = project.env("RUSTC_WRAPPER", tools().join("sccache")).build(&BUILD);
        (outputs(&project, &built), built.warnings())
    }
}

impl Drop for Sccache {
    fn drop(&mut self) {
        self.ask("--stop-server");
    }
}

#[test]
#[ignore = "needs sccache and Redis, which `cargo xtask shared` starts"]
fn a_real_store_serves_a_second_checkout_and_never_harms_it() {
    let port = std::env::var("GPU_BUILD_TEST_REDIS_PORT").unwrap();
    let redis = |arguments: &[&str]| {
        let mut client = Command::new(tools().join("redis-cli"));
        assert!(client.args(["-p", &port]).args(arguments).output().unwrap().status.success());
    };
    let plain = checkout("plain");
    let expected = (outputs(&plain, &plain.build(&BUILD)), String::new());
    assert!(Sccache::new(&port).build() == expected);

    let second = Sccache::new(&port);
    assert!(second.build() == expected);
    // Those are cicc for the module and for the library, ptxas for one or each, and three steps for host code.
    assert!(matches!((second.count("Cache hits"), second.count("Cache misses")), (6 | 7, 0)));

    redis(&["CLIENT", "PAUSE", "5000"]);
    assert!(second.build().0 == expected.0, "slow");

    let overwrite = "for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('SETRANGE', key, 200, 'damage') end";
    redis(&["EVAL", overwrite, "0"]);
    assert!(second.build().0 == expected.0, "damaged");

    let (without_store, warnings) = Sccache::new(&free_port()).build();
    assert!(without_store == expected.0, "down");
    assert_has(warnings, &["compiled without it"]);
}
