#pragma once
#include <corecrt.h>
_CRT_BEGIN_C_HEADER
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
_CRT_END_C_HEADER
#ifdef __cplusplus
extern "C++" {
template <class T> bool isfinite(T) throw();
template <class T> bool isinf(T) throw();
template <class T> bool isnan(T) throw();
}
#endif
