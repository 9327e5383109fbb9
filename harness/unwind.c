/* Finds the caller of a frame from the tables in `.eh_frame`.
 *
 * The C library keeps no frame pointer, and a search of the stack would find the return addresses of
 * calls that ended long ago. libgcc's unwinder would have to be loaded, and it calls functions that
 * a task may define. This one knows the part of DWARF that compilers and glibc use on x86. */
#include "unwind.h"

typedef unsigned char u8;

enum { PT_LOAD = 1, PT_DYNAMIC = 2, PT_GNU_EH_FRAME = 0x6474e550, PF_X = 1 };

/* The start of `ElfW(Ehdr)`. */
struct Header {
    char identity[24];
    unsigned long entry, segments_offset, sections_offset;
    u32 flags;
    u16 header_bytes, segment_bytes, segments;
};

/* The start of `struct link_map`. A library is linked at zero, so its bias is its first byte. */
struct Library {
    const char *bias, *name, *dynamic;
    const struct Library *next;
};

static const struct Segment *segments_of(const char *header) {
    return (const struct Segment *)(header + ((const struct Header *)header)->segments_offset);
}

static u32 segment_count(const char *header) {
    return ((const struct Header *)header)->segments;
}

static struct Range loaded_range(const char *header, const struct Segment *segment) {
    const struct Segment *first = segments_of(header);
    while (first->type != PT_LOAD)
        first++;

    /* In a copy that was pinned to a place, only the segments to load have that place added. */
    const unsigned long linked_at = first->address - first->offset;
    const unsigned long offset = segment->address - (segment->address < linked_at ? 0 : linked_at);
    return (struct Range){(unsigned long)header + offset, segment->bytes};
}

struct Range __suitecov_find_segment(const char *header, u32 type) {
    for (u32 number = 0; number < segment_count(header); number++)
        if (segments_of(header)[number].type == type)
            return loaded_range(header, segments_of(header) + number);
    return (struct Range){0, 0};
}

int __suitecov_is_code_of(const char *header, unsigned long address) {
    for (u32 number = 0; number < segment_count(header); number++) {
        const struct Segment *segment = segments_of(header) + number;
        const struct Range range = loaded_range(header, segment);

        if (segment->type == PT_LOAD && segment->flags & PF_X && address - range.start < range.bytes)
            return 1;
    }
    return 0;
}

/* The loader's list of libraries, as it offers it to debuggers. */
static const struct Library *first_library(void) {
    enum { DT_DEBUG = 21 };
    const struct Range dynamic = __suitecov_find_segment(__ehdr_start, PT_DYNAMIC);

    for (const unsigned long *entry = (void *)dynamic.start; entry && entry[0]; entry += 2)
        if (entry[0] == DT_DEBUG && entry[1])
            return ((const struct Library **)entry[1])[1];
    return 0;
}

/* The first byte of the loaded file that has code at an address, or null. */
static const char *file_at(unsigned long address) {
    enum { MOST_LIBRARIES = 256 };
    if (__suitecov_is_code_of(__ehdr_start, address))
        return __ehdr_start;

    const struct Library *library = first_library();
    for (int seen = 0; library && seen < MOST_LIBRARIES; seen++, library = library->next)
        if (library->bias && __suitecov_is_code_of(library->bias, address))
            return library->bias;
    return 0;
}

int __suitecov_is_code(unsigned long address) {
    return file_at(address) != 0;
}

struct Range __suitecov_variables_of(unsigned long address) {
    const char *header = file_at(address);

    for (u32 number = 0; header && number < segment_count(header); number++) {
        const struct Segment *segment = segments_of(header) + number;
        const unsigned long start = loaded_range(header, segment).start + segment->file_bytes;

        if (segment->type == PT_LOAD && segment->bytes > segment->file_bytes)
            return (struct Range){start, segment->bytes - segment->file_bytes};
    }
    return (struct Range){0, 0};
}

