//! OptiX programs, which only OptiX's own compiler can finish.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

#[test]
fn a_program_builds_as_ptx_and_as_optix_ir_on_both_routes() {
    let mut project = Project::with_cases(&["optix.cu"]);
    project.nvcc(&["--optix-ir", "-arch=compute_80", "optix.cu", "-o", "theirs.optixir"]);
    let theirs = fs::read(project.root.join("theirs.optixir")).unwrap();
    for is_plain in ["0", "1"] {
        project.env("GPU_BUILD_PLAIN", is_plain);
        for more in ["keep", "flag=-rdc=true"] {
            let built = project.build(&["file=optix.cu", "archs=80-virtual", "formats=ptx", more]);
            assert_has(
                built.text("optix.sm_80.ptx"),
                &["__raygen__main", "_optix_get_launch_index_x"],
            );
            assert_has(built.rust(), &["pub struct Params "]);
        }
        for how in [
            &["formats=optix-ir"][..],
            &["flag=--optix-ir"],
            &["flag=--optix-ir", "flag=-rdc=true"],
        ] {
            let built = project.build(&[&["file=optix.cu", "archs=80;90"], how].concat());
            assert_has(built.rust(), &["fn optix_ir(", "pub struct Params "]);
            let ours = built.image("optix.sm_80.optix_ir");
            assert_eq!(ours[..4], theirs[..4]);
            assert_ne!(ours, built.image("optix.sm_90.optix_ir"));
        }
    }
}

#[test]
fn machine_code_for_a_program_is_refused_with_the_cure() {
    let error = Project::with_cases(&["optix.cu"]).error(&["file=optix.cu", "archs=80"]);
    assert_has(error, &["_optix_get_launch_index_x", "OptiX", "Format::OptixIr"]);
}
