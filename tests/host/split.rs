//! Sources that are split by kernel.

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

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
        assert_has(built.warnings(), &[&format!("k.cu({}): warning", 2 + comment.lines().count())]);
        assert_has(built.rust(), &[&format!("`k.cu:{}`", 3 + comment.lines().count())]);
        let count = |stage| {
            let line =
                built.section("k").lines().find(|line| line.contains(stage)).unwrap().to_owned();
            // One of the jobs is the preprocessor.
            line.rsplit(' ').nth(1).unwrap().parse::<u32>().unwrap() - 1
        };
        [" compile ", " reflect "].map(count)
    };
    assert_eq!(
        [jobs("", 3), jobs("", 4), jobs(&"// Words.\n".repeat(20), 4)],
        [[2, 1], [1, 1], [0, 0]]
    );
}

#[test]
fn what_cannot_be_split_safely_is_built_whole() {
    let project = Project::new();
    let pair = "__global__ void a(int* x) { STATE = *x; }\n__global__ void b(int* x) { *x = STATE; }\n__global__ void c() {}\n__global__ void d() {}";
    let cases = [
        "static __device__ int state;\n#define STATE state",
        "__device__ int& state() { static int value; return value; }\n#define STATE state()",
        "template <int N> __global__ void t() {}\ntemplate __global__ void t<1>();\n#define STATE x[1]",
    ];
    for start in cases {
        let built = project.write("k.cu", format!("{start}\n{pair}")).build(&BUILD);
        assert_has(built.section("k"), &["could not be split safely"]);
        assert_eq!(built.launchers(), ["a", "b", "c", "d"]);
    }
    assert_has(
        project.write("k.cu", format!("\n{pair}")).error(&BUILD),
        &["k.cu(2): error", "k.cu(3): error"],
    );
    project.write("k.cu", include_str!("../kernels/parts.cu"));
    assert_has(project.build(&BUILD).section("k"), &["split into 2 parts"]);
}

#[test]
fn after_random_edits_the_result_is_a_clean_build_s() {
    let mut rng = crate::project::seeded();
    let (mut bodies, mut numbers) = ((0..6).map(|id| (id, 2)).collect::<Vec<_>>(), [1; 4]);
    let incremental = Project::new();
    let mut edits: Vec<_> = (0..14).map(|step| step % 7).collect();
    rng.shuffle(&mut edits);
    for (step, edit) in (100..).zip(edits) {
        let index = rng.usize(..bodies.len());
        match edit {
            0 => bodies[index].1 = step,
            1 => bodies.insert(index, (step, 2)),
            2 => _ = bodies.remove(index),
            other => numbers[other - 3] = step,
        }
        let [helper, bias, header, flag] = numbers;
        let source = format!(
            "#include \"h.h\"\n#define BIAS(x) x[{bias}]\n__device__ __noinline__ float helper(float x) {{ return x * {helper} + FROM_HEADER - FLAG; }}\n{}",
            kernels(&bodies)
        );
        let define = format!("define=FLAG={flag}");
        let results = [&incremental, &Project::new()].map(|project| {
            project.write("k.cu", &source).write("h.h", format!("#define FROM_HEADER {header}"));
            // The same source, split by nvcc and whole by NVRTC.
            let built = project.build(&[
                &define,
                "archs=90",
                "module=parts",
                "file=k.cu",
                "split",
                "module=whole",
                "file=k.cu",
            ]);
            (built.rust(), built.image("parts.fatbin"), built.image("whole.fatbin"))
        });
        assert!(results[0] == results[1], "step {step}, edit {edit}");
    }
}
