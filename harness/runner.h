/* The runner: a child of the server that runs test after test in its own memory. */
#ifndef SUITECOV_RUNNER_H
#define SUITECOV_RUNNER_H

#include "setup.h"

/* A job for the runner. It also brings what the runner must not keep where a test could get at it. */
struct Ticket {
    /* The offset of the job's inputs, or `END_OF_ROUND`. */
    u32 inputs;
    u32 map_address;
    int runner;
};

#define END_OF_ROUND (~0u)

/* Runs the jobs that come on one pipe, and replies on the other after each round. */
HIDDEN __attribute__((noreturn)) void __suitecov_become_runner(int tickets, int replies);

#endif
