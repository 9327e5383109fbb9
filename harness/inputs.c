/* The __VERIFIER_nondet_* functions. Each is weak, so a task may bring its own. */
#include "runtime.h"

/* The input functions are numbered in the order of inputs.def. */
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

/* One reading of an input. Cells are not aligned. */
typedef union __attribute__((packed)) {
    long long integer;
    float real_FLOAT;
    double real_DOUBLE;
    struct __attribute__((packed)) {
        u32 offset, length;
    } string;
#ifdef __x86_64__
    __int128 wide;
#endif
} cell;

/* Where the program has called an input function. Only a traced build tells the site. */
struct Caller {
    u32 site, call;
};

static u32 take_site(void) {
    const u32 site = state->site;
    state->site = 0;
    return site;
}

#define CALLER() ((struct Caller){take_site(), OWN_CALL()})

/* Takes the next input, or ends the test if there is none. */
static const struct InputRecord *next_record(u32 function, struct Caller caller) {
    const u32 number = __atomic_fetch_add(&state->inputs_used, 1, __ATOMIC_RELAXED);
    if (state->trace_capacity)
        __suitecov_record_event(caller.site, function + 1, caller.call);

    const struct InputsHeader *inputs = test_inputs();
    if (number >= inputs->count)
        END_TEST(MARK_EXHAUSTED, function);
    if (inputs->has_genes)
        __suitecov_note_type(number, function);

    return (const struct InputRecord *)((const char *)(inputs + 1) + number * inputs->stride);
}

static u32 reading_of(const struct InputRecord *input, u32 class) {
    return input->readings >> 2 * class & 3;
}

/* Reads an input as one class, or ends the test if it cannot be read so. */
static const cell *read_as(const struct InputRecord *input, u32 class, u32 function) {
    const u32 reading = reading_of(input, class);
    if (reading == READ_FAILS)
        END_TEST(MARK_UNREADABLE, function);
    if (reading != READ_EXACTLY)
        state->odd_readings |= 1u << reading;

    return (const cell *)((const char *)input + test_inputs()->cells[class]);
}

#define NEXT_CELL(class, function) read_as(next_record(function, CALLER()), class, function)

/* The string is a copy, because the program may write to it, as it may to TestCov's. */
static char *new_string(const cell *value) {
    char *text = map_memory(0, value->string.length + 1, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text)
        copy_bytes(text, (const char *)test_inputs() + value->string.offset, value->string.length);
    return text;
}

/* The generator gives a string one input for each character, and then one that is none. For a
 * function that may return an address, a first input of zero is the null pointer. */
static char *string_of_characters(u32 function, int may_be_null) {
    unsigned char next = (unsigned char)NEXT_CELL(CLASS_ULONG, function)->integer;
    if (may_be_null && !next)
        return 0;

    char *text = map_memory(0, GUIDE_STRING_CHARACTERS + 1, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (u32 at = 0; text && at < GUIDE_STRING_CHARACTERS && next >= ' ' && next <= '~'; at++) {
        text[at] = (char)next;
        next = (unsigned char)NEXT_CELL(CLASS_ULONG, function)->integer;
    }
    return text;
}

#ifdef __x86_64__
/* The generator gives a 128-bit integer as two inputs, the lower half first. */
static unsigned __int128 wide_of_halves(u32 function) {
    const u64 lower = (u64)NEXT_CELL(CLASS_ULONG, function)->integer;
    const u64 upper = (u64)NEXT_CELL(CLASS_ULONG, function)->integer;
    return (unsigned __int128)upper << 64 | lower;
}
#endif

static int is_for_generator(void) {
    return test_inputs()->has_genes != 0;
}

/* Integers come back at full width, so a task that declares the wrong integer type still gets
 * the right value. */
#define INTEGER(name, type, class) \
    WEAK long long __VERIFIER_nondet_##name(void) { \
        return (long long)(type)NEXT_CELL(CLASS_##class, FUNCTION_##name)->integer; \
    }
#ifdef __x86_64__
#define WIDE(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        if (is_for_generator()) \
            return (type)wide_of_halves(FUNCTION_##name); \
        return (type)NEXT_CELL(CLASS_##class, FUNCTION_##name)->wide; \
    }
#else
#define WIDE(name, type, class)
#endif
#define REAL(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return NEXT_CELL(CLASS_##class, FUNCTION_##name)->real_##class; \
    }
#define ADDRESS(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        return (type)(unsigned long)NEXT_CELL(CLASS_##class, FUNCTION_##name)->integer; \
    }
#define ADDRESS_OR_STRING(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        if (is_for_generator()) \
            return string_of_characters(FUNCTION_##name, 1); \
        const struct InputRecord *input = next_record(FUNCTION_##name, CALLER()); \
        if (reading_of(input, CLASS_##class) != READ_FAILS) \
            return (type)(unsigned long)read_as(input, CLASS_##class, FUNCTION_##name)->integer; \
        return new_string(read_as(input, CLASS_STRING, FUNCTION_##name)); \
    }
#define STRING(name, type, class) \
    WEAK type __VERIFIER_nondet_##name(void) { \
        if (is_for_generator()) \
            return string_of_characters(FUNCTION_##name, 0); \
        return new_string(NEXT_CELL(CLASS_##class, FUNCTION_##name)); \
    }
#define BYTES(name, type, class) \
    WEAK void __VERIFIER_nondet_##name(void *block, unsigned long size) { \
        const struct Caller caller = CALLER(); \
        for (unsigned long at = 0; at < size; at++) { \
            const struct InputRecord *input = next_record(FUNCTION_##name, caller); \
            ((type *)block)[at] = (type)read_as(input, CLASS_##class, FUNCTION_##name)->integer; \
        } \
    }
#include "inputs.def"
