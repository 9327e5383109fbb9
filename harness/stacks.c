/* The way from the program's stack to the harness's, and back.
 *
 * Every test begins through `__suitecov_enter_program`, whether it was forked or runs in place. So
 * both find the same registers and the same stack. */
#include "setup.h"

/* The parts of the processor's state that `xrstor` resets: x87, SSE, AVX and AVX-512. */
enum { REGISTER_SETS = 0xe7 };

#ifdef __x86_64__
#define SP "%%rsp"
#define PUSH_PRESERVED ".irp r, rbx, rbp, r12, r13, r14, r15; push %%\\r; .endr\n"
#define POP_PRESERVED ".irp r, r15, r14, r13, r12, rbp, rbx; pop %%\\r; .endr\n"
#define CLEAR_OTHERS ".irp r, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d; xor %%\\r, %%\\r; .endr\n"
#define ARGUMENT_TO_ECX "mov %%edi, %%ecx\n"
#define SECOND_ARGUMENT_TO_DX "mov %%rsi, %%rdx\n"
#define CALL_DX_WITH_ARGUMENT "call *%%rdx\n"
#else
#define SP "%%esp"
#define PUSH_PRESERVED ".irp r, ebx, ebp, esi, edi; push %%\\r; .endr\n"
#define POP_PRESERVED ".irp r, edi, esi, ebp, ebx; pop %%\\r; .endr\n"
#define CLEAR_OTHERS ".irp r, eax, ecx, edx; xor %%\\r, %%\\r; .endr\n"
#define ARGUMENT_TO_ECX "mov 4(%%esp), %%ecx\n"
#define SECOND_ARGUMENT_TO_DX "mov 8(%%esp), %%edx\n"
#define CALL_DX_WITH_ARGUMENT "sub $12, %%esp; push %%ecx; call *%%edx\n"
#endif

__attribute__((used)) static void define_switches(void) {
    __asm__(".pushsection .text.suitecov_stacks, \"ax\"\n"

            ".globl __suitecov_leave_program; .hidden __suitecov_leave_program\n"
            "__suitecov_leave_program:\n"
            ARGUMENT_TO_ECX
            SECOND_ARGUMENT_TO_DX
            PUSH_PRESERVED
            "mov " SP ", %c[program_stack]\n"
            "mov %[stack_top], %%esp\n"
            CALL_DX_WITH_ARGUMENT

            ".globl __suitecov_enter_program; .hidden __suitecov_enter_program\n"
            "__suitecov_enter_program:\n"
            ARGUMENT_TO_ECX
            /* The flags and the floating-point registers become those of a new process. */
            "push $0; popf\n"
            "fxrstor %c[registers]\n"
            "testl %[has_xsave], %c[options]\n"
            "jz 1f\n"
            "mov %[register_sets], %%eax; xor %%edx, %%edx; xrstor %c[registers]\n"
            "1:\n"
            /* The harness's frames may hold the address of the coverage map. */
            "mov %c[program_stack], " SP "\n"
            "mov %[stack_top], %%edi; sub %%ecx, %%edi; xor %%eax, %%eax; rep stosb\n"
            CLEAR_OTHERS
            POP_PRESERVED
            "ret\n"

            ".popsection\n"
            :
            : [program_stack] "i"(SETUP_ADDRESS + __builtin_offsetof(struct Setup, program_stack)),
              [options] "i"(SETUP_ADDRESS + __builtin_offsetof(struct Setup, options)),
              [registers] "i"(SETUP_ADDRESS + __builtin_offsetof(struct Setup, registers)),
              [stack_top] "i"(OWN_STACK_ADDRESS + OWN_STACK_BYTES), [has_xsave] "i"(OPTION_XSAVE),
              [register_sets] "i"(REGISTER_SETS));
}
