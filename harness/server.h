/* The fork server: runs each job of a batch in a child, before any of the program's code. */
#include "system.h"

enum {
    WAIT_ALL = 0x40000000,
    WAIT_NO_HANG = 1,
    NO_CHILD = -10,
    INTERRUPTED = -4,
    THREAD_STACK = 8 << 20,
};

/* Only used on request, under names that a task has no reason to define. */
extern char _IO_2_1_stdout_[] __attribute__((weak));
extern int _IO_setvbuf(void *, char *, int, unsigned long);
extern int pthread_attr_setstacksize(void *, unsigned long) __attribute__((weak));
extern int pthread_setattr_default_np(void *) __attribute__((weak));
extern int pthread_attr_init(void *) __attribute__((weak));

static void say(char message) {
    if (EARLY_CALL(SYS_WRITE, FD_CHANNEL, &message, 1) != 1)
        leave(1);
}

static __attribute__((noreturn)) void give_up(char message) {
    say(message);
    leave(1);
}

static void stamp(volatile word *seconds) {
    long now[2] = {0, 0};
    EARLY_CALL(SYS_CLOCK_GETTIME, 1 /* monotonic */, now);
    seconds[0] = (word)now[0];
    seconds[1] = (word)now[1];
}

/* The validator dates the scratch folder to 1970, and a test cannot set times. */
static int scratch_changed(void) {
    enum { HERE = -100, EMPTY_PATH = 0x1000, MODIFIED = 0x40, MODIFIED_WORD = 28 };
    word status[64];
    status[MODIFIED_WORD] = 1;
    EARLY_CALL(SYS_STATX, HERE, "", EMPTY_PATH, MODIFIED, status);
    return status[MODIFIED_WORD] != 0;
}

/* Waits for the test, and for any orphan of it that ends meanwhile. */
static void await(long test, volatile word *job) {
    long ended, usage[18];
    int status = 0;
    do {
        ended = EARLY_CALL(SYS_WAIT4, -1, &status, WAIT_ALL, usage);
        if (ended > 0) {
            job[JOB_CPU_S] += (word)(usage[0] + usage[2]);
            job[JOB_CPU_US] += (word)(usage[1] + usage[3]);
            if ((word)usage[4] > job[JOB_PEAK_KIB])
                job[JOB_PEAK_KIB] = (word)usage[4];
        } else if (ended != INTERRUPTED) {
            leave(1);
        }
    } while (ended != test);
    job[JOB_STATUS] = (word)status;
}

