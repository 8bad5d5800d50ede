//! What a build script can ask and limit: `resolve`, optional libraries, cfgs and `max_jobs`.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::project::{Built, KERNEL, Project};
use crate::toolkits::{most_running, wrapped};

/// The line that the stand-in script prints for `resolve`.
fn resolved(built: &Built) -> &str {
    built.stdout.lines().find_map(|line| line.strip_prefix("resolved: ")).unwrap()
}

fn has_cfg(built: &Built, name: &str, value: &str) -> bool {
    built.directives("rustc-cfg").contains(&&*format!("{name}=\"{value}\""))
}

#[test]
fn resolve_and_the_cfg_follow_the_list_in_effect_and_not_the_local_gpu() {
    let mut project = Project::simple();
    let built = project.build(&["archs=86;90a", "resolve", "file=k.cu"]);
    assert_has(resolved(&built), &["sm_86 sm_90a; ampere true; toolkit true; Some((1"]);
    let at_least = ["75", "80", "86", "89"].map(|arch| has_cfg(&built, "gpu_arch_at_least", arch));
    assert_eq!(at_least, [true, true, true, false]);

    project.stand_in("nvidia-smi", "echo 8.6").env("OPT_LEVEL", "0");
    let built = project.build(&["resolve", "file=k.cu"]);
    assert_has(resolved(&built), &["sm_86; ampere false"]);
    assert!(
        has_cfg(&built, "gpu_arch_at_least", "75") && !has_cfg(&built, "gpu_arch_at_least", "80")
    );

    let built = project.env("GPU_BUILD_ARCHS", "86").build(&["resolve", "file=k.cu"]);
    assert_has(resolved(&built), &["sm_86; ampere true"]);
    assert!(has_cfg(&built, "gpu_arch_at_least", "80"));
    assert_has(project.without_toolkit().error(&["resolve"]), &["CUDA_PATH"]);
}

#[test]
fn resolve_gives_what_the_export_got_so_that_the_bundle_matches() {
    let settings = ["archs=75;90", "prebuilt=.", "resolve", "file=k.cu"];
    let mut project = Project::simple();
    project.env("GPU_BUILD_ARCHS", "90").env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    let built = project.unset("GPU_BUILD_EXPORT").without_toolkit().build(&settings);
    assert_has(resolved(&built), &["sm_75 sm_90; ampere false; toolkit false; Some((1"]);
    assert!(!has_cfg(&built, "gpu_arch_at_least", "80"));
}

#[test]
fn an_optional_library_is_left_out_where_the_list_has_nothing_for_it() {
    let mut project = Project::new();
    project.write("f.c", "int f(void) { return 1; }");
    let library = |demand| ["library=ops", "file=f.c", demand, "optional"];
    let is_there = |project: &Project, demand| {
        let built = project.build(&library(demand));
        let is_linked = built.directives("rustc-link-lib").contains(&"static:+whole-archive=ops");
        assert_eq!(is_linked, has_cfg(&built, "gpu_library", "ops"));
        let rust = fs::read_to_string(project.out_dir().join("gpu-build/ops.library.rs")).unwrap();
        assert_eq!(is_linked, rust.contains("pub fn f()"));
        is_linked
    };
    project.env("GPU_BUILD_ARCHS", "75;80");
    assert!(is_there(&project, "min_arch=80"));
    assert!(!is_there(&project, "min_arch=86") && !is_there(&project, "archs=90a"));

    // A debug build is narrowed to this machine's GPU, which must not change the crate's API.
    project.unset("GPU_BUILD_ARCHS").stand_in("nvidia-smi", "echo 7.5").env("OPT_LEVEL", "0");
    assert!(is_there(&project, "min_arch=86"));
}

#[test]
fn max_jobs_limits_a_build_or_one_module() {
    let mut project = Project::new();
    let log = project.root.join("log");
    let shown = log.display();
    let note = format!(
        "case \"$*\" in *unit.ptx*) echo + >> {shown}; sleep 0.3; echo - >> {shown};; esac"
    );
    wrapped(&project, "slow", &note);
    project.env("NUM_JOBS", "8").env("GPU_BUILD_CACHE_DIR", "off");
    let mut version = 0;
    let mut most_at_once = |limits: [&str; 2]| {
        version += 1;
        let ptx = format!(
            ".version 7.0\n.target sm_75\n.address_size 64\n.entry k{version}() {{ ret; }}\n"
        );
        project.write("k.ptx", ptx).write("log", "");
        project.build(&[
            "archs=75;80;86;89;90",
            "toolkit=slow",
            limits[0],
            "module=m",
            "file=k.ptx",
            limits[1],
        ]);
        most_running(&fs::read_to_string(&log).unwrap())
    };
    assert_eq!(most_at_once(["max_jobs=1", "max_jobs=4"]), 1);
    assert_eq!(most_at_once(["max_jobs=4", "max_jobs=1"]), 1);
    assert!(most_at_once(["max_jobs=2", "max_jobs=3"]) <= 2);

    project.write("k.cu", KERNEL);
    assert_has(project.error(&["file=k.cu", "max_jobs=0"]), &["max_jobs(0)", "1 or more"]);
}
