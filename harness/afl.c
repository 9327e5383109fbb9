/* The driver and the input functions for AFL++. Each function takes as many bytes of the test case as
 * its type has in the task. With SUITECOV_PRINT set, the program runs once on standard input, and each
 * value is printed as an <input> on descriptor 3.
 * Tasks define their own read or exit, so this uses names that they have no reason to. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#ifndef TASK_BITS
#define TASK_BITS 64
#endif
/* What the heap and the C library keep of a run is bounded by starting a new process this often. */
#define RUNS_FOR_A_PROCESS 1000

/* AFL++'s runtime, as its macros __AFL_LOOP and __AFL_FUZZ_TESTCASE_BUF use it. This file is compiled
 * without them, so that its own branches are no coverage. */
int __afl_persistent_loop(unsigned runs);
extern unsigned char *__afl_fuzz_ptr;
extern unsigned *__afl_fuzz_len;
int __afl_sharedmem_fuzzing = 1;
__attribute__((used)) static const char *volatile persistent_signature = "##SIG_AFL_PERSISTENT##";

/* The program's main, and the bounds of its variables. */
int suitecov_main(int count, char **arguments);
extern char __start_suitecov_data[] WEAK, __stop_suitecov_data[] WEAK;
extern char __start_suitecov_bss[] WEAK, __stop_suitecov_bss[] WEAK;

static unsigned char standard_input[1 << 20];
static const unsigned char *bytes;
static long length, used;
static int prints;
static void *end_of_run[5];

__attribute__((noreturn, noinline)) static void leave(void) {
    __builtin_longjmp(end_of_run, 1);
}

/* Tasks exit or abort on any input that they do not want, which ends the run and is no crash. */
void __wrap_exit(void) { leave(); }
void __wrap__Exit(void) { leave(); }
void __wrap_abort(void) { leave(); }
void __wrap___assert_fail(void) { leave(); }

/* AFL++'s fork server leaves the tester's process group, and its child stops itself between runs, so
 * nobody else would end them. This runs in the server before AFL++'s runtime, and again in each child. */
__attribute__((constructor(101))) static void end_with_parent(void) {
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
}

static void run(int count, char **arguments) {
    bytes = __afl_fuzz_ptr ? __afl_fuzz_ptr : standard_input;
    length = __afl_fuzz_ptr ? (long)*__afl_fuzz_len : syscall(SYS_read, 0, standard_input, sizeof standard_input);
    used = 0;

    if (!__builtin_setjmp(end_of_run))
        suitecov_main(count, arguments);
}

int main(int count, char **arguments) {
    end_with_parent();

    prints = getenv("SUITECOV_PRINT") != NULL;
    if (prints) {
        alarm(1);
        run(count, arguments);
        syscall(SYS_exit_group, 0);
    }

    const size_t data_bytes = (size_t)(__stop_suitecov_data - __start_suitecov_data);
    char *initial_data = __builtin_alloca(data_bytes + 1);
    __builtin_memcpy(initial_data, __start_suitecov_data, data_bytes);

    while (__afl_persistent_loop(RUNS_FOR_A_PROCESS)) {
        run(count, arguments);
        __builtin_memcpy(__start_suitecov_data, initial_data, data_bytes);
        __builtin_memset(__start_suitecov_bss, 0, (size_t)(__stop_suitecov_bss - __start_suitecov_bss));
    }
    return (int)syscall(SYS_exit_group, 0);
}

static void take(void *value, long size) {
    if (used + size > length)
        leave();
    for (long at = 0; at < size; at++)
        ((unsigned char *)value)[at] = bytes[used++];
}

/* The bytes of a type in the task, whose `long` may be narrower than this program's. */
#define TASK_BYTES(type) _Generic((type)0, long: TASK_BITS / 8, unsigned long: TASK_BITS / 8, default: (int)sizeof(type))

#define PRINT(format, value) (prints && dprintf(3, "<input>" format "</input>\n", value))

#define INTEGER(name, type, class) \
    WEAK long long __VERIFIER_nondet_##name(void) { \
        unsigned long long bits = 0; \
        take(&bits, TASK_BYTES(type)); \
        if (TASK_BYTES(type) < (int)sizeof(type) && !((type)-1 > 0)) \
            bits = (unsigned long long)(int)bits; \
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
        leave();
}

WEAK void __VERIFIER_error(void) {
    leave();
}

WEAK void __VERIFIER_atomic_begin(void) {}
WEAK void __VERIFIER_atomic_end(void) {}
