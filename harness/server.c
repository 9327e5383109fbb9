/* The server: runs each job of a batch in place if that will do, and in a child of its own if not. */
#include "server.h"

#include "in_place.h"

static void read_clock(volatile u32 *seconds, volatile u32 *nanoseconds) {
    long now[2] = {0, 0};

    EARLY_CALL(SYS_CLOCK_GETTIME, CLOCK_MONOTONIC, now);
    *seconds = (u32)now[0];
    *nanoseconds = (u32)now[1];
}

/* The validator dates the scratch folder to 1970, and itself notices a test that sets a date or a
 * mode. */
static int scratch_changed(void) {
    enum { AT_FDCWD = -100, STATX_MTIME = 0x40, MTIME_WORD = 28 };
    u32 status[64];

    status[MTIME_WORD] = 1;
    EARLY_CALL(SYS_STATX, AT_FDCWD, "", AT_EMPTY_PATH, STATX_MTIME, status);
    return status[MTIME_WORD] != 0;
}

static int has_children(void) {
    return EARLY_CALL(SYS_WAIT4, -1, 0, WALL | WNOHANG) != -ECHILD;
}

/* Waits for the test, and for any orphan of it that ends meanwhile, and adds up what they used. */
static void await_test(long test, volatile struct Job *job) {
    struct Usage usage;
    long ended;
    int status = 0;

    do {
        ended = EARLY_CALL(SYS_WAIT4, -1, &status, WALL, &usage);
        if (ended > 0) {
            job->cpu_seconds += (u32)(usage.user_seconds + usage.system_seconds);
            job->cpu_microseconds += (u32)(usage.user_microseconds + usage.system_microseconds);
            if ((u32)usage.peak_kib > job->peak_kib)
                job->peak_kib = (u32)usage.peak_kib;
        } else if (ended != -EINTR) {
            exit_process(1);
        }
    } while (ended != test);

    job->wait_status = (u32)status;
}

/* Runs a job in a child, and keeps what it left in `record`. */
static void run_forked(const struct Server *server, volatile struct Job *job,
                       volatile char *record) {
    reset_state(server->record, job->inputs);
    read_clock(&job->start_seconds, &job->start_nanoseconds);

    const long test = fork_process();
    if (test == 0) {
        EARLY_CALL(SYS_CLOSE, FD_CHANNEL);
        EARLY_CALL(SYS_CLOSE, FD_REPLAY);
        state->pid = (u32)EARLY_CALL(SYS_GETPID);
        set_thread_id((int)state->pid);
        __suitecov_install_watch();

        /* The server's frames fit in one page, and each further page would cost a fault. */
        __suitecov_enter_program(PAGE_BYTES);
    }
    if (test < 0)
        give_up(SAY_NO_FORK);

    await_test(test, job);
    copy_bytes(record, server->record, record_bytes());
    read_clock(&job->end_seconds, &job->end_nanoseconds);
    job->is_dirty = has_children() || scratch_changed();
}

/* Takes the next job. Gives -1 if the batch is over or the validator has cut it short. */
static int claim_job(volatile struct Control *control) {
    u32 seen = control->claim;

    while ((seen & 0xffff) < (seen >> 16))
        if (__atomic_compare_exchange_n(&control->claim, &seen, seen + 1, 0, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            return (int)(seen & 0xffff);
    return -1;
}

/* Runs the jobs of a batch, up to one that leaves something behind. Says whether one did. */
static int run_batch(const struct Server *server, struct InPlace *in_place) {
    volatile struct Control *control = server->control;
    volatile struct Job *jobs = jobs_of(control);
    volatile char *records = (volatile char *)(jobs + MAX_JOBS);
    int is_dirty = 0;

    for (int number; !is_dirty && (number = claim_job(control)) >= 0;) {
        volatile struct Job *job = jobs + number;

        if (!__suitecov_run_in_place(in_place, control, (u32)number)) {
            run_forked(server, job, records + (u32)number * record_bytes());
            __suitecov_note_fork(in_place, job);
        }

        is_dirty = (int)job->is_dirty;
        __atomic_store_n(&control->done, (u32)number + 1, __ATOMIC_RELEASE);
    }

    __suitecov_end_batch(in_place);
    return is_dirty;
}

/* Gives false once the validator is done. */
static int await_batch(struct InPlace *in_place) {
    char message;

    __suitecov_watch_idle_runner(in_place);
    return EARLY_CALL(SYS_READ, FD_CHANNEL, &message, 1) == 1;
}

/* Reads the plan that the validator has made from the server's memory, and closes that memory. */
static void complete_setup(void) {
    enum { PR_SET_DUMPABLE = 4 };

    EARLY_CALL(SYS_PREAD, FD_REPLAY, &setup->plan, sizeof setup->plan + sizeof setup->steps);
    if (EARLY_CALL(SYS_MPROTECT, SETUP_ADDRESS, PAGE_BYTES, PROT_READ) != 0)
        exit_process(1);

    /* A test leaves no core dump, whatever the machine's settings. */
    EARLY_CALL(SYS_PRCTL, PR_SET_DUMPABLE, 0);
}

void __suitecov_serve(const struct Server *server) {
    struct InPlace in_place = {0};

    say(SAY_READY);
    if (!await_batch(&in_place))
        exit_process(0);
    complete_setup();

    do {
        const int is_dirty = run_batch(server, &in_place);
        say(SAY_DONE);

        if (is_dirty) {
            /* The validator kills what is left, and nobody but the server can collect it. */
            while (EARLY_CALL(SYS_WAIT4, -1, 0, WALL) != -ECHILD) {
            }
            break;
        }
    } while (await_batch(&in_place));

    exit_process(0);
}
