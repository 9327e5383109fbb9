/* The __VERIFIER_* functions. Each is weak, so a task may bring its own. */
#include "system.h"

#define WEAK __attribute__((weak))

static void trace(word subject, word function) {
    word capacity = state[STATE_TRACE_CAPACITY];
    if (capacity) {
        word number = __atomic_fetch_add(state + STATE_TRACE_LENGTH, 1, __ATOMIC_RELAXED);
        if (number < capacity) {
            volatile word *event = state + state[STATE_TRACE_START] + number * EVENT_WORDS;
            event[0] = subject;
            event[1] = function;
        }
    }
}

/* A traced probe calls this before its store. Only the first visit is an event. */
HIDDEN void __suitecov_trace(word slot) {
    if (!__suitecov_map[slot])
        trace(slot, 0);
}

/* A traced input call comes through here, its number in %eax and its arguments untouched. */
__asm__(".pushsection .text\n"
        ".globl __suitecov_at_site\n"
        ".hidden __suitecov_at_site\n"
        "__suitecov_at_site:\n"
#ifdef __x86_64__
        "movl %eax, __suitecov_state + 4 * " EXPANDED(STATE_SITE) "(%rip)\n"
#else
        "call 1f\n"
        "1: popl %ecx\n"
        "addl $_GLOBAL_OFFSET_TABLE_ + (. - 1b), %ecx\n"
        "leal __suitecov_state@GOTOFF(%ecx), %ecx\n"
        "movl %eax, 4 * " EXPANDED(STATE_SITE) "(%ecx)\n"
#endif
        "ret\n"
        ".popsection\n");

#define INTEGER(name, type, class) FUNCTION_##name,
#define WIDE INTEGER
#define REAL INTEGER
#define ADDRESS INTEGER
#define ADDRESS_OR_STRING INTEGER
#define STRING INTEGER
#define BYTES INTEGER
enum {
#include "inputs.def"
};
#undef INTEGER
#undef WIDE
#undef REAL
#undef ADDRESS
#undef ADDRESS_OR_STRING
#undef STRING
#undef BYTES

typedef struct __attribute__((packed)) {
    unsigned short readable, lenient;
} record;

/* Cells are not aligned. */
typedef union __attribute__((packed)) {
    long long integer;
    float real_FLOAT;
    double real_DOUBLE;
    struct __attribute__((packed)) {
        word offset, length;
    } string;
#ifdef __x86_64__
    __int128 wide;
#endif
} cell;

static const record *next_record(word function, word site) {
    word number = __atomic_fetch_add(state + STATE_USED, 1, __ATOMIC_RELAXED);
    trace(site, function + 1);
    if (number >= inputs()[INPUTS_COUNT])
        end(MARK_EXHAUSTED, function);
    if (inputs()[INPUTS_FUEL])
        note_type(number, function);
    return (const record *)((const char *)(inputs() + INPUTS_WORDS) + number * inputs()[INPUTS_STRIDE]);
}

static word take_site(void) {
    word site = state[STATE_SITE];
    state[STATE_SITE] = 0;
    return site;
}

static const cell *read_as(const record *input, word class, word function) {
    if (!(input->readable >> class & 1))
        end(MARK_UNREADABLE, function);
    if (input->lenient >> class & 1)
        flag(FLAG_LENIENT);
    return (const cell *)((const char *)input + inputs()[INPUTS_CELLS + class]);
}

static const cell *next(word class, word function) {
    return read_as(next_record(function, take_site()), class, function);
}

/* The program may write to the string, as it may to TestCov's. */
static char *new_string(const cell *value) {
    char *text = map(0, value->string.length + 1, READABLE | WRITABLE, PRIVATE, -1);
    if (text)
        copy(text, (const char *)inputs() + value->string.offset, value->string.length);
    return text;
}

/* Integers come back at full width, so a task that declares the wrong integer type still gets
 * the right value. */
#define INTEGER(name, type, class) \
    WEAK long long __VERIFIER_nondet_##name(void) { \
        return (long long)(type)next(CLASS_##class, FUNCTION_##name)->integer; \
    }
#ifdef __x86_64__
#define WIDE(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return (type)next(CLASS_##class, FUNCTION_##name)->wide; \
    }
#else
#define WIDE(name, type, class)
#endif
#define REAL(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return next(CLASS_##class, FUNCTION_##name)->real_##class; \
    }
#define ADDRESS(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return (type)(unsigned long)next(CLASS_##class, FUNCTION_##name)->integer; \
    }
#define ADDRESS_OR_STRING(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        const record *input = next_record(FUNCTION_##name, take_site()); \
        if (input->readable >> CLASS_##class & 1) \
            return (type)(unsigned long)read_as(input, CLASS_##class, FUNCTION_##name)->integer; \
        return new_string(read_as(input, CLASS_STRING, FUNCTION_##name)); \
    }
#define STRING(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return new_string(next(CLASS_##class, FUNCTION_##name)); \
    }
#define BYTES(name, type, class) \
    WEAK void __VERIFIER_nondet_##name(void *block, unsigned long size) { \
        word site = take_site(); \
        for (unsigned long at = 0; at < size; at++) { \
            const record *input = next_record(FUNCTION_##name, site); \
            ((type *)block)[at] = (type)read_as(input, CLASS_##class, FUNCTION_##name)->integer; \
        } \
    }
#include "inputs.def"

WEAK void __VERIFIER_assume(int condition) {
    if (!condition)
        end(MARK_ASSUMED, 0);
}

/* Atomic sections exclude each other. Other threads go on outside them. */
WEAK void __VERIFIER_atomic_begin(void) {
    word self = (word)CALL(SYS_GETTID), unowned = 0;
    while (state[STATE_LOCK_OWNER] != self &&
           !__atomic_compare_exchange_n(state + STATE_LOCK_OWNER, &unowned, self, 0,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        unowned = 0;
        CALL(SYS_SCHED_YIELD);
    }
    state[STATE_LOCK_DEPTH] += 1;
}

WEAK void __VERIFIER_atomic_end(void) {
    if (state[STATE_LOCK_OWNER] == (word)CALL(SYS_GETTID) && (state[STATE_LOCK_DEPTH] -= 1) == 0)
        __atomic_store_n(state + STATE_LOCK_OWNER, 0, __ATOMIC_RELEASE);
}
