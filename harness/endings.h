/* Marks how a test ends, where the wait status cannot tell. */
#include "system.h"

/* A process that the test forked does not speak for it. */
static int is_test(void) {
    return (word)CALL(SYS_GETPID) == state[STATE_PID];
}

static void mark(word how, word detail) {
    if (is_test()) {
        state[STATE_MARK] = how;
        state[STATE_DETAIL] = detail;
    }
}

static void flag(word bit) {
    __atomic_fetch_or(state + STATE_FLAGS, bit, __ATOMIC_RELAXED);
}

static __attribute__((noreturn)) void end(word how, word detail) {
    mark(how, detail);
    leave(1);
}

/* Under a call goal, entering the error function ends the test. */
HIDDEN void __suitecov_error(void) {
    __suitecov_map[0] = 1;
    end(MARK_ERROR, 0);
}

#ifdef __x86_64__
#define IN_REGISTERS
#else
#define IN_REGISTERS __attribute__((regparm(2)))
#endif

/* The stub of each undefined function jumps here. */
HIDDEN IN_REGISTERS void __suitecov_undefined(word number, word is_error) {
    if (is_error)
        __suitecov_map[0] = 1;
    end(MARK_UNDEFINED, number);
}

/* The linker sends the program's own calls here (--wrap), and not those of the C library. */
extern int __real_main(int, char **, char **);
extern void __real_abort(void);
extern void __real___assert_fail(const char *, const char *, unsigned, const char *);
extern void __real___assert_perror_fail(int, const char *, unsigned, const char *);
extern void __real___assert(const char *, const char *, int);

int __wrap_main(int count, char **arguments, char **environment) {
    int status = __real_main(count, arguments, environment);
    if (is_test())
        flag(FLAG_RETURNED);
    return status;
}

/* These are weak because a call goal may name one of them. */
__attribute__((weak)) void __wrap_abort(void) {
    mark(MARK_ABORTED, 0);
    __real_abort();
}

__attribute__((weak)) void __wrap___assert_fail(const char *what, const char *file, unsigned line,
                                                const char *function) {
    mark(MARK_ABORTED, 0);
    __real___assert_fail(what, file, line, function);
}

__attribute__((weak)) void __wrap___assert_perror_fail(int error, const char *file, unsigned line,
                                                       const char *function) {
    mark(MARK_ABORTED, 0);
    __real___assert_perror_fail(error, file, line, function);
}

__attribute__((weak)) void __wrap___assert(const char *what, const char *file, int line) {
    mark(MARK_ABORTED, 0);
    __real___assert(what, file, line);
}

/* Runs after the program's exit handlers and destructors, and never after _exit. */
static void orderly(void) {
    if (is_test())
        flag(FLAG_ORDERLY);
}

static void (*last)(void) __attribute__((used, section(".fini_array.00000"))) = orderly;
