#pragma once
#include <corecrt.h>
_CRT_BEGIN_C_HEADER
void* malloc(size_t);
void free(void*);
void exit(int);
unsigned short _byteswap_ushort(unsigned short);
unsigned long _byteswap_ulong(unsigned long);
unsigned __int64 _byteswap_uint64(unsigned __int64);
int atexit(void (*)(void));
_CRT_END_C_HEADER
