/* The runner: restores the program's memory, runs a test to its end, and does so again.
 *
 * The test runs the very code that it would run in a child, up to its last system call. The kernel
 * turns each such call, and each crash, into a signal, whose handler is the runner.
 *
 * A test may overwrite any writable memory, so the runner keeps nothing there. The plan is
 * read-only, and the kernel holds the rest: the snapshot and the results in the replay file, the
 * jobs in a pipe. A test that names one of those descriptors is forked, and then has none. */
#include "runner.h"

#include "runner_calls.h"
#include "signals.h"

enum { FD_TICKETS = FD_CONTROL, FD_REPLIES = FD_CHANNEL };

/* The places in `Context::registers` of a system call's number and result, of the stack pointer,
 * and of the call's arguments. */
enum { CALL_REGISTER = BY_MODEL(13, 11), STACK_REGISTER = BY_MODEL(15, 7) };
#ifdef __x86_64__
static const unsigned char argument_registers[6] = {8, 9, 12, 2, 0, 1};
#else
static const unsigned char argument_registers[6] = {8, 10, 9, 5, 4, 6};
#endif

/* The runner notes that a test has mapped memory by blocking signal 33, which nobody sends: the
 * signal mask is out of a test's reach, and comes with each signal. This is its bit in the upper word. */
enum { HAS_REMAPPED = 1 };

/* Ends the runner. The server then forks the job that has no result. */
static __attribute__((noreturn)) void quit(void) {
    for (;;)
        GATE(SYS_EXIT_GROUP, 1);
}

static struct Ticket next_ticket(void) {
    struct Ticket ticket;

    if (GATE(SYS_READ, FD_TICKETS, (long)&ticket, sizeof ticket) != sizeof ticket)
        quit();
    return ticket;
}

/* Gives the address space the mappings that it had at first. */
static void undo_mappings(void) {
    const u64 no_signals = 0;

    if ((unsigned long)GATE(SYS_BRK, (long)setup->heap_end) != setup->heap_end)
        quit();

    for (u32 number = 0; number < setup->plan.steps; number++) {
        const struct RestoreStep *step = setup->steps + number;
        if (step->action == RESTORE_UNMAP && GATE(SYS_MUNMAP, (long)step->address, (long)step->bytes))
            quit();
    }
    GATE(SYS_SIGPROCMASK, SIG_SETMASK, (long)&no_signals, 0, sizeof no_signals);
}

/* Gives the writable memory the contents that it had at first. */
static void restore_memory(void) {
    enum { ENOMEM = 12 };
    struct Span copies[MAX_RESTORE_STEPS];
    long copy_count = 0, snapshot_bytes = 0;

    for (u32 number = 0; number < setup->plan.steps; number++) {
        const struct RestoreStep *step = setup->steps + number;
        void *start = (void *)(unsigned long)step->address;
        const unsigned long bytes = (unsigned long)step->bytes;

        if (step->action == RESTORE_COPY) {
            copies[copy_count++] = (struct Span){start, bytes};
            snapshot_bytes += (long)bytes;
        } else if (step->action == RESTORE_ZERO) {
            fill_bytes(start, 0, bytes);
        } else if (step->action == RESTORE_DISCARD) {
            /* The room into which the stack may grow is not all mapped, which the kernel reports. */
            const long result = GATE(SYS_MADVISE, (long)start, (long)bytes, MADV_DONTNEED);
            if (result != 0 && result != -ENOMEM)
                quit();
        }
    }

    const long offset = (long)setup->plan.snapshot_offset;
    if (GATE(SYS_PREADV, FD_REPLAY, (long)copies, copy_count, offset) != snapshot_bytes)
        quit();
}

static __attribute__((noreturn)) void run_test(struct Ticket ticket) {
    while (ticket.inputs == END_OF_ROUND) {
        GATE(SYS_WRITE, FD_REPLIES, (long)"D", 1);
        ticket = next_ticket();
    }

    restore_memory();
    set_thread_id(ticket.runner);

    reset_state((void *)(unsigned long)ticket.map_address, ticket.inputs);
    __suitecov_enter_program(OWN_STACK_BYTES);
}

static u32 cpu_microseconds(const struct Usage *usage) {
    const u32 seconds = (u32)(usage->user_seconds + usage->system_seconds);
    return seconds * 1000000 + (u32)(usage->user_microseconds + usage->system_microseconds);
}

typedef u64 Block[8];

static inline int is_zero(const Block block) {
    return !(block[0] | block[1] | block[2] | block[3] | block[4] | block[5] | block[6] | block[7]);
}

/* Sets the part of the map that a result holds. Most of the map's pages is zeros, which would cost
 * more to copy than all the rest. */
