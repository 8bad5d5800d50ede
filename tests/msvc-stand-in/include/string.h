#pragma once
#include <corecrt.h>
_CRT_BEGIN_C_HEADER
void* memcpy(void*, const void*, size_t);
void* memset(void*, int, size_t);
_CRT_END_C_HEADER
