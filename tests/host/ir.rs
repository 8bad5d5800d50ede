//! LLVM IR through LLVM and libNVVM, and the libraries that stand in for ptxas and fatbinary.

use gpu_build_tests::harness::assert_has;

use crate::project::{Project, llvm_tool};

const MATH: [&str; 4] = ["file=math.ll", "link=helpers.ll", "archs=90", "formats=ptx"];

fn kernel(body: &str, declarations: &str) -> String {
    format!("{declarations}\ndefine ptx_kernel void @k(ptr %p, i32 %n) {{\n{body}\nret void\n}}\n")
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn only_what_is_needed_is_linked_and_each_step_can_be_kept() {
    let project = Project::with_routes();
    let built = project.build(&[&MATH[..], &["formats=fatbin,cubin,ptx,bitcode", "keep"]].concat());
    assert_eq!(built.objects("math"), "sm_90, compute_90, sm_90 bitcode");
    assert!(built.image("math.sm_90.bitcode").starts_with(b"BC\xc0\xde"));
    assert_has(built.intermediate("math.sm_90.initial.ll"), &["declare float @__nv_sinf"]);
    let linked = built.intermediate("math.sm_90.linked.ll");
    assert_has(&linked, &["define internal i32 @thread_index", "define internal float @__nv_sinf"]);
    assert!(!linked.contains("never_called") && !linked.contains("@__nv_tanf"));
    assert!(!built.intermediate("math.sm_90.optimized.ll").contains("@__nv_sinf("));
    assert_eq!(built.intermediate("math.sm_90.ptx") + "\0", built.text("math.sm_90.ptx"));

    // Bitcode is a source too, and a library can be bytes or can need an earlier one.
    project.write("again.bc", built.image("math.sm_90.bitcode"));
    assert_eq!(project.build(&["file=again.bc", "archs=80"]).launchers(), ["apply"]);
    project.write(
        "k.ll",
        kernel("%v = call i32 @outer()\nstore i32 %v, ptr %p", "declare i32 @outer()"),
    );
    let outer = "link_bytes=declare i32 @thread_index()\ndefine i32 @outer() { %v = call i32 @thread_index() ret i32 %v }";
    assert_has(
        project.build(&["file=k.ll", MATH[1], outer, MATH[2], MATH[3]]).text("k.sm_90.ptx"),
        &["%ctaid.x"],
    );
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn fast_and_ftz_reach_libdevice_through_both_generators() {
    let project = Project::with_routes();
    for generator in ["keep", "libnvvm="] {
        let ptx = |more: &[&str]| {
            project.build(&[&MATH[..], &[generator], more].concat()).text("math.sm_90.ptx")
        };
        assert_has(ptx(&[]), &["sqrt.rn.f32"]);
        assert_has(ptx(&["ftz"]), &["sqrt.rn.ftz.f32"]);
        assert_has(ptx(&["fast_math"]), &["sqrt.approx.ftz.f32"]);
    }
    let ptx = |more: &str| project.build(&[&MATH[..], &[more]].concat()).text("math.sm_90.ptx");
    assert_has(ptx("fast_math"), &["sin.approx"]);
    // The kernel's own arithmetic flushes too, whether the option or the IR asks for it.
    let square =
        kernel("%x = load float, ptr %p\n%y = fmul float %x, %x\nstore float %y, ptr %p", "");
    let flushing = square.replace(") {", r#") "denormal-fp-math-f32"="preserve-sign" {"#);
    for (source, setting) in [(square, "ftz"), (flushing, "keep")] {
        let built = project.write("k.ll", source).build(&["file=k.ll", MATH[2], MATH[3], setting]);
        assert_has(built.text("k.sm_90.ptx"), &["mul.rn.ftz.f32"]);
    }
    assert_has(ptx("features=+ptx80"), &[".version 8.0"]);
    assert_has(
        ptx("libnvvm=-opt=0 '-ftz=1'"),
        &["NVIDIA NVVM Compiler", "sqrt.rn.ftz.f32", ".func"],
    );
}

#[cfg(unix)]
#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn the_ptx_version_is_one_that_an_older_ptxas_reads() {
    let project = Project::with_routes();
    // A dry run would show where the real toolkit's libraries are.
    let refusal = "case \"$1\" in future.ptx) echo \"current version is '8.4'\" >&2; exit 255;; --dryrun) exit;; esac";
    let old = crate::toolkits::wrapped(&project, "old", refusal);
    std::os::unix::fs::symlink(crate::project::real_toolkit().join("nvvm"), old.join("nvvm"))
        .unwrap();
    assert_has(
        project.build(&[&MATH[..], &["toolkit=old"]].concat()).text("math.sm_90.ptx"),
        &[".version 8.4"],
    );
    for (setting, library) in
        [("nvfatbin", "nvidia-nvfatbin"), ("nvptxcompiler", "nvidia-nvptxcompiler")]
    {
        assert_has(
            project.error(&[&MATH[..3], &["toolkit=old", setting]].concat()),
            &["was not found", library],
        );
    }
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn bad_ir_is_an_error_that_names_the_cause() {
    let project = Project::new();
    let cases = [
        (
            kernel("%v = call float @__nv_sinff(float 1.0)", "declare float @__nv_sinff(float)"),
            "undefined: `__nv_sinff`",
        ),
        (kernel("nonsense", ""), "k.ll:3:1: error"),
        (kernel("%a = add i32 %b, 1\n%b = add i32 %a, 1", ""), "does not dominate all uses"),
        (
            kernel("", "target triple = \"x86_64-unknown-linux-gnu\""),
            "x86_64-unknown-linux-gnu`, which is not a GPU's",
        ),
        // LLVM gives up on these, in two different ways.
        (
            kernel("%v = call i32 @llvm.amdgcn.workitem.id.x()\nstore i32 %v, ptr %p", ""),
            "Cannot select",
        ),
        (
            kernel("%v = load fp128, ptr %p\n%w = fdiv fp128 %v, %v\nstore fp128 %w, ptr %p", ""),
            "k.ll for sm_80, sm_90",
        ),
    ];
    for (source, expected) in cases {
        assert_has(project.write("k.ll", source).error(&["file=k.ll", "archs=80;90"]), &[expected]);
    }
    assert_has(
        project.write("k.bc", b"BC\xc0\xde cut short").error(&["file=k.bc"]),
        &["could not compile k.bc"],
    );
    project.write("k.ll", kernel("", ""));
    assert_has(
        project.error(&["file=k.ll", "archs=90", "libnvvm="]),
        &["libNVVM", "Remove `libnvvm(true)`"],
    );
    assert_has(
        project.error(&["file=k.ll", "archs=90", "link=nowhere.bc"]),
        &["could not read nowhere.bc"],
    );
    assert_has(project.error(&["file=k.ll", "triple=wasm32"]), &["triple(\"wasm32\")"]);
    assert_has(project.error(&["file=k.ll", "features=ptx80"]), &["with `+` or `-`"]);
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn launchers_have_the_ir_s_types_or_the_stated_ones() {
    let project = Project::new();
    let source = "%Pair = type { i8, double }\n; Takes all kinds.\n\
        define ptx_kernel void @k(ptr readonly %x, ptr %y, i1 %on, i16 zeroext %small, half %h, <4 x float> %v, ptr byval(%Pair) %pair, i64) { ret void }";
    let base = ["archs=90", "module=k", "file=k.ll"];
    let built = project.write("k.ll", source).build(&base);
    let rest = "on: bool, small: u16, h: half::f16, v: types::Float4, pair: types::Pair";
    assert_eq!(
        built.parameters("k"),
        format!("x: impl Input<T0>, y: impl Output<T1>, {rest}, arg7: i64")
    );
    assert_has(built.rust(), &["/// Takes all kinds.", "`k.ll:3`", "pub _1: f64"]);

    let stated = |list: &str| format!("signature=k={list}");
    let built = project.build(
        &[&base[..], &[&stated("*const bf16, out: *mut *mut c_void, _, _, _, _, _, n: usize")]]
            .concat(),
    );
    assert_eq!(
        built.parameters("k"),
        format!(
            "x: impl Input<half::bf16>, out: impl Output<Ptr<::core::ffi::c_void>>, {rest}, n: usize"
        )
    );
    for (list, expected) in [
        ("_", "it has 1 parameters, and the kernel has 8"),
        ("u64, _, _, _, _, _, _, _", "`u64` cannot stand for"),
        ("x: f33", "`x: f33` is not"),
    ] {
        assert_has(project.error(&[&base[..], &[&stated(list)]].concat()), &[expected]);
    }
}

#[test]
#[cfg_attr(not(all(has_hip, has_llvm_tools)), ignore = "needs clang")]
fn debug_info_gives_pointee_types_and_line_info() {
    let project = Project::new();
    let source = "typedef __SIZE_TYPE__ size_t; enum E : unsigned char { A = 200 }; struct P { const short* s; E e; int b : 5; };\n\
        extern \"C\" __attribute__((global)) void k(const float* x, P* out, P p, size_t n) { out[n] = p; }";
    let flags = "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80 -nocudainc -nocudalib -g -O1 --cuda-noopt-device-debug -Wno-unknown-cuda-version -S -emit-llvm -o -";
    let ir = llvm_tool(
        "clang",
        &flags.split(' ').collect::<Vec<_>>(),
        &project.write("k.cu", source).root.join("k.cu"),
    );
    let built = project.write("k.ll", ir).build(&[
        "file=k.ll",
        "archs=90",
        "formats=fatbin,ptx",
        "line_info",
    ]);
    assert_eq!(
        built.parameters("k"),
        "x: impl Input<f32>, out: impl Output<types::P>, p: types::P, n: usize"
    );
    assert_has(
        built.rust(),
        &["pub s: __rt::Ptr<i16>", "pub const A: Self = Self(200)", "pub fn set_b("],
    );
    assert_has(built.text("k.sm_90.ptx"), &[".loc\t"]);
}

#[cfg(unix)]
#[test]
fn the_libraries_give_what_the_tools_give_and_run_neither() {
    let project = Project::simple();
    crate::toolkits::wrapped(
        &project,
        "own",
        "case \"$0 $1\" in *nvcc\\ *|*--help) ;; *) touch \"$OUT_DIR/ran\";; esac",
    );
    for folder in ["lib", "lib64"] {
        std::os::unix::fs::symlink(
            crate::project::real_toolkit().join(folder),
            project.root.join("own").join(folder),
        )
        .unwrap();
    }
    let settings = [
        "file=k.cu",
        "archs=80-real;90a",
        "formats=fatbin,cubin",
        "ptxas=-O1 --maxrregcount=32",
        "toolkit=own",
    ];
    let result = |more: &[&str]| {
        let built = project.build(&[&settings[..], more].concat());
        let table = built
            .rust()
            .split_once("resources: ")
            .unwrap()
            .1
            .split_once("})")
            .unwrap()
            .0
            .to_owned();
        project.write("made.fatbin", built.image("k.fatbin"));
        (
            table,
            project
                .build(&["file=made.fatbin"])
                .rust()
                .lines()
                .filter(|line| !line.contains("Aligned<"))
                .collect::<String>(),
        )
    };
    let by_libraries = result(&["nvptxcompiler", "nvfatbin"]);
    assert!(!project.out_dir().join("ran").exists());
    assert_eq!(by_libraries, result(&[]));
    assert!(project.out_dir().join("ran").exists());

    assert_has(
        project.error(&[&settings[..], &["nvfatbin", "fatbinary=--nonsense"]].concat()),
        &["nvFatbin, given", "-nonsense"],
    );
    project.write("k.cu", "__global__ void k() { asm volatile(\"nonsense;\"); }");
    assert_has(
        project.error(&[&settings[..], &["nvptxcompiler"]].concat()),
        &["(PTX of k.cu), line", "nonsense"],
    );
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn barriers_atomics_and_remainders_stay_as_written() {
    let body = r#"
        %a = atomicrmw add ptr %p, i32 1 syncscope("device") acquire
        %b = atomicrmw umax ptr %p, i32 2 syncscope("block") release
        %c = atomicrmw xchg ptr %p, i32 3 seq_cst
        %d = atomicrmw nand ptr %p, i32 4 syncscope("device") acq_rel
        %x = load float, ptr %p
        %y = frem float %x, 3.0
        store float %y, ptr %p
        %is_zero = icmp eq i32 %n, 0
        br i1 %is_zero, label %before, label %middle
      before:
        store volatile i32 1, ptr %p
        br label %middle
      middle:
        call void @wait()
        br i1 %is_zero, label %after, label %end
      after:
        store volatile i32 2, ptr %p
        br label %end
      end:"#;
    let wait = "define internal void @wait() noinline {\ncall void @llvm.nvvm.barrier0()\nret void\n}\n\
                declare void @llvm.nvvm.barrier0()";
    let project = Project::new();
    let built =
        project.write("k.ll", kernel(body, wait)).build(&["file=k.ll", MATH[2], MATH[3], "keep"]);
    let atomics = [
        "atom.acquire.gpu.global.add.u32",
        "atom.release.cta.global.max.u32",
        "fence.sc.sys; atom.acq_rel.sys.global.exch.b32",
        "fence.acq_rel.gpu",
    ];
    assert_has(built.text("k.sm_90.ptx"), &atomics);
    let optimised = built.intermediate("k.sm_90.optimized.ll");
    assert_eq!(optimised.matches("call fastcc void @wait(").count(), 1, "{optimised}");
    assert!(!optimised.contains(" frem "));
    assert_has(built.intermediate("k.sm_90.linked.ll"), &["@__nv_fmodf("]);
}
