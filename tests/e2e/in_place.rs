//! A test that is replayed in place has the row that it has in a process of its own.

mod chance;

use crate::fixture::{Fixture, Replayed, column};

const GCC: &str = "p.c --backend gcc --jobs 1";

/// Each test first adds up what an earlier one could have left, and then leaves as much as it can.
const LITTER: &str = r#"#include <errno.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int counter = 5, table[300000] = {1}, zeros[3000000];
__thread int own = 2;
unsigned sum;
void add(const volatile void *memory, unsigned bytes) {
  for (unsigned at = 0; at < bytes; at++) sum = sum * 3 + ((volatile unsigned char *)memory)[at];
}
void visit(void *memory, unsigned bytes, int x) { add(memory, bytes); memset(memory, x | 1, bytes); }
void deep(int x) { char local[400000]; visit(local, 64, x); }
void farewell(void) { _exit(9); }
int main(int count, char **arguments, char **environment) {
  int x = __VERIFIER_nondet_int();
  sum = counter++ + own++ + errno + rand() + fegetround() + (unsigned long)sbrk(0) / 4096;
  visit(table + 200000, 64, x);
  visit(zeros + 2000000, 64, x);
  visit(malloc(100), 100, x);
  visit(environment[0], 4, x);
  deep(x);
  errno = 7;
  fesetround(FE_UPWARD);

  char *block;
  switch (x % 9) {
  case 0: block = malloc(1 << 20); sum += (unsigned long)block / 4096; visit(block + 9000, 9, x); break;
  case 1: for (int i = 0; i < 5; i++) visit(malloc(100000) + 90000, 9, x); break;
  case 2: block = realloc(malloc(1 << 20), 1 << 22); visit(block + (1 << 21), 9, x); free(block); break;
  case 3: sum += printf("%d %f\n", x, 0.1); fputs("note", stderr); sum += getchar(); break;
  case 4: atexit(farewell); break;
  case 5: abort();
  case 6: fclose(fopen("/dev/null", "r")); break;
  case 7: block = malloc(1 << 30); visit(block + (1 << 29), 9, x); break;
  case 8: exit(sum % 251);
  }
  return sum % 251;
}
"#;

#[test]
fn a_test_finds_nothing_of_those_before_it() {
    let fixture = Fixture::with::<i32>(LITTER, &[]);
    fixture.suite("s.zip", &Vec::from_iter((0..36).map(|x| [x])));

    for flags in [
        "-32 --backend gcc",
        "-64 --backend gcc",
        "-64 --backend clang --isolation landlock",
    ] {
        let both = fixture.replay_both_ways(&format!("p.c --jobs 1 {flags}"));
        assert!(both.in_place >= 18, "{flags}: {}", both.in_place);

        let statuses = column(&both.report["tests"], "exit_status");
        assert_eq!(statuses[4..6], ["9", "null"], "{flags}");
    }
}

/// What is on the stack, in the heap and in the registers that `va_start` saves, as an exit status.
const UNINITIALISED: &str = r#"#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
int digest(const volatile unsigned char *bytes, int count) {
  unsigned sum = 0;
  while (count--) sum = sum * 31 + *bytes++;
  return sum % 251;
}
void spill(int first, ...) { va_list list; va_start(list, first); va_end(list); }
int stack(void) { unsigned char fresh[20000]; return digest(fresh, sizeof fresh); }
int early;
__attribute__((constructor)) void before_main(void) { spill(0, 1.0); early = stack(); }
int look(void) {
  switch (__VERIFIER_nondet_int()) {
  case 0: return early;
  case 1: return stack();
  case 2: printf("%f\n", 1.5); return stack();
  case 3: free(malloc(1 << 20)); return stack();
  default: free(malloc(24)); return digest(malloc(24), 4000);
  }
}
int umask(int);
int main(void) {
  int status = look();
  if (__VERIFIER_nondet_int()) umask(0);
  return status;
}
"#;