static void trim_map(const char *map, struct Replayed *result) {
    const Block *first = (const Block *)map, *end = (const Block *)(map + setup->map_bytes);

    while (first < end && is_zero(*first))
        first++;
    while (first < end && is_zero(end[-1]))
        end--;

    result->map_start = (u32)((const char *)first - map);
    result->map_bytes = (u32)((const char *)end - (const char *)first);
}

/* Writes the result of the test that has just ended, and runs the next. */
static __attribute__((noreturn)) void end_test(struct Answer answer, const struct Context *context) {
    struct Usage usage;

    /* The peak never falls again, so a large test is the last of its runner. */
    if (GATE(SYS_GETRUSAGE, RUSAGE_SELF, (long)&usage) ||
        (u32)usage.peak_kib > setup->plan.most_resident_kib)
        quit();

    struct Replayed result = {
        .needs_fork = answer.kind == NEEDS_FORK,
        .wait_status = (u32)answer.value,
        .cpu_microseconds = cpu_microseconds(&usage),
        .peak_kib = (u32)usage.peak_kib,
    };
    const struct Ticket next = next_ticket();
    const char *map = (const char *)(unsigned long)next.map_address;
    trim_map(map, &result);

    const struct Span parts[] = {
        {&result, sizeof result},
        {map + result.map_start, result.map_bytes},
        {state, state_bytes()},
    };
    const u32 bytes = sizeof result + result.map_bytes + state_bytes();
    if (GATE(SYS_WRITEV, FD_REPLAY, (long)parts, 3) != (long)bytes)
        quit();

    if (context->blocked_signals[1] & HAS_REMAPPED)
        undo_mappings();
    run_test(next);
}

/* A crash within the runner itself may have come after it took a ticket, so it cannot go on. */
static void on_crash(int signal, void *details, struct Context *context) {
    const unsigned long stack = context->registers[STACK_REGISTER];

    (void)signal, (void)details;
    if (stack - OWN_STACK_ADDRESS <= OWN_STACK_BYTES)
        quit();
    end_test((struct Answer){NEEDS_FORK, 0}, context);
}

static void on_system_call(int signal, void *details, struct Context *context) {
    struct Call call = {.number = (long)context->registers[CALL_REGISTER]};

    (void)signal, (void)details;
    for (int number = 0; number < 6; number++)
        call.arguments[number] = (long)context->registers[argument_registers[number]];

    const struct Answer answer = __suitecov_answer_call(&call);
    if (answer.kind == ENDS_TEST || answer.kind == NEEDS_FORK)
        end_test(answer, context);

    if (answer.kind == RETURNS_REMAPPED)
        context->blocked_signals[1] |= HAS_REMAPPED;
    context->registers[CALL_REGISTER] = (unsigned long)answer.value;
}

/* A handler that never returns must not leave its signal blocked, hence `SA_NODEFER`. */
static void handle(int signal, Handler *handler) {
    if (set_handler(signal, handler, SA_NODEFER))
        quit();
}

static void set_limit(long resource, unsigned long most) {
    const unsigned long soft_and_hard[2] = {most, most};

    /* This fails only if the limit is lower already. */
    GATE(SYS_SETRLIMIT, resource, (long)soft_and_hard);
}

void __suitecov_become_runner(int tickets, int replies) {
    enum { RLIMIT_NPROC = 6, RLIMIT_AS = 9, PR_SET_SYSCALL_USER_DISPATCH = 59, DISPATCH_ON = 1 };
    static const unsigned char crashes[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};

    /* The pipes take fixed numbers, and the validator's socket is closed thereby. */
    GATE(SYS_DUP2, replies, FD_REPLIES);
    GATE(SYS_DUP2, tickets, FD_TICKETS);

    /* The validator does not watch a runner, so the kernel keeps it within the limit on memory. */
    const u64 address_bytes = setup->plan.most_address_bytes;
    set_limit(RLIMIT_AS, address_bytes < ~0UL ? (unsigned long)address_bytes : ~0UL);
    set_limit(RLIMIT_NPROC, 0);

    if (use_signal_stack(OWN_STACK_ADDRESS, OWN_STACK_BYTES))
        quit();
    for (unsigned long number = 0; number < sizeof crashes; number++)
        handle(crashes[number], on_crash);
    handle(SIGSYS, on_system_call);

    const long gate_bytes = __suitecov_gate_end - __suitecov_gate_start;
    if (GATE(SYS_PRCTL, PR_SET_SYSCALL_USER_DISPATCH, DISPATCH_ON, (long)__suitecov_gate_start,
             gate_bytes, 0))
        quit();

    run_test(next_ticket());
}
