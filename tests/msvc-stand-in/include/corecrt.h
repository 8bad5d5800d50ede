/* The headers in this folder declare the little of the C and C++ libraries that CUDA's own need. */
#pragma once
#define _ACRTIMP
#define _CRTIMP
#define __CRTDECL __cdecl
typedef unsigned __int64 size_t;
typedef __int64 ptrdiff_t;
typedef long clock_t;
#ifdef __cplusplus
#define _CRT_BEGIN_C_HEADER extern "C" {
#define _CRT_END_C_HEADER }
#else
#define _CRT_BEGIN_C_HEADER
#define _CRT_END_C_HEADER
#endif
