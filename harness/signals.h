/* Signal handlers without the C library, for the runner and for noting places. */
#ifndef SUITECOV_SIGNALS_H
#define SUITECOV_SIGNALS_H

#include "runtime.h"

enum { SA_RESTART = 0x10000000, SA_NODEFER = 0x40000000, SIG_UNBLOCK = 1, SIG_SETMASK = 2 };

/* This is `ucontext_t` as the kernel writes it. */
struct Context {
    long flags, link, signal_stack[3];
    unsigned long registers[BY_MODEL(32, 22)];
    u32 blocked_signals[2];
};

typedef void Handler(int signal, void *details, struct Context *context);

/* runner.c: where a handler returns to. */
HIDDEN void __suitecov_return_from_signal(void);

/* Gives a signal a handler that runs on the signal stack, or its default action if that is null.
 * Returns zero on success. */
static inline long set_handler(int signal, Handler *handler, unsigned long flags) {
    enum { SA_SIGINFO = 4, SA_RESTORER = 0x4000000, SA_ONSTACK = 0x8000000 };
    const struct {
        Handler *handler;
        unsigned long flags;
        void (*restorer)(void);
        u32 mask[2];
    } action = {handler, flags | SA_SIGINFO | SA_RESTORER | SA_ONSTACK,
                __suitecov_return_from_signal, {0, 0}};

    return CALL(SYS_SIGACTION, signal, &action, 0, sizeof action.mask);
}

/* Gives the thread a stack for handlers, which it needs once its own has overflowed. Returns zero
 * on success. */
static inline long use_signal_stack(unsigned long start, unsigned long bytes) {
    const unsigned long stack[3] = {start, 0, bytes};
    return CALL(SYS_SIGALTSTACK, stack, 0);
}

#endif
