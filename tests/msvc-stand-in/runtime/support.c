/* What Rust's programs and NVIDIA's static runtime take from Microsoft's static start-up library. */
#define SECTION(name) __attribute__((section(name), used))
typedef void (*Function)(void);

/* The linker sorts sections by name, so these bracket the constructors and the thread callbacks. */
SECTION(".CRT$XCA") const Function constructors_start = 0;
SECTION(".CRT$XCZ") const Function constructors_end = 0;
SECTION(".CRT$XLA") const Function callbacks_start = 0;
SECTION(".CRT$XLZ") const Function callbacks_end = 0;

void run_initialisers(void) {
    for (const Function* volatile next = &constructors_start; next != &constructors_end; ++next) {
        if (*next) (*next)();
    }
}

int _DllMainCRTStartup(void* module, unsigned long reason, void* reserved) {
    enum { PROCESS_ATTACH = 1 };
    if (reason == PROCESS_ATTACH) run_initialisers();
    return 1;
}

/* The image's directory of thread-local storage. */
SECTION(".tls") char _tls_start = 0;
SECTION(".tls$ZZZ") char _tls_end = 0;
unsigned long _tls_index;
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &callbacks_start + 1};

static Function exit_functions[256];
static unsigned exit_function_count;

int atexit(Function function) {
    if (exit_function_count == sizeof exit_functions / sizeof *exit_functions) return 1;
    exit_functions[exit_function_count++] = function;
    return 0;
}

void run_exit_functions(void) {
    while (exit_function_count) exit_functions[--exit_function_count]();
}

int _fltused = 1;
/* Rust's panics name this table, and nothing calls through it. */
const void* type_info_table[1] __asm__("??_7type_info@@6B@");

/* Code from Microsoft's compiler checks its stack with these. Here every check passes. */
unsigned long long __security_cookie;
void __security_check_cookie(unsigned long long cookie) {}
int __GSHandlerCheck(void) { return 1; }

/* These guard the first use of a function's static variable. They are right for one thread. */
__declspec(thread) int _Init_thread_epoch = -2;
void _Init_thread_header(int* guard) { if (*guard == 0) *guard = -1; }
void _Init_thread_footer(int* guard) { *guard = _Init_thread_epoch; }

/* Wine lacks this function, which NVIDIA's runtime names. */
static void* no_mapping(void) { return 0; }
void* __imp_CreateFileMappingNumaA = no_mapping;