static u32 read_fixed(const u8 **at, int bytes) {
    u32 value = 0;
    for (int nth = 0; nth < bytes; nth++)
        value |= (u32)*(*at)++ << 8 * nth;
    return value;
}

/* Reads a number in LEB128. None in these tables needs more than 32 bits. */
static long read_unsigned(const u8 **at) {
    u32 value = 0;
    for (int shift = 0;; shift += 7) {
        const u8 byte = *(*at)++;
        value |= (u32)(byte & 0x7f) << (shift & 31);
        if (byte < 0x80)
            return (long)value;
    }
}

static long read_signed(const u8 **at) {
    const u8 *start = *at;
    const long value = read_unsigned(at), bits = 7 * (*at - start);

    return bits < 31 && (*at)[-1] & 0x40 ? value - (1L << bits) : (int)value;
}

/* What the tables say of one function: its FDE, and the CIE that it shares with others. */
struct Description {
    struct Range code;
    long data_factor;
    /* It returns from a signal handler, so its caller was interrupted. */
    int is_signal_frame;
    const u8 *shared, *shared_end, *own, *own_end;
};

/* Searches the sorted table in `.eh_frame_hdr` for the last FDE that starts at or before an address. */
static const u8 *find_entry(const char *header, unsigned long address) {
    /* Version 1, and numbers of four bytes in the encodings that every linker chooses. */
    enum { USUAL_LAYOUT = 0x3b031b01 };
    const unsigned long table = __suitecov_find_segment(header, PT_GNU_EH_FRAME).start;
    const int *words = (const int *)table;
    if (!words || words[0] != USUAL_LAYOUT)
        return 0;

    const struct {
        int function, entry;
    } *pairs = (const void *)(words + 3);
    int low = 0, high = words[2];
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (table + (unsigned long)pairs[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (const u8 *)table + pairs[low - 1].entry : 0;
}

/* Passes over bytes that their number stands before. */
static const u8 *after_block(const u8 *at) {
    const long bytes = read_unsigned(&at);
    return at + bytes;
}

/* Reads a CIE, and says whether it has the usual form. */
static int read_shared_entry(const u8 *at, struct Description *function) {
    enum { ID_AND_VERSION_BYTES = 5 };
    const u32 length = read_fixed(&at, 4);
    function->shared_end = at + length;
    at += ID_AND_VERSION_BYTES;

    const int has_extra_data = *at == 'z';
    for (function->is_signal_frame = 0; *at; at++)
        function->is_signal_frame |= *at == 'S';
    at++;

    const long code_factor = read_unsigned(&at);
    function->data_factor = read_signed(&at);
    const long return_register = read_unsigned(&at);
    function->shared = after_block(at);
    return has_extra_data && code_factor == 1 && return_register == PROGRAM_COUNTER;
}

static int describe(unsigned long address, struct Description *function) {
    const char *header = file_at(address);
    const u8 *at = header ? find_entry(header, address) : 0;
    if (!at)
        return 0;

    const u32 length = read_fixed(&at, 4);
    const u8 *body = at;
    function->own_end = body + length;
    const u8 *shared_entry = body - read_fixed(&at, 4);

    const u8 *start_field = at;
    function->code.start = (unsigned long)(start_field + (int)read_fixed(&at, 4));
    function->code.bytes = read_fixed(&at, 4);
    function->own = after_block(at);
    return address - function->code.start < function->code.bytes &&
           read_shared_entry(shared_entry, function);
}

struct Range __suitecov_function_at(unsigned long address) {
    struct Description function;
    return describe(address, &function) ? function.code : (struct Range){0, 0};
}

/* How to find the value that a register had in the caller. */
struct Rule {
    enum { UNCHANGED, AT_OFFSET, IN_REGISTER, AT_EXPRESSION, UNDEFINED } kind;
    long operand;
};

/* The rules at one instruction. Offsets count from the CFA, which is the caller's stack pointer. */
struct Rules {
    long cfa_register, cfa_offset;
    const u8 *cfa_expression;
    struct Rule registers[REGISTERS];
};

/* The state of the walk through a function's instructions, which change the rules as its code goes on. */
struct Interpreter {
    const u8 *at;
    unsigned long location;
    long data_factor;
    /* Compilers remember one set of rules at a time. */
    struct Rules rules, initial, remembered;
};

static void set_rule(struct Interpreter *self, long number, struct Rule rule) {
    if ((unsigned long)number < REGISTERS)
        self->rules.registers[number] = rule;
}

static void restore_rule(struct Interpreter *self, long number) {
    if ((unsigned long)number < REGISTERS)
        self->rules.registers[number] = self->initial.registers[number];
}

static void copy_rules(struct Rules *to, const struct Rules *from) {
    copy_bytes(to, from, sizeof *to);
}

/* These are the `DW_CFA_*` instructions. The last three have an operand in their low six bits. */
enum {
    NOP, ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, OFFSET_EXTENDED, RESTORE_EXTENDED, MAKE_UNDEFINED,
    SAME_VALUE, REGISTER, REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION, EXPRESSION, OFFSET_EXTENDED_SIGNED, ARGUMENTS_SIZE = 0x2e,
    ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xc0,
};

/* Carries out an instruction about one register, and says whether it is a known one. */
static int change_register_rule(struct Interpreter *self, u8 code, long number) {
    struct Rule rule = {UNCHANGED, 0};

    if (code == RESTORE || code == RESTORE_EXTENDED) {
        restore_rule(self, number);
        return 1;
    } else if (code == OFFSET || code == OFFSET_EXTENDED) {
        rule = (struct Rule){AT_OFFSET, read_unsigned(&self->at) * self->data_factor};
    } else if (code == OFFSET_EXTENDED_SIGNED) {
        rule = (struct Rule){AT_OFFSET, read_signed(&self->at) * self->data_factor};
    } else if (code == REGISTER) {
        rule = (struct Rule){IN_REGISTER, read_unsigned(&self->at)};
    } else if (code == EXPRESSION) {
        rule = (struct Rule){AT_EXPRESSION, (long)self->at};
        self->at = after_block(self->at);
    } else if (code == MAKE_UNDEFINED) {
        rule.kind = UNDEFINED;
    } else if (code != SAME_VALUE) {
        return 0;
    }

    set_rule(self, number, rule);
    return 1;
}

/* Carries out one instruction, and says whether it is a known one. */
static int interpret(struct Interpreter *self) {
    const u8 byte = *self->at++, code = byte & 0xc0 ? byte & 0xc0 : byte, operand = byte & 0x3f;
    struct Rules *rules = &self->rules;

    if (code == ADVANCE) {
        self->location += operand;
    } else if (code >= ADVANCE_1 && code <= ADVANCE_4) {
        self->location += read_fixed(&self->at, 1 << (code - ADVANCE_1));
    } else if (code == DEF_CFA || code == DEF_CFA_REGISTER) {
        rules->cfa_expression = 0;
        rules->cfa_register = read_unsigned(&self->at);
        if (code == DEF_CFA)
            rules->cfa_offset = read_unsigned(&self->at);
    } else if (code == DEF_CFA_OFFSET) {
        rules->cfa_offset = read_unsigned(&self->at);
    } else if (code == DEF_CFA_EXPRESSION) {
        rules->cfa_expression = self->at;
        self->at = after_block(self->at);
    } else if (code == REMEMBER_STATE) {
        copy_rules(&self->remembered, rules);
    } else if (code == RESTORE_STATE) {
        copy_rules(rules, &self->remembered);
    } else if (code == ARGUMENTS_SIZE) {
        read_unsigned(&self->at);
    } else if (code != NOP) {
        const int has_operand = code == OFFSET || code == RESTORE;
        return change_register_rule(self, code, has_operand ? operand : read_unsigned(&self->at));
    }
    return 1;
}

static int interpret_until(struct Interpreter *self, const u8 *start, const u8 *end,
                           unsigned long address) {
    for (self->at = start; self->at < end && self->location <= address;)
        if (!interpret(self))
            return 0;
    return 1;
}

/* Evaluates a register plus a constant, which may then be read through. No other expression occurs
 * outside the stubs of the PLT. */
static int evaluate(const u8 *at, const struct Frame *frame, unsigned long *value) {
    enum { DW_OP_DEREF = 0x06, DW_OP_BREG0 = 0x70 };
    const u8 *end = after_block(at);
    read_unsigned(&at);

    const u32 number = (u32)*at++ - DW_OP_BREG0;
    if (number >= REGISTERS)
        return 0;
    *value = frame->registers[number] + (unsigned long)read_signed(&at);

    if (at + 1 == end && *at == DW_OP_DEREF) {
        *value = *(const unsigned long *)*value;
        at++;
    }
    return at == end;
}

static int apply(const struct Rules *rules, struct Frame *frame) {
    unsigned long caller[REGISTERS], cfa, address;

    if (!rules->cfa_expression && (unsigned long)rules->cfa_register < REGISTERS)
        cfa = frame->registers[rules->cfa_register] + (unsigned long)rules->cfa_offset;
    else if (!rules->cfa_expression || !evaluate(rules->cfa_expression, frame, &cfa))
        return 0;

    for (int number = 0; number < REGISTERS; number++) {
        const struct Rule rule = rules->registers[number];
        caller[number] = 0;

        if (rule.kind == UNCHANGED)
            caller[number] = number == STACK_POINTER ? cfa : frame->registers[number];
        else if (rule.kind == AT_OFFSET)
            caller[number] = *(const unsigned long *)(cfa + (unsigned long)rule.operand);
        else if (rule.kind == IN_REGISTER && (unsigned long)rule.operand < REGISTERS)
            caller[number] = frame->registers[rule.operand];
        else if (rule.kind == AT_EXPRESSION && evaluate((const u8 *)rule.operand, frame, &address))
            caller[number] = *(const unsigned long *)address;
    }

    copy_bytes(frame->registers, caller, sizeof caller);
    return 1;
}

static int unwind_by_table(struct Frame *frame) {
    const unsigned long address = instruction_of(frame);
    struct Description function;
    struct Interpreter self;
    if (!describe(address, &function))
        return 0;

    fill_bytes(&self, 0, sizeof self);
    self.location = function.code.start;
    self.data_factor = function.data_factor;
    if (!interpret_until(&self, function.shared, function.shared_end, address))
        return 0;

    copy_rules(&self.initial, &self.rules);
    if (!interpret_until(&self, function.own, function.own_end, address) || !apply(&self.rules, frame))
        return 0;

    frame->is_interrupted = function.is_signal_frame;
    return 1;
}

/* Whether the bytes before a return address can be `call *operand`. */
static int follows_indirect_call(const u8 *code) {
    enum { OPCODE = 0xff, EXTENSION_MASK = 0x38, CALL_EXTENSION = 0x10, LONGEST = 7 };

    for (int length = 2; length <= LONGEST; length++)
        if (code[-length] == OPCODE && (code[1 - length] & EXTENSION_MASK) == CALL_EXTENSION)
            return 1;
    return 0;
}

/* Unwinds code that has only just been called, so that the return address is on top of the stack.
 * That holds for a stub of the PLT, and for the target of a call through a wild pointer. */
static int unwind_fresh_call(struct Frame *frame) {
    const unsigned long *stack = (const unsigned long *)frame->registers[STACK_POINTER];
    const int is_stub = __suitecov_is_code_of(__ehdr_start, instruction_of(frame));
    if (!file_at(*stack) || !(is_stub || follows_indirect_call((const u8 *)*stack)))
        return 0;

    frame->registers[PROGRAM_COUNTER] = *stack;
    frame->registers[STACK_POINTER] += sizeof *stack;
    frame->is_interrupted = 0;
    return 1;
}

int __suitecov_unwind(struct Frame *frame) {
    return unwind_by_table(frame) || (frame->is_interrupted && unwind_fresh_call(frame));
}