/// The second input has a test forked.
#[test]
fn uninitialised_memory_is_what_a_forked_test_finds() {
    let fixture = Fixture::with::<i32>(UNINITIALISED, &[]);
    let tests = (0..3).flat_map(|_| (0..5).flat_map(|case| [[case, 0], [case, 1]]));
    fixture.suite("s.zip", &Vec::from_iter(tests));

    for model in ["-32", "-64"] {
        let ran = fixture.replay_both_ways(&format!("{GCC} {model}"));
        assert!(
            (5..=15).contains(&ran.in_place),
            "{model}: {}",
            ran.in_place
        );

        let statuses = column(&ran.report["tests"], "exit_status");
        for (test, status) in statuses.iter().enumerate() {
            assert_eq!(
                *status,
                statuses[test % 10 / 2 * 2 + 1],
                "{model}: test {test}"
            );
        }
    }
}

#[test]
fn a_write_to_any_page_leaves_the_next_test_alone() {
    // The input is the number of a page, counted from a variable, the heap, the stack, a library
    // or the harness's own memory. An honest test follows each such write.
    let program = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int variable = 3;
int main(void) {
  int base = __VERIFIER_nondet_int(), page = __VERIFIER_nondet_int();
  char *bases[] = {(char *)&variable, malloc(1), (char *)&page, (char *)stdout, (char *)0x50000000};
  if (base < 0) return variable + printf("%d\n", atoi("12"));
  memset((char *)((unsigned long)bases[base] & -4096UL) + page * 4096, 0x41, 4096);
  return 0;
}"#;
    let writes = (0..5).flat_map(|base| (-4..20).map(move |page| [base, page]));
    let tests: Vec<[i32; 2]> = writes.flat_map(|write| [write, [-1, 0]]).collect();
    let fixture = Fixture::with::<i32>(program, &[]);
    fixture.suite("s.zip", &tests);

    for model in ["-32", "-64"] {
        let arguments = format!("{GCC} {model} --timeout 0.2");
        let Replayed { report, in_place } = fixture.replay_both_ways(&arguments);
        assert!(in_place >= 60, "{model}: {in_place}");

        let statuses = column(&report["tests"], "exit_status");
        assert!(
            statuses
                .iter()
                .skip(1)
                .step_by(2)
                .all(|status| status == "6")
        );
    }
}

#[test]
fn a_test_has_no_descriptor_of_the_runner_and_meets_no_other_process() {
    let program = r#"#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  int fd = __VERIFIER_nondet_int();
  char byte = 'x';
  if (fd == 0) return 5;
  return (write(fd, &byte, 1) == 1) + 2 * (pread(fd, &byte, 1, 0) == 1) + 4 * (wait(0) != -1);
}"#;
    let fixture = Fixture::with::<i32>(program, &[]);
    fixture.suite("s.zip", &Vec::from_iter((3..10).flat_map(|fd| [[0], [fd]])));

    let both = fixture.replay_both_ways(GCC);
    assert!((1..=7).contains(&both.in_place), "{}", both.in_place);
    assert_eq!(
        column(&both.report["tests"], "exit_status"),
        ["5", "0"].repeat(7)
    );
}

#[test]
fn a_large_test_has_its_own_size_and_lends_it_to_no_other() {
    let program = "void *malloc(unsigned long), *memset(void *, int, unsigned long);
int main(void) { int bytes = __VERIFIER_nondet_int(); memset(malloc(bytes), 1, bytes); }";
    let fixture = Fixture::with(program, &[&[1], &[8 << 20], &[1], &[40 << 20], &[1]]);

    let report = fixture
        .replay_both_ways(&format!("{GCC} --memlimit 30MB"))
        .report;
    let is_large = |size: &String| size.parse::<u64>().unwrap() > 8 << 20;
    let sizes = column(&report["tests"], "memory_bytes");
    assert_eq!(
        Vec::from_iter(sizes.iter().map(is_large)),
        [false, true, false, true, false]
    );
    assert_eq!(report["tests"][3]["ending"], "out_of_memory");
}

#[test]
fn a_program_with_assembly_is_always_forked() {
    let tests: [&[i32]; 4] = [&[]; 4];
    for (program, is_in_place) in [
        ("int main(void) { __asm__(\"nop\"); }", false),
        ("__asm__(\".text\"); int main(void) {}", false),
        (
            "int main(void) { return __builtin_ia32_rdtsc() == 0; }",
            false,
        ),
        (
            "int named(void) __asm__(\"other\"); int main(void) {}",
            true,
        ),
    ] {
        let both = Fixture::with(program, &tests).replay_both_ways(GCC);
        assert_eq!(both.in_place > 0, is_in_place, "{program}");
    }
}
