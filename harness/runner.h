/* The runner: a child of the server that runs test after test in its own memory. */
#ifndef SUITECOV_RUNNER_H
#define SUITECOV_RUNNER_H

#include "server.h"

/* A job for the runner. It also brings what the runner must not keep where a test could get at it. */
struct Ticket {
    /* The offset of the job's inputs, or `END_OF_ROUND`. */
    u32 inputs;
    u32 map_address;
    int runner;
};

#define END_OF_ROUND (~0u)

/* A system call: its number, and its arguments. */
struct Call {
    long number, arguments[6];
};

/* runner.c: the only way in which a system call of the runner reaches the kernel. */
HIDDEN long __suitecov_gate(const struct Call *call);

#define GATE(number, ...) __suitecov_gate(&(struct Call){number, {__VA_ARGS__}})

/* runner.c: runs the jobs that come on one pipe, and replies on the other after each round. */
HIDDEN __attribute__((noreturn)) void __suitecov_become_runner(int tickets, int replies);

/* What becomes of a system call of a test. */
struct Answer {
    enum {
        /* The call was made, and the test goes on with `value` as its result. */
        RETURNS,
        /* The same, and the call has changed which memory is mapped. */
        RETURNS_REMAPPED,
        /* The call ends the test, with `value` as its wait status. */
        ENDS_TEST,
        NEEDS_FORK,
    } kind;
    long value;
};

/* runner_calls.c: makes a test's system call, if its effect can be undone or it has none. */
HIDDEN struct Answer __suitecov_answer_call(const struct Call *call);

#endif
