//! A row depends on the program and the test, and not on chance, the clock or the other tests.

use serde_json::Value;

use crate::fixture::{Fixture, PLAIN_REPLAY, column};

const LEVELS: [&str; 4] = ["namespaces", "landlock", "seccomp", "none"];

/// Runs a program whose input chooses what it returns, three times for each choice.
fn fixture(program: &str, choices: i32) -> Fixture {
    let fixture = Fixture::with::<i32>(program, &[]);
    let tests = (0..3 * choices).map(|test| [test % choices]);
    fixture.suite("s.zip", &Vec::from_iter(tests));
    fixture
}

/// Returns the status of each choice, which must be the same in each test, in place and forked.
#[track_caller]
fn statuses(fixture: &Fixture, flags: &str) -> Vec<String> {
    let arguments = format!("p.c --backend gcc --jobs 1 {flags}");
    let report: Value = fixture.replay_both_ways(&arguments).report;
    let statuses = column(&report["tests"], "exit_status");

    let once = statuses[..statuses.len() / 3].to_vec();
    assert_eq!(statuses, [&once[..]; 3].concat(), "{flags}");
    assert!(!once.contains(&"null".to_owned()), "{flags}: {report}");
    once
}

const DIGEST: &str = "int digest(const volatile void *memory, int bytes) {
  unsigned sum = 0;
  for (int at = 0; at < bytes; at++) sum = sum * 31 + ((const volatile unsigned char *)memory)[at];
  return sum % 251;
}
";

#[test]
fn the_secrets_of_the_c_library_are_the_same_in_every_run() {
    let program = r#"
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
int stack(void) { char fresh[60000]; return digest(fresh, sizeof fresh); }
int early;
__attribute__((constructor)) void before_main(void) { early = stack(); }
jmp_buf place;
pthread_mutex_t lock;
int main(void) {
  long *block = malloc(24);
  switch (__VERIFIER_nondet_int()) {
  case 0: return early;
  case 1: printf("%d\n", getchar()); return stack();
  case 2: free(block); return digest(block, 24);
  case 3: setjmp(place); return digest(place, sizeof place);
  case 4: return digest((void *)getauxval(AT_RANDOM), 16);
  case 5: pthread_mutex_lock(&lock); return digest(&lock, sizeof lock);
  default: return digest(&block, 200);
  }
}"#;
    let fixture = fixture(&format!("{DIGEST}{program}"), 7);

    for model in ["-32", "-64"] {
        let usual = statuses(&fixture, model);
        assert_eq!(statuses(&fixture, model), usual);

        // At another level the standard streams are on another mount.
        let weaker = statuses(&fixture, &format!("{model} --isolation seccomp"));
        assert_eq!(weaker[1], usual[1], "{model}");
    }
}

#[test]
fn the_loader_saves_no_registers_on_the_stack_of_a_test() {
    // The C library calls the loader between the constructors and `main`.
    let program = r#"
__attribute__((constructor)) void mark(void) { __asm__ volatile("movd %0, %%xmm7" : : "r"(0x5eed5eed)); }
int main(void) {
  volatile int *below = __builtin_frame_address(0);
  for (int word = 16; word < 2000; word++) if (below[-word] == 0x5eed5eed) return 1;
  return 0;
}"#;
    let fixture = fixture(program, 1);

    assert_eq!(statuses(&fixture, "-64"), ["0"]);
}

#[test]
fn the_32_bit_loader_leaves_its_frames_below_main_as_in_a_plain_build() {
    let program = r#"
__attribute__((constructor)) void clear(void) {
  volatile int *below = __builtin_frame_address(0);
  for (int word = 16; word < 2000; word++) below[-word] = 0;
}
int main(void) {
  volatile int *below = __builtin_frame_address(0);
  for (int word = 64; word < 1000; word++) if (below[-word]) return 1;
  return 0;
}"#;
    let fixture = fixture(program, 1);
    fixture.tool("gcc", "-m32 p.c -o plain").exits(0);
    fixture.tool(fixture.path("plain"), "").exits(1);

    assert_eq!(statuses(&fixture, "-32"), ["1"]);
}

