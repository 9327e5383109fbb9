/* Makes chance the same in every run: the C library's secrets, and what a program draws itself. */
#include "setup.h"
#include "unwind.h"

/* These stand in for the random bytes that the kernel gives a new process. The C library takes the
 * stack canary from the first word, with its lowest byte cleared, and the pointer guard from the next. */
static const union {
    char bytes[16];
    unsigned long words[2];
} kernel_bytes = {"\x00\x6b\x3c\xd1\x97\x5e\xa2\x48\xe5\x19\x7d\xb3\x2f\xc8\x64\x8a"};

#define FREE_BLOCK_KEY ((unsigned long)0x3b79d1c5a64e92f7)

#ifdef __x86_64__
#define STORE_GUARDS "mov %0, %%fs:0x28; mov %1, %%fs:0x30"
#else
#define STORE_GUARDS "mov %0, %%gs:0x14; mov %1, %%gs:0x18"
#endif

static char *find_kernel_bytes(char **environment) {
    enum { AT_RANDOM = 25 };

    while (*environment)
        environment++;

    for (unsigned long *entry = (unsigned long *)(environment + 1); entry[0]; entry += 2)
        if (entry[0] == AT_RANDOM)
            return (char *)entry[1];
    return 0;
}

void __suitecov_fix_guards(char **environment) {
    char *given = find_kernel_bytes(environment);
    if (given)
        copy_bytes(given, kernel_bytes.bytes, sizeof kernel_bytes.bytes);

    /* The loader has copied both words into the thread's control block. */
    __asm__ volatile(STORE_GUARDS : : "r"(kernel_bytes.words[0]), "r"(kernel_bytes.words[1]) : "memory");
}

/* No symbol names the key's variable, so it is found by its value. Pages that nothing has touched
 * are passed over, since every test would pay for them once they were read. */
void __suitecov_fix_heap_key(unsigned long key, unsigned long allocator) {
    const struct Range variables = __suitecov_variables_of(allocator);
    unsigned long *word = (unsigned long *)(variables.start & -sizeof *word);
    const unsigned long end = variables.start + variables.bytes;

    for (unsigned long page = variables.start & -PAGE_BYTES; page < end; page += PAGE_BYTES) {
        char is_resident = 1;
        EARLY_CALL(SYS_MINCORE, page, PAGE_BYTES, &is_resident);

        unsigned long *next_page = (unsigned long *)(page + PAGE_BYTES);
        for (; is_resident & 1 && word < next_page; word++) {
            if (*word == key) {
                *word = FREE_BLOCK_KEY;
                return;
            }
        }
        word = next_page;
    }
}

/* Gives the next number of the one stream that every test draws from. This is MurmurHash3's
 * finaliser, over a counter that the test's threads and processes share. */
static u32 draw(void) {
    u32 value = __atomic_add_fetch(&state->random_draws, 1, __ATOMIC_RELAXED) * 0x9e3779b9;

    value = (value ^ value >> 16) * 0x85ebca6b;
    value = (value ^ value >> 13) * 0xc2b2ae35;
    return value ^ value >> 16;
}

void __suitecov_draw_bytes(void *buffer, long bytes) {
    for (long at = 0; at < bytes; at++)
        ((volatile char *)buffer)[at] = (char)draw();
}

/* The linker sends the program's calls of the functions below here (see src/build/imports.rs). Where
 * a call can fail, the real one is made first, and only its bytes are replaced. */
extern long __real_getrandom(void *, unsigned long, unsigned) WEAK;
extern int __real_getentropy(void *, unsigned long) WEAK;
extern long __real_read(int, void *, unsigned long) WEAK;

/* This is the start of `FILE`. */
struct Stream {
    void *others[14];
    int fd;
};
extern unsigned long __real_fread(void *, unsigned long, unsigned long, struct Stream *) WEAK;
extern int __real_fgetc(struct Stream *) WEAK;
extern int __real_getc(struct Stream *) WEAK;

WEAK long __wrap_getrandom(void *buffer, unsigned long bytes, unsigned flags) {
    const long given = __real_getrandom(buffer, bytes, flags);

    __suitecov_draw_bytes(buffer, given);
    return given;
}

WEAK int __wrap_getentropy(void *buffer, unsigned long bytes) {
    const int result = __real_getentropy(buffer, bytes);

    if (result == 0)
        __suitecov_draw_bytes(buffer, (long)bytes);
    return result;
}

WEAK u32 __wrap_arc4random(void) {
    return draw();
}

WEAK u32 __wrap_arc4random_uniform(u32 bound) {
    return (u32)((u64)draw() * bound >> 32);
}

WEAK void __wrap_arc4random_buf(void *buffer, unsigned long bytes) {
    __suitecov_draw_bytes(buffer, (long)bytes);
}

/* Whether a descriptor is that of /dev/random or /dev/urandom. */
static int is_random_device(int fd) {
    enum { MAJOR_WORD = 32, MINOR_WORD, MEMORY_DEVICES = 1, RANDOM = 8, URANDOM };
    u32 status[64];

    status[MAJOR_WORD] = status[MINOR_WORD] = 0;
    CALL(SYS_STATX, fd, "", AT_EMPTY_PATH, 0, status);
    const int is_random = status[MAJOR_WORD] == MEMORY_DEVICES &&
                          (status[MINOR_WORD] == RANDOM || status[MINOR_WORD] == URANDOM);

    /* The dates of the file must not stay on the stack. */
    fill_bytes(status, 0, sizeof status);
    return is_random;
}

WEAK long __wrap_read(int fd, void *buffer, unsigned long bytes) {
    const long given = __real_read(fd, buffer, bytes);

    if (given > 0 && is_random_device(fd))
        __suitecov_draw_bytes(buffer, given);
    return given;
}

WEAK unsigned long __wrap_fread(void *buffer, unsigned long size, unsigned long count,
                                struct Stream *stream) {
    const unsigned long given = __real_fread(buffer, size, count, stream);

    if (given && is_random_device(stream->fd))
        __suitecov_draw_bytes(buffer, (long)(given * size));
    return given;
}

static int character_from(const struct Stream *stream, int given) {
    return given >= 0 && is_random_device(stream->fd) ? (int)(draw() & 0xff) : given;
}

WEAK int __wrap_fgetc(struct Stream *stream) {
    return character_from(stream, __real_fgetc(stream));
}

WEAK int __wrap_getc(struct Stream *stream) {
    return character_from(stream, __real_getc(stream));
}
