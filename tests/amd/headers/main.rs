//! gpu-runtime's declarations of HIP agree with AMD's headers.
//!
//! Triton's wheels have those, and `cargo xtask amd` lists their folders in `HIP_HEADERS`.

#[path = "../../../gpu-runtime/src/hip/declarations.rs"]
mod declarations;

use std::io::Write;
use std::mem::offset_of;
use std::path::Path;
use std::process::{Command, Stdio};

use declarations::{Handle, Properties, constants, functions};

const PRELUDE: &str = "
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <cstddef>
#include <tuple>
template <class... P> std::tuple<P...> parameters(hipError_t (*)(P...));
#define PARAMETERS(f) decltype(parameters(f))
#define PARAMETER(f, i) std::tuple_element_t<i, PARAMETERS(f)>
#define POINTEE(f, i) std::remove_pointer_t<PARAMETER(f, i)>
";

/// What C++ can say of the type that a Rust type stands for.
trait Declared: Sized {
    fn claim(at: &str) -> String {
        format!(
            "std::is_convertible_v<PARAMETER({at}), int> && sizeof(PARAMETER({at})) == {}",
            size_of::<Self>()
        )
    }
}

impl Declared for u8 {}
impl Declared for u32 {}
impl Declared for usize {}

impl Declared for *const u8 {
    fn claim(at: &str) -> String {
        format!("std::is_same_v<PARAMETER({at}), const char*>")
    }
}

impl<T> Declared for *mut T {
    fn claim(at: &str) -> String {
        let is_opaque = std::any::type_name::<Self>() == std::any::type_name::<Handle>();
        let size = if is_opaque {
            String::new()
        } else {
            format!("&& sizeof(POINTEE({at})) == {}", size_of::<T>())
        };
        format!("std::is_pointer_v<PARAMETER({at})> {size}")
    }
}

fn claims() -> Vec<String> {
    let mut claims = vec![format!("sizeof(hipDeviceProp_tR0600) == {}", size_of::<Properties>())];
    macro_rules! members {
        ($($ours:ident: $theirs:ident),*) => {$(
            claims.push(format!("offsetof(hipDeviceProp_tR0600, {}) == {}", stringify!($theirs), offset_of!(Properties, $ours)));
        )*};
    }
    members!(
        name: name, shared_mem_per_block: sharedMemPerBlock, max_threads_dim: maxThreadsDim, max_grid_size: maxGridSize,
        multi_processor_count: multiProcessorCount, l2_cache_size: l2CacheSize,
        max_threads_per_multi_processor: maxThreadsPerMultiProcessor, gcn_arch_name: gcnArchName
    );
    macro_rules! of_constants {
        ($($name:ident = $value:literal,)*) => { $(claims.push(format!("{} == {}", stringify!($name), $value));)* };
    }
    constants!(of_constants);
    macro_rules! of_functions {
        ($(fn $name:ident($($parameter:ident: $ty:ty),*);)*) => {$(
            let (name, each) = (stringify!($name), <[fn(&str) -> String]>::to_vec(&[$(<$ty>::claim),*]));
            claims.push(format!("std::tuple_size_v<PARAMETERS({name})> == {}", each.len()));
            claims.extend(each.iter().enumerate().map(|(index, claim)| claim(&format!("{name}, {index}"))));
        )*};
    }
    functions!(of_functions);
    claims
}

/// The compiler's errors.
fn refute(folder: &Path, claims: &[String]) -> String {
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-fsyntax-only", "-w", "-xc++", "-", "-I"]).arg(folder);
    let mut child = compiler.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let assertions = String::from_iter(
        claims.iter().map(|claim| format!("static_assert({claim}, {claim:?});\n")),
    );
    write!(child.stdin.take().unwrap(), "{PRELUDE}{assertions}").unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
}

#[test]
#[ignore = "`cargo xtask amd` fetches the headers"]
fn the_declarations_are_those_of_the_headers() {
    for folder in std::env::split_paths(&std::env::var_os("HIP_HEADERS").unwrap()) {
        let errors = refute(&folder, &claims());
        assert!(errors.is_empty(), "in {}: {errors}", folder.display());
        assert!(refute(&folder, &[<*mut u32>::claim("hipDeviceGetLimit, 0")]).contains("static"));
    }
}
