//! The shared cache: who shares it, and what happens when it is damaged, full, busy or absent.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const BUILD: [&str; 2] = ["file=k.cu", "archs=80;90"];
const NOTHING: [&str; 0] = [];

fn entries(project: &Project) -> Vec<PathBuf> {
    let files =
        project.cache().join("cache-1").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_none()).collect()
}

#[test]
fn it_survives_a_clean_and_serves_another_checkout() {
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let first = Project::simple();
        let mut second = Project::simple();
        let settings = [BUILD[0], BUILD[1], compiler];
        let image = first.build(&settings).image("k.fatbin");
        fs::remove_dir_all(first.out_dir()).unwrap();
        second.env("GPU_BUILD_CACHE_DIR", first.cache());
        for built in [first.build(&settings), second.build(&settings)] {
            assert_eq!(built.rebuilt(), NOTHING);
            assert_eq!(built.image("k.fatbin"), image);
        }
        let in_debug = second.env("OPT_LEVEL", "0").build(&settings);
        assert_eq!(["compile", "assemble"].map(|stage| in_debug.jobs("k", stage)), [0, 0]);
    }
}

#[test]
fn a_stage_whose_input_is_unchanged_is_skipped() {
    let project = Project::simple();
    project.build(&BUILD);
    let report =
        project.write("k.cu", format!("typedef int Unused;\n{KERNEL}")).build(&BUILD).report;
    assert!(
        report.contains(" compile ")
            && !report.contains(" assemble ")
            && !report.contains(" package "),
        "{report}"
    );
    let report = project.build(&[BUILD[0], BUILD[1], "max_registers=32"]).report;
    assert!(!report.contains(" compile ") && report.contains(" assemble "), "{report}");
}

#[test]
fn damaged_entries_are_rebuilt() {
    let project = Project::simple();
    let result = || {
        let built = project.build(&BUILD);
        (built.rust(), built.image("k.fatbin"))
    };
    let expected = result();
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..6 {
        for path in entries(&project) {
            let mut bytes = fs::read(&path).unwrap();
            let at = rng.usize(..bytes.len());
            match rng.u32(..3) {
                0 => bytes.truncate(at.max(1)),
                1 => bytes[at] ^= 1 << rng.u32(..8),
                _ => {}
            }
            fs::write(path, bytes).unwrap();
        }
        assert!(result() == expected, "round {round}");
    }
}

#[test]
fn concurrent_and_killed_builds_leave_it_sound() {
    let clean = Project::simple();
    let expected = clean.build(&BUILD).image("k.fatbin");
    let shared = Project::new();
    let mut rng = fastrand::Rng::with_seed(3);
    let mut projects = [(); 8].map(|()| Project::simple());
    let children = projects.each_mut().map(|project| {
        project
            .env("GPU_BUILD_CACHE_DIR", shared.cache())
            .command(&BUILD)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    for (index, mut child) in children.into_iter().enumerate() {
        let is_killed = index < 4;
        if is_killed {
            std::thread::sleep(std::time::Duration::from_millis(rng.u64(50..400)));
            child.kill().unwrap();
        }
        assert!(child.wait().unwrap().success() || is_killed);
    }
    assert!(projects.iter().all(|project| project.build(&BUILD).image("k.fatbin") == expected));
}

#[test]
fn it_stays_under_its_cap_and_leaves_other_files_alone() {
    let mut project = Project::simple();
    project.build(&BUILD);
    let size = |project: &Project| {
        entries(project).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>()
    };
    let cap = size(&project) * 3 / 2;
    let bystander = project.cache().join("cache-1/notes.txt");
    fs::write(&bystander, vec![0; 1 << 20]).unwrap();
    project.env("GPU_BUILD_CACHE_SIZE", format!("{}k", cap / 1024));
    for value in 2..5 {
        project.write("k.cu", KERNEL.replace('1', &value.to_string())).build(&BUILD);
    }
    assert!(size(&project) <= cap && bystander.exists());
    assert_eq!(project.build(&BUILD).rebuilt(), NOTHING);
    assert_has(
        project.env("GPU_BUILD_CACHE_SIZE", "big").error(&BUILD),
        &["GPU_BUILD_CACHE_SIZE=big"],
    );
}

#[test]
fn switched_off_or_unusable_it_gives_way_to_the_output_folder() {
    for setting in ["off", "k.cu/not-a-folder"] {
        let mut project = Project::simple();
        assert_eq!(project.env("GPU_BUILD_CACHE_DIR", setting).build(&BUILD).rebuilt(), ["k"]);
        assert_eq!(project.build(&BUILD).rebuilt(), NOTHING);
        fs::remove_dir_all(project.out_dir()).unwrap();
        assert_eq!(project.build(&BUILD).rebuilt(), ["k"]);
        assert!(!project.root.join("off").exists());
    }
}
