//! Generated sources and flag lists give the instructions that nvcc gives, on both routes.
//!
//! `cargo xtask nvcc` runs many more rounds. A failure prints its source and flags.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;

use crate::machine_code;
use crate::project::{Project, real_toolkit, seeded};

const HEADERS: &str = "#include <array>\n#include <cassert>\n#include <cfloat>\n\
    #include <climits>\n#include <cmath>\n#include <cstddef>\n#include <cstdint>\n\
    #include <cstdio>\n#include <limits>\n#include <tuple>\n#include <utility>\n\
    #include <cuda_fp16.h>\n#include <picked.h>\n\
    #define TEXT(...) #__VA_ARGS__\n#define EXPANDED(...) TEXT(__VA_ARGS__)\n\
    constexpr __host__ __device__ unsigned hash(const char* s) \
    { return *s ? hash(s + 1) * 31 + (unsigned char)*s : 7; }\n\
    template <unsigned N> struct Constant { static constexpr unsigned value = N; };\n";

const PREDEFINED: [&str; 24] = [
    "UINTPTR_MAX",
    "INT_FAST16_MAX",
    "WCHAR_MAX",
    "LONG_BIT",
    "CHAR_MIN",
    "SIZE_MAX",
    "FLT_DIG",
    "LDBL_MANT_DIG",
    "M_PI",
    "__cplusplus",
    "__GNUC__",
    "__linux__",
    "__NVCC__",
    "__CUDACC_RTC__",
    "__CUDACC_DEBUG__",
    "__CUDA_ARCH__",
    "__CUDA_ARCH_LIST__",
    "__OPTIMIZE__",
    "__CUDACC_RELAXED_CONSTEXPR__",
    "CUDART_VERSION",
    "__FILE__",
    "__BASE_FILE__",
    "__INCLUDE_LEVEL__",
    "__LINE__",
];

/// The macros that the flags define and undefine.
const NAMES: [&str; 5] =
    ["A", "B", "NDEBUG", "__CUDA_NO_HALF_OPERATORS__", "_GLIBCXX_USE_CXX11_ABI_HINT"];
const VALUES: [&str; 8] = ["", "=0", "=17", "=-3", "=(1+2)", "=\"a,b\"", "=1\\,2", "=x y"];

/// Each list is one option, as its separate words.
const OPTIONS: [&[&str]; 21] = [
    &["-Xcicc", "-O1"],
    &["--use_fast_math"],
    &["-fmad=false"],
    &["--fmad", "false"],
    &["--ftz=true"],
    &["-ftz", "false"],
    &["-prec-div=false"],
    &["--prec-sqrt", "false"],
    &["-maxrregcount=24"],
    &["-Xptxas", "-O1"],
    &["--ptxas-options=-dlcm=cg,-O2"],
    &["-std=c++20"],
    &["--std", "c++17"],
    &["-O2"],
    &["-lineinfo"],
    &["-G", "-dopt=on"],
    &["--extra-device-vectorization"],
    &["-restrict"],
    &["-Xcompiler", "-DB=5,-funsigned-char"],
    &["-include", "forced.h"],
    &["--default-stream=per-thread"],
];

const FOLDERS: [&[&str]; 5] = [
    &["-Ione,two"],
    &["-I", "two", "--include-path=one"],
    &["-isystem", "one", "-Iabsent", "-Itwo"],
    &["--system-include=two,one"],
    &["-I=one"],
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// An expression in `f`, `d` and `i`, whose overloads differ in precision.
fn math(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(rng, &["f[1]", "f[2]", "d[1]", "i[1]", "2", "0.5", "1.5f"]).into();
    }
    let a = math(rng, depth - 1);
    let b = math(rng, depth - 1);
    let scope = pick(rng, &["", "std::"]);
    match rng.u32(..3) {
        0 => {
            let function = pick(rng, &["sqrt", "exp", "fabs", "floor", "sin", "log", "abs"]);
            format!("{scope}{function}(f[3] * {a})")
        }
        1 => {
            let function = pick(rng, &["pow", "fmax", "fmod", "atan2", "copysign"]);
            format!("{scope}{function}(f[4] + {a}, {b})")
        }
        _ => {
            let operator = pick(rng, &["+", "/", "-"]);
            format!("(f[5] * {a} {operator} {b})")
        }
    }
}

