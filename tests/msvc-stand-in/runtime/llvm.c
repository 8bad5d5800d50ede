/* An LLVM-C.dll for Wine, which forwards each call to the LLVM of the Linux machine below. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/* gpu-build passes only integers and pointers, and no more than eight. */
typedef uintptr_t Word;
#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h
#define WINDOWS __attribute__((ms_abi))

/* LLVM calls its two handlers by Linux's convention. Each is the same function for every context. */
static void(WINDOWS* on_diagnostic)(Word, Word);
static void(WINDOWS* on_fatal_error)(Word);
static void diagnostic(Word info, Word data) { on_diagnostic(info, data); }
static void fatal_error(Word reason) { on_fatal_error(reason); }

static __attribute__((noinline)) Word call(const char* name, Word (**real)(PARAMETERS), PARAMETERS) {
    if (!*real) *real = dlsym(dlopen(LIBRARY, RTLD_NOW), name);
    if (!strcmp(name, "LLVMContextSetDiagnosticHandler")) on_diagnostic = (void*)b, b = (Word)diagnostic;
    if (!strcmp(name, "LLVMInstallFatalErrorHandler")) on_fatal_error = (void*)a, a = (Word)fatal_error;
    return (*real)(a, b, c, d, e, f, g, h);
}

#define FORWARD(name)                                      \
    WINDOWS Word forward_##name(PARAMETERS) {              \
        static Word (*real)(PARAMETERS);                   \
        return call(#name, &real, a, b, c, d, e, f, g, h); \
    }
#include "functions.h"