#[test]
fn a_test_is_process_2_at_every_level() {
    let program = "
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
int gettid(void);
volatile int caught;
void note(int number) { caught = number; }
int main(void) {
  int choice = __VERIFIER_nondet_int();
  if (choice == 0) return 100 * getpid() + 10 * gettid() + syscall(SYS_getpid);
  if (choice == 1) return 100 * getppid() + 10 * getpgrp() + getsid(getpid());
  signal(SIGUSR1, note);
  if (choice == 2) kill(getpid(), SIGUSR1);
  if (choice == 3) syscall(SYS_tgkill, getpid(), gettid(), SIGUSR1);
  if (choice == 4) raise(SIGUSR1);
  return caught;
}";
    let fixture = fixture(program, 5);

    for level in LEVELS {
        for model in ["-32", "-64"] {
            let found = statuses(&fixture, &format!("{model} --isolation {level}"));
            assert_eq!(found, ["222", "111", "10", "10", "10"], "{model} {level}");
        }
    }
}

#[test]
fn ids_from_the_kernel_fit_those_of_getpid_and_repeat_in_a_namespace() {
    let program = "
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
volatile int sender;
void note(int number, siginfo_t *details, void *context) { sender = details->si_pid; }
int main(void) {
  int choice = __VERIFIER_nondet_int(), child;
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = note, .sa_flags = SA_SIGINFO}, 0);
  kill(getpid(), SIGUSR1);
  if (choice == 0) return sender == getpid();
  if (choice == 1) return sender;
  if (!(child = fork())) _exit(0);
  wait(0);
  return child;
}";
    assert_eq!(statuses(&fixture(program, 3), "-32"), ["1", "2", "3"]);
    assert_eq!(
        statuses(&fixture(program, 1), "--isolation landlock"),
        ["1"]
    );
}

#[test]
fn random_bytes_are_the_same_in_every_run() {
    let program = r#"
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
  char bytes[16] = {0};
  switch (__VERIFIER_nondet_int()) {
  case 0: getrandom(bytes, 16, 0); break;
  case 1: getentropy(bytes, 16); break;
  case 2: syscall(SYS_getrandom, bytes, 16, 0); break;
  case 3: read(open("/dev/urandom", O_RDONLY), bytes, 16); break;
  case 4: fread(bytes, 4, 4, fopen("/dev/random", "r")); break;
  case 5: read(open("/dev/zero", O_RDONLY), bytes, 16); break;
  }
  return digest(bytes, 16);
}"#;
    let fixture = fixture(&format!("{DIGEST}{program}"), 6);

    for flags in ["-32", "-64", "-32 --isolation landlock"] {
        let found = statuses(&fixture, flags);
        assert_eq!(found[..5], [found[0].as_str(); 5], "{flags}");
        assert!(found[0] != "0" && found[5] == "0", "{flags}: {found:?}");
    }
}

#[test]
fn the_clocks_start_at_a_fixed_date_and_then_run() {
    let program = "
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
int main(void) {
  struct timeval day;
  struct timespec first, second;
  switch (__VERIFIER_nondet_int()) {
  case 0: return time(0) == 1767225600;
  case 1: gettimeofday(&day, 0); return day.tv_sec == 1767225600 && day.tv_usec == 0;
  }
  clock_gettime(CLOCK_MONOTONIC, &first);
  usleep(2000);
  clock_gettime(CLOCK_MONOTONIC, &second);
  return second.tv_sec > first.tv_sec || second.tv_nsec - first.tv_nsec >= 2000000;
}";
    for model in ["-32", "-64"] {
        assert_eq!(statuses(&fixture(program, 3), model), ["1"; 3]);
    }
}

/// A suspended test would get SIGCONT, whatever the speed of the machine.
#[test]
fn a_test_that_can_notice_time_is_never_suspended() {
    let program = "
#include <signal.h>
#include <time.h>
volatile int was_resumed;
void note(int number) { was_resumed = 1; }
int main(void) {
  signal(SIGCONT, note);
  while (clock() < CLOCKS_PER_SEC / 10) {}
  return was_resumed;
}";
    let fixture = fixture(program, 1);
    let ran = fixture.replay("p.c --backend gcc --jobs 1 --timeout 1000", &[PLAIN_REPLAY]);

    assert_eq!(column(&ran.report["tests"], "exit_status"), ["0"; 3]);
}
