/* What a build for the generator reports: how near each comparison came to each of its outcomes,
 * and the types of the inputs. Its map holds the words that protocol.h calls GUIDE_*. */
#include "system.h"

#define guide ((volatile word *)__suitecov_map)

typedef unsigned long long quad;

static const word *inputs(void) {
    return *(const word *volatile *)(state + STATE_INPUTS);
}

/* The mutant to be, or the outcome to report the operands of. */
HIDDEN word __suitecov_parameter(void) {
    return inputs()[INPUTS_PARAMETER];
}

/* Types change seldom, so only the changes are kept. */
static void note_type(word number, word function) {
    word runs = guide[GUIDE_RUNS];
    if (runs && (guide[GUIDE_TYPES + runs - 1] & 0xff) == function)
        return;
    if (runs >= GUIDE_DISTANCES - GUIDE_TYPES) {
        state[STATE_USED] = number;
        end(MARK_EXHAUSTED, function);
    }
    guide[GUIDE_TYPES + runs] = number << 8 | function;
    guide[GUIDE_RUNS] = runs + 1;
}

static quad bits_of(double value) {
    union {
        double real;
        quad bits;
    } both = {value};
    return both.bits;
}

/* Steps are counted in place of time, so that a search repeats exactly. */
static inline int record_outcome(word outcome, double distance, quad left, quad right, word is_real) {
    if (++guide[GUIDE_STEPS] > inputs()[INPUTS_FUEL])
        end(MARK_EXHAUSTED, 0);
    volatile quad *nearness = (volatile quad *)(guide + GUIDE_DISTANCES);
    const word missed = outcome ^ 1;
    const quad times = nearness[outcome] >> 63 ? 0 : nearness[outcome] >> 56;
    nearness[outcome] = (times + (times < GUIDE_MOST_TIMES)) << 56;
    quad near = ~(bits_of(distance) & ~0ULL >> 1);
    if (nearness[missed] && !(nearness[missed] >> 63))
        near = (nearness[missed] >> 56 << 56) | (near << 1 >> 8);
    if (near > nearness[missed]) {
        nearness[missed] = near;
        if (missed == inputs()[INPUTS_PARAMETER]) {
            guide[GUIDE_USED] = state[STATE_USED];
            guide[GUIDE_KIND] = 1 + is_real;
            *(volatile quad *)(guide + GUIDE_LEFT) = left;
            *(volatile quad *)(guide + GUIDE_RIGHT) = right;
        }
    }
    return outcome & 1;
}

HIDDEN int __suitecov_integers(word comparison, int holds, long long left, long long right) {
    const quad gap = left < right ? (quad)right - (quad)left : (quad)left - (quad)right;
    return record_outcome(2 * comparison + (word)holds, (double)gap, (quad)left, (quad)right, 0);
}

HIDDEN int __suitecov_reals(word comparison, int holds, double left, double right) {
    return record_outcome(2 * comparison + (word)holds, left - right, bits_of(left), bits_of(right), 1);
}
