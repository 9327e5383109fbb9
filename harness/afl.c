/* The input functions for AFL++: each takes as many bytes from standard input as its type has.
 * With SUITECOV_PRINT set, it also prints each value as an <input> on descriptor 3.
 * Tasks define their own read or exit, so this uses names that they have no reason to. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

static unsigned char bytes[1 << 20];
static long length = -1, used;
static int prints;

/* Tasks abort on any input that they do not want, which is no crash. */
static void leave(int signal) {
    (void)signal;
    syscall(SYS_exit_group, 0);
}

__attribute__((constructor)) static void start(void) {
    signal(SIGABRT, leave);
    prints = getenv("SUITECOV_PRINT") != NULL;
    if (prints)
        alarm(1);
}

static void take(void *value, long size) {
    if (length < 0)
        length = syscall(SYS_read, 0, bytes, sizeof bytes);
    if (used + size > length)
        leave(0);
    for (long at = 0; at < size; at++)
        ((unsigned char *)value)[at] = bytes[used++];
}

#define PRINT(format, value) (prints && dprintf(3, "<input>" format "</input>\n", value))

#define INTEGER(name, type, class) \
    WEAK long long __VERIFIER_nondet_##name(void) { \
        unsigned long long bits = 0; \
        take(&bits, sizeof(type)); \
        const long long value = (type)((type)2 == 1 ? bits & 1 : bits); \
        (void)((type)-1 > 0 ? PRINT("%llu", value) : PRINT("%lld", value)); \
        return value; \
    }
#ifdef __x86_64__
#define WIDE(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return (type)-1 > 0 ? (type)(unsigned long long)__VERIFIER_nondet_ulonglong() : (type)__VERIFIER_nondet_longlong(); \
    }
#else
#define WIDE(name, type, class)
#endif
typedef float real_FLOAT;
typedef double real_DOUBLE;
#define REAL(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        real_##class value; \
        take(&value, sizeof value); \
        (void)PRINT("%a", (double)value); \
        return value; \
    }
#define ADDRESS(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return (type)(unsigned long)__VERIFIER_nondet_ulong(); \
    }
#define ADDRESS_OR_STRING ADDRESS
#define STRING(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        (void)PRINT("%s", "\"\""); \
        return ""; \
    }
#define BYTES(name, type, class) \
    WEAK void __VERIFIER_nondet_##name(type *block, unsigned long size) { \
        while (size--) \
            *block++ = (type)__VERIFIER_nondet_uchar(); \
    }
#include "inputs.def"

WEAK void __VERIFIER_assume(int condition) {
    if (!condition)
        leave(0);
}

WEAK void __VERIFIER_error(void) {
    leave(0);
}

WEAK void __VERIFIER_atomic_begin(void) {}
WEAK void __VERIFIER_atomic_end(void) {}
