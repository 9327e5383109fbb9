/* Shows every test the ids of the first one in a new namespace: it is process 2, and its parent, its
 * group and its session are 1. The kernel gives neither id to a process that the test starts.
 *
 * The linker sends the program's calls of these functions here (see src/build/imports.rs). */
#include "setup.h"

enum {
    SYS_GETPPID = BY_MODEL(110, 64),
    SYS_GETPGRP = BY_MODEL(111, 65),
    SYS_GETPGID = BY_MODEL(121, 132),
    SYS_GETSID = BY_MODEL(124, 147),
    SYS_TKILL = BY_MODEL(200, 238),
    SYS_GETRANDOM = BY_MODEL(318, 355),
};

static int test_id(void) {
    return state->pid ? (int)state->pid : (int)CALL(SYS_GETPID);
}

/* Turns an id of the kernel's into the one that the program sees. */
static int shown(long id) {
    if (id == setup->server_id)
        return SHOWN_SERVER_ID;
    return id == test_id() ? SHOWN_TEST_ID : (int)id;
}

/* Turns an id of the program's into the kernel's. A negative one names a group. The test's group
 * reads as -1, which must not reach the kernel: there it means every process. */
static int real(int id) {
    switch (id) {
    case SHOWN_TEST_ID:
        return test_id();
    case -SHOWN_TEST_ID:
        return -test_id();
    case SHOWN_SERVER_ID:
        return setup->server_id;
    case -SHOWN_SERVER_ID:
        return -setup->server_id;
    default:
        return id;
    }
}

extern int __real_getpgid(int) WEAK;
extern int __real_getsid(int) WEAK;
extern int __real_kill(int, int) WEAK;
extern int __real_killpg(int, int) WEAK;
extern int __real_tgkill(int, int, int) WEAK;
extern long __real_syscall(long, ...) WEAK;

WEAK int __wrap_getpid(void) {
    return shown(CALL(SYS_GETPID));
}

WEAK int __wrap_gettid(void) {
    return shown(CALL(SYS_GETTID));
}

WEAK int __wrap_getppid(void) {
    return shown(CALL(SYS_GETPPID));
}

WEAK int __wrap_getpgrp(void) {
    return shown(CALL(SYS_GETPGRP));
}

WEAK int __wrap_getpgid(int process) {
    return shown(__real_getpgid(real(process)));
}

WEAK int __wrap_getsid(int process) {
    return shown(__real_getsid(real(process)));
}

WEAK int __wrap_kill(int process, int signal) {
    return __real_kill(real(process), signal);
}

WEAK int __wrap_killpg(int group, int signal) {
    return __real_killpg(real(group), signal);
}

WEAK int __wrap_tgkill(int process, int thread, int signal) {
    return __real_tgkill(real(process), real(thread), signal);
}

/* Makes the calls above by their numbers, and `getrandom` as chance.c does. */
WEAK long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    switch (number) {
    case SYS_GETPID:
    case SYS_GETTID:
    case SYS_GETPPID:
    case SYS_GETPGRP:
    case SYS_GETPGID:
    case SYS_GETSID:
        return shown(__real_syscall(number, (long)real((int)a)));
    case SYS_KILL:
    case SYS_TKILL:
        return __real_syscall(number, (long)real((int)a), b);
    case SYS_TGKILL:
        return __real_syscall(number, (long)real((int)a), (long)real((int)b), c, 0L);
    case SYS_GETRANDOM: {
        const long given = __real_syscall(number, a, b, c);
        __suitecov_draw_bytes((void *)a, given);
        return given;
    }
    default:
        return __real_syscall(number, a, b, c, d, e, f);
    }
}