/// A struct `S<index>` with bit-fields and packing, and statements that show its layout.
fn packed(rng: &mut Rng, index: usize) -> (String, String) {
    let mut members = String::new();
    let mut reads = format!("i[0] = sizeof(S{index}) * 64 + alignof(S{index});");
    for member in 0..rng.u32(2..6) {
        let (ty, bits) =
            pick(rng, &[("char", 8), ("short", 16), ("unsigned", 32), ("long long", 64)]);
        let width = if rng.bool() { format!(" : {}", rng.u32(1..=bits)) } else { String::new() };
        write!(members, "{ty} m{member}{width}; ").unwrap();
        write!(reads, " i[{}] = ((S{index}*)d)->m{member};", member + 1).unwrap();
    }
    let pack = pick(rng, &[1, 2, 4, 8]);
    let definition =
        format!("#pragma pack(push, {pack})\nstruct S{index} {{ {members}}};\n#pragma pack(pop)\n");
    (definition, reads)
}

/// Statements that store a hash of what some macros expand to, so that any difference shows.
fn macro_hashes(rng: &mut Rng) -> String {
    let mut macros: Vec<_> = (0..10).map(|_| pick(rng, &PREDEFINED)).collect();
    macros.extend(NAMES);
    macros.push("FORCED");
    let mut statements = String::new();
    for (at, name) in macros.iter().enumerate() {
        writeln!(statements, "i[{at}] = Constant<hash(EXPANDED({name}))>::value;").unwrap();
    }
    statements
}

/// Statements that depend on the layouts and limits of the standard library's types.
fn standard_types(rng: &mut Rng) -> String {
    let types =
        ["char", "int", "float", "double", "long", "std::size_t", "std::int_fast16_t", "wchar_t"];
    let first = pick(rng, &types);
    let second = pick(rng, &types);
    format!(
        "f[0] = std::get<1>(*(std::tuple<{first}, {second}>*)d) \
         + (*(std::array<{first}, 3>*)i)[2] \
         + ((std::pair<{first}, {second}>*)d)->second;\n\
         d[9] = std::numeric_limits<{second}>::max();"
    )
}

fn source(rng: &mut Rng) -> String {
    let mut text = HEADERS.to_owned();
    text += "__device__ __noinline__ float kept(float x, int n) { return x * n + 1; }\n\
        __device__ float relu(float x) { return x > 0 ? x : 0; }\n";
    let mut bodies = vec![
        format!("d[0] = {};", math(rng, 2)),
        format!("f[0] = {};", math(rng, 2)),
        "assert(i[0] > 0); i[1] = PICKED;".into(),
        "\n#ifdef __CUDA_NO_HALF_OPERATORS__\ni[0] = 1;\n#else\n\
         *(__half*)f = ((__half*)f)[1] + ((__half*)f)[2];\n#endif\n"
            .into(),
    ];
    bodies.push(macro_hashes(rng));
    for index in 0..2 {
        let (definition, reads) = packed(rng, index);
        text += &definition;
        bodies.push(reads);
    }
    bodies.push(standard_types(rng));
    // What kernels share, which a split must keep shared.
    let shared = [
        "f[0] = kept(f[1], i[0]);",
        "f[0] = kept(f[1], 3);",
        "printf(\"%d of many\\n\", i[0]);",
        "*(const char**)d = \"%d of many\\n\";",
        "*(float (**)(float))d = relu;",
        "i[0] = __builtin_LINE();",
    ];
    // Two rounds in three leave out those that make a split give up.
    let choices = if rng.u32(..3) == 0 { &shared[..] } else { &shared[2..4] };
    bodies.extend((0..3).map(|_| pick(rng, choices).to_owned()));
    rng.shuffle(&mut bodies);
    for (index, body) in bodies.iter().enumerate() {
        writeln!(
            text,
            "extern \"C\" __global__ void k{index}(float* f, double* d, int* i) {{ {body} }}"
        )
        .unwrap();
    }
    text
}

fn macro_option(rng: &mut Rng) -> Vec<String> {
    let is_definition = rng.u32(..3) > 0;
    let items = (0..rng.u32(1..3)).map(|_| {
        let value = if is_definition { pick(rng, &VALUES) } else { "" };
        format!("{}{value}", pick(rng, &NAMES))
    });
    let list = items.collect::<Vec<_>>().join(",");
    let short = if is_definition { "-D" } else { "-U" };
    let long = if is_definition { "--define-macro" } else { "--undefine-macro" };
    match rng.u32(..4) {
        0 => vec![short.into(), list],
        1 => vec![format!("{long}={list}")],
        _ => vec![format!("{short}{list}")],
    }
}

/// Flags in each of the places where nvcc takes them.
#[derive(Debug, Default)]
struct Flags {
    prepended: Vec<String>,
    arguments: Vec<String>,
    in_file: Vec<String>,
    appended: Vec<String>,
}

