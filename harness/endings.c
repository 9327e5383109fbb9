/* Marks how a test ends, where the wait status cannot tell. */
#include "setup.h"

/* Slot 0, which follows the marks, records entry into the error function. */
#define RECORD_ERROR_HIT() PROBE(MARKS)

#define MARK_ABORT() \
    do { \
        if (is_test_process()) { \
            state->abort_call = OWN_CALL(); \
            PROBE(MARK_ABORTED); \
        } \
    } while (0)

/* Under a call goal, entering the error function ends the test. */
HIDDEN void __suitecov_error(void) {
    RECORD_ERROR_HIT();
    END_TEST(MARK_ERROR, 0);
}

#ifdef __x86_64__
#define ARGUMENTS_IN_REGISTERS
#else
#define ARGUMENTS_IN_REGISTERS __attribute__((regparm(2)))
#endif

/* The stub of each undefined function jumps here. */
HIDDEN ARGUMENTS_IN_REGISTERS void __suitecov_undefined(u32 number, u32 is_error_function) {
    if (is_error_function)
        RECORD_ERROR_HIT();
    END_TEST(MARK_UNDEFINED, number);
}

/* A loop that is endless by its text calls this, with a number that tells which loop it is. */
HIDDEN void __suitecov_endless(u32 loop) {
    if (setup->options & OPTION_UNDISTURBED)
        END_TEST(MARK_ENDLESS, loop);
}

WEAK void __VERIFIER_assume(int condition) {
    if (condition)
        return;

    if (is_test_process())
        state->abort_call = OWN_CALL();
    END_TEST(MARK_ASSUMED, 0);
}

/* The linker sends the program's own calls of these here (--wrap), and not those of the C library. */
extern int __real_main(int, char **, char **);
extern void __real_abort(void);
extern void __real___assert_fail(const char *, const char *, unsigned, const char *);
extern void __real___assert_perror_fail(int, const char *, unsigned, const char *);
extern void __real___assert(const char *, const char *, int);

/* The allocation takes the stack pointer to the stack that start.c has mapped. */
static __attribute__((noinline)) int main_on_moved_stack(int count, char **arguments,
                                                         char **environment) {
    void *gap = __builtin_alloca(setup->stack_offset);
    const int status = __real_main(count, arguments, environment);

    __asm__ volatile("" : : "r"(gap) : "memory");
    return status;
}

int __wrap_main(int count, char **arguments, char **environment) {
    int status = setup->stack_offset ? main_on_moved_stack(count, arguments, environment)
                                     : __real_main(count, arguments, environment);
    SET_MARK(MARK_RETURNED);
    return status;
}

/* These are weak because a call goal may name one of them. */
WEAK void __wrap_abort(void) {
    MARK_ABORT();

    /* A test in place has no handler, so the C library's four system calls could only end it. Its
     * runner takes this one for them. The kernel would refuse it, as no process has the number 0. */
    if (!state->pid)
        EARLY_CALL(SYS_TGKILL, 0, 0, SIGABRT);
    __real_abort();
}

WEAK void __wrap___assert_fail(const char *what, const char *file, unsigned line,
                               const char *function) {
    MARK_ABORT();
    __real___assert_fail(what, file, line, function);
}

WEAK void __wrap___assert_perror_fail(int error, const char *file, unsigned line,
                                      const char *function) {
    MARK_ABORT();
    __real___assert_perror_fail(error, file, line, function);
}

WEAK void __wrap___assert(const char *what, const char *file, int line) {
    MARK_ABORT();
    __real___assert(what, file, line);
}

/* This runs after the program's exit handlers and destructors, and never after _exit. */
static void mark_orderly_exit(void) {
    SET_MARK(MARK_ORDERLY);
}

static void (*last_destructor)(void)
    __attribute__((used, section(".fini_array.00000"))) = mark_orderly_exit;
