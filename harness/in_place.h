/* The server's side of replay in place. */
#ifndef SUITECOV_IN_PLACE_H
#define SUITECOV_IN_PLACE_H

#include "setup.h"

/* A runner, and its results. All zeros mean that there is neither. */
struct InPlace {
    long runner;
    /* The server keeps both ends of the pipe for tickets, so that writing never raises SIGPIPE. */
    int tickets[2];
    /* The runner writes a byte here at the end of each round. */
    int replies;

    /* The runner has been given the rest of the batch, and has not yet replied. */
    int is_running;
    /* The results lie one after the other in the replay file. These are the bytes that the runner
     * has written in this batch, and those that the server has read. */
    u32 written, taken;
    /* The runner's CPU time at the end of the last job that the server has read. */
    u32 cpu_microseconds;

    /* The time that replay in place has saved, less what it has wasted. */
    long gain_microseconds;
};

/* Fills in a job of the batch from a run in place, and gives true. If the job must be
 * forked instead, it gives false, and no runner is left that the test could meet. */
HIDDEN int __suitecov_run_in_place(struct InPlace *self, volatile struct Control *control,
                                   u32 number);

/* Tells of a job that was forked. After enough of them, a runner is worth another try. */
HIDDEN void __suitecov_note_fork(struct InPlace *self, volatile struct Job *job);

/* Forgets the results of jobs that the validator has taken back. */
HIDDEN void __suitecov_end_batch(struct InPlace *self);

/* Waits until the validator has written. A runner that ends meanwhile is collected. */
HIDDEN void __suitecov_watch_idle_runner(struct InPlace *self);

#endif
