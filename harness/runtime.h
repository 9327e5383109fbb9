/* What the modules of the harness share. The harness has no variables among the program's, so that a
 * stray write near those cannot hit any. */
#ifndef SUITECOV_RUNTIME_H
#define SUITECOV_RUNTIME_H

#include "protocol.h"
#include "system.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/* The state of the running test, and the extra bytes that follow it. */
#define state ((volatile struct State *)STATE_ADDRESS)
#define extra_bytes_of_state ((volatile char *)(state + 1))

static inline const struct InputsHeader *test_inputs(void) {
    return (const struct InputsHeader *)(unsigned long)state->inputs;
}

/* This is the same instruction as the probes in the program, for a word of the coverage map. The
 * validator puts the secret address and value into it, so neither is ever in a register or on the
 * stack, where the program could come across them. */
#define PROBE(word) \
    __asm__ volatile("movl %0, %c1" \
                     : \
                     : "i"(PLACEHOLDER_VALUE), "i"(PLACEHOLDER_ADDRESS - 4 * MARKS + 4 * (word)) \
                     : "memory")

/* A process that the test has forked does not speak for it. */
static inline int is_test_process(void) {
    return !state->pid || (u32)CALL(SYS_GETPID) == state->pid;
}

#define SET_MARK(mark) \
    do { \
        if (is_test_process()) \
            PROBE(mark); \
    } while (0)

/* Ends the process, and says why if it is the test's own. */
#define END_TEST(mark, function) \
    do { \
        if (is_test_process()) { \
            state->last_function = (function); \
            PROBE(mark); \
        } \
        exit_process(1); \
    } while (0)

/* The linker puts this name at the first byte of the executable. */
extern const char __ehdr_start[] HIDDEN;

/* Names an instruction in a way that does not depend on where the executable is loaded. It gives
 * zero for one that is too far away to be the executable's. */
static inline u32 offset_in_executable(unsigned long address) {
    const unsigned long offset = address - (unsigned long)__ehdr_start;
    return offset >> 30 ? 0 : (u32)offset;
}

/* The last byte of the call that has led to the function in which this stands. */
#define OWN_CALL() offset_in_executable((unsigned long)__builtin_return_address(0) - 1)

/* trace.c: adds an event to the trace, if one is kept. */
HIDDEN void __suitecov_record_event(u32 subject, u32 function, u32 call);

/* guide.c: notes which function reads an input, in a build for the generator. */
HIDDEN void __suitecov_note_type(u32 input, u32 function);

#endif
