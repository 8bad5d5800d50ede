//! The optional parts of a managed toolkit, by the names that `toolkit install --with` takes.

/// Each component, and how the paths of its headers start below the toolkit's `include` folder.
const HEADERS: &[(&str, &[&str])] = &[
    ("cublas", &["cublas", "nvblas.h"]),
    ("cufft", &["cufft", "cudalibxt.h"]),
    ("cufile", &["cufile.h"]),
    ("cupti", &["cupti", "nvperf_", "cuda_stdint.h", "Openacc/cupti_", "Openmp/cupti_"]),
    ("curand", &["curand"]),
    ("cusolver", &["cusolver"]),
    ("cusparse", &["cusparse.h", "cusparse_v2.h"]),
    ("cuxxfilt", &["nv_decode.h"]),
    ("npp", &["npp.h", "nppcore.h", "nppdefs.h", "nppi.h", "nppi_", "npps.h", "npps_"]),
    ("nvjitlink", &["nvJitLink.h"]),
    ("nvjpeg", &["nvjpeg.h"]),
    ("nvml", &["nvml.h"]),
    ("nvtx", &["nvtx3/"]),
    ("opencl", &["CL/"]),
    ("profiler", &["cudaProfiler.h", "cuda_profiler_api.h"]),
    ("sanitizer", &["sanitizer.h", "sanitizer_"]),
];

/// Headers of products that NVIDIA ships apart from the toolkit, under names like those above.
const SEPARATE_PRODUCTS: &[&str] =
    &["cublasdx", "cublasmp", "cufftdx", "cufftMp", "curanddx", "cusolverdx", "cusolverMp"];

/// The component that brings a header, which is spelt as in its `#include`.
pub fn component_for_header(header: &str) -> Option<&'static str> {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| header.starts_with(start));
    if starts_with_any(SEPARATE_PRODUCTS) {
        return None;
    }
    HEADERS.iter().find(|(_, starts)| starts_with_any(starts)).map(|(component, _)| *component)
}

/// The component that brings a library, which is named as for `-l`.
pub fn component_for_library(name: &str) -> Option<&'static str> {
    component_for_header(&format!("{}.h", name.trim_end_matches("_static")))
}

#[cfg(test)]
mod tests {
    use super::component_for_header;

    #[test]
    fn a_header_names_the_component_that_brings_it() {
        let cases = [
            ("curand_kernel.h", "curand"),
            ("cublas_v2.h", "cublas"),
            ("cublasLt.h", "cublas"),
            ("cusolverDn.h", "cusolver"),
            ("nvtx3/nvToolsExt.h", "nvtx"),
            ("cuda_profiler_api.h", "profiler"),
        ];
        for (header, component) in cases {
            assert_eq!(component_for_header(header), Some(component), "{header}");
        }
    }

    #[test]
    fn a_header_that_no_component_brings_names_none() {
        // CUDA 13 has `nvToolsExt.h` only below `nvtx3`, so installing `nvtx` would not help.
        let headers = ["cuda_fp16.h", "cudnn.h", "cusparseLt.h", "cufftdx.hpp", "nvToolsExt.h", ""];
        for header in headers {
            assert_eq!(component_for_header(header), None, "{header}");
        }
    }
}
