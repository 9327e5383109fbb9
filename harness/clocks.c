/* Sets a test's clocks to a fixed time when it first reads one, so that a seed such as `time(0)` is the
 * same in every run. From then on they run at their true speed.
 *
 * The linker sends the program's calls of these functions here (see src/build/imports.rs). */
#include "runtime.h"

enum {
    /* This is 2026-01-01T00:00:00Z. */
    FIRST_DATE = 1767225600,
    FIRST_UPTIME = 1000,
    NANOSECONDS_IN_SECOND = 1000000000,
};

/* This is `struct timespec`, and with microseconds `struct timeval`. */
struct Time {
    long seconds, fraction;
};

/* Reads the machine's clock, with the seconds in the upper half. */
static u64 read_clock(void) {
    struct Time now = {0, 0};

    CALL(SYS_CLOCK_GETTIME, CLOCK_MONOTONIC, &now);
    const u64 packed = (u64)now.seconds << 32 | (u32)now.fraction;

    /* The true time must not stay on the stack. */
    fill_bytes(&now, 0, sizeof now);
    return packed;
}

/* Reads a clock that showed `first_seconds` when the test first asked for the time. */
static struct Time time_since(long first_seconds) {
    u64 origin = __atomic_load_n(&state->clock_origin, __ATOMIC_RELAXED);
    if (!origin && __atomic_compare_exchange_n(&state->clock_origin, &origin, read_clock(), 0,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return (struct Time){first_seconds, 0};

    const u64 now = read_clock();
    const long seconds = first_seconds + (long)((now >> 32) - (origin >> 32));
    const long nanoseconds = (int)((u32)now - (u32)origin);

    if (nanoseconds < 0)
        return (struct Time){seconds - 1, nanoseconds + NANOSECONDS_IN_SECOND};
    return (struct Time){seconds, nanoseconds};
}

extern int __real_gettimeofday(struct Time *, void *) WEAK;
extern int __real_clock_gettime(int, struct Time *) WEAK;

WEAK long __wrap_time(long *copy) {
    const long seconds = time_since(FIRST_DATE).seconds;

    if (copy)
        *copy = seconds;
    return seconds;
}

WEAK int __wrap_gettimeofday(struct Time *time, void *zone) {
    if (time) {
        *time = time_since(FIRST_DATE);
        time->fraction /= 1000;
    }
    return zone ? __real_gettimeofday(0, zone) : 0;
}

WEAK int __wrap_clock_gettime(int clock, struct Time *time) {
    enum { REALTIME = 0, MONOTONIC_RAW = 4, REALTIME_COARSE, MONOTONIC_COARSE, BOOTTIME, TAI = 11 };

    switch (clock) {
    case REALTIME:
    case REALTIME_COARSE:
    case TAI:
        *time = time_since(FIRST_DATE);
        return 0;
    case CLOCK_MONOTONIC:
    case MONOTONIC_RAW:
    case MONOTONIC_COARSE:
    case BOOTTIME:
        *time = time_since(FIRST_UPTIME);
        return 0;
    default:
        return __real_clock_gettime(clock, time);
    }
}
