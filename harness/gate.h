/* The gate: the only way in which a system call of the runner reaches the kernel. */
#ifndef SUITECOV_GATE_H
#define SUITECOV_GATE_H

#include "runtime.h"

/* A system call: its number, and its arguments. */
struct Call {
    long number, arguments[6];
};

HIDDEN long __suitecov_gate(const struct Call *call);

#define GATE(number, ...) __suitecov_gate(&(struct Call){number, {__VA_ARGS__}})

extern const char __suitecov_gate_start[] HIDDEN, __suitecov_gate_end[] HIDDEN;

#endif
