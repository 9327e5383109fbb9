/* In a run at a secret address, notices a jump to where the program's code usually is. The crash alone
 * would not tell, if the program catches it or a child process has it. */
#include "setup.h"

/* The linker puts this name after the last instruction of the executable. */
extern const char _etext[] HIDDEN;

/* Notes the jump, and crashes as it would have without the decoy. */
static void on_jump(void) {
    void (*volatile nowhere)(void) = 0;

    state->hit_decoy = 1;
    nowhere();
}

void __suitecov_map_decoy(unsigned long address) {
    enum { NOP = 0x90, REX_W = 0x48, LOAD_ACCUMULATOR = 0xb8, JUMP_TO_ACCUMULATOR = 0xe0ff };
    const struct __attribute__((packed)) {
        unsigned char prefix, load;
        void (*target)(void);
        u16 jump;
    } leave = {BY_MODEL(REX_W, NOP), LOAD_ACCUMULATOR, on_jump, JUMP_TO_ACCUMULATOR};

    const unsigned long code_bytes = (unsigned long)(_etext - __ehdr_start);
    const unsigned long bytes = code_bytes + sizeof leave;
    const long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    char *decoy = map_memory(address, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (!decoy)
        return;

    /* A jump to any byte slides to the end. */
    fill_bytes(decoy, NOP, code_bytes);
    copy_bytes(decoy + code_bytes, &leave, sizeof leave);
    EARLY_CALL(SYS_MPROTECT, decoy, bytes, PROT_EXEC);
}
