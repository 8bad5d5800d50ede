#pragma once
#include <corecrt.h>
#define NULL 0
#define offsetof(type, member) __builtin_offsetof(type, member)
