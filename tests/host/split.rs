//! Sources that are split by kernel.

use gpu_build_tests::harness::assert_has;

use crate::project::Project;
use crate::shortcuts::taken;

const BUILD: [&str; 4] = ["file=k.cu", "archs=90", "split", "formats=fatbin,ptx"];

fn kernels(bodies: &[(u32, u32)]) -> String {
    let kernel = |(id, value): &(u32, u32)| {
        format!(
            "extern \"C\" __global__ void k{id}(float* x) {{ x[0] = helper(x[1]) * {value} + BIAS(x); }}\n"
        )
    };
    bodies.iter().map(kernel).collect()
}

#[test]
fn an_edit_recompiles_only_its_part_and_a_comment_none() {
    let project = Project::new();
    let jobs = |comment: &str, first| {
        let bodies: Vec<_> = (0..8).map(|id| (id, if id == 0 { first } else { 3 })).collect();
        let source = format!(
            "{comment}#define BIAS(x) 1\n__device__ float helper(float x) {{ int unused; return x; }}\n{}",
            kernels(&bodies)
        );
        let built = project.write("k.cu", source).build(&BUILD);
        assert_has(built.warnings(), &[&format!("k.cu:{}: warning", 2 + comment.lines().count())]);
        assert_has(built.rust(), &[&format!("`k.cu:{}`", 3 + comment.lines().count())]);
        assert!(!built.warnings().contains("gpu_build"));
        ["compile", "reflect"].map(|stage| built.jobs("k", stage))
    };
    assert_eq!(
        [jobs("", 3), jobs("", 4), jobs(&"// Words.\n".repeat(20), 4)],
        [[3, 0], [1, 0], [0, 0]]
    );
}

#[test]
fn what_cannot_be_split_safely_is_built_whole() {
    let project = Project::new();
    let pair = "__global__ void a(int* x) { STATE = *x; }\n__global__ void b(int* x) { *x = STATE; }\n__global__ void c() {}\n__global__ void d() {}";
    let cases = [
        "static __device__ int state;\n#define STATE state",
        "__device__ int& state() { static int value; return value; }\n#define STATE state()",
        // A part with `a` alone would drop its stores.
        "__device__ int& room() { __shared__ int all[32]; __syncthreads(); return all[threadIdx.x]; }\n\
         #define STATE (room() = x[2], (&room())[x[3]])",
        // Its address must be the same in every kernel.
        "__device__ int f() { return 1; }\n__global__ void e(void** p) { *p = (void*)f; }\n#define STATE x[1]",
    ];
    for start in cases {
        let built = project.write("k.cu", format!("{start}\n{pair}")).build(&BUILD);
        assert_has(built.section("k"), &["did not take split"]);
        // The first job has no kernels. It shows the hazard before any part is compiled.
        assert!(built.jobs("k", "compile") <= 2, "{start}");
        assert_eq!(built.launchers()[..4], ["a", "b", "c", "d"]);
    }
    assert_has(
        project.write("k.cu", format!("\n{pair}")).error(&BUILD),
        &["k.cu:2: error", "k.cu:3: error"],
    );
    assert!(
        taken(
            &Project::new().write("k.cu", include_str!("../kernels/parts.cu")).build(&BUILD),
            "k"
        )
        .contains(&"split")
    );
}

/// Enough instances for a split, and what `more` adds before them and in their body.
fn instances([before, in_body]: [&str; 2], factor: u32) -> String {
    let mut text = format!(
        "#include <cassert>\n{before}\n__global__ void edited(float* x) {{ *x *= {factor}; }}\n\
         template <int N> __global__ void k(float* x, int n) {{ {in_body} x[threadIdx.x] *= N + n; }}\n"
    );
    text.extend((0..20).map(|n| format!("template __global__ void k<{n}>(float*, int);\n")));
    text
}

#[test]
fn a_variable_that_no_kernel_reaches_does_not_stop_a_split_and_no_part_is_thrown_away() {
    let unused = "struct Colours { __host__ __device__ const char* operator()(int i) const {\n\
        static const char* names[2] = {\"red\", \"blue\"}; return names[i % 2]; } };";
    let built = Project::new().write("k.cu", instances([unused, ""], 2)).build(&BUILD);
    assert!(taken(&built, "k").contains(&"split"), "{}", built.report);

    let project = Project::new();
    let checked = |factor| {
        project.write("k.cu", instances(["", "assert(n > 0);"], factor));
        project.build(&["file=k.cu", "archs=90"]).jobs("k", "compile")
    };
    assert_eq!([checked(2), checked(3)], [1, 1]);
}

