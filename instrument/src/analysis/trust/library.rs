//! What the C library, the start-up code and the compiler do to the flow of control.

/// What `getc` and `putc` stand for in older headers. Unlike other names with this prefix, they are
/// no inner part of the library.
const OLD_STREAM_FUNCTIONS: [&str; 2] = ["_IO_getc", "_IO_putc"];

/// Whether a function or a builtin lets control go where no graph shows.
#[rustfmt::skip]
pub(super) fn leaves_graph(name: &str, is_builtin: bool) -> bool {
    match name {
        // These start another thread, process or context, which goes on while a run is anywhere.
        "pthread_create" | "thrd_create" | "fork" | "__fork" | "_Fork" | "__libc_fork" | "vfork"
        | "__vfork" | "forkpty" | "daemon" | "clone" | "__clone" | "makecontext" | "swapcontext"
        | "setcontext" | "timer_create" | "mq_notify" | "getaddrinfo_a" | "aio_read" | "aio_read64"
        | "aio_write" | "aio_write64" | "aio_fsync" | "aio_fsync64" | "lio_listio" | "lio_listio64"
        // These can do the work of any other function, without naming it.
        | "syscall" | "dlsym" | "dlvsym" | "dlopen" | "dlmopen" | "__libc_start_main"
        | "__real_main" => true,
        // These jump, or let control run off the end of the code.
        "unreachable" | "eh_return" | "return" | "apply" => is_builtin,
        _ => false,
    }
}

/// Whether a function has another called later, from wherever a run then is or ends.
#[rustfmt::skip]
pub(super) fn defers_call(name: &str) -> bool {
    matches!(
        name,
        "atexit" | "__cxa_atexit" | "at_quick_exit" | "__cxa_at_quick_exit" | "on_exit"
            | "__cxa_thread_atexit_impl" | "pthread_key_create" | "__pthread_key_create"
            | "tss_create" | "_pthread_cleanup_push" | "signal" | "sigaction" | "__sigaction"
            | "__libc_sigaction" | "sigset" | "ssignal" | "bsd_signal" | "sysv_signal"
            | "__sysv_signal" | "fopencookie"
    )
}

/// Whether a function of the library never returns, however a program declares it.
pub(crate) fn never_returns(name: &str) -> bool {
    name == "__builtin_trap"
        || matches!(
            name.strip_prefix("__builtin_").unwrap_or(name),
            "abort" | "exit" | "_exit" | "_Exit" | "__assert_fail" | "longjmp"
        )
}

/// Whether the start-up code, the harness or the library's inner parts call a function of this name,
/// if the program has one.
#[rustfmt::skip]
pub(super) fn belongs_to_runtime(name: &str) -> bool {
    const PREFIXES: [&str; 13] = [
        "__cxa_", "__libc_", "__wrap_", "__real_", "__stack_chk_", "__tunable_", "__nptl_",
        "__strto", "__register_", "_IO_", "_dl_", "_ITM_", "_Unwind_",
    ];

    PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !OLD_STREAM_FUNCTIONS.contains(&name)
        || matches!(
            name,
            "_start" | "_init" | "_fini" | "__gmon_start__" | "__tls_get_addr" | "___tls_get_addr"
                | "pthread_attr_init" | "pthread_attr_setstacksize" | "pthread_setattr_default_np"
        )
}

/// Whether the C library or compiled code calls a function of this name, if the program has one.
#[rustfmt::skip]
pub(super) fn is_interposed(name: &str) -> bool {
    /// The beginnings of the short names, such as `memcpy`, for which a compiler emits calls itself.
    const BUILTIN_PREFIXES: [&str; 6] = ["mem", "str", "stp", "put", "fput", "fwrite"];
    const LONGEST_BUILTIN: usize = 8;

    let plain = name.strip_suffix("_unlocked").unwrap_or(name);
    let has_builtin_prefix = BUILTIN_PREFIXES.iter().any(|start| plain.starts_with(start));
    let is_builtin = has_builtin_prefix && plain.len() <= LONGEST_BUILTIN;

    // The compiler's helpers have names such as `__divdi3`, `__fixunsdfdi` and `__atomic_load_8`.
    let is_helper = name.strip_prefix("__").is_some_and(|rest| {
        let is_arithmetic = rest.ends_with(|last: char| last.is_ascii_digit())
            || rest.starts_with("fix")
            || rest.starts_with("float");
        (is_arithmetic && !rest.contains('_'))
            || rest.starts_with("atomic_")
            || rest.starts_with("sync_")
    });

    is_builtin || is_helper || OLD_STREAM_FUNCTIONS.contains(&name) || matches!(
        name,
        "malloc" | "calloc" | "realloc" | "free" | "aligned_alloc" | "posix_memalign" | "bcmp"
            | "matherr" | "qsort"
    )
}
