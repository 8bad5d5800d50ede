//! The `gpu-build` command.

fn main() -> std::process::ExitCode {
    gpu_build::__main()
}
