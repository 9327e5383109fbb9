/* Notes where a forked test was when a signal or a limit ended it. The validator turns the addresses
 * into lines, and no score depends on them. */
#include "setup.h"
#include "signals.h"
#include "unwind.h"

/* The processor stops after each instruction while this flag is set. */
enum { TRAP_FLAG = 0x100 };
#ifdef __x86_64__
#define SET_FLAG(flag) __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | (flag))
#else
#define SET_FLAG(flag) __builtin_ia32_writeeflags_u32(__builtin_ia32_readeflags_u32() | (flag))
#endif

#define SIGNAL_BIT(signal) (1ULL << ((signal) - 1))

/* The signals with which a test ends by its own fault. */
#define CRASHES \
    (SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGBUS) | \
     SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV))

/* The signals that end no process: SIGCHLD to SIGTTOU, SIGURG and SIGWINCH. */
#define HARMLESS_SIGNALS (0x7fULL << 16 | SIGNAL_BIT(28))

/* The signals that the C library keeps for its threads. */
#define LIBRARY_SIGNALS (SIGNAL_BIT(PLACE_SIGNAL) | SIGNAL_BIT(PLACE_SIGNAL + 1))

/* The place in `Context::registers` of each register that DWARF numbers. */
#ifdef __x86_64__
static const unsigned char register_places[REGISTERS] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
                                                         1,  2,  3,  4,  5, 6, 7,  16};
#else
static const unsigned char register_places[REGISTERS] = {11, 10, 9, 8, 7, 6, 5, 4, 14};
#endif

static void handle(int signal, Handler *handler) {
    set_handler(signal, handler, SA_RESTART);
}

static void handle_each(u64 signals, Handler *handler) {
    for (int signal = 1; signals; signal++, signals >>= 1)
        if (signals & 1)
            handle(signal, handler);
}

/* Notes the innermost frames that lie in the executable. Each is noted as soon as it is found,
 * since a damaged stack may end the walk with a fault. */
static void note_frames(const struct Context *context) {
    enum { DEEPEST = 200 };
    struct Frame frame;
    int found = 0;

    frame.is_interrupted = 1;
    for (int number = 0; number < REGISTERS; number++)
        frame.registers[number] = context->registers[register_places[number]];

    for (int depth = 0; depth < DEEPEST && found < PLACE_FRAMES; depth++) {
        const unsigned long address = instruction_of(&frame);
        if (__suitecov_is_code_of(__ehdr_start, address))
            state->frames[found++] = offset_in_executable(address);

        if (!__suitecov_unwind(&frame))
            break;
    }
}

/* Lets the signal through that `resend` has left pending. */
static void deliver_pending(int signal, void *details, struct Context *context) {
    const u64 none = 0;

    (void)signal, (void)details, (void)context;
    CALL(SYS_SIGPROCMASK, SIG_SETMASK, &none, 0, sizeof none);
}

/* Sends the signal that is being handled again, with its default action. It stays pending, and ends
 * the test as it would have without a handler, even if the walk of the stack faults meanwhile. */
static void resend(int signal) {
    handle_each(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS), deliver_pending);
    handle(signal, 0);
    CALL(SYS_TGKILL, CALL(SYS_GETPID), CALL(SYS_GETTID), signal, RESENT_SIGNAL);
}

static void on_crash(int signal, void *details, struct Context *context) {
    const int has_place = signal == SIGABRT && state->abort_call;

    resend(signal);
    if (is_test_process() && !has_place)
        note_frames(context);
    deliver_pending(signal, details, context);
}

/* The validator has taken the test's row, and asks where it is before it ends it. */
static void on_request(int signal, void *details, struct Context *context) {
    resend(signal);
    note_frames(context);
    state->has_answered = 1;
    deliver_pending(signal, details, context);
}

/* The timer of `WATCH_CLOSELY` looks for the moment at which the test passes its memory limit. */
static void on_tick(int signal, void *details, struct Context *context) {
    struct Usage usage;

    if (!CALL(SYS_GETRUSAGE, RUSAGE_SELF, &usage) && (u32)usage.peak_kib > setup->watch.memory_kib)
        on_request(signal, details, context);
}

static void start_ticks(void) {
    enum { SYS_TIMER_CREATE = BY_MODEL(222, 259), SYS_TIMER_SETTIME };
    enum { TICK_NANOSECONDS = 100000 };
    const long interval_and_first[4] = {0, TICK_NANOSECONDS, 0, TICK_NANOSECONDS};
    struct {
        long value;
        int signal, manner, others[13];
    } event;
    int timer = 0;

    fill_bytes(&event, 0, sizeof event);
    event.signal = PLACE_SIGNAL;
    handle(PLACE_SIGNAL, on_tick);
    if (CALL(SYS_TIMER_CREATE, CLOCK_MONOTONIC, &event, &timer) == 0)
        CALL(SYS_TIMER_SETTIME, timer, 0, interval_and_first, 0);
}

