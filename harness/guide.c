/* What a build for the generator reports: how near each comparison came to each of its outcomes,
 * and the types of the inputs. `struct Guide` explains the encoding. */
#include "runtime.h"

#define guide ((volatile struct Guide *)extra_bytes_of_state)

/* This is the mutant to switch on, or the outcome to report the operands of. */
HIDDEN u32 __suitecov_parameter(void) {
    return test_inputs()->parameter;
}

/* Types change seldom, so only the changes are kept. A test with too many ends here, and is run again
 * with a trace, which has every type. */
HIDDEN void __suitecov_note_type(u32 input, u32 function) {
    const u32 runs = guide->type_runs;
    if (state->trace_capacity || (runs && (guide->types[runs - 1] & 0xff) == function))
        return;

    if (runs >= GUIDE_TYPE_RUNS) {
        state->inputs_used = input;
        END_TEST(MARK_EXHAUSTED, function);
    }
    guide->types[runs] = input << 8 | function;
    guide->type_runs = runs + 1;
}

static u64 bits_of(double value) {
    union {
        double real;
        u64 bits;
    } both = {value};
    return both.bits;
}

static void list_miss(u64 left, u64 right) {
    const u32 nth = guide->misses;
    if (nth >= GUIDE_MISSES)
        return;

    guide->missed_left[nth] = left;
    guide->missed_right[nth] = right;
    guide->missed_inputs[nth] = state->inputs_used;
    guide->misses = nth + 1;
}

/* Records that a comparison had one outcome, and missed the other by some distance. The lowest bit of
 * `holds` is the outcome, and the others may give the type of the operands. */
static inline int record_outcome(u32 comparison, int holds, double distance, u64 left, u64 right, u32 kind) {
    const u32 outcome = 2 * comparison + ((u32)holds & 1);

    /* Steps are counted in place of time, so that a search repeats exactly. */
    if (++guide->steps > test_inputs()->fuel)
        END_TEST(MARK_EXHAUSTED, 0);

    volatile u64 *nearness = (volatile u64 *)(guide + 1);
    const u64 times = nearness[outcome] >> 63 ? 0 : nearness[outcome] >> 56;
    nearness[outcome] = (times + (times < GUIDE_MOST_TIMES)) << 56;

    const u32 missed = outcome ^ 1;
    const int is_in_focus = missed == test_inputs()->parameter;
    if (is_in_focus && kind == GUIDE_INTEGERS)
        list_miss(left, right);

    u64 near = ~(bits_of(distance) & ~0ULL >> 1);
    if (nearness[missed] && !(nearness[missed] >> 63))
        near = (nearness[missed] >> 56 << 56) | (near << 1 >> 8);

    if (near > nearness[missed]) {
        nearness[missed] = near;
        if (is_in_focus) {
            guide->inputs_used = state->inputs_used;
            guide->operand_kind = kind;
            guide->operand_type = (u32)holds >> 1;
            guide->left = left;
            guide->right = right;
        }
    }
    return outcome & 1;
}

HIDDEN int __suitecov_integers(u32 comparison, int holds, long long left, long long right) {
    /* These are the numbers of `__suitecov_type`. The distance of two pointers is not known. */
    enum { UNSIGNED = 1, POINTER = 3 };
    const int is_less = holds >> 1 == UNSIGNED ? (u64)left < (u64)right : left < right;

    const u64 gap = is_less ? (u64)right - (u64)left : (u64)left - (u64)right;
    const double distance = holds >> 1 == POINTER ? __builtin_inf() : (double)gap;
    return record_outcome(comparison, holds, distance, (u64)left, (u64)right, GUIDE_INTEGERS);
}

HIDDEN int __suitecov_reals(u32 comparison, int holds, double left, double right) {
    return record_outcome(comparison, holds, left - right, bits_of(left), bits_of(right), GUIDE_REALS);
}

#ifdef __x86_64__
/* The halves of a 128-bit input are searched one by one, so the first halves that differ are the operands. */
HIDDEN int __suitecov_wides(u32 comparison, int holds, __int128 left, __int128 right) {
    const long long upper_left = (long long)(left >> 64), upper_right = (long long)(right >> 64);
    const int shift = upper_left == upper_right ? 0 : 64;
    const u64 own = (u64)(left >> shift), other = (u64)(right >> shift);

    const u64 gap = left < right ? other - own : own - other;
    return record_outcome(comparison, holds, (double)gap * (shift ? 0x1p64 : 1.0), own, other, GUIDE_INTEGERS);
}
#endif
