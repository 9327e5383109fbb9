/* The walk from an interrupted instruction to its callers, which places.c asks of unwind.c. */
#ifndef SUITECOV_UNWIND_H
#define SUITECOV_UNWIND_H

#include "runtime.h"

/* The registers are numbered as in DWARF. */
enum {
    STACK_POINTER = BY_MODEL(7, 4),
    PROGRAM_COUNTER = BY_MODEL(16, 8),
    REGISTERS = PROGRAM_COUNTER + 1,
};

struct Frame {
    unsigned long registers[REGISTERS];
    /* A signal has stopped it. The program counter of any other frame is a return address. */
    int is_interrupted;
};

/* This is `ElfW(Phdr)`. */
struct Segment {
#ifdef __x86_64__
    u32 type, flags;
    unsigned long offset, address, physical_address, file_bytes, bytes, alignment;
#else
    u32 type, offset, address, physical_address, file_bytes, bytes, flags, alignment;
#endif
};

/* Some loaded memory. It is empty if it was not found. */
struct Range {
    unsigned long start, bytes;
};

/* The address of the instruction that a frame is at. In a caller, it lies within the call. */
static inline unsigned long instruction_of(const struct Frame *frame) {
    return frame->registers[PROGRAM_COUNTER] - !frame->is_interrupted;
}

/* Finds the first segment of a type in a loaded ELF file, of which `header` is the first byte. */
HIDDEN struct Range __suitecov_find_segment(const char *header, u32 type);

/* Whether an address lies in the code of a loaded ELF file. */
HIDDEN int __suitecov_is_code_of(const char *header, unsigned long address);

/* Whether an address lies in the code of the executable or of any library. */
HIDDEN int __suitecov_is_code(unsigned long address);

/* Finds the zero-initialised variables of the loaded file that has code at an address. */
HIDDEN struct Range __suitecov_variables_of(unsigned long address);

/* Finds the code of the function that holds an address. */
HIDDEN struct Range __suitecov_function_at(unsigned long address);

/* Turns a frame into its caller's, and says whether that could be done. It may fault, as it trusts
 * the memory that it reads. */
HIDDEN int __suitecov_unwind(struct Frame *frame);

#endif