/* Under `WATCH_STEPS`, the frames are the last instructions that the test began in the program. */
static void on_step(int signal, void *details, struct Context *context) {
    const u32 offset = offset_in_executable(context->registers[register_places[PROGRAM_COUNTER]]);

    (void)signal, (void)details;
    if (offset < setup->watch.code_start || offset >= setup->watch.code_end || !is_test_process())
        return;

    for (int older = PLACE_FRAMES - 1; older > 0; older--)
        state->frames[older] = state->frames[older - 1];
    state->frames[0] = offset;
}

/* Under `WATCH_RETURNS`, a breakpoint stands for each `ret`. This does the instruction's work, and
 * notes it if it leads to no code. */
static void on_return(int signal, void *details, struct Context *context) {
    unsigned long *counter = context->registers + register_places[PROGRAM_COUNTER];
    unsigned long *stack = context->registers + register_places[STACK_POINTER];
    const unsigned long target = *(const unsigned long *)*stack;

    (void)signal, (void)details;
    if (!__suitecov_is_code(target) && is_test_process())
        state->frames[0] = offset_in_executable(*counter - 1);

    *counter = target;
    *stack += sizeof target;
}

/* Without optimisation a function has one `ret`, which is its last byte. */
static void watch_returns(void) {
    enum { RET = 0xc3, BREAKPOINT = 0xcc, SHORT_JUMP = 0xeb };
    const unsigned long start = (unsigned long)__ehdr_start + setup->watch.code_start;
    const unsigned long end = (unsigned long)__ehdr_start + setup->watch.code_end;
    const unsigned long first_page = start & -PAGE_BYTES;
    if (CALL(SYS_MPROTECT, first_page, end - first_page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return;

    for (unsigned long address = start; address < end; address++) {
        const struct Range function = __suitecov_function_at(address);
        if (!function.bytes)
            continue;

        address = function.start + function.bytes - 1;
        unsigned char *last = (unsigned char *)address;
        if (last[0] == RET && last[-1] != SHORT_JUMP)
            last[0] = BREAKPOINT;
    }

    CALL(SYS_MPROTECT, first_page, end - first_page, PROT_READ | PROT_EXEC);
    handle(SIGTRAP, on_return);
}

/* What a new thread is to run. It lies at the far end of the thread's signal stack. */
struct ThreadStart {
    void *(*routine)(void *);
    void *argument;
};
enum { THREAD_SIGNAL_STACK_BYTES = 1 << 16 };

typedef int CreateThread(void *thread, void *attributes, void *(*routine)(void *), void *argument);
extern CreateThread pthread_create WEAK;

static void *begin_thread(void *memory) {
    const struct ThreadStart *start = memory;

    use_signal_stack((unsigned long)memory, THREAD_SIGNAL_STACK_BYTES);
    return start->routine(start->argument);
}

static int create_watched_thread(void *thread, void *attributes, void *(*routine)(void *),
                                 void *argument) {
    CreateThread *create = (CreateThread *)(unsigned long)state->create_thread;
    struct ThreadStart *start = map_memory(0, THREAD_SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!start)
        return create(thread, attributes, routine, argument);

    *start = (struct ThreadStart){routine, argument};
    return create(thread, attributes, begin_thread, start);
}

/* A thread inherits no signal stack, so the program's entries for `pthread_create` in its table of
 * addresses are pointed at a function that gives each thread one. */
static void watch_threads(void) {
    enum { PT_GNU_RELRO = 0x6474e552 };
    const struct Range table = __suitecov_find_segment(__ehdr_start, PT_GNU_RELRO);
    const unsigned long first_page = table.start & -PAGE_BYTES, end = table.start + table.bytes;
    if (CALL(SYS_MPROTECT, first_page, end - first_page, PROT_READ | PROT_WRITE) != 0)
        return;

    state->create_thread = (unsigned long)pthread_create;
    const unsigned long original = (unsigned long)state->create_thread;
    unsigned long *entry = (unsigned long *)(table.start & -sizeof *entry);
    for (; entry < (unsigned long *)end; entry++)
        if (original && *entry == original)
            *entry = (unsigned long)create_watched_thread;
    CALL(SYS_MPROTECT, first_page, (end & -PAGE_BYTES) - first_page, PROT_READ);
}

void __suitecov_install_watch(void) {
    const u32 level = setup->watch.level;
    if (level == WATCH_NOTHING)
        return;

    handle(PLACE_SIGNAL, on_request);
    if (level != WATCH_LIMITS)
        use_signal_stack(OWN_STACK_ADDRESS, OWN_STACK_BYTES);

    if (level == WATCH_CRASHES) {
        handle_each(CRASHES, on_crash);
    } else if (level == WATCH_CLOSELY) {
        handle_each(~(HARMLESS_SIGNALS | LIBRARY_SIGNALS), on_crash);
        if (setup->options & OPTION_THREADS)
            watch_threads();
        if (setup->watch.memory_kib)
            start_ticks();
    } else if (level == WATCH_RETURNS) {
        watch_returns();
    } else if (level == WATCH_STEPS) {
        handle(SIGTRAP, on_step);
    }
}

void __suitecov_begin_steps(void) {
    if (setup->watch.level == WATCH_STEPS)
        SET_FLAG(TRAP_FLAG);
}
