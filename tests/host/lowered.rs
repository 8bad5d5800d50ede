//! Types that are read from the real compile's lowered C are those that debug info gives.
//!
//! `cargo xtask nvcc` runs many more rounds.

use std::fmt::Write;

use fastrand::Rng;
use gpu_build_tests::harness::assert_has;

use crate::project::{Built, Project, rounds, seeded};
use crate::shortcuts::{api, taken};

const HEAD: &str = "#include <cstddef>\n#include <cstdint>\n#include <cuda_bf16.h>\n\
    enum Plain { P0, P1 = 7 };\nenum Signed { S0 = -3, S1 };\nenum class Scoped { A, B = 9 };\n\
    typedef enum { T0, T1 } Named;\ntypedef uint16_t Small;\nusing Floats = float*;\nstruct Empty {};\n";

const PLAIN: [&str; 26] = [
    "bool",
    "char",
    "signed char",
    "unsigned char",
    "short",
    "Small",
    "int",
    "unsigned",
    "long",
    "uint64_t",
    "size_t",
    "std::ptrdiff_t",
    "float",
    "double",
    "half",
    "__nv_bfloat162",
    "uchar3",
    "float4",
    "dim3",
    "Plain",
    "Signed",
    "Scoped",
    "Named",
    "const float*",
    "Floats",
    "void* const*",
];

/// Each defines `Odd`, which lowered C shows wrongly or not at all.
const LOST: [&str; 7] = [
    "enum class Odd : uint8_t { X, Y };",
    "typedef enum : short { X, Y } Odd;",
    "enum Odd { X = 1ull << 40 };",
    "typedef cudaTextureObject_t Odd;",
    "struct Odd { __int128 wide; };",
    "struct Odd { unsigned low : 3, high : 5; };",
    "struct Far { int x; }; typedef const Far* Odd;",
];

/// Each defines `Odd` in a form that lowered C has, but not as the source wrote it.
const KEPT: [&str; 7] = [
    "struct Odd { char c; union { int i; struct { short x, y; }; }; };",
    "struct Odd { char a; alignas(8) char b; };",
    "struct B { B() = default; int i = 0; char c; }; struct Odd : B { char d; };",
    "template <class T> struct W { T v; }; typedef W<int16_t> Odd;",
    "struct Odd { float (*rows)[4]; };",
    "template <class T> class In { T v[2]; }; class Mid { In<Small> in; }; class Odd { Mid mid; };",
    "#include <cuda.h>\nstruct Odd { char c; CUtensorMap map; };",
];

fn pick<'a>(rng: &mut Rng, types: &'a [String]) -> &'a str {
    &types[rng.usize(..types.len())]
}

/// `more` are types beyond the plain ones.
fn source(rng: &mut Rng, records: usize, more: &[&str]) -> String {
    let mut types: Vec<_> = PLAIN.iter().chain(more).map(ToString::to_string).collect();
    let mut text = String::new();
    let mut bases = vec!["Empty".to_owned()];
    for index in 0..records {
        let name = format!("R{index}");
        let packing = (rng.u32(..5) == 0).then(|| 1 << rng.u32(..3));
        let is_union = rng.u32(..6) == 0;
        let is_aligned = rng.u32(..6) == 0;
        let mut members = String::new();
        for member in 0..rng.usize(1..6) {
            let length = ["", "", "", "[3]", "[2][2]"][rng.usize(..5)];
            let ty = pick(rng, &types);
            // Some of CUDA's types have constructors, which a union does not take.
            let ty = if is_union { ["int", "double", "uchar3"][rng.usize(..3)] } else { ty };
            write!(members, " {ty} m{index}_{member}{length};").unwrap();
        }
        let kind = if is_union { "union" } else { "struct" };
        let align = if is_aligned { "alignas(32) " } else { "" };
        let has_base = !is_union && rng.u32(..5) == 0;
        let base = if has_base { format!(" : {}", pick(rng, &bases)) } else { String::new() };
        if !is_union && rng.u32(..8) == 0 {
            members += " Empty nothing; char last;";
        }
        let definition = format!("{kind} {align}{name}{base} {{{members} }};\n");
        text += &match packing {
            Some(limit) => format!("#pragma pack(push, {limit})\n{definition}#pragma pack(pop)\n"),
            None => definition,
        };
        let [a, b] = [(); 2].map(|()| pick(rng, &types).to_owned());
        writeln!(
            text,
            "/// Kernel {index}.\n{}__global__ void\nk{index}({name} r, const {name}* all, {a} a, {b}) {{}}",
            ["", "extern \"C\" ", "static __launch_bounds__(64) "][rng.usize(..3)]
        )
        .unwrap();
        // A struct with neither a base nor padding at its end never lends that padding to another.
        if !is_union && !has_base && !is_aligned && packing == Some(1) {
            bases.push(name.clone());
        }
        if !is_aligned && types.len() < PLAIN.len() + 8 {
            types.push(name);
        }
    }
    text
}

