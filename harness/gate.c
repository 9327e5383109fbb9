/* The code of the gate, in a section of its own, so that the kernel can be told its bounds. */
#include "gate.h"

#ifdef __x86_64__
#define GATE_BODY \
    "mov %%rdi, %%r11\n" \
    ".irp r, rax, rdi, rsi, rdx, r10, r8, r9; mov (%%r11), %%\\r; add $8, %%r11; .endr\n" \
    "syscall\n"
#define ENTER_KERNEL "syscall\n"
#else
#define GATE_BODY \
    ".irp r, ebx, esi, edi, ebp; push %%\\r; .endr\n" \
    "mov 20(%%esp), %%ebp\n" \
    ".irp r, eax, ebx, ecx, edx, esi, edi; mov (%%ebp), %%\\r; add $4, %%ebp; .endr\n" \
    "mov (%%ebp), %%ebp\n" \
    "int $0x80\n" \
    ".irp r, ebp, edi, esi, ebx; pop %%\\r; .endr\n"
#define ENTER_KERNEL "int $0x80\n"
#endif

__attribute__((used)) static void define_gate(void) {
    __asm__(".pushsection .text.suitecov_gate, \"ax\"\n"
            ".irp name, gate, gate_start, gate_end, return_from_signal\n"
            ".globl __suitecov_\\name; .hidden __suitecov_\\name\n"
            ".endr\n"
            "__suitecov_gate_start:\n"
            "__suitecov_gate:\n"
            GATE_BODY
            "ret\n"
            "__suitecov_return_from_signal:\n"
            "mov %0, %%eax\n"
            ENTER_KERNEL
            "ud2\n"
            "__suitecov_gate_end:\n"
            ".popsection\n"
            :
            : "i"(SYS_SIGRETURN));
}
