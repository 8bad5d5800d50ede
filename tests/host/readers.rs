//! Every reader accepts what the compilers write, and survives random damage to it.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpu_build::__fuzz::{READERS, debug_info_input};

use crate::project::{Project, fixture};

const PREPROCESSED: &str = "# 1 \"a.cu\"\n\
    int x;\n\
    # 1 \"h\\\\.h\" 1 3\n\
    #pragma p\n\
    extern \"C\" __attribute__((global)) void a(P p = {}) { f('}', \"}\\\"\", 1'0); }\n\
    template <int N> __attribute__((global)) void t() {}\n\
    __attribute__((global)) void b() {}\n";

const FOR_LOWERED_C: &str = "enum class E { A = -1 }; typedef short S; struct B { S s; };\n\
    struct alignas(8) P : B { float4 v[2]; E e; const P* next; }; __device__ P p;\n\
    template <E> __global__ void k(P q, bool b) { p = q; } template __global__ void k<E::A>(P, bool);";

const METADATA: &str = "!1 = !DIFile(filename: \"a.cu\", directory: \"/\")\n\
    !2 = !DIBasicType(name: \"int\", size: 32, encoding: DW_ATE_signed)\n\
    !3 = !DIDerivedType(tag: DW_TAG_member, name: \"a\", baseType: !2, size: 3, offset: 8, \
    flags: DIFlagBitField)\n\
    !4 = !{!3}\n\
    !5 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: \"P\", file: !1, line: 2, \
    size: 32, elements: !4)\n";

const RUST_PROBE: &str = "pub enum E { A(Option<bool>, [f32; 2]), B { p: *const u8 }, C }
    #[unsafe(no_mangle)] fn probe(_: *const (u8, E)) -> &'static str { \"[a::B<[u8; 2]>; 3]\" }";

const COMMANDS: &[u8] = b"#$ PATH=/a\n\
    #$ gcc -E \"k.cu\" -D \"A=\\\"x\\\"\" -o k.ii\n\
    #include <...> search starts here:\n /a\n\
    End of search list.\n\
    #$ ptxas -arch=sm_90 -m64 -O1,-v \"k.ptx\" -o \"k.cubin\"\n";

const CONTRACT: &str = "r: usize; x[(m - 1) * n + r]? % 16, y = null; n % 8 == 0 && (m < 3 || -n != 1);\n\
    grid = (cdiv(m, 2), max(n, 1)); block = 64; cluster = 2; shared = 9 * sizeof(x); cooperative; index = u64";

/// A bundle as its reader takes it: the manifest, a NUL, and the images. The header and the
/// checksum are left out, since damage would otherwise never get past them.
fn bundle_input(bundle: &[u8]) -> Vec<u8> {
    let manifest_len = u64::from_le_bytes(bundle[12..20].try_into().unwrap());
    let body = &bundle[20..bundle.len() - 32];
    let (manifest, images) = body.split_at(manifest_len as usize);
    [manifest, &[0], images].concat()
}

