/* The fork server: runs each job of a batch in a child, before any of the program's code. */
#include "runtime.h"

enum { WNOHANG = 1, WALL = 0x40000000, ECHILD = 10, EINTR = 4, THREAD_STACK_BYTES = 8 << 20 };

/* These are used only on request, under names that a task has no reason to define. */
extern char _IO_2_1_stdout_[] WEAK;
extern int _IO_setvbuf(void *, char *, int, unsigned long);
extern int pthread_attr_setstacksize(void *, unsigned long) WEAK;
extern int pthread_setattr_default_np(void *) WEAK;
extern int pthread_attr_init(void *) WEAK;

/* The shared files as the server sees them. A test inherits only the inputs. */
struct Server {
    volatile struct Control *control;
    /* The state file, from the coverage map on. */
    volatile char *record;
    const char *inputs;
};

static void say(char message) {
    if (EARLY_CALL(SYS_WRITE, FD_CHANNEL, &message, 1) != 1)
        exit_process(1);
}

static __attribute__((noreturn)) void give_up(char message) {
    say(message);
    exit_process(1);
}

static void read_clock(volatile u32 *seconds, volatile u32 *nanoseconds) {
    enum { CLOCK_MONOTONIC = 1 };
    long now[2] = {0, 0};

    EARLY_CALL(SYS_CLOCK_GETTIME, CLOCK_MONOTONIC, now);
    *seconds = (u32)now[0];
    *nanoseconds = (u32)now[1];
}

/* The validator dates the scratch folder to 1970, and itself notices a test that sets a date or a
 * mode. */
