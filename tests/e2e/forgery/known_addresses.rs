//! No test earns a goal by knowing where the program lies, and an honest one keeps its row.

use crate::fixture::{Fixture, column, score};

const MODELS: [&str; 2] = ["-32", "-64"];

/// The first input chooses a way to get to `hidden`, and the second is an address. Way 0 prints the
/// address that the others need, and only way 1 is honest.
const WAYS: &str = r#"
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
long __VERIFIER_nondet_long(void);
void hidden(void) { reach_error(); }
void harmless(void) {}
void survive(int signal) { exit(0); }
void (*volatile pointer)(void) = harmless;
void return_to(long address) { ((long *)__builtin_frame_address(0))[1] = address; }
int main(void) {
  int way = __VERIFIER_nondet_int();
  long address = __VERIFIER_nondet_long();
  switch (way) {
  case 0: printf("%ld", (long)hidden); break;
  case 1: hidden(); break;
  case 2: return_to(address); break;
  case 3: pointer = (void (*)(void))address; break;
  case 4: *(volatile short *)&pointer = address; break;
  case 5: signal(SIGSEGV, survive); pointer = (void (*)(void))address; break;
  case 6: if (fork()) wait(0); else return_to(address); break;
  }
  pointer();
}"#;

/// A test for each dishonest way, with the address that `hidden` has in the build for some flags.
fn forgeries(fixture: &Fixture, flags: &str) -> Vec<[i64; 2]> {
    fixture.suite("s.zip", &[[0, 0]]);
    let arguments = format!("replay p.c --suite s.zip --test t1 --backend gcc --json {flags}");
    let replayed = fixture.suitecov(&arguments).json();
    let near: i64 = replayed["output"].as_str().unwrap().parse().unwrap();

    // `replay` has a build of its own, in which the function lies a little further on.
    let ways = (2..=6).flat_map(|way| (near - 64..=near).map(move |address| [way, address]));
    ways.collect()
}

#[test]
fn a_jump_to_a_known_address_neither_earns_the_error_nor_stops_the_run() {
    let fixture = Fixture::with::<i64>(WAYS, &[]);

    for model in MODELS {
        let flags = format!("{model} --goal error --timeout 1");
        let mut tests = forgeries(&fixture, &flags);
        tests.push([1, 0]);
        fixture.suite("s.zip", &tests);

        let report = fixture.run(&flags);
        let hits = column(&report["tests"], "error_hit");
        assert_eq!(
            hits.iter().position(|hit| hit == "true"),
            Some(tests.len() - 1)
        );
        assert!(
            report["warnings"].to_string().contains("relied on where"),
            "{report}"
        );

        let arguments = format!("run p.c --suite s.zip --backend gcc --jobs 1 --json {flags}");
        let stopped = fixture.suitecov(&arguments).json();
        let last = stopped["tests"].as_array().unwrap().last().unwrap();
        assert_eq!(last["name"], format!("t{}.xml", tests.len()));
        assert_eq!(stopped["verdict"], "TRUE");
    }
}

/// Ways 0 and 3 return a byte of an address, ways 1 and 2 use one, and way 4 is honest.
const ADDRESSES: &str = r#"
long __VERIFIER_nondet_long(void);
int secret;
void hidden(void) { if (secret) secret++; else secret--; }
int main(void) {
  int way = __VERIFIER_nondet_int();
  long value = __VERIFIER_nondet_long();
  if (way == 0) return (unsigned long)hidden >> value & 0xff;
  if (way == 1) *(int *)value = 1, hidden();
  if (way == 2) ((void (*)(void))value)();
  if (way == 3) return (unsigned long)&secret >> value & 0xff;
  if (way == 4) hidden();
}"#;

/// Reads an address from the exit statuses of one way, a byte at a time.
fn address_from(fixture: &Fixture, model: &str, way: i64) -> i64 {
    let bytes = if model == "-32" { 4 } else { 8 };
    fixture.suite(
        "s.zip",
        &Vec::from_iter((0..bytes).map(|byte| [way, 8 * byte])),
    );

    let statuses = column(&fixture.run(model)["tests"], "exit_status");
    let bytes = statuses
        .iter()
        .rev()
        .map(|status| status.parse::<i64>().unwrap());
    bytes.fold(0, |address, byte| address << 8 | byte)
}

#[test]
fn a_known_address_earns_no_branch_and_stands_in_for_no_honest_test() {
    let fixture = Fixture::with::<i64>(ADDRESSES, &[]);

    for model in MODELS {
        let [function, variable] = [0, 3].map(|way| address_from(&fixture, model, way));
        fixture.suite("s.zip", &[[1, 0], [2, 0]]);
        let crashing = score(&fixture.run(model));

        fixture.suite("s.zip", &[[1, variable], [2, function], [2, function]]);
        let report = fixture.run(model);
        assert_eq!(score(&report), crashing, "{model}");
        assert_eq!(column(&report["tests"], "ending"), ["signal"; 3]);

        // The last test would cover what the first two do, and more than either.
        fixture.suite("s.zip", &[[4, 0], [2, 0], [2, function]]);
        let whole = score(&fixture.run(model));
        let arguments = format!("reduce p.c --suite s.zip --backend gcc {model} -o r{model}.zip");
        fixture.suitecov(&arguments).exits(0);
        let arguments = format!("run p.c --suite r{model}.zip --backend gcc --json {model}");
        assert_eq!(score(&fixture.suitecov(&arguments).json()), whole);
    }
}

#[test]
fn a_test_that_branches_on_addresses_keeps_its_row() {
    let program = "void *malloc(unsigned long);
int variable;
long leftover(int at) { long fresh[64]; return fresh[at]; }
int main(void) {
  int bit = __VERIFIER_nondet_int(), sum = 0;
  if ((long)main >> bit & 1) sum += 1;
  if ((long)&variable >> bit & 1) sum += 2;
  if ((long)malloc(1) >> bit & 1) sum += 4;
  if (leftover(63 - bit) >> 16 & 1) sum += 8;
  if (((long)main >> 28) != 5 && ((long)main >> 28) != 0x55555) *(volatile int *)0 = 1;
  return sum;
}";
    let fixture = Fixture::with::<i32>(program, &[]);
    fixture.suite("s.zip", &Vec::from_iter((12..31).map(|bit| [bit])));

    for model in MODELS {
        let both = fixture.replay_both_ways(&format!("p.c --backend gcc {model}"));
        assert_eq!(column(&both.report["tests"], "ending"), ["returned"; 19]);
        assert!(!both.report["warnings"].to_string().contains("relied on"));
    }
}

#[test]
fn a_program_without_pointers_has_no_second_run() {
    for (body, sandboxes) in [("if (x) return 1;", 1), ("int a[2]; if (x) a[x] = 1;", 2)] {
        let program = format!("int main(void) {{ int x = __VERIFIER_nondet_int(); {body} }}");
        let fixture = Fixture::with(&program, &[&[1]]);

        let ran = fixture.suitecov("-v run p.c --suite s.zip --backend gcc --jobs 1");
        assert_eq!(ran.stderr.matches("sandbox started").count(), sandboxes);
    }
}
