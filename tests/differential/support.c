/* Stands in for the harness: it has what rewritten programs refer to, and records nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAP_ADDRESS ((void *)0x10000000)
#define MAP_BYTES (64 << 20)
/* The bound only keeps a wrongly rewritten loop from running for ever. */
#define MOST_SECONDS 10

__attribute__((constructor(101))) static void start(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (mmap(MAP_ADDRESS, MAP_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_ADDRESS)
        abort();
    alarm(MOST_SECONDS);
}

int __VERIFIER_nondet_int(void) {
    int value;
    if (scanf("%d", &value) != 1)
        abort();
    return value;
}

void reach_error(void) {}

void __suitecov_trace(unsigned slot) {}

/* No mutant has the number zero. */
unsigned __suitecov_parameter(void) {
    return 0;
}

int __suitecov_integers(unsigned comparison, int holds, long long left, long long right) {
    return holds;
}

int __suitecov_reals(unsigned comparison, int holds, double left, double right) {
    return holds;
}

__asm__(".pushsection .text; .globl __suitecov_at_site; __suitecov_at_site: ret; .popsection");