fn flags(rng: &mut Rng) -> Flags {
    let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
    let mut options = vec![owned(&["--expt-relaxed-constexpr"]), owned(pick(rng, &FOLDERS))];
    for _ in 0..rng.u32(1..4) {
        let option = owned(pick(rng, &OPTIONS));
        // nvcc refuses some options, such as `-Xcicc -O1`, if they are given twice.
        if !options.contains(&option) {
            options.push(option);
        }
    }
    options.extend((0..rng.u32(2..6)).map(|_| macro_option(rng)));
    rng.shuffle(&mut options);
    let mut flags = Flags::default();
    let file_at = rng.usize(..options.len());
    for (index, option) in options.into_iter().enumerate() {
        if index == file_at {
            flags.arguments.extend(owned(&["--options-file", "options.txt"]));
        }
        let survives_splitting = !option.iter().any(|word| word.contains([' ', '\\']));
        let place = match rng.u32(..6) {
            0 if survives_splitting => &mut flags.prepended,
            1 if survives_splitting => &mut flags.appended,
            2 if survives_splitting && !option.iter().any(|word| word.contains('"')) => {
                &mut flags.in_file
            }
            _ => &mut flags.arguments,
        };
        place.extend(option);
    }
    flags
}

fn instructions(cubin: &[u8]) -> BTreeMap<String, Vec<u8>> {
    machine_code::by_symbol(cubin).unwrap()
}

/// Compares one random source and set of flags with nvcc's result, and says whether it was split.
fn round(rng: &mut Rng) -> bool {
    let source = source(rng);
    let flags = flags(rng);
    let case = format!("{flags:#?}\n{source}");
    let mut project = Project::new();
    project.write("src/k.cu", &source).write("options.txt", flags.in_file.join("\n"));
    project.write("one/picked.h", "#define PICKED 1").write("two/picked.h", "#define PICKED 2");
    project.write("forced.h", "#define FORCED A");
    project.env("NVCC_PREPEND_FLAGS", flags.prepended.join(" "));
    project.env("NVCC_APPEND_FLAGS", flags.appended.join(" "));

    let mut nvcc = project.program(real_toolkit().join("bin/nvcc").to_str().unwrap());
    nvcc.args([
        "-cubin",
        "-gencode=arch=compute_90,code=sm_90",
        "src/k.cu",
        "-o",
        "target/nvcc.cubin",
    ]);
    let output = nvcc.args(&flags.arguments).output().unwrap();
    assert!(output.status.success(), "{}\n{case}", String::from_utf8_lossy(&output.stderr));
    let expected = instructions(&std::fs::read(project.root.join("target/nvcc.cubin")).unwrap());
    assert!(expected.len() >= 11, "{case}");

    let mut settings: Vec<_> = flags.arguments.iter().map(|word| format!("flag={word}")).collect();
    let modules = ["module=whole", "file=src/k.cu", "module=parts", "file=src/k.cu", "split"];
    settings.extend(["archs=90", "formats=cubin,ptx"].into_iter().chain(modules).map(String::from));
    let settings: Vec<_> = settings.iter().map(String::as_str).collect();
    let plain = project.env("GPU_BUILD_PLAIN", "1").build(&settings[..settings.len() - 3]);
    assert!(instructions(&plain.image("whole.sm_90.cubin")) == expected, "plain: {case}");
    let built = project.unset("GPU_BUILD_PLAIN").build(&settings);
    assert!(instructions(&built.image("whole.sm_90.cubin")) == expected, "whole: {case}");

    // The parts declare their strings, tables and functions in another order. That moves the slots of a
    // table, and can change the registers of a kernel that makes two calls.
    let ptx = built.text("parts.sm_90.ptx");
    // With less optimisation, a function of libdevice's makes calls of its own.
    let most_calls = if format!("{flags:?}").contains("-Xcicc") { 0 } else { 1 };
    let makes_two_calls = |name: &str| {
        let kernel = ptx.split(".entry ").find(|kernel| kernel.starts_with(&format!("{name}(")));
        kernel.is_some_and(|kernel| kernel.matches("call.uni").count() > most_calls)
    };
    let in_any_order = |code: BTreeMap<String, Vec<u8>>| -> Vec<_> {
        let comparable = |(name, code): (String, Vec<u8>)| {
            ((!makes_two_calls(&name)).then(|| machine_code::without_table_slots(&code)), name)
        };
        code.into_iter().map(comparable).collect()
    };
    let in_parts = instructions(&built.image("parts.sm_90.cubin"));
    assert!(in_any_order(in_parts) == in_any_order(expected), "split: {case}");
    crate::shortcuts::taken(&built, "parts").contains(&"split")
}

#[test]
fn the_instructions_are_plain_nvcc_s() {
    let rounds = crate::project::rounds(2);
    let mut rng = seeded();
    let mut split = 0;
    let mut done = 0;
    // A run in which nothing was split would not have tested splitting.
    while done < rounds || split == 0 {
        assert!(done < rounds + 20, "no source was split");
        if round(&mut rng) {
            split += 1;
        }
        done += 1;
    }
    println!("{done} sources gave nvcc's instructions, {split} of them also in parts");
}
