/* Keeps the order in which a test reads inputs and reaches goals. */
#include "runtime.h"

HIDDEN void __suitecov_record_event(u32 subject, u32 function, u32 call) {
    const u32 capacity = state->trace_capacity;
    if (!capacity)
        return;

    const u32 number = __atomic_fetch_add(&state->trace_length, 1, __ATOMIC_RELAXED);
    if (number < capacity) {
        volatile struct TraceEvent *events = (void *)((char *)state + state->trace_offset);
        events[number].subject = subject;
        events[number].function = function;
        events[number].call = call;
    }
}

/* A traced probe calls this. Only the first visit is an event, unless the test asks for all. */
HIDDEN void __suitecov_trace(u32 slot) {
    if (!state->trace_capacity)
        return;

    if (!extra_bytes_of_state[slot] || test_inputs()->parameter == TRACE_EVERY_VISIT) {
        extra_bytes_of_state[slot] = 1;
        __suitecov_record_event(slot, 0, 0);
    }
}

/* A traced input call comes through here, with its number in %eax and its arguments untouched. */
__attribute__((used)) static void define_at_site(void) {
    __asm__(".pushsection .text.suitecov_at_site, \"ax\"\n"
            ".globl __suitecov_at_site\n"
            ".hidden __suitecov_at_site\n"
            "__suitecov_at_site:\n"
            "movl %%eax, %c0\n"
            "ret\n"
            ".popsection\n"
            :
            : "i"(STATE_ADDRESS + __builtin_offsetof(struct State, site)));
}
