//! The checks of `doctor` for AMD's GPUs.

use std::ffi::c_int;
use std::path::PathBuf;

use model::text::list;
use services::env::Env;
use services::scratch::Scratch;
use services::toolkit::shared_library::Library;

use crate::settings::Build;

const NAMES: &[&str] = match cfg!(windows) {
    true => &["amdhip64_7.dll", "amdhip64_6.dll"],
    false => &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"],
};

/// Opens the library that gpu-runtime would, and asks it for the GPUs.
pub(super) fn hip(env: &Env) -> Result<String, String> {
    const CURE: &str = "Builds need none. To launch, install HIP 6 or later, and put its folder on the library path or in ROCM_PATH";
    let lib = if cfg!(windows) { "bin" } else { "lib" };
    let chosen = env.var_os("ROCM_PATH").map(|root| PathBuf::from(root).join(lib));
    let folders = chosen.into_iter().chain([PathBuf::new(), "/opt/rocm/lib".into()]);
    let mut paths = folders.flat_map(|folder| NAMES.iter().map(move |name| folder.join(name)));
    let found = paths.find_map(|path| Some((Library::open(&path).ok()?, path)));
    let (library, path) =
        found.ok_or(format!("none of {} could be loaded\n{CURE}", list(NAMES)))?;
    let path = path.display();

    type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the types are those in HIP's header, and the pointers are valid. The first function came with HIP 6, and
    // is not called.
    unsafe {
        let query = |name| {
            library
                .function::<Query>(name)
                .map_err(|_| format!("{path} is older than HIP 6\n{CURE}"))
        };
        query("hipGetDevicePropertiesR0600")?;
        query("hipRuntimeGetVersion")?(&mut version);
        query("hipGetDeviceCount")?(&mut count);
    }
    if count == 0 {
        return Err(format!(
            "{path} sees no GPU. Check HIP_VISIBLE_DEVICES, and that you may open /dev/kfd, as members of the group `render` may"
        ));
    }
    Ok(format!("HIP {}.{} in {path} sees {count}", version / 10_000_000, version / 100_000 % 100))
}

/// Compiles a kernel in HIP for these GPUs.
pub(super) fn try_kernel(gpus: &[String]) -> Result<String, String> {
    let compile = || {
        let scratch = Scratch::new(&std::env::temp_dir())?;
        let source = "#include <hip/hip_runtime.h>\n__global__ void k(float* x) { *x = sinf(*x); }";
        Build::new()
            .out_dir(scratch.path())
            .archs(gpus.join(";"))
            .source("check.hip", source)
            .compile()
    };
    compile()
        .map(|_| "a kernel in HIP is compiled for them".to_owned())
        .map_err(|error| error.to_string())
}
