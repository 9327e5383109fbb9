/* What the modules that start tests share. Each of them calls only those after it:
 * start.c, server.c, in_place.c, runner.c, runner_calls.c, and then gate.c and stacks.c. */
#ifndef SUITECOV_SETUP_H
#define SUITECOV_SETUP_H

#include "runtime.h"

/* What every test starts from. It is read-only from the first batch on, and holds no secret. */
struct Setup {
    /* The floating-point and vector registers of a new process, as `xrstor` and `fxrstor` read them. */
    struct {
        u16 x87_control, x87_others[11];
        u32 sse_control;
        char others[548];
    } registers;
    /* The program's stack pointer at the moment when the server took over. */
    unsigned long program_stack;
    /* How far below that stack `main` runs. */
    unsigned long stack_offset;
    u32 options;

    /* The sizes of the parts of the state file, as `Control` has them. */
    u32 map_bytes, extra_bytes, trace_capacity;
    const char *inputs;
    /* Where the C library keeps the id of the thread. */
    int *thread_id;
    int server_id;
    unsigned long heap_end;

    struct WatchSettings watch;

    struct RestorePlan plan;
    struct RestoreStep steps[MAX_RESTORE_STEPS];
};
_Static_assert(sizeof(struct Setup) <= PAGE_BYTES, "the setup has one page");

#define setup ((struct Setup *)SETUP_ADDRESS)

/* The shared files as the server sees them. No test inherits these mappings. */
struct Server {
    volatile struct Control *control;
    /* The state file, from the coverage map on. */
    volatile char *record;
};

/* The jobs of the batch, which follow `Control` in its file. */
static inline volatile struct Job *jobs_of(volatile struct Control *control) {
    return (volatile struct Job *)(control + 1);
}

/* The size of what a test leaves in the state file after its coverage map, without its trace. */
static inline u32 state_bytes(void) {
    return sizeof(struct State) + setup->extra_bytes;
}

static inline u32 record_bytes(void) {
    return setup->map_bytes + state_bytes();
}

/* Clears all that the last test could write to in the state file, and names the next one's inputs. */
static inline void reset_state(volatile void *map, u32 inputs_offset) {
    fill_bytes(map, 0, setup->map_bytes);
    fill_bytes(state, 0, (state_bytes() + PAGE_BYTES - 1) & -PAGE_BYTES);

    state->inputs = (unsigned long)(setup->inputs + inputs_offset);
    state->trace_capacity = setup->trace_capacity;
    state->trace_offset = state_bytes();
}

static inline void say(char message) {
    if (EARLY_CALL(SYS_WRITE, FD_CHANNEL, &message, 1) != 1)
        exit_process(1);
}

static inline __attribute__((noreturn)) void give_up(char message) {
    say(message);
    exit_process(1);
}

/* This is fork as the C library does it, which has the kernel renew the id of the thread. */
static inline long fork_process(void) {
    enum { SIGCHLD = 17, CLONE_CHILD_SETTID_AND_CLEARTID = 0x01200000 };
    int *id = setup->thread_id;
    const long flags = id ? SIGCHLD | CLONE_CHILD_SETTID_AND_CLEARTID : SIGCHLD;

    return EARLY_CALL(SYS_CLONE, flags, 0, 0, BY_MODEL(id, 0), BY_MODEL(0, id));
}

/* The process ids that a test sees (see process_ids.c). */
enum { SHOWN_SERVER_ID = 1, SHOWN_TEST_ID = 2 };

/* Gives the C library the id of a test's main thread, which it copies into locks. */
static inline void set_thread_id(int true_id) {
    if (setup->thread_id)
        *setup->thread_id = setup->options & OPTION_TRUE_THREAD_ID ? true_id : SHOWN_TEST_ID;
}

/* decoy.c: puts a decoy at the usual address of a program that has been moved. */
HIDDEN void __suitecov_map_decoy(unsigned long address);

/* chance.c: gives the stack canary and the pointer guard fixed values. Neither may be in use yet. */
HIDDEN void __suitecov_fix_guards(char **environment);

/* chance.c: replaces the key with which the allocator, of which this is some code, marks free blocks. */
HIDDEN void __suitecov_fix_heap_key(unsigned long key, unsigned long allocator);

/* chance.c: fills a buffer from the test's stream of random numbers. */
HIDDEN void __suitecov_draw_bytes(void *buffer, long bytes);

/* stacks.c: calls `serve` on the harness's stack. It returns once for each test. */
HIDDEN void __suitecov_leave_program(const struct Server *server, void (*serve)(const struct Server *));

/* stacks.c: clears so many bytes at the top of the harness's stack, and begins a test. */
HIDDEN __attribute__((noreturn)) void __suitecov_enter_program(unsigned long used_bytes);

/* places.c: lets a forked test note where it ends. */
HIDDEN void __suitecov_install_watch(void);

/* places.c: stops the test after each instruction from here on, if it is watched so. */
HIDDEN void __suitecov_begin_steps(void);

#endif