/// Real inputs, each with the name of its reader. `cargo xtask fuzz` starts from these too.
fn seeds() -> Vec<(&'static str, Vec<u8>)> {
    let project = Project::new();
    project
        .write("types.cu", fixture("snapshots/types.cu"))
        .write("plain.cu", fixture("snapshots/plain.cu"));
    project
        .write("values.cu", fixture("kernels/values.cu"))
        .write("shared.cuh", fixture("kernels/shared.cuh"));
    project.write("all_parameters.h", "#undef __grid_constant__\n#define __grid_constant__");
    let built = project.build(&[
        "archs=90",
        "formats=ptx,cubin,fatbin",
        "file=plain.cu",
        "module=debug",
        "file=types.cu",
        "device_debug",
        "flag=-include=all_parameters.h",
        "module=values",
        "file=values.cu",
        "device_debug",
        "flag=-include=all_parameters.h",
        "module=lz4",
        "file=plain.cu",
        &format!("fatbinary={}", crate::project::compression_options()[1]),
        "module=raw",
        "file=plain.cu",
        "fatbinary=--compress=false",
    ]);
    project.write("lowered.cu", FOR_LOWERED_C).nvcc(&["-cubin", "--keep", "lowered.cu"]);
    project.write("c.c", fixture("library/c.c"));
    let mut host_compiler = Command::new("cc");
    host_compiler.current_dir(&project.root).args(["-c", "-gdwarf-4", "c.c", "-o", "c.o"]);
    assert!(host_compiler.status().unwrap().success());
    project.write("probe.rs", RUST_PROBE);
    let mut rustc = project.program("rustc");
    rustc.args(["probe.rs", "--crate-type=rlib", "--edition=2024", "-g", "--emit=llvm-ir,link"]);
    assert!(rustc.status().unwrap().success());
    vec![
        ("rustc", fs::read(project.root.join("probe.ll")).unwrap()),
        ("archive", fs::read(project.root.join("libprobe.rlib")).unwrap()),
        ("bundle", bundle_input(&fixture("bundle-v3/rust.gpubundle"))),
        ("bundle", bundle_input(&fixture("bundle-v3/triton.gpubundle"))),
        ("ptx", fixture("kernels/inputs/hand.ptx")),
        ("ptx", built.image("plain.sm_90.ptx")),
        ("debug-info", debug_info_input(&built.image("debug.sm_90.ptx"))),
        ("debug-info", debug_info_input(&built.image("values.sm_90.ptx"))),
        ("commands", COMMANDS.to_vec()),
        ("contract", b"x[n], y[n]; threads = n".to_vec()),
        ("contract", CONTRACT.into()),
        (
            "targets",
            b"80;90a-real,100f 120-virtual;SM_86;compute_89;9.0+PTX;gfx90a;all-major".to_vec(),
        ),
        ("fatbin", built.image("plain.fatbin")),
        ("fatbin", built.image("lz4.fatbin")),
        ("fatbin", built.image("raw.fatbin")),
        ("cubin", built.image("plain.sm_90.cubin")),
        ("bundle", bundle_input(&fixture("bundle-v1/v1.gpubundle"))),
        ("bundle", bundle_input(&fixture("bundle-v2/v2.gpubundle"))),
        ("host-object", fs::read(project.root.join("c.o")).unwrap()),
        ("preprocessed", PREPROCESSED.into()),
        ("lowered", fs::read(project.root.join("lowered.cudafe1.gpu")).unwrap()),
        ("ir", fixture("routes/grid.mlir")),
        ("ir", METADATA.into()),
        (
            "symbol",
            b"__nv_static_4__a_b__ZN33_GLOBAL__N__ec0736a9_7_unit_cu_ec4anonIfLi3EEEvNS_1ZEPi"
                .to_vec(),
        ),
        #[cfg(all(has_hip, has_llvm_tools))]
        ("host-object", with_codeview(&project)),
    ]
}

/// A COFF object as its reader takes it, followed by its preprocessed source.
#[cfg(all(has_hip, has_llvm_tools))]
fn with_codeview(project: &Project) -> Vec<u8> {
    let source = "\n#line 1 \"a.cpp\"\ntypedef unsigned long long size_t; enum E { A = -1 };\n\
        struct B { virtual ~B(); }; struct alignas(8) P : B { size_t n[2]; E e : 2; P(const P&); };\n\
        extern \"C\" size_t f(const P* p, int (*g)(E, ...)) { return p->n[0]; }\n";
    let path = project.write("a.cpp", source).root.join("a.cpp");
    let object = project.root.join("a.obj");
    let options =
        ["--target=x86_64-pc-windows-msvc", "-g", "-gcodeview", "-fstandalone-debug", "-c", "-o"];
    crate::project::llvm_tool(
        "clang",
        &[&options[..], &[object.to_str().unwrap()]].concat(),
        &path,
    );
    [fs::read(object).unwrap(), source.into()].concat()
}

fn damage(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let at = rng.usize(..bytes.len());
    let end = bytes.len().min(at + rng.usize(1..24));
    match rng.u32(..12) {
        0 => bytes.truncate(at + 1),
        1 => _ = bytes.splice(at..at, bytes[at..end].to_vec()),
        2 => _ = bytes.drain(at + 1..end),
        3 => bytes[at..end].fill(*rng.choice(b"\0\xff9").unwrap()),
        4 | 5 => bytes[at] = *rng.choice(b"{}()[]<>\"'\\/;,.#\n 0").unwrap(),
        // Changing the next digit keeps text well formed.
        6..9 => {
            if let Some(digit) = bytes[at..].iter_mut().find(|byte| byte.is_ascii_digit()) {
                *digit = rng.u8(b'0'..=b'9');
            }
        }
        _ => bytes[at] ^= 1 << rng.u32(..8),
    }
}

#[test]
fn real_input_is_accepted_and_damaged_input_never_panics() {
    let seeds = seeds();
    let mut rng = crate::project::seeded();
    for (name, read) in READERS {
        let mut accepted = 0;
        let mut tries = 0;
        for (index, (reader, seed)) in seeds.iter().enumerate() {
            if *reader != name {
                continue;
            }
            assert!(read(seed), "{name} refuses seed {index}");
            if let Some(corpus) = std::env::var_os("GPU_BUILD_TEST_CORPUS") {
                let folder = Path::new(&corpus).join(name);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
            }
            for _ in 0..300 {
                let mut bytes = seed.clone();
                for _ in 0..rng.u32(1..4) {
                    damage(&mut bytes, &mut rng);
                }
                if read(&bytes) {
                    accepted += 1;
                }
                tries += 1;
            }
        }
        // Otherwise the damage would only ever test the first check.
        assert!(0 < accepted && accepted < tries, "{name} accepted {accepted} of {tries}");
    }
}
