/* The system calls that a test may make in place. The kernel itself answers them, so they do just
 * what they do in a forked test. Any other call has the test forked. */
#include "runner_calls.h"

#include "setup.h"
#include "signals.h"

enum { LAST_STREAM = 2 };

static const struct Answer needs_fork = {NEEDS_FORK, 0};

static struct Answer make(const struct Call *call) {
    return (struct Answer){RETURNS, __suitecov_gate(call)};
}

/* Whether some memory lies where nothing was mapped at first, so that the plan will unmap it. */
static int was_free(long address, long bytes) {
    const u64 start = (unsigned long)address, length = (unsigned long)bytes;

    for (u32 number = 0; number < setup->plan.steps; number++) {
        const struct RestoreStep *step = setup->steps + number;
        if (step->action == RESTORE_UNMAP && start >= step->address && length <= step->bytes &&
            start - step->address <= step->bytes - length)
            return 1;
    }
    return 0;
}

/* Makes a call that returns new memory. The runner has a limit on address space, which a forked test lacks, so a
 * failure proves nothing. */
static struct Answer map_new(const struct Call *call, long bytes) {
    const long address = __suitecov_gate(call);
    const int has_failed = (unsigned long)address > -4096UL;

    if (has_failed)
        return needs_fork;
    if (!was_free(address, bytes)) {
        GATE(SYS_MUNMAP, address, bytes);
        return needs_fork;
    }
    return (struct Answer){RETURNS_REMAPPED, address};
}

static struct Answer map_anonymous(const long *arguments) {
    const long bytes = arguments[1], access = PROT_READ | PROT_WRITE;
    const long flags = MAP_PRIVATE | MAP_ANONYMOUS;

    if (arguments[0] || arguments[2] != access || arguments[3] != flags || arguments[5])
        return needs_fork;
    return map_new(&(struct Call){SYS_MMAP2, {0, bytes, access, flags, -1, 0}}, bytes);
}

static struct Answer move_heap_end(const struct Call *call) {
    const long wanted = call->arguments[0], end = __suitecov_gate(call);

    return wanted && end != wanted ? needs_fork : (struct Answer){RETURNS_REMAPPED, end};
}

/* Makes a call that fills a small buffer. The kernel must not write over the frames of the runner. */
static struct Answer fill_buffer(const struct Call *call, long buffer) {
    enum { MOST_BUFFER_BYTES = 256 };
    const unsigned long distance = (unsigned long)buffer + MOST_BUFFER_BYTES - OWN_STACK_ADDRESS;
    const int is_on_own_stack = distance < OWN_STACK_BYTES + MOST_BUFFER_BYTES;

    return is_on_own_stack ? needs_fork : make(call);
}

/* Asks for the status of a standard stream. */
static struct Answer stream_status(const struct Call *call, long buffer) {
    return (u32)call->arguments[0] <= LAST_STREAM ? fill_buffer(call, buffer) : needs_fork;
}

/* This is how `abort` ends. A test in place has no handler, and blocks no signal. */
static struct Answer signal_thread(const long *arguments) {
    const int is_from_harness = state->abort_call && !arguments[0];
    const long own = is_from_harness ? 0 : GATE(SYS_GETPID, 0);
    const int aborts = arguments[0] == own && arguments[1] == own && arguments[2] == SIGABRT;

    /* Only a forked test can note the place of an abort that the C library has caused. */
    const int lacks_place = !state->abort_call && setup->watch.level != WATCH_NOTHING;

    return aborts && !lacks_place ? (struct Answer){ENDS_TEST, SIGABRT} : needs_fork;
}

struct Answer __suitecov_answer_call(const struct Call *call) {
    enum { MREMAP_MAYMOVE = 1, TCGETS = 0x5401 };
    const long *arguments = call->arguments;
    const int is_stream = (u32)arguments[0] <= LAST_STREAM;

    switch (call->number) {
    case SYS_EXIT_GROUP:
        return (struct Answer){ENDS_TEST, (arguments[0] & 0xff) << 8};
    case SYS_TGKILL:
        return signal_thread(arguments);
    case SYS_SIGPROCMASK:
        return arguments[0] == SIG_UNBLOCK && !arguments[2] ? make(call) : needs_fork;
    case SYS_GETPID:
    case SYS_GETTID:
        return make(call);
    case SYS_CLOCK_GETTIME:
        return arguments[0] == CLOCK_MONOTONIC ? fill_buffer(call, arguments[1]) : needs_fork;

    case SYS_BRK:
        return move_heap_end(call);
    case SYS_MMAP2:
        return map_anonymous(arguments);
#ifndef __x86_64__
    case SYS_MMAP:
        return map_anonymous((const long *)arguments[0]);
#endif
    case SYS_MUNMAP:
        return was_free(arguments[0], arguments[1]) ? make(call) : needs_fork;
    case SYS_MREMAP:
        if (was_free(arguments[0], arguments[1]) && arguments[3] == MREMAP_MAYMOVE)
            return map_new(call, arguments[2]);
        return needs_fork;

    /* The standard streams are /dev/null, unless the output is captured. */
    case SYS_READ:
        return (u32)arguments[0] == 0 ? make(call) : needs_fork;
    case SYS_WRITE:
    case SYS_WRITEV:
        return is_stream && !(setup->options & OPTION_CAPTURED) ? make(call) : needs_fork;
    case SYS_IOCTL:
        return is_stream && arguments[1] == TCGETS ? make(call) : needs_fork;
    case SYS_FSTAT:
        return stream_status(call, arguments[1]);
    case SYS_FSTATAT:
        return arguments[3] & AT_EMPTY_PATH ? stream_status(call, arguments[2]) : needs_fork;
    case SYS_STATX:
        return arguments[2] & AT_EMPTY_PATH ? stream_status(call, arguments[4]) : needs_fork;

    default:
        return needs_fork;
    }
}
