/* Raw system calls. Tasks define their own read, fork or memcpy, so the harness calls none of them. */
#ifndef SUITECOV_SYSTEM_H
#define SUITECOV_SYSTEM_H

#ifdef __x86_64__
#define BY_MODEL(lp64, ilp32) (lp64)
#else
#define BY_MODEL(lp64, ilp32) (ilp32)
#endif

enum {
    SYS_READ = BY_MODEL(0, 3),
    SYS_WRITE = BY_MODEL(1, 4),
    SYS_CLOSE = BY_MODEL(3, 6),
    SYS_MMAP = BY_MODEL(9, 90),
    SYS_SCHED_YIELD = BY_MODEL(24, 158),
    SYS_MINCORE = BY_MODEL(27, 218),
    SYS_MADVISE = BY_MODEL(28, 219),
    SYS_GETPID = BY_MODEL(39, 20),
    SYS_CLONE = BY_MODEL(56, 120),
    SYS_WAIT4 = BY_MODEL(61, 114),
    SYS_PRCTL = BY_MODEL(157, 172),
    SYS_GETTID = BY_MODEL(186, 224),
    SYS_CLOCK_GETTIME = BY_MODEL(228, 265),
    SYS_EXIT_GROUP = BY_MODEL(231, 252),
    SYS_STATX = BY_MODEL(332, 383),
    SYS_PREAD = BY_MODEL(17, 180),
    SYS_PREADV = BY_MODEL(295, 333),
    SYS_WRITEV = BY_MODEL(20, 146),
    SYS_LSEEK = BY_MODEL(8, 19),
    SYS_PIPE = BY_MODEL(22, 42),
    SYS_DUP2 = BY_MODEL(33, 63),
    SYS_POLL = BY_MODEL(7, 168),
    SYS_IOCTL = BY_MODEL(16, 54),
    SYS_FSTAT = BY_MODEL(5, 197),
    SYS_FSTATAT = BY_MODEL(262, 300),
    SYS_BRK = BY_MODEL(12, 45),
    /* This is the mmap of the C library. On i386 it differs from the one above. */
    SYS_MMAP2 = BY_MODEL(9, 192),
    SYS_MPROTECT = BY_MODEL(10, 125),
    SYS_MUNMAP = BY_MODEL(11, 91),
    SYS_MREMAP = BY_MODEL(25, 163),
    SYS_KILL = BY_MODEL(62, 37),
    SYS_TGKILL = BY_MODEL(234, 270),
    SYS_SIGACTION = BY_MODEL(13, 174),
    SYS_SIGPROCMASK = BY_MODEL(14, 175),
    SYS_SIGRETURN = BY_MODEL(15, 173),
    SYS_SIGALTSTACK = BY_MODEL(131, 186),
    SYS_GETRUSAGE = BY_MODEL(98, 77),
    SYS_SETRLIMIT = BY_MODEL(160, 75),
};

enum { SIGILL = 4, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV = 11, SIGSYS = 31 };

enum { MADV_NORMAL = 0, MADV_DONTNEED = 4, MADV_DONTFORK = 10 };

enum { WNOHANG = 1, WALL = 0x40000000, EINTR = 4, ECHILD = 10 };

enum { AT_EMPTY_PATH = 0x1000, CLOCK_MONOTONIC = 1, RUSAGE_SELF = 0 };

/* This is `struct iovec`. */
struct Span {
    const volatile void *start;
    unsigned long bytes;
};

/* This is `struct rusage`. */
struct Usage {
    long user_seconds, user_microseconds, system_seconds, system_microseconds, peak_kib;
    long others[13];
};

enum { PROT_NONE = 0, PROT_READ = 1, PROT_WRITE = 2, PROT_EXEC = 4 };

enum {
    MAP_SHARED = 0x1,
    MAP_PRIVATE = 0x2,
    MAP_FIXED = 0x10,
    MAP_ANONYMOUS = 0x20,
    MAP_NORESERVE = 0x4000,
    MAP_FIXED_NOREPLACE = 0x100000,
};

static inline long system_call(long number, long a, long b, long c, long d, long e) {
    long result;
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(number), "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                     : "memory");
#endif
    return result;
}

/* On i386 the kernel has a cheaper entry than the interrupt. Its address is in the thread's control
 * block, which a program can overwrite, so it serves only until the program's first code, or in the
 * place of the C library's own calls. */
static inline long early_system_call(long number, long a, long b, long c, long d, long e) {
#ifdef __x86_64__
    return system_call(number, a, b, c, d, e);
#else
    long result;
    __asm__ volatile("call *%%gs:0x10"
                     : "=a"(result)
                     : "a"(number), "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                     : "memory", "cc");
    return result;
#endif
}

#define CALL(...) CALL_PADDED(system_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define EARLY_CALL(...) CALL_PADDED(early_system_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define CALL_PADDED(entry, number, a, b, c, d, e, ...) \
    entry(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

/* This is mmap, but it returns null on failure. */
static inline void *map_memory(unsigned long address, unsigned long bytes, long access, long flags,
                               long fd, long offset) {
#ifdef __x86_64__
    long result;
    register long r10 __asm__("r10") = flags, r8 __asm__("r8") = fd, r9 __asm__("r9") = offset;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((long)SYS_MMAP), "D"(address), "S"(bytes), "d"(access), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
#else
    long arguments[6] = {(long)address, (long)bytes, access, flags, fd, offset};
    long result = CALL(SYS_MMAP, arguments);
#endif
    return (unsigned long)result > -4096UL ? 0 : (void *)result;
}

static inline void copy_bytes(volatile void *to, const volatile void *from, unsigned long bytes) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

static inline void fill_bytes(volatile void *to, int byte, unsigned long bytes) {
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(bytes) : "a"(byte) : "memory");
}

static inline __attribute__((noreturn)) void exit_process(long status) {
    for (;;)
        CALL(SYS_EXIT_GROUP, status);
}

#endif