/* Takes the next job, unless the batch is over or the validator has cut it short. */
static int claim(volatile word *control) {
    word seen = control[CONTROL_CLAIM];
    while ((seen & 0xffff) < (seen >> 16))
        if (__atomic_compare_exchange_n(control + CONTROL_CLAIM, &seen, seen + 1, 0,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return (int)(seen & 0xffff);
    return -1;
}

/* Returns only in a test. */
static __attribute__((noinline)) void serve(volatile word *control, const char *inputs) {
    enum { GET_TID_ADDRESS = 40, LIKE_FORK = 17, OWN_TID = 0x01200000 };
    const word slots = control[CONTROL_SLOTS];
    volatile char *maps = (volatile char *)(control + CONTROL_JOBS + MAX_JOBS * JOB_WORDS);
    /* The C library caches the thread id; the kernel renews it as it does for fork(). */
    unsigned long long tid = 0;
    EARLY_CALL(SYS_PRCTL, GET_TID_ADDRESS, &tid);
    const long flags = tid ? LIKE_FORK | OWN_TID : LIKE_FORK;
    char message;

    say(SAY_READY);
    while (EARLY_CALL(SYS_READ, FD_CHANNEL, &message, 1) == 1) {
        int dirty = 0;
        for (int number; !dirty && (number = claim(control)) >= 0;) {
            volatile word *job = control + CONTROL_JOBS + number * JOB_WORDS;
            fill(state, 0, 4 * STATE_WORDS + slots);
            *(const char *volatile *)(state + STATE_INPUTS) = inputs + job[JOB_INPUTS];
            state[STATE_TRACE_CAPACITY] = control[CONTROL_TRACE_CAPACITY];
            state[STATE_TRACE_START] = STATE_WORDS + (slots + 3) / 4;
            stamp(job + JOB_START_S);
            long test =
                EARLY_CALL(SYS_CLONE, flags, 0, 0, (long)BY_MODEL(tid, 0), (long)BY_MODEL(0, tid));
            if (test == 0) {
                EARLY_CALL(SYS_CLOSE, FD_CHANNEL);
                state[STATE_PID] = (word)EARLY_CALL(SYS_GETPID);
                return;
            }
            if (test < 0)
                give_up(SAY_NO_FORK);
            await(test, job);
            copy(maps + (word)number * slots, __suitecov_map, slots);
            copy(job + JOB_STATE, state, 4 * STATE_COPIED);
            stamp(job + JOB_END_S);
            dirty = EARLY_CALL(SYS_WAIT4, -1, 0, WAIT_ALL | WAIT_NO_HANG) != NO_CHILD ||
                    scratch_changed();
            job[JOB_DIRTY] = (word)dirty;
            __atomic_store_n(control + CONTROL_DONE, (word)number + 1, __ATOMIC_RELEASE);
        }
        say(SAY_DONE);
        if (dirty) {
            /* The validator kills what is left. Collect it, as nobody else may. */
            while (EARLY_CALL(SYS_WAIT4, -1, 0, WAIT_ALL) != NO_CHILD) {
            }
            break;
        }
    }
    leave(0);
}

/* What the loader and the server left on the stack differs from run to run. */
static __attribute__((noinline)) void wipe_stack(int byte, unsigned long bytes) {
    fill(__builtin_alloca(bytes), byte, bytes);
}

static void apply_options(word options) {
    if (options & OPTION_UNBUFFERED)
        _IO_setvbuf(_IO_2_1_stdout_, 0, 2, 0);
    if (options & OPTION_THREADS && pthread_setattr_default_np) {
        /* Threads would otherwise each get a stack as large as the main one. */
        long attributes[16];
        pthread_attr_init(attributes);
        pthread_attr_setstacksize(attributes, THREAD_STACK);
        pthread_setattr_default_np(attributes);
    }
}

static void start(void) {
    enum { DONT_FORK = 10, SET_DUMPABLE = 4, PAGE = 4096 };
    word bytes = 0;
    EARLY_CALL(SYS_PREAD, FD_CONTROL, &bytes, sizeof bytes);
    volatile word *control = map(0, bytes, READABLE | WRITABLE, SHARED, FD_CONTROL);
    if (!control || EARLY_CALL(SYS_MADVISE, control, bytes, DONT_FORK) != 0)
        give_up(SAY_NO_MEMORY);

    /* Both mappings reach past the end of their files, where any access is a fault: these are the
     * guard pages on either side of the map. */
    char *wanted = (char *)state;
    if (map(wanted, control[CONTROL_STATE_BYTES] + PAGE, READABLE | WRITABLE,
            SHARED | EXACTLY_THERE, FD_STATE) != wanted)
        give_up(SAY_NO_MEMORY);
    void *below = (void *)((unsigned long)wanted - INPUTS_WINDOW);
    const char *inputs = map(below, INPUTS_WINDOW, READABLE, SHARED, FD_INPUTS);
    if (!inputs)
        give_up(SAY_NO_MEMORY);
    for (int fd = FD_CONTROL; fd <= FD_INPUTS; fd++)
        EARLY_CALL(SYS_CLOSE, fd);

    /* No core dumps, whatever the machine's settings. */
    EARLY_CALL(SYS_PRCTL, SET_DUMPABLE, 0);
    apply_options(control[CONTROL_OPTIONS]);
    const int byte = (int)control[CONTROL_STACK_FILL];
    wipe_stack(byte, byte ? 1 << 16 : 1 << 14);
    serve(control, inputs);
    wipe_stack(byte, 1024);
}

/* The later the fork, the less each test repeats; but it must come before the program's first code,
 * which is a pre-initialiser if it has one and a constructor otherwise. */
extern void (*const __preinit_array_start[])(void) HIDDEN;
extern void (*const __preinit_array_end[])(void) HIDDEN;

static int program_starts_early(void) {
    return __preinit_array_end - __preinit_array_start > 1;
}

static void start_early(void) {
    if (program_starts_early())
        start();
}

static void start_late(void) {
    if (!program_starts_early())
        start();
}

static void (*early)(void) __attribute__((used, section(".preinit_array"))) = start_early;
static void (*late)(void) __attribute__((used, section(".init_array.00000"))) = start_late;
