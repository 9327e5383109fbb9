/* The system calls that a test may make in place. */
#ifndef SUITECOV_RUNNER_CALLS_H
#define SUITECOV_RUNNER_CALLS_H

#include "gate.h"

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

/* Makes a test's system call, if its effect can be undone or it has none. */
HIDDEN struct Answer __suitecov_answer_call(const struct Call *call);

#endif
