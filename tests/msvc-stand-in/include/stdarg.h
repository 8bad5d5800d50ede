#pragma once
#include <corecrt.h>
typedef char* va_list;
_CRT_BEGIN_C_HEADER
void __va_start(va_list*, ...);
_CRT_END_C_HEADER
/* Each argument takes eight bytes of the stack. */
#define va_start(list, last) __va_start(&list, last)
#define va_arg(list, type) (*(type*)((list += 8) - 8))
#define va_end(list) ((void)0)