static int scratch_changed(void) {
    enum { AT_FDCWD = -100, AT_EMPTY_PATH = 0x1000, STATX_MTIME = 0x40, MTIME_WORD = 28 };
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
    struct {
        long user_seconds, user_microseconds, system_seconds, system_microseconds, peak_kib;
        long others[13];
    } usage;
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

/* Takes the next job. Gives -1 if the batch is over or the validator has cut it short. */
static int claim_job(volatile struct Control *control) {
    u32 seen = control->claim;

    while ((seen & 0xffff) < (seen >> 16))
        if (__atomic_compare_exchange_n(&control->claim, &seen, seen + 1, 0, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            return (int)(seen & 0xffff);
    return -1;
}

/* The size of what a test leaves in the state file, without its trace. */
static u32 record_bytes(volatile struct Control *control) {
    return control->map_bytes + sizeof(struct State) + control->extra_bytes;
}

static void reset_state(const struct Server *server, volatile struct Job *job) {
    volatile struct Control *control = server->control;

    fill_bytes(server->record, 0, record_bytes(control));
    state->inputs = (unsigned long)(server->inputs + job->inputs);
    state->trace_capacity = control->trace_capacity;
    state->trace_offset = sizeof(struct State) + control->extra_bytes;
}

/* Forks as the C library does, which keeps the thread's id at `tid` and has the kernel renew it. */
static long fork_test(unsigned long tid) {
    enum { SIGCHLD = 17, CLONE_CHILD_SETTID_AND_CLEARTID = 0x01200000 };
    const long flags = tid ? SIGCHLD | CLONE_CHILD_SETTID_AND_CLEARTID : SIGCHLD;

    return EARLY_CALL(SYS_CLONE, flags, 0, 0, BY_MODEL(tid, 0), BY_MODEL(0, tid));
}

/* Runs batches until the validator is done. It returns only in a test. */
static __attribute__((noinline)) void serve(const struct Server *server) {
    enum { PR_GET_TID_ADDRESS = 40 };
    volatile struct Control *control = server->control;
    volatile struct Job *jobs = (volatile struct Job *)(control + 1);
    volatile char *records = (volatile char *)(jobs + MAX_JOBS);
    u64 tid = 0;
    char message;

    EARLY_CALL(SYS_PRCTL, PR_GET_TID_ADDRESS, &tid);
    say(SAY_READY);

    while (EARLY_CALL(SYS_READ, FD_CHANNEL, &message, 1) == 1) {
        int is_dirty = 0;

        for (int number; !is_dirty && (number = claim_job(control)) >= 0;) {
            volatile struct Job *job = jobs + number;
            reset_state(server, job);
            read_clock(&job->start_seconds, &job->start_nanoseconds);

            const long test = fork_test((unsigned long)tid);
            if (test == 0) {
                EARLY_CALL(SYS_CLOSE, FD_CHANNEL);
                state->pid = (u32)EARLY_CALL(SYS_GETPID);
                return;
            }
            if (test < 0)
                give_up(SAY_NO_FORK);

            await_test(test, job);
            const u32 bytes = record_bytes(control);
            copy_bytes(records + (u32)number * bytes, server->record, bytes);
            read_clock(&job->end_seconds, &job->end_nanoseconds);

            is_dirty = has_children() || scratch_changed();
            job->is_dirty = (u32)is_dirty;
            __atomic_store_n(&control->done, (u32)number + 1, __ATOMIC_RELEASE);
        }

        say(SAY_DONE);
        if (is_dirty) {
            /* The validator kills what is left, and nobody but the server can collect it. */
            while (EARLY_CALL(SYS_WAIT4, -1, 0, WALL) != -ECHILD) {
            }
            break;
        }
    }
    exit_process(0);
}

/* Overwrites what the loader and the server left on the stack, which differs from run to run. */
static __attribute__((noinline)) void wipe_stack(int byte, unsigned long bytes) {
    fill_bytes(__builtin_alloca(bytes), byte, bytes);
}

static void apply_options(u32 options) {
    enum { IONBF = 2 };

    if (options & OPTION_UNBUFFERED)
        _IO_setvbuf(_IO_2_1_stdout_, 0, IONBF, 0);

    if (options & OPTION_THREADS && pthread_setattr_default_np) {
        long attributes[16];
        pthread_attr_init(attributes);
        pthread_attr_setstacksize(attributes, THREAD_STACK_BYTES);
        pthread_setattr_default_np(attributes);
    }
}

/* Maps a shared file that no test inherits. */
static void *map_for_server(int fd, u32 bytes) {
    enum { MADV_DONTFORK = 10 };
    void *memory = map_memory(0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (!memory || EARLY_CALL(SYS_MADVISE, memory, bytes, MADV_DONTFORK) != 0)
        give_up(SAY_NO_MEMORY);
    return memory;
}

static void map_at(u32 address, u32 bytes, long access, long flags, int fd, u32 offset) {
    if ((unsigned long)map_memory(address, bytes, access, flags, fd, offset) != address)
        give_up(SAY_NO_MEMORY);
}

/* Maps the coverage map at its secret place. The whole window is reserved, so that the program's
 * own addresses do not depend on that place. The function has a frame of its own, which is wiped. */
static __attribute__((noinline)) void map_coverage(volatile struct Control *control) {
    map_at(BY_MODEL(MAP_WINDOW_LP64, MAP_WINDOW_ILP32), MAP_WINDOW_BYTES, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    map_at(control->map_address, control->map_bytes, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED, FD_STATE, 0);
}

static struct Server map_shared_files(void) {
    struct Server server;
    u32 control_bytes = 0;

    EARLY_CALL(SYS_PREAD, FD_CONTROL, &control_bytes, sizeof control_bytes);
    volatile struct Control *control = server.control = map_for_server(FD_CONTROL, control_bytes);
    server.record = map_for_server(FD_STATE, record_bytes(control));

    map_coverage(control);
    map_at(STATE_ADDRESS, control->state_bytes - control->map_bytes, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED_NOREPLACE, FD_STATE, control->map_bytes);

    server.inputs = map_memory(STATE_ADDRESS - control->inputs_bytes, control->inputs_bytes,
                               PROT_READ, MAP_SHARED, FD_INPUTS, 0);
    if (!server.inputs)
        give_up(SAY_NO_MEMORY);

    for (int fd = FD_CONTROL; fd <= FD_INPUTS; fd++)
        EARLY_CALL(SYS_CLOSE, fd);
    return server;
}

/* Whether this is a test already. A program may run its initialisers again, as by calling `_start`. */
static int has_started(void) {
    enum { MADV_NORMAL = 0 };
    return EARLY_CALL(SYS_MADVISE, STATE_ADDRESS, 1, MADV_NORMAL) == 0;
}

static void start(void) {
    enum { PR_SET_DUMPABLE = 4 };
    if (has_started())
        return;

    const struct Server server = map_shared_files();

    /* A test leaves no core dump, whatever the machine's settings. */
    EARLY_CALL(SYS_PRCTL, PR_SET_DUMPABLE, 0);
    apply_options(server.control->options);

    const int byte = (int)server.control->stack_fill;
    wipe_stack(byte, byte ? 1 << 16 : 1 << 14);
    serve(&server);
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
