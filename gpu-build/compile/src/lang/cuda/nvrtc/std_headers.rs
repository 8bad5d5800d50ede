//! The standard headers for NVRTC, which has none.
//!
//! Those that kernels use most are written out, since CCCL's take a second to compile. The rest are
//! CCCL's `cuda/std` ones.

/// The types are the host C library's, so that mangled names are the same as under nvcc.
///
/// In CUDA 12.4, a header inside CCCL declares them too, with another `int64_t`. Sharing its guard
/// lets the first of the two stand.
const STDINT: &str = "#pragma once
#ifndef _LIBCUDACXX___CUDA_CSTDINT_PRELUDE_H
#define _LIBCUDACXX___CUDA_CSTDINT_PRELUDE_H
#define __GPU_BUILD_INT(T, FAST, N) typedef signed T int##N##_t, int_least##N##_t; typedef signed FAST int_fast##N##_t; \\
    typedef unsigned T uint##N##_t, uint_least##N##_t; typedef unsigned FAST uint_fast##N##_t;
__GPU_BUILD_INT(char, char, 8) __GPU_BUILD_INT(short, __GPU_BUILD_FAST, 16) __GPU_BUILD_INT(int, __GPU_BUILD_FAST, 32)
__GPU_BUILD_INT(__GPU_BUILD_LONG, __GPU_BUILD_LONG, 64)
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;
#endif
#define __GPU_BUILD_USE(N) using ::int##N##_t; using ::uint##N##_t;
#define __GPU_BUILD_USE_ALL(N) __GPU_BUILD_USE(N) __GPU_BUILD_USE(_least##N) __GPU_BUILD_USE(_fast##N)
#define __GPU_BUILD_INTS __GPU_BUILD_USE_ALL(8) __GPU_BUILD_USE_ALL(16) __GPU_BUILD_USE_ALL(32) __GPU_BUILD_USE_ALL(64) \\
    __GPU_BUILD_USE(ptr) __GPU_BUILD_USE(max)
namespace std { __GPU_BUILD_INTS using ::size_t; using ::ptrdiff_t; }
";

const STDINT_LIMITS: &str = "\
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807 - 1)
#define INT64_MAX 9223372036854775807
#define UINT64_MAX 18446744073709551615U
#define SIZE_MAX UINT64_MAX
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
";

/// CCCL's own would define `int64_t` as another type.
const CCCL_STDINT: &str = "#pragma once
#include <stdint.h>
namespace cuda { namespace std { __GPU_BUILD_INTS } }
";

/// It may be included again, to bring `offsetof` back.
const STDDEF: &str = "\
namespace std { using ::size_t; using ::ptrdiff_t; typedef decltype(nullptr) nullptr_t; }
#ifndef offsetof
#define offsetof(T, member) ((size_t)__INTADDR__(&((T*)0)->member))
#endif
";

const FLOAT: &str = "#pragma once
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_EPSILON 1.1920928955078125e-7F
#define FLT_MIN 1.17549435082228750797e-38F
#define FLT_MAX 3.40282346638528859812e+38F
#define DBL_MANT_DIG 53
#define DBL_EPSILON 2.22044604925031308085e-16
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
";

const MATH_CONSTANTS: &str = "#pragma once
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#define HUGE_VAL double(INFINITY)
#define HUGE_VALF INFINITY
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
";

/// NVRTC's built-in `assert` ignores `NDEBUG`. As in C, each inclusion looks at that macro again.
const ASSERT: &str = "#include <stddef.h>
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __func__, sizeof(char)))
#endif
";

/// NVRTC has these built in, at global scope.
const MATH_FUNCTIONS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs \
    fdim floor fma fmax fmin fmod frexp hypot isfinite isinf isnan ldexp lgamma llrint llround log log10 log1p log2 lrint lround \
    modf nearbyint nextafter pow remainder rint round signbit sin sinh sqrt tan tanh tgamma trunc";

/// NVRTC has built in what these headers declare for device code.
const BUILT_IN: [&str; 6] = ["stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring"];

const FROM_CCCL: [&str; 9] = [
    "type_traits",
    "limits",
    "utility",
    "array",
    "tuple",
    "bit",
    "climits",
    "functional",
    "concepts",
];

/// Lists each header's name and text.
pub(super) fn all() -> Vec<(&'static str, String)> {
    let include = |name: &str| format!("#include <{name}>\n");
    let math: String = MATH_FUNCTIONS.split(' ').map(|name| format!("using ::{name};")).collect();
    let mut headers = vec![
        ("stdint.h", stdint()),
        ("cstdint", include("stdint.h")),
        ("cuda/std/cstdint", CCCL_STDINT.into()),
        ("stddef.h", STDDEF.into()),
        ("cstddef", include("stddef.h")),
        ("math.h", format!("{MATH_CONSTANTS}namespace std {{ {math} }}\n")),
        ("cmath", include("math.h")),
        ("float.h", FLOAT.into()),
        ("cfloat", include("float.h")),
        ("limits.h", include("cuda/std/climits")),
        ("assert.h", ASSERT.into()),
        ("cassert", ASSERT.into()),
    ];
    headers.extend(BUILT_IN.map(|name| (name, include("stddef.h"))));
    headers.extend(FROM_CCCL.map(|name| (name, from_cccl(name))));
    headers.push(("initializer_list", String::new()));
    headers
}

fn stdint() -> String {
    let mut text = STDINT
        .replace("__GPU_BUILD_LONG", if cfg!(windows) { "long long" } else { "long" })
        .replace("__GPU_BUILD_FAST", if cfg!(windows) { "int" } else { "long" });
    // CCCL may have defined some of the limits already.
    for definition in STDINT_LIMITS.lines() {
        let name = definition.split(' ').nth(1).unwrap_or_default();
        text += &format!("#undef {name}\n{definition}\n");
    }
    text
}

/// CCCL in CUDA 12 defines `offsetof` without looking whether it is defined.
fn from_cccl(name: &str) -> String {
    format!(
        "#include <stdint.h>
#undef offsetof
#include <cuda/std/{name}>
#include <stddef.h>
namespace cuda {{ namespace std {{}} }}
namespace std {{ using namespace ::cuda::std; }}
"
    )
}