#[test]
fn a_debug_build_splits_for_blackwell_too_and_a_release_build_does_not() {
    if crate::project::real_release() < (12, 8) {
        return;
    }
    for (level, is_split) in [("0", true), ("3", false)] {
        let mut project = Project::new();
        project.env("OPT_LEVEL", level);
        let build = |factor| {
            project.write("k.cu", instances(["", ""], factor)).build(&["file=k.cu", "archs=120"])
        };
        build(2);
        assert_eq!(taken(&build(3), "k").contains(&"split"), is_split);
    }
}

/// What an edit changes. The later kinds leave alone every file that the build has read.
#[derive(Clone, Copy, Debug)]
enum Edit {
    Body,
    NewKernel,
    RemovedKernel,
    Helper,
    Macro,
    Header,
    Define,
    OptionalHeader,
    ShadowingHeader,
    OptionsFile,
    Variable,
}

struct State {
    bodies: Vec<(u32, u32)>,
    helper: u32,
    bias: u32,
    header: u32,
    define: u32,
    optional: Option<u32>,
    shadow: Option<u32>,
    in_options_file: u32,
    has_ptxas_flags: bool,
}

impl State {
    fn apply(&mut self, edit: Edit, step: u32, rng: &mut fastrand::Rng) {
        let index = rng.usize(..self.bodies.len());
        match edit {
            Edit::Body => self.bodies[index].1 = step,
            Edit::NewKernel => self.bodies.insert(index, (step, 2)),
            Edit::RemovedKernel => _ = self.bodies.remove(index),
            Edit::Helper => self.helper = step,
            Edit::Macro => self.bias = step,
            Edit::Header => self.header = step,
            Edit::Define => self.define = step,
            Edit::OptionalHeader => self.optional = self.optional.xor(Some(step)),
            Edit::ShadowingHeader => self.shadow = self.shadow.xor(Some(step)),
            Edit::OptionsFile => self.in_options_file = step,
            Edit::Variable => self.has_ptxas_flags ^= true,
        }
    }

    /// The same source split, whole and by NVRTC.
    fn build(&self, project: &mut Project) -> (String, [Vec<u8>; 3]) {
        let Self { helper, bias, header, define, in_options_file, .. } = self;
        let source = format!(
            "#include <h.h>\n#define HAS(x) __has_include(x)\n#if HAS(\"cfg.h\")\n#include \"cfg.h\"\n#else\n#define OPTIONAL 0\n#endif\n\
             #define BIAS(x) x[{bias}]\n__device__ __noinline__ float helper(float x) {{ return x * {helper} + FROM_HEADER - FLAG + OPTIONAL * IN_FILE; }}\n{}",
            kernels(&self.bodies)
        );
        project.write("src/k.cu", source).write("first/.keep", "");
        project.write("second/h.h", format!("#define FROM_HEADER {header}"));
        project.write("options", format!("-isystem first,second -DIN_FILE={in_options_file}+1"));
        for (path, name, value) in
            [("src/cfg.h", "OPTIONAL", self.optional), ("first/h.h", "FROM_HEADER", self.shadow)]
        {
            match value {
                Some(value) => _ = project.write(path, format!("#define {name} {value}")),
                None => _ = std::fs::remove_file(project.root.join(path)),
            }
        }
        project.env("PTXAS_FLAGS", if self.has_ptxas_flags { "-O1" } else { "" });
        let define = format!("define=FLAG={define}");
        let modules = [
            ["module=parts", "split"],
            ["module=whole", "compiler=nvcc"],
            ["module=by_nvrtc", "compiler=nvrtc"],
        ];
        let mut settings = vec![&*define, "flag=-optf=options", "archs=90"];
        settings.extend(modules.iter().flat_map(|[module, how]| [module, "file=src/k.cu", how]));
        let built = project.build(&settings);
        (
            built.rust(),
            ["parts.fatbin", "whole.fatbin", "by_nvrtc.fatbin"].map(|name| built.image(name)),
        )
    }
}

#[test]
fn after_random_edits_the_result_is_a_clean_build_s() {
    use Edit::*;
    let mut rng = crate::project::seeded();
    let mut state = State {
        bodies: (0..6).map(|id| (id, 2)).collect(),
        helper: 1,
        bias: 1,
        header: 1,
        define: 1,
        optional: None,
        shadow: None,
        in_options_file: 1,
        has_ptxas_flags: false,
    };
    let mut edits =
        vec![Body, NewKernel, RemovedKernel, Helper, Macro, Header, Define, OptionsFile, Variable];
    // These appear, and then go again.
    edits.extend([OptionalHeader, ShadowingHeader].repeat(2));
    rng.shuffle(&mut edits);
    edits.truncate(crate::project::rounds(6));
    let mut incremental = Project::new();
    state.build(&mut incremental);
    for (step, edit) in (100..).zip(edits) {
        state.apply(edit, step, &mut rng);
        assert!(
            state.build(&mut incremental) == state.build(&mut Project::new()),
            "step {step}, {edit:?}"
        );
    }
}
