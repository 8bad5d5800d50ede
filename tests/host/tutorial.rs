//! Follows docs/tutorial.md in a real crate, with the code taken from the page itself.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;

const PAGE: &str = include_str!("../../docs/tutorial.md");

/// The fenced blocks of one numbered section.
#[derive(Default)]
struct Step {
    /// Each file's path, and its text.
    files: Vec<(&'static str, &'static str)>,
    /// The lines that the page says `cargo test` prints.
    printed: Vec<&'static str>,
}

impl Step {
    fn read(section: &'static str) -> Self {
        let mut step = Self::default();
        for block in section.split("```").skip(1).step_by(2) {
            let (language, text) = block.split_once('\n').unwrap();
            let text = text.trim_start();
            match language.trim() {
                "cpp" | "rust" => step.files.push((path_of(text), text)),
                "text" => step.printed.extend(text.lines()),
                "sh" => {}
                other => panic!("nothing checks a block of `{other}`"),
            }
        }
        step
    }

    /// Writes the step's files, and compares what `cargo test` prints with the page.
    #[track_caller]
    fn follow(&self, levels: &Crate) {
        for (path, text) in &self.files {
            levels.project.write(path, text);
        }
        let output = levels.succeeds(&["test", "--tests"]);
        assert_has(&output, &self.printed);
        assert!(!output.contains("warning: `levels`"), "{output}");
    }
}

fn path_of(code: &str) -> &str {
    let first_line = code.lines().next().unwrap();
    first_line.strip_prefix("// ").expect("a block of code starts with its file's path")
}

/// Every section that has code.
fn steps() -> Vec<Step> {
    PAGE.split("\n## ").map(Step::read).filter(|step| !step.files.is_empty()).collect()
}

/// Stands for the page's `cargo new` and `cargo add`, but shares its dependencies' builds with the
/// other tests.
fn empty_crate() -> Crate {
    let levels = Crate::new("2024", "gpu-runtime", "");
    let manifest = fs::read_to_string(levels.project.root.join("Cargo.toml")).unwrap();
    levels.project.write("Cargo.toml", manifest.replace("name = 'downstream'", "name = 'levels'"));
    levels
}

#[track_caller]
fn assert_passes_only_with_a_gpu(levels: &Crate) {
    let (succeeded, output) =
        levels.cargo(&["test", "--test", "adjust", "--", "--include-ignored"]);
    let has_gpu = gpu_runtime::context(0).is_ok();
    assert_eq!(succeeded, has_gpu, "{output}");
    assert_has(output, &[if has_gpu { "1 passed" } else { "1 failed" }]);
}

#[test]
fn each_step_does_what_the_page_says() {
    let [kernel, cpu_test, struct_argument, second_target] = &steps()[..] else {
        panic!("this test knows four steps");
    };
    let levels = empty_crate();

    kernel.follow(&levels);

    cpu_test.follow(&levels);
    assert_passes_only_with_a_gpu(&levels);

    // The new kernel alone: the old call no longer fits its launcher.
    let (path, source) = struct_argument.files[0];
    levels.project.write(path, source);
    let (_, rejection) = levels.cargo(&["test", "--lib"]);
    assert_has(rejection, &["src/lib.rs", "expected `Curve`, found `f32`"]);

    struct_argument.follow(&levels);
    assert_passes_only_with_a_gpu(&levels);

    // The page's own test looks for both targets in the module's table.
    assert_eq!(second_target.printed, ["test both_targets_are_embedded ... ok"]);
    second_target.follow(&levels);
}
