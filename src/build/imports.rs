//! What a program can learn of its surroundings, judged by the functions that it imports.
//!
//! A list of *stems* matches every name that holds one of them, so that it also covers variants such
//! as `__clock_gettime64`. A wrong match costs time or leaves a call as it is, and changes no result.

use instrument::Program;
use serde::{Deserialize, Serialize};

use super::purpose::Purpose;

/// Names or stems, separated by spaces.
type WordList = &'static str;

/// The harness answers these the same way in every run, in `harness/process_ids.c`,
/// `harness/clocks.c` and `harness/chance.c`.
const ID_FUNCTIONS: WordList =
    "getpid gettid getppid getpgrp getpgid getsid kill killpg tgkill syscall";
const CLOCK_FUNCTIONS: WordList = "time gettimeofday clock_gettime";
const RANDOM_FUNCTIONS: WordList =
    "getrandom getentropy arc4random arc4random_buf arc4random_uniform";
const READING_FUNCTIONS: WordList = "read fread fgetc getc";
/// The C library needs `/proc` for these, so `harness/without_proc.c` stands in.
const PROC_FUNCTIONS: WordList =
    "lchmod fchmodat pthread_getattr_np pthread_setname_np pthread_getname_np";

/// Through these stems a program can reach any function, or another program.
const ANYTHING: WordList = "dlsym dlvsym exec spawn system popen";
const FORKS: WordList = "fork clone daemon";
/// These take or give a process id, and the harness does not translate it.
const OTHER_USES_OF_IDS: WordList = "sigaction sigwaitinfo sigtimedwait sigqueue sched_get sched_set \
    schedparam schedprio affinity getattr_np cpuclockid priority prlimit setpgid fcntl timer_create";
/// These take or give a point in time, and the harness does not translate it.
const OTHER_USES_OF_DATES: WordList = "timed _clock clock_nanosleep timer_settime timerfd stat utime \
    time64 timeofday64 timespec_get getdate syscall";
/// These read a clock, set a timer, wait for some time, or notice a signal. `clock` is not among them,
/// as CPU time stands still during a pause.
const NOTICING_TIME: WordList = "time _clock sleep alarm poll select stat sysinfo getdate syscall signal sigaction sigset sigvec wait";
/// Through these a program can have a signal sent to itself later.
const DELAYED_SIGNALS: WordList =
    "alarm setitimer timer_create setrlimit prlimit aio_ lio_ mq_ getaddrinfo_a syscall";
const ALLOCATING: WordList =
    "alloc memalign mmap mremap brk dup asprintf getline getdelim memstream syscall";
const OPENING: WordList = "open creat tmpfile temp dup pipe fcntl syscall";

/// What a program's text shows and its imports do not.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Mentions {
    /// Its assembly may enter the kernel.
    raw_calls: bool,
    random_device: bool,
}

impl Mentions {
    pub fn of(program: &Program) -> Mentions {
        let has = |text: &str| program.has_in_string(text);
        let enters_kernel = ["syscall", "sysenter", "$0x80", "$128"]
            .into_iter()
            .any(has);

        Mentions {
            raw_calls: enters_kernel && program.chooses_instructions(),
            random_device: has("/dev/urandom") || has("/dev/random"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Imports<'a> {
    /// Every symbol that the program uses and does not define.
    pub names: &'a [String],
    pub mentions: Mentions,
}

impl Imports<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    fn has_any(&self, names: WordList) -> bool {
        names.split_whitespace().any(|name| self.has(name))
    }

    fn has_stem(&self, stems: WordList) -> bool {
        let of_libraries = |name: &&String| !name.starts_with("__VERIFIER_");
        let mut names = self.names.iter().filter(of_libraries);

        names.any(|name| stems.split_whitespace().any(|stem| name.contains(stem)))
    }

    /// Whether the program has a function with one of these stems, or a way around its imports.
    fn may_call(&self, stems: WordList) -> bool {
        self.mentions.raw_calls || self.has_stem(ANYTHING) || self.has_stem(stems)
    }

    /// The functions whose calls the linker is to send to the harness. Ids and clocks are replaced
    /// only if the program has no way to meet the true ones, which would not fit them.
    pub fn replaced(&self, purpose: Purpose) -> Vec<&'static str> {
        // The runtime of a sanitizer may make such calls before the harness is ready.
        if purpose.has_sanitizers() {
            return Vec::new();
        }

        let meets_dates = self.may_call(OTHER_USES_OF_DATES) || self.has("ftime");
        let groups = [
            (ID_FUNCTIONS, !self.may_call(OTHER_USES_OF_IDS)),
            (CLOCK_FUNCTIONS, !meets_dates),
            (RANDOM_FUNCTIONS, true),
            (PROC_FUNCTIONS, true),
            (READING_FUNCTIONS, self.mentions.random_device),
        ];

        let chosen = groups.into_iter().filter(|(_, is_chosen)| *is_chosen);
        let names = chosen.flat_map(|(names, _)| names.split_whitespace());
        names.filter(|name| self.has(name)).collect()
    }

    pub fn starts_threads(&self) -> bool {
        self.has_any("pthread_create thrd_create")
    }

    pub fn starts_processes(&self) -> bool {
        self.may_call(FORKS)
    }

    /// Whether the C library may hand the kernel the id that it keeps for the main thread.
    pub fn needs_true_thread_id(&self) -> bool {
        self.starts_threads() || self.may_call(OTHER_USES_OF_IDS)
    }

    /// Whether the program may see an id that the harness does not replace.
    pub fn sees_true_ids(&self) -> bool {
        self.starts_processes() || self.has_any(ID_FUNCTIONS) && self.needs_true_thread_id()
    }

    /// Whether a pause could show, unless the program reads the processor's own clock.
    pub fn notices_time(&self) -> bool {
        self.may_call(NOTICING_TIME)
    }

    /// Whether only its limit can end a test that is in an endless loop.
    pub fn is_undisturbed(&self) -> bool {
        !self.starts_threads() && !self.starts_processes() && !self.may_call(DELAYED_SIGNALS)
    }

    /// Whether the program asks for memory of a size that it chooses.
    pub fn allocates(&self) -> bool {
        self.starts_threads() || self.may_call(ALLOCATING)
    }

    pub fn opens_files(&self) -> bool {
        self.may_call(OPENING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn imports(names: &str) -> Imports<'static> {
        Imports {
            names: Vec::from_iter(names.split(' ').map(str::to_owned)).leak(),
            mentions: Mentions::default(),
        }
    }

    #[test]
    fn every_way_to_notice_time_is_known() {
        let ways = "alarm ualarm setitimer timer_create sleep usleep nanosleep thrd_sleep poll \
            pselect time times gettimeofday __clock_gettime64 pthread_mutex_clocklock timespec_get sem_timedwait \
            __sysv_signal sigaction waitpid syscall dlsym execl";

        for name in ways.split_whitespace() {
            assert!(imports(name).notices_time(), "{name}");
        }
        assert!(
            !imports("clock malloc printf abort __assert_fail __VERIFIER_nondet_int")
                .notices_time()
        );
    }

    #[test]
    fn ids_and_clocks_stay_true_for_a_program_that_would_meet_the_true_ones() {
        let replaced = |names| imports(names).replaced(Purpose::Coverage);

        assert_eq!(replaced("time getpid strftime read"), ["getpid", "time"]);
        assert_eq!(replaced("time getpid sigaction"), ["time"]);
        assert_eq!(replaced("time getpid pthread_cond_timedwait"), ["getpid"]);
    }
}
