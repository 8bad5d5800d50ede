#pragma once
#include <corecrt.h>
_CRT_BEGIN_C_HEADER
int printf(const char*, ...);
_CRT_END_C_HEADER
