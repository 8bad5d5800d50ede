#include <corecrt.h>
#undef assert
#define assert(condition) ((void)0)
