/* Atomic sections exclude each other. Other threads go on outside them. */
#include "runtime.h"

WEAK void __VERIFIER_atomic_begin(void) {
    u32 self = (u32)CALL(SYS_GETTID), unowned = 0;

    while (state->lock_owner != self &&
           !__atomic_compare_exchange_n(&state->lock_owner, &unowned, self, 0, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
        unowned = 0;
        CALL(SYS_SCHED_YIELD);
    }
    state->lock_depth += 1;
}

WEAK void __VERIFIER_atomic_end(void) {
    if (state->lock_owner == (u32)CALL(SYS_GETTID) && (state->lock_depth -= 1) == 0)
        __atomic_store_n(&state->lock_owner, 0, __ATOMIC_RELEASE);
}
