//! The `gpu-build` command, where this package's tests can find it.

fn main() -> std::process::ExitCode {
    gpu_build::__main()
}
