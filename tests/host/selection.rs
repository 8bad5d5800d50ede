//! Attaching targets by pattern, selecting among them, sections, and custom targets.

use gpu_build::{Build, CustomJob, CustomTarget};
use gpu_build_tests::harness::assert_has;

use crate::project::{Project, llvm_tool};

const PTX: &str = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";

#[test]
fn patterns_attach_targets_and_options() {
    let project = Project::new();
    project.write("k/a.ptx", PTX).write("k/fast/b.ptx", PTX).write("k/fast/c.ptx", PTX);
    let patterns = [
        "modules=fast::*",
        "archs=sm_90a",
        "modules=*c",
        "archs=sm_80",
        "ptxas=-O1",
        "modules=typo",
    ];
    let built = project.build(&[&["dir=k"], &patterns[..]].concat());
    assert_eq!(["fast::b", "fast::c"].map(|name| built.objects(name)), ["sm_90a", "sm_80, sm_90a"]);
    assert_has(built.objects("a"), &["sm_75", "sm_86"]);
    let table = String::from_iter(built.rust().split_whitespace());
    assert_eq!(table.matches("Format::Cubin,\"-O1\"").count(), 2);
    assert_eq!(built.warnings(), "modules(\"typo\"): it matches no module");
    assert_has(project.error(&["dir=k", "modules=*", "file=k/a.ptx"]), &["cannot add a source"]);
}

#[test]
fn one_target_is_selected_by_its_place_or_name() {
    let project = Project::new();
    project.write("k.ptx", PTX);
    let settings = |select| ["file=k.ptx", "archs=sm_90 sm_80 sm_86", select];
    for (select, expected) in
        [("select=first", "sm_90"), ("select=2", "sm_86"), ("select=SM_80", "sm_80")]
    {
        assert_eq!(project.build(&settings(select)).objects("k"), expected);
    }
    for select in ["select=3", "select=gfx90a"] {
        assert_has(project.error(&settings(select)), &["no such target among sm_90, sm_80, sm_86"]);
    }
}

#[test]
#[cfg_attr(not(all(has_llvm, has_llvm_tools)), ignore = "needs llvm-readelf")]
fn an_image_is_in_its_section_of_the_executable() {
    #[cfg(has_llvm)]
    let image = gpu_build_tests::ir::in_process::fatbin();
    #[cfg(not(has_llvm))]
    let image: &[u8] = &[];
    let sections =
        llvm_tool("llvm-readelf", &["--sections", "--wide"], &std::env::current_exe().unwrap());
    let line = sections.lines().find(|line| line.contains(" .nv_fatbin ")).unwrap();
    assert_has(line, &[&format!(" {:06x} ", std::hint::black_box(image).len())]);
}

#[test]
fn a_custom_target_takes_any_source_and_its_error_is_the_build_s() {
    struct Shout;
    impl CustomTarget for Shout {
        fn name(&self) -> &str {
            "shout"
        }
        fn compile(
            &self,
            job: &CustomJob,
        ) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
            let text = std::fs::read_to_string(job.source())?;
            if text.is_empty() {
                Err("nothing to shout".into())
            } else {
                Ok(format!("{} {:?}", text.to_uppercase(), job.defines()).into())
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let build = |text: &str| {
        Build::new()
            .out_dir(&folder)
            .source("a.wgsl", text)
            .define("N", "4")
            .custom_target(Shout)
            .compile()
    };
    assert_has(build("hello").unwrap(), &["module a: 0 kernels, 13 bytes, [shout]"]);
    assert_eq!(
        std::fs::read(folder.path().join("gpu-build/kernels/a.shout.custom")).unwrap(),
        b"HELLO [\"N=4\"]"
    );
    assert_has(build("").unwrap_err(), &["a.wgsl for shout:\nnothing to shout"]);

    // A Python file is then not taken for Triton's.
    let mut python = Build::new();
    python.out_dir(&folder).source("b.py", "pass").custom_target(Shout);
    assert_has(python.compile().unwrap(), &["module b: 0 kernels, 7 bytes, [shout]"]);
}
