/* Takes over before any of the program's code: maps the shared files, and starts the server. */
#include "server.h"

enum { THREAD_STACK_BYTES = 8 << 20, LOADER_STACK_BYTES = 1 << 14 };

/* These are used only on request, under names that a task has no reason to define. */
extern char _IO_2_1_stdin_[] WEAK, _IO_2_1_stdout_[] WEAK;
extern int _IO_setvbuf(void *, char *, int, unsigned long);
extern void *__libc_malloc(unsigned long);
extern void *__libc_realloc(void *, unsigned long);
extern void __libc_free(void *);
extern int pthread_attr_setstacksize(void *, unsigned long) WEAK;
extern int pthread_setattr_default_np(void *) WEAK;
extern int pthread_attr_init(void *) WEAK;

/* Maps a shared file that no test inherits. */
static void *map_for_server(int fd, u32 bytes) {
    void *memory = map_memory(0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (!memory || EARLY_CALL(SYS_MADVISE, memory, bytes, MADV_DONTFORK) != 0)
        give_up(SAY_NO_MEMORY);
    return memory;
}

static void map_at(u32 address, u32 bytes, long access, long flags, int fd, u32 offset) {
    if ((unsigned long)map_memory(address, bytes, access, flags, fd, offset) != address)
        give_up(SAY_NO_MEMORY);
}

static void map_private(u32 address, u32 bytes, long access) {
    map_at(address, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

/* Maps the coverage map at its secret place. The whole window is reserved, so that the program's
 * own addresses do not depend on that place. The function has a frame of its own, which is wiped. */
static __attribute__((noinline)) void map_coverage(volatile struct Control *control) {
    map_private(BY_MODEL(MAP_WINDOW_LP64, MAP_WINDOW_ILP32), MAP_WINDOW_BYTES, PROT_NONE);
    map_at(control->map_address, control->map_bytes, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED, FD_STATE, 0);
}

static void write_setup(volatile struct Control *control) {
    enum { PR_GET_TID_ADDRESS = 40, X87_DEFAULT = 0x37f, SSE_DEFAULT = 0x1f80 };

    map_private(SETUP_ADDRESS, PAGE_BYTES, PROT_READ | PROT_WRITE);
    setup->registers.x87_control = X87_DEFAULT;
    setup->registers.sse_control = SSE_DEFAULT;
    setup->server_id = (int)EARLY_CALL(SYS_GETPID);
    setup->options = control->options;
    setup->watch = control->watch;
    setup->map_bytes = control->map_bytes;
    setup->extra_bytes = control->extra_bytes;
    setup->trace_capacity = control->trace_capacity;

    /* The kernel writes eight bytes, also for a 32-bit program. */
    u64 thread_id = 0;
    EARLY_CALL(SYS_PRCTL, PR_GET_TID_ADDRESS, &thread_id);
    setup->thread_id = (int *)(unsigned long)thread_id;
}

static struct Server map_shared_files(void) {
    struct Server server;
    u32 control_bytes = 0;

    EARLY_CALL(SYS_PREAD, FD_CONTROL, &control_bytes, sizeof control_bytes);
    volatile struct Control *control = server.control = map_for_server(FD_CONTROL, control_bytes);
    write_setup(control);
    server.record = map_for_server(FD_STATE, record_bytes());

    map_coverage(control);
    map_at(STATE_ADDRESS, control->state_bytes - control->map_bytes, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED_NOREPLACE, FD_STATE, control->map_bytes);

    setup->inputs = map_memory(SETUP_ADDRESS - control->inputs_bytes, control->inputs_bytes,
                               PROT_READ, MAP_SHARED, FD_INPUTS, 0);
    if (!setup->inputs)
        give_up(SAY_NO_MEMORY);

    for (int fd = FD_CONTROL; fd <= FD_INPUTS; fd++)
        EARLY_CALL(SYS_CLOSE, fd);
    return server;
}

/* Has the C library set up its heap, with a fixed key for free blocks. */
static void prepare_heap(void) {
    enum { SMALL_BYTES = 16, LARGE_BYTES = 2000, HEADER_BYTES = 32 };
    unsigned long *small = __libc_malloc(SMALL_BYTES);
    if (!small)
        return;

    /* A free block shows the key. Before glibc 2.34 that is an address in the heap, and not random. */
    __libc_free(small);
    const unsigned long key = small[1];
    if (key && (unsigned long)small - key > PAGE_BYTES)
        __suitecov_fix_heap_key(key, (unsigned long)__libc_malloc);

    /* The block grows too large for the caches of free blocks, so it goes back to the unused end of
     * the heap, where only the header behind it must be erased. */
    void *large = __libc_realloc(__libc_malloc(SMALL_BYTES), LARGE_BYTES);
    __libc_free(large);
    if (large)
        fill_bytes(large, 0, LARGE_BYTES + HEADER_BYTES);
}

/* Gives standard input and output their buffers. Otherwise the C library would ask for the status of
 * each at its first use, and leave dates and a mount's id on the stack. */
static void buffer_streams(u32 options) {
    enum { IOFBF = 0, IONBF = 2, BUFFER_BYTES = PAGE_BYTES };
    char *buffers = map_memory(0, 2 * BUFFER_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!buffers)
        give_up(SAY_NO_MEMORY);

    const int output_mode = options & OPTION_CAPTURED ? IONBF : IOFBF;
    _IO_setvbuf(_IO_2_1_stdin_, buffers, IOFBF, BUFFER_BYTES);
    _IO_setvbuf(_IO_2_1_stdout_, buffers + BUFFER_BYTES, output_mode, BUFFER_BYTES);
}

static void apply_options(u32 options) {
    if (options & OPTION_READY_HEAP)
        prepare_heap();

    buffer_streams(options);

    if (options & OPTION_THREADS && pthread_setattr_default_np) {
        long attributes[16];
        pthread_attr_init(attributes);
        pthread_attr_setstacksize(attributes, THREAD_STACK_BYTES);
        pthread_setattr_default_np(attributes);
    }
}

/* Overwrites what the loader and the harness left on the stack, which differs from run to run. */
static __attribute__((noinline)) void wipe_stack(int byte, unsigned long bytes) {
    fill_bytes(__builtin_alloca(bytes), byte, bytes);
}

/* Maps a stack for `main` at an offset from this one, and moves the heap within its page. This is
 * the harness's part of a layout (see src/replay/addresses.rs). */
static void move_stack_and_heap(volatile struct Control *control) {
    enum { FILLED_BYTES = 1 << 16 };
    const unsigned long offset = (unsigned long)control->stack_offset;
    const unsigned long bytes = (unsigned long)control->stack_pages * PAGE_BYTES;
    const unsigned long top = ((unsigned long)&offset - offset + 2 * PAGE_BYTES) & -PAGE_BYTES;

    EARLY_CALL(SYS_BRK, EARLY_CALL(SYS_BRK, 0) + (long)(offset % PAGE_BYTES));

    /* A nested function puts code on the stack. */
    const long access = PROT_READ | PROT_WRITE | PROT_EXEC;

    /* The place may be taken if the machine has a hard limit on stacks. */
    const long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (bytes < FILLED_BYTES || !map_memory(top - bytes, bytes, access, flags, -1, 0))
        return;

    fill_bytes((char *)top - FILLED_BYTES, (int)control->stack_fill, FILLED_BYTES);
    setup->stack_offset = offset;
}

/* Whether this is a test already. A program may run its initialisers again, as by calling `_start`. */
static int has_started(void) {
    return EARLY_CALL(SYS_MADVISE, STATE_ADDRESS, 1, MADV_NORMAL) == 0;
}

static void start(void) {
    if (has_started())
        return;

    const struct Server server = map_shared_files();
    map_private(OWN_STACK_ADDRESS, OWN_STACK_BYTES, PROT_READ | PROT_WRITE);
    if (server.control->stack_offset)
        move_stack_and_heap(server.control);
    if (server.control->decoy_address)
        __suitecov_map_decoy((unsigned long)server.control->decoy_address);
    apply_options(setup->options);
    setup->heap_end = (unsigned long)EARLY_CALL(SYS_BRK, 0);

    const int byte = (int)server.control->stack_fill;
    wipe_stack(byte, byte ? 1 << 16 : LOADER_STACK_BYTES);
    __suitecov_leave_program(&server, __suitecov_serve);
    wipe_stack(byte, 1024);
    __suitecov_begin_steps();
}

/* The later the server starts, the less each test repeats; but it must come before the program's
 * first code, which is a pre-initialiser if it has one and a constructor otherwise. */
typedef void Initialiser(int count, char **arguments, char **environment);
extern Initialiser *const __preinit_array_start[] HIDDEN;
extern Initialiser *const __preinit_array_end[] HIDDEN;

static int program_starts_early(void) {
    return __preinit_array_end - __preinit_array_start > 1;
}

static void start_early(int count, char **arguments, char **environment) {
    (void)count, (void)arguments;

    /* A sanitizer comes before the harness, and has stored guarded pointers by now. */
    if (__preinit_array_start[0] == start_early) {
        __suitecov_fix_guards(environment);
        wipe_stack(0, LOADER_STACK_BYTES);
    }

    if (program_starts_early())
        start();
}

static void start_late(void) {
    if (!program_starts_early())
        start();
}

static Initialiser *early __attribute__((used, section(".preinit_array"))) = start_early;
static void (*late)(void) __attribute__((used, section(".init_array.00000"))) = start_late;