const TEMPLATES: &str = "namespace a::b { struct In { float x; In* next; };\n\
    __device__ In state; __constant__ float table[2][3]; __device__ const int fixed = 1;\n\
    template <class T, Scoped S, class... Rest> __global__ void t(const T* __restrict__ x, In, Rest... rest) {} }\n\
    void launch() { a::b::t<half, Scoped::B, int, float><<<1, 1>>>(nullptr, {}, 1, 2); }\n\
    namespace { __global__ void hidden(volatile int* flag, Empty, long long n) {} }\n";

/// Says whether lowered C was enough.
fn compare(source: &str) -> bool {
    let mut project = Project::new();
    project.write("k.cu", format!("{HEAD}{source}{TEMPLATES}"));
    let settings = ["archs=90", "module=k", "file=k.cu", "instances=a::b::t<float, Scoped::A>"];
    let first = project.build(&settings);
    let ours = api(&first);
    let second = project.env("GPU_BUILD_PLAIN", "lowered-c").build(&settings);
    let by_debug_info = api(&second);
    assert_eq!(ours.iter().zip(&by_debug_info).find(|(a, b)| a != b), None, "{source}");
    assert_eq!(ours.len(), by_debug_info.len());
    assert!(!taken(&second, "k").contains(&"lowered-c"));
    taken(&first, "k").contains(&"lowered-c")
}

#[test]
fn random_structs_are_described_as_debug_info_describes_them() {
    let mut rng = seeded();
    let plain = source(&mut rng, 60, &[]);
    assert!(compare(&plain), "plain structs need no second compile: {plain}");
    let odd = [LOST, KEPT].concat();
    for round in 1..rounds(1) {
        compare(&format!("{}\n{}", odd[round % odd.len()], source(&mut rng, 3, &["Odd"; 4])));
        compare(&source(&mut rng, 20, &[]));
    }
}

#[test]
fn forms_that_lowered_c_rewrites_are_described_as_debug_info_describes_them() {
    let mut source = "__global__ void elsewhere(int);\nvoid call() { elsewhere<<<1, 1>>>(1); }\n\
        __constant__ __align__(16) int aligned[3];\n#include <cuda.h>\n"
        .to_owned();
    for (index, odd) in KEPT.iter().enumerate() {
        writeln!(
            source,
            "namespace n{index} {{\n{odd}\n\
             extern \"C\" __global__ void k{index}(Odd odd, const Odd& other, int (*rows)[2]) {{}} }}"
        )
        .unwrap();
    }
    assert!(compare(&source));
}

#[test]
fn what_lowered_c_has_lost_comes_from_debug_info() {
    let project = Project::new();
    for (index, odd) in LOST.iter().enumerate() {
        let kernel = "extern \"C\" __global__ void k(Odd odd) {}";
        project.write(format!("k{index}.cu"), format!("#include <cstdint>\n{odd}\n{kernel}"));
    }
    let built = project.build(&["dir=.", "archs=90"]);
    for (index, odd) in LOST.iter().enumerate() {
        assert!(built.section(&format!("k{index}")).contains(" reflect "), "{odd}");
    }
    assert_has(built.rust(), &["Texture", "wide: i128", "fn high(", "pub struct Far"]);
}

#[test]
fn a_target_that_is_not_built_gives_the_same_api() {
    let mut project = Project::new();
    project.write(
        "same.cu",
        "#include <cuda_bf16.h>\n/// Doubles.\n__global__ void twice(__nv_bfloat16* x) { *x = __hadd(*x, *x); }",
    );
    project.write(
        "other.cu",
        "struct P { int n; };\n__global__ void all(P) {}\n\
         #if __CUDA_ARCH__ >= 900\n/// New.\n__global__ void only_new(P, float* x) {}\n#endif\n\
         #if __CUDA_ARCH__ < 800\n__global__ void only_old(double x) {}\n#endif",
    );
    let api = |built: &Built| -> Vec<String> {
        let rust = built.rust();
        let is_api = |line: &&str| line.contains("pub ") || line.contains("/// Needs");
        rust.lines()
            .filter(is_api)
            .filter(|line| !line.contains("Aligned<"))
            .map(str::to_owned)
            .collect()
    };
    let settings = ["dir=.", "archs=75;80;90"];
    let narrowed = project.env("GPU_BUILD_ARCHS", "80").build(&settings);
    // Only the toolkit's headers differ between the targets of the first.
    assert!(!narrowed.section("same").contains(" reflect "));
    assert_eq!(narrowed.launchers(), ["all", "only_new", "only_old", "twice"]);
    let narrowed = api(&narrowed);
    assert_eq!(narrowed, api(&project.unset("GPU_BUILD_ARCHS").build(&settings)));
}

#[test]
fn a_host_compiler_that_makes_no_drafts_gives_the_same_api() {
    let mut project = Project::new();
    project.write("k.cu", "#if __CUDA_ARCH__ >= 900\n__global__ void only_new() {}\n#endif");
    let refuses = r#"case "$*" in *-ftrack-macro-expansion*) exit 1;; esac; exec g++ "$@""#;
    let compiler = project.script("picky-g++", refuses);
    project.env("NVCC_CCBIN", compiler).env("GPU_BUILD_ARCHS", "80");
    let built = project.build(&["dir=.", "archs=80;90"]);
    assert_eq!(built.launchers(), ["only_new"]);
    assert_eq!(built.jobs("k", "preprocess"), 3);
}
