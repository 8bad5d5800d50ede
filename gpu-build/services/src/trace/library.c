// Preloaded into a tool, this logs each path that the tool opens or looks for.
//
// The log is the file that GPU_BUILD_TRACE names. A record is a letter, the program's name, a NUL,
// an absolute path and a NUL. `record.rs` beside this file explains the letters.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

// The headers that declare these also declare the functions below, each in its own way.
long syscall(long, ...);
char *getenv(const char *);
int snprintf(char *, size_t, const char *, ...);
char *canonicalize_file_name(const char *);
void free(void *);

enum { LONGEST_PATH = 4096, LONGEST_NAME = 32 };

// A tool may clear its environment later.
static char log_path[LONGEST_PATH];

static long read_link(const char *link, char *target) {
    return syscall(SYS_readlinkat, AT_FDCWD, link, target, LONGEST_PATH);
}

// The log is opened for each record, because a tool may close descriptors that it does not know.
static void record(char kind, int folder, const char *path) {
    if (!log_path[0] || !path || !path[0] || strlen(path) >= LONGEST_PATH) return;
    int saved_errno = errno;
    char text[LONGEST_NAME + 2 * LONGEST_PATH + 8];
    long length = 1 + snprintf(text, LONGEST_NAME + 2, "%c%.32s", kind, program_invocation_short_name);
    if (path[0] != '/') {
        char link[32] = "/proc/self/cwd";
        if (folder != AT_FDCWD) snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        long folder_length = read_link(link, text + length);
        length += folder_length > 0 ? folder_length : 0;
        text[length++] = '/';
    }
    length = stpcpy(text + length, path) + 1 - text;
    long log = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log >= 0) {
        // Half a record would hide what was lost. Without the log, the run counts as not traced.
        if (syscall(SYS_write, log, text, length) != length) syscall(SYS_unlinkat, AT_FDCWD, log_path, 0);
        syscall(SYS_close, log);
    }
    errno = saved_errno;
}

static void record_call(char kind, int has_failed, int folder, const char *path) {
    if (!has_failed) record(kind, folder, path);
    else if (kind != 'W' && (errno == ENOENT || errno == ENOTDIR)) record('A', folder, path);
}

__attribute__((constructor)) static void start(void) {
    const char *log = getenv("GPU_BUILD_TRACE");
    if (!log || strlen(log) >= LONGEST_PATH) return;
    strcpy(log_path, log);
    // For a script, the first is the script and the second its interpreter.
    record('P', AT_FDCWD, (const char *)getauxval(AT_EXECFN));
    char program[LONGEST_PATH + 1] = "";
    read_link("/proc/self/exe", program);
    record('P', AT_FDCWD, program);
}

#define BY_FLAGS ((flags & O_ACCMODE) != O_RDONLY ? 'W' : flags & O_DIRECTORY ? 'F' : 'R')
#define BY_MODE (mode[0] == 'r' && !strchr(mode, '+') ? 'R' : 'W')

// Defines a function that calls the C library's, and records its `path`.
#define WRAP(type, name, parameters, arguments, failure, kind, folder) \
    type name parameters {                                             \
        static type(*real) parameters;                                 \
        if (!real) real = dlsym(RTLD_NEXT, #name);                     \
        type result = real arguments;                                  \
        record_call(kind, result == failure, folder, path);            \
        return result;                                                 \
    }

// The optional argument of `open` is passed as a fixed one would be, on every Linux target of CUDA.
#define OPEN(name) WRAP(int, name, (const char *path, int flags, int mode), (path, flags, mode), -1, BY_FLAGS, AT_FDCWD)
#define OPEN_AT(name) WRAP(int, name, (int at, const char *path, int flags, int mode), (at, path, flags, mode), -1, BY_FLAGS, at)
#define STREAM(name) WRAP(void *, name, (const char *path, const char *mode, void *old), (path, mode, old), 0, BY_MODE, AT_FDCWD)
#define LOOK(name) WRAP(int, name, (const char *path, void *a), (path, a), -1, 'F', AT_FDCWD)
#define LOOK_AT(name) WRAP(int, name, (int at, const char *path, void *a, void *b, void *c), (at, path, a, b, c), -1, 'F', at)

// Programs that were linked with glibc before 2.33 call these for `stat`. A newer glibc hides its own
// from `dlsym`. On 64-bit Linux they fill in the same struct as the system call does.
static int look(int at, const char *path, void *facts, int flags) {
    int result = syscall(SYS_newfstatat, at, path, facts, flags);
    record_call('F', result == -1, at, path);
    return result;
}
#define OLD_LOOK(name, flags) int name(int version, const char *path, void *facts) { return look(AT_FDCWD, path, facts, flags); }
#define OLD_LOOK_AT(name) int name(int version, int at, const char *path, void *facts, int flags) { return look(at, path, facts, flags); }

OPEN(open) OPEN(open64) OPEN(__open_2) OPEN(__open64_2)
OPEN_AT(openat) OPEN_AT(openat64) OPEN_AT(__openat_2) OPEN_AT(__openat64_2)
STREAM(fopen) STREAM(fopen64) STREAM(freopen) STREAM(freopen64)
LOOK(stat) LOOK(stat64) LOOK(lstat) LOOK(lstat64) LOOK(access) LOOK(eaccess) LOOK(euidaccess)
LOOK_AT(fstatat) LOOK_AT(fstatat64) LOOK_AT(faccessat)
OLD_LOOK(__xstat, 0) OLD_LOOK(__xstat64, 0)
OLD_LOOK(__lxstat, AT_SYMLINK_NOFOLLOW) OLD_LOOK(__lxstat64, AT_SYMLINK_NOFOLLOW)
OLD_LOOK_AT(__fxstatat) OLD_LOOK_AT(__fxstatat64)
WRAP(void *, opendir, (const char *path), (path), 0, 'L', AT_FDCWD)

// Rust calls this whenever the symbol exists, although the C library may lack it.
int statx(int at, const char *path, int flags, unsigned mask, void *facts) {
    int result = syscall(SYS_statx, at, path, flags, mask, facts);
    record_call('F', result == -1, at, path);
    return result;
}

// gcc opens a system header by its real path. `dlsym` could give an obsolete version of this function.
char *realpath(const char *path, char *buffer) {
    char *real = canonicalize_file_name(path);
    record_call('F', !real, AT_FDCWD, path);
    if (!real || !buffer) return real;
    snprintf(buffer, LONGEST_PATH, "%s", real);
    free(real);
    return buffer;
}
