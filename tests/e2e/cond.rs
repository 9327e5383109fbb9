//! `suitecov cond`: residual programs, and testers combined.

use std::collections::BTreeSet;

use crate::fixture::{
    Fixture, Ran, SIGN, SUITECOV, column, eventually, finish, has_process_in, metadata, score,
    signal, test_file,
};
use crate::programs;

/// The numbers of some labels, such as 3 for `GOAL_3`.
type Labels = BTreeSet<u32>;

/// For each test, the labels that it passes. Each label is turned into a `printf`, so suitecov has
/// no part in the answer.
fn labels_passed(fixture: &Fixture, program: &str, tests: &[Vec<u32>]) -> Vec<Labels> {
    let text = fixture.read(program);
    let mut parts = text.split("GOAL_");

    let mut printing = "int dprintf(int, const char *, ...);".to_owned() + parts.next().unwrap();
    for part in parts {
        let (number, rest) = part.split_once(':').unwrap();
        printing += &format!("dprintf(2, \"{number} \"){rest}");
    }

    fixture.write("printing.c", printing);
    fixture.write("harness.c", programs::PLAIN_HARNESS);
    fixture
        .tool("gcc", "-w printing.c harness.c -o printing")
        .exits(0);

    let passed = |test: &Vec<u32>| {
        let ran = fixture.tool(fixture.path("printing"), &programs::arguments(test));
        let numbers = ran.stderr.split_whitespace();
        numbers.map(|number| number.parse().unwrap()).collect()
    };
    tests.iter().map(passed).collect()
}

/// A random program. An exit handler, a table of functions and `setjmp` each make much of a
/// program live, so the low bits of the seed choose which of them it keeps.
fn prunable_program(seed: u64) -> String {
    let mut program = programs::program(seed);
    for (bit, old, new) in [
        (1, "atexit(report);", ""),
        (2, "{ f2, f3 }", "{ 0, 0 }"),
        (2, "x = table[", "x = 0 && table["),
        (4, "_setjmp(escape)", "may_escape"),
        (4, "longjmp(escape, 1)", "sum++"),
    ] {
        if seed & bit == 0 {
            program = program.replace(old, new);
        }
    }
    program
}

/// Runs a reducer on `labelled.c`, with all labels covered but the open ones.
fn write_residual_program(fixture: &Fixture, reducer: &str, open: &Labels) {
    let covered = (1..999).filter(|label| !open.contains(label));
    let lines: String = covered.map(|label| format!("GOAL_{label}\n")).collect();
    fixture.write("covered", lines);

    let command = format!("cond {reducer} labelled.c -64 --covered-labels covered -o residual.c");
    fixture.suitecov(&command).exits(0);
}

#[test]
fn an_input_reaches_an_open_goal_in_the_residual_program_exactly_when_it_does_in_the_original() {
    let mut shortened = 0;
    let mut reached = 0;

    for seed in 0..12 {
        let tests = programs::tests(seed, 25);
        let fixture = Fixture::new();
        fixture.write("p.c", prunable_program(seed));
        fixture.suite("s.zip", &tests);
        fixture
            .suitecov("cond instrument p.c -64 -o labelled.c")
            .exits(0);

        let original = labels_passed(&fixture, "labelled.c", &tests);
        let passed: Labels = original.iter().flatten().copied().collect();
        let mut random = fastrand::Rng::with_seed(seed);
        let choices: [Labels; 3] = std::array::from_fn(|_| {
            Labels::from_iter(random.choose_multiple(passed.iter().copied(), 2))
        });

        for open in &choices {
            write_residual_program(&fixture, "prune", open);
            let pruned = labels_passed(&fixture, "residual.c", &tests);
            for (before, after) in original.iter().zip(&pruned) {
                assert_eq!(before & open, after & open, "seed {seed}");
                shortened += usize::from(after.len() < before.len());
                reached += (before & open).len();
            }
        }

        // The two harnesses agree, as neither runs exit handlers when the inputs run out.
        let open = &choices[2];
        write_residual_program(&fixture, "annotate", open);
        let run = "run residual.c -64 --suite s.zip --goal error --no-stop --backend gcc --json";
        let hits = column(&fixture.suitecov(run).json()["tests"], "error_hit");
        let expected = original
            .iter()
            .map(|labels| (!labels.is_disjoint(open)).to_string());
        assert_eq!(hits, expected.collect::<Vec<_>>(), "seed {seed}");
    }

    assert!(shortened > 100, "only {shortened} runs were cut short");
    assert!(reached > 100, "only {reached} open goals were reached");
}

#[test]
fn pruning_spares_every_indirect_way_to_a_goal() {
    let head = "#include <pthread.h>\n#include <setjmp.h>\n#include <signal.h>\n#include <stdlib.h>\nint ready; jmp_buf back;\nvoid goal(void) { if (ready == 2) { GOAL_1:; } }\n";
    for rest in [
        "int main(void) { atexit(goal); ready++; ready++; }",
        "__attribute__((destructor)) void last(void) { goal(); }\nint main(void) { ready++; ready++; }",
        "void handle(int s) { goal(); }\nint main(void) { signal(SIGFPE, handle); ready++; ready++; raise(SIGFPE); }",
        "void *work(void *p) { while (ready < 2) {} goal(); return p; }\nint main(void) { pthread_t t; pthread_create(&t, 0, work, 0); ready++; ready++; pthread_join(t, 0); }",
        "void jump(void) { ready++; longjmp(back, 1); }\nint main(void) { if (setjmp(back)) { goal(); return 0; } ready++; jump(); }",
        "int order(const void *a, const void *b) { goal(); return 0; }\nint (*by)(const void *, const void *) = order;\nint main(void) { char s[2]; ready = 2; qsort(s, 2, 1, by); }",
        "int size(void) { ready++; return 1; }\nint main(void) { ready++; int a[size()]; goal(); }",
        "int bump(void) { ready += 2; return 1; }\nvoid use(int x) { goal(); }\nint main(void) { use(bump()); }",
        "void down(int n) { if (n) { down(n - 1); goal(); } else { ready = 2; } }\nint main(void) { down(1); }",
        "void *malloc(size_t n) { static char pool[9999]; ready = 2; goal(); return pool; }\nchar *strdup(const char *);\nint main(int n, char **a) { ready++; return !strdup(a[0]); }",
        "int size(void) { goal(); return 1; }\nvoid use(int a[size()]) {}\nint main(void) { ready = 2; use(0); }",
        "int more(void) { goal(); ready = 2; return 0; }\nint main(void) { switch (ready) { case 1: do { return 1; case 0:; } while (more()); } goal(); }",
        "int main(void) { ready = 2; return ({ GOAL_1: ready; }); }",
        "int main(void) { void *to = &&again; again: goal(); if (ready++ < 2) goto *to; }",
    ] {
        let fixture = Fixture::with("", &[&[0]]);
        fixture.write("p.c", format!("{head}{rest}\n"));
        fixture.suitecov("cond prune p.c -o r.c").exits(0);
        assert_eq!(
            fixture
                .suitecov("cond extract r.c --suite s.zip")
                .exits(0)
                .stdout,
            "GOAL_1\n",
            "{rest}"
        );
    }
}

/// A program with a header, a macro and a comment, which a reducer must leave where they are.
const WITH_DIRECTIVES: &str = "\
#include <stdio.h>
#define LIMIT 5
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x < 0) { puts(\"low\"); reach_error(); }
  // A comment.
  else x = x > LIMIT ? 1 : 2;
  return x;
}
";

#[test]
fn condtests_flow_works_with_its_options() {
    let fixture = Fixture::with(WITH_DIRECTIVES, &[&[-1], &[3]]);
    let covered = "GOAL_1\nGOAL_2\nGOAL_4\n";

    for command in [
        "cond instrument --output instrumented.c --spec None p.c",
        "cond extract --test-suite s.zip -o covered_goals.txt --spec branches instrumented.c",
    ] {
        fixture.suitecov(command).exits(0);
    }
    assert_eq!(fixture.read("covered_goals.txt"), covered);

    let without_labels = fixture.suitecov("cond extract --suite s.zip p.c");
    assert_eq!(without_labels.stdout, covered);
}

#[test]
fn each_reducer_keeps_lines_and_includes() {
    let fixture = Fixture::with(WITH_DIRECTIVES, &[&[-1], &[3], &[9]]);
    fixture.write("joined", "GOAL_1\r\n\r\nGOAL_2GOAL_4\nGOAL_1\nGOAL_99");

    for (reducer, key, expected) in [
        ("annotate", "error_hit", "false false true"),
        ("prune", "ending", "exited exited exited"),
        ("identity", "ending", "aborted returned returned"),
    ] {
        let command = format!("cond {reducer} --output reduced.c --covered-labels joined p.c");
        fixture
            .suitecov(&command)
            .exits(0)
            .says(&["no goal GOAL_99"]);

        let reduced = fixture.read("reduced.c");
        let lines: Vec<&str> = reduced.lines().collect();
        assert_eq!(lines[1], "#include <stdio.h>", "{reduced}");
        assert_eq!(lines[6], "  // A comment.", "{reduced}");
        for compiler in ["gcc", "clang"] {
            fixture
                .tool(compiler, "-std=c99 -pedantic-errors -c reduced.c")
                .exits(0);
        }

        let ran = fixture.suitecov("run reduced.c --suite s.zip --no-stop --json");
        assert_eq!(column(&ran.json()["tests"], key).join(" "), expected);
    }
}

#[test]
fn a_reducer_refuses_a_bad_label_and_spares_its_input() {
    let fixture = Fixture::with(WITH_DIRECTIVES, &[&[0]]);
    fixture.write("joined", "GOAL_1\nbranch 2\n");

    fixture
        .suitecov("cond prune p.c --covered-labels joined")
        .exits(2)
        .says(&["joined:2", "branch 2"]);
    fixture
        .suitecov("cond prune p.c -o p.c")
        .exits(2)
        .says(&["not overwritten"]);
}

#[test]
fn a_labelled_program_keeps_its_lines_under_a_formatted_backend() {
    let fixture = Fixture::with("", &[&[0]]);
    fixture.write(
        "p.c",
        "int main(int count, char **words) {\n  if (count) { GOAL_1:; return 1; }\n}\n",
    );

    fixture
        .suitecov("cond annotate p.c --goal statements --backend gcc-formatted -o a.c")
        .exits(0);

    let annotated = fixture.read("a.c");
    let goal_line = annotated.lines().position(|line| line.contains("GOAL_1"));
    assert_eq!(goal_line, Some(1), "{annotated}");
}

/// Testers that always write the same test, and some that go wrong.
fn fixture_with_testers() -> Fixture {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    for value in [-1, 0, 7] {
        fixture.write(&format!("tools/{value}.xml"), test_file(&[value]));
    }

    fixture.script("tools/copy", "cp \"$1\" \"$2\" && cp \"$3\" \"$1.given\"");
    fixture.write(
        "tools/testers.toml",
        r#"
        testers.low.command = ["./copy", "{config}/-1.xml", "{output}", "{program}"]
        testers.zero.command = "cp {config}/0.xml {output}; cp {program} {config}/zero.given"
        testers.fails.command = "cp {config}/7.xml {output}; echo broken >&2; exit 1"
        testers.hangs.command = "exec 2>&-; trap '' TERM; sleep 60"
        testers.late.command = "(trap 'sleep 0.2; cp {config}/0.xml {output}; exit' TERM; touch {config}/ready; sleep 600 & wait) 2>&-; true"
        testers.late.grace = 600
        testers.absent.command = ["no-such-tester"]
        rules = [{ when = ["loops"], testers = ["low"] }, { unless = ["heap"], testers = ["zero"] }]
    "#,
    );
    fixture
}

#[test]
fn each_mode_combines_its_testers() {
    let fixture = fixture_with_testers();
    let steps = |flags: &str| {
        let report = fixture.suitecov(&format!("cond run p.c --config tools/testers.toml --backend gcc --from s.zip -o g.zip --json --time 60 --testers low,zero {flags}")).exits(0).json();
        assert_eq!(score(&report), score(&fixture.run("--suite g.zip")));
        let [testers, open, gained] =
            ["tester", "open", "gained"].map(|key| column(&report["steps"], key));
        (0..testers.len())
            .map(|n| format!("{} {}+{}", testers[n], open[n], gained[n]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(steps(""), "low 3+1, zero 2+1");
    assert!(
        fixture
            .read("tools/zero.given")
            .contains("exit(0); }  return 1")
    );
    assert_eq!(
        steps("--mode parallel --reducer identity"),
        "low 3+1, zero 3+1"
    );
    assert_eq!(fixture.read("tools/zero.given"), fixture.read("p.c"));
    assert_eq!(steps("--mode split"), "low 2+1, zero 1+1");
    assert_eq!(
        steps("--mode cycle"),
        "low 3+1, zero 2+1, low 1+0, zero 1+0"
    );
    assert_eq!(steps("--mode rules"), "zero 3+1");
    fixture
        .suitecov("cond run p.c --time 1 -o g.zip --testers klee")
        .exits(2)
        .says(&["no tester named `klee`", "afl, cbmc, generate"]);
}

#[test]
fn a_tester_that_fails_or_hangs_loses_only_its_share() {
    let fixture = fixture_with_testers();
    let command = "cond run p.c --config tools/testers.toml --backend gcc -o g.zip \
        --time 600 --testers hangs:0.001,absent,fails,low,zero";

    let ran = fixture.suitecov(command);
    ran.exits(0).says(&[
        "(3 of 4 goals)",
        "stopped at its time limit",
        "cannot run no-such-tester",
        "failed: broken",
    ]);
}

#[test]
fn a_tester_that_is_told_to_stop_has_its_grace_to_write() {
    let fixture = fixture_with_testers();
    let command = "cond run p.c --config tools/testers.toml --backend gcc -o g.zip --time 600";

    let mut child = fixture.spawn(SUITECOV, &format!("{command} --testers late"));
    eventually("the tester runs", || fixture.path("tools/ready").exists());
    signal(&child, rustix::process::Signal::TERM);
    child.wait().unwrap();

    assert_eq!(score(&fixture.run("--suite g.zip")), (1, 4));
}

#[test]
fn testers_that_all_fail_replace_no_suite() {
    let fixture = fixture_with_testers();
    let command =
        "cond run p.c --config tools/testers.toml --backend gcc --testers absent --time 60";
    let before = score(&fixture.run("--suite s.zip"));

    fixture
        .suitecov(&format!("{command} -o s.zip"))
        .exits(2)
        .says(&["s.zip: is left as it was", "cannot run no-such-tester"]);
    assert_eq!(score(&fixture.run("--suite s.zip")), before);

    fixture
        .suitecov(&format!("{command} -o new.zip"))
        .exits(0)
        .says(&["no tester wrote a test"]);
}

#[test]
fn exit_status_1_on_a_call_goal_is_a_failure_unless_the_suite_is_empty() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write("empty/metadata.xml", metadata(32));
    fixture.write(
        "testers.toml",
        r#"
        testers.misses.command = "cp -r {config}/empty test-suite; echo missed >&2; exit 1"
        testers.breaks.command = "cp {config}/s.zip {output}; echo broken >&2; exit 1"
        testers.quits.command = "echo quit >&2; exit 1"
    "#,
    );

    let ran = fixture.suitecov(
        "cond run p.c --config testers.toml --testers misses,breaks,quits --reducer annotate \
        --time 300 --backend gcc -o g.zip --json",
    );

    let report = ran.exits(0).json();
    let trouble = |step: usize| report["steps"][step]["trouble"].as_str();
    assert_eq!(
        [0, 1, 2].map(trouble),
        [None, Some("failed: broken"), Some("failed: quit")]
    );
}

/// Runs `cond run` with an AFL++ that ends after a number of runs, and not after a time.
fn with_bounded_afl(fixture: &Fixture, arguments: &str) -> Ran {
    fixture.script("bin/afl-fuzz", "exec /usr/bin/afl-fuzz -E 12000 \"$@\"");
    let path = format!("{}:/usr/bin:/bin", fixture.path("bin").display());

    let arguments = format!("{arguments} --time 600 -o g.zip --json");
    finish(fixture.command(SUITECOV, &arguments).env("PATH", path))
}

#[test]
fn the_default_testers_find_tests() {
    let fixture = Fixture::with(
        "char __VERIFIER_nondet_char(void);\nint main(void) { char c = __VERIFIER_nondet_char(); if (c < 0) return 1; if (c) abort(); }",
        &[&[1]],
    );
    for flags in [
        "--testers afl -32",
        "--testers afl -64",
        "--testers generate",
    ] {
        let ran = with_bounded_afl(&fixture, &format!("cond run p.c --backend gcc {flags}"));
        assert_eq!(score(&ran.exits(0).json()), (4, 4), "{flags}");
    }

    eventually("the testers' processes have ended", || {
        !has_process_in(&fixture.path("tmp"))
    });
}

#[test]
fn afl_builds_what_clang_does_and_solves_the_first_comparison() {
    let fixture = Fixture::with(
        "extern int missing_count; void missing(void); int note(void) { return; }
        int main(void) {
          note();
          __asm__ volatile(\"# %c0\" : : \"i\"(&missing_count));
          missing_count++;
          if (__VERIFIER_nondet_int() == 0x1badf00d) missing();
        }",
        &[&[1]],
    );

    let ran = with_bounded_afl(&fixture, "cond run p.c -64 --backend gcc --testers afl");

    assert_eq!(score(&ran.exits(0).json()), (2, 2));
}

#[test]
fn a_task_stays_in_the_sandbox_under_afl() {
    let fixture = Fixture::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    fixture.write("private/secret", "s");

    // Whatever the task learns, it hands out as a test of its own.
    let (written, secret) = (
        fixture.path("private/written"),
        fixture.path("private/secret"),
    );
    let port = listener.local_addr().unwrap().port();
    let program = format!(
        r#"#include <arpa/inet.h>
        #include <stdio.h>
        #include <stdlib.h>
        int __VERIFIER_nondet_int(void);
        int main(void) {{
          struct sockaddr_in peer = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};
          connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (void *)&peer, sizeof peer);
          fopen({written:?}, "w");
          dprintf(3, "<input>%d</input>", 4710 + !!fopen({secret:?}, "r") + !!getenv("HOME"));
          return __VERIFIER_nondet_int() ? 1 : 0;
        }}"#
    );
    fixture.write("task/p.c", program);

    let ran = with_bounded_afl(
        &fixture,
        "cond run task/p.c -64 --backend gcc --testers afl",
    );
    assert_eq!(
        ran.exits(0).json()["steps"][0]["trouble"],
        serde_json::Value::Null
    );
    assert!(!written.exists() && listener.accept().is_err());
    assert!(fixture.unzip("g.zip")[1].1.contains("<input>4710</input>"));
}

#[test]
fn a_tester_of_the_users_is_refused_where_isolation_is_required() {
    let fixture = fixture_with_testers();
    for choice in ["--testers zero", "--mode rules"] {
        let command = format!(
            "cond run p.c --config tools/testers.toml --time 600 -o g.zip {choice} --require-isolation"
        );
        fixture
            .suitecov(&command)
            .exits(2)
            .says(&["`zero` would run outside the sandbox"]);
        assert!(!fixture.path("tools/zero.given").exists());
    }
}

#[test]
fn a_verifier_serves_as_a_tester() {
    // It stands in for a verifier: a recorded witness for the first open goal that it has one for.
    let fixture = Fixture::with(SIGN, &[&[1]]);
    for (line, value) in [(4, -3), (5, 0), (6, 7)] {
        fixture.write(
            &format!("{line}.yml"),
            crate::witness::yaml(&[("function_return", 3, &format!("\\result == {value}"))]),
        );
    }
    fixture.script("verify", "line=$(grep -n '{ reach_error();' \"$1\" | head -n 1 | cut -d: -f1); grep -q LTL \"$2\" && cp \"$3/$line.yml\" witness.yml");
    fixture.write("testers.toml", "[testers.verifier]\ncommand = ['./verify', '{program}', '{property}', '{config}']\nverifier = true\n");
    let report = fixture.suitecov("cond run p.c --from s.zip --config testers.toml --testers verifier --mode cycle --time 100 --backend gcc -o g.zip --json").exits(0).json();
    assert_eq!(
        (column(&report["steps"], "gained").join(" "), score(&report)),
        ("1 1 1".to_owned(), (4, 4)),
        "{report}"
    );
}

#[test]
fn a_line_stays_reachable_through_each_of_its_places() {
    let fixture = Fixture::with(
        "int main(void) {\n  if (__VERIFIER_nondet_int() == 0)\n    goto out;\n  return 1; out: return 0;\n}\n",
        &[&[0]],
    );
    fixture.write("covered", "GOAL_1 GOAL_2 GOAL_3 GOAL_4");
    fixture
        .suitecov("cond prune p.c --goal statements --covered-labels covered -o r.c")
        .exits(0);
    assert_eq!(
        fixture.suitecov("run r.c --suite s.zip --json").json()["tests"][0]["ending"],
        "returned"
    );
}

#[test]
fn annotating_keeps_to_the_programs_own_declarations_and_macros() {
    let fixture = Fixture::with("", &[&[0]]);
    fixture.write("p.c", "#include <stdatomic.h>\nextern int abort(), reach_error();\natomic_int n;\nint main(void) {\n  int y = atomic_load(&n);\n  if (y) reach_error();\n}\n");
    fixture.suitecov("cond annotate p.c -64 -o a.c").exits(0);
    for compiler in ["gcc", "clang"] {
        fixture.tool(compiler, "-w a.c").exits(0);
    }

    fixture.write("t.yml", "input_files: p.c");
    fixture
        .suitecov("cond annotate t.yml -o t.yml")
        .exits(2)
        .says(&["not overwritten"]);
}

#[test]
fn a_tester_that_finds_no_way_to_the_error_has_not_failed() {
    // No square is 2, but Frama-C cannot tell, so the goal stays open.
    let program =
        "int main(void) { unsigned x = __VERIFIER_nondet_int(); if (x * x == 2) reach_error(); }";
    let fixture = Fixture::with(program, &[&[1]]);
    fixture.write(
        "testers.toml",
        "[testers.broken]\ncommand = 'echo it has no test >&2; exit 1'\n",
    );

    let flags = "--goal error --backend gcc --config testers.toml --testers generate,broken";
    let ran = fixture.suitecov(&format!("cond run p.c {flags} --time 4 -o new.zip --json"));
    let steps = &ran.exits(1).json()["steps"];

    // On a busy machine, the generator may also be stopped at its time limit.
    let first = steps[0]["trouble"].as_str().unwrap_or("");
    assert!(!first.starts_with("failed"), "{first}");
    assert_eq!(steps[1]["trouble"], "failed: it has no test");
}

#[test]
fn a_path_that_looks_like_a_placeholder_stays_a_path() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let folder = "it's {output} {seconds}";
    fixture.write(&format!("{folder}/low.xml"), test_file(&[-1]));
    fixture.write(
        &format!("{folder}/testers.toml"),
        "testers.low.command = 'cp {config}/low.xml {output}'",
    );
    fixture.script(
        "combine",
        &format!("exec {SUITECOV} cond run p.c --config it*/testers.toml --testers low --time 60 --backend gcc -o g.zip --json"),
    );

    let report = fixture.tool(fixture.path("combine"), "").exits(0).json();

    assert_eq!(report["steps"][0]["trouble"], serde_json::Value::Null);
    assert_eq!(report["steps"][0]["gained"], 1);
}

#[test]
fn the_adaptive_mode_leaves_a_tester_that_has_nothing_to_give() {
    let fixture = fixture_with_testers();
    let command = "cond run p.c --config tools/testers.toml --backend gcc --from s.zip -o g.zip \
        --json --time 600 --mode adaptive --testers low,absent,zero";

    let report = fixture.suitecov(command).exits(0).json();

    // Each is tried. Those that gained get one more turn, and nobody gains in it.
    let testers = column(&report["steps"], "tester");
    assert_eq!(testers[..3], ["low", "absent", "zero"]);
    assert_eq!(BTreeSet::from_iter(&testers[3..]).len(), 2);
    assert_eq!(column(&report["steps"], "gained").join(" "), "1 0 1 0 0");
}

#[test]
fn statements_are_labelled_and_extracted() {
    let fixture = Fixture::with(WITH_DIRECTIVES, &[&[3]]);

    fixture
        .suitecov("cond instrument p.c --goal statements -o labelled.c")
        .exits(0);

    let direct = fixture.suitecov("cond extract p.c --goal statements --suite s.zip");
    let by_labels = fixture.suitecov("cond extract labelled.c --suite s.zip");
    let (covered, total) = score(&fixture.run("--goal statements"));
    assert_eq!(by_labels.exits(0).stdout, direct.exits(0).stdout);
    assert_eq!(
        fixture.read("labelled.c").matches("GOAL_").count() as u64,
        total
    );
    assert!(0 < covered && covered < total);
}

#[test]
fn a_goal_that_is_proved_unreachable_is_settled() {
    let program = "int main(void) {\n  int x = __VERIFIER_nondet_int();\n  if (x > 5) {\n    x--;\n    if (x < 3) return 1;\n  }\n  return 0;\n}\n";
    let fixture = Fixture::with(program, &[&[9]]);
    let covered = fixture.suitecov("cond extract p.c --suite s.zip").stdout;
    fixture.write("covered", covered);
    let calls_of_the_error = |flags: &str| {
        fixture
            .suitecov(&format!(
                "cond annotate p.c --covered-labels covered -o a.c {flags}"
            ))
            .exits(0);
        fixture.read("a.c").matches("reach_error();").count()
    };

    assert_eq!(
        calls_of_the_error("") - calls_of_the_error("--attainable"),
        1
    );
}

#[test]
fn a_given_test_that_runs_into_the_limit_stays_in_the_suite() {
    let program = "unsigned sleep(unsigned);
        int main(void) { if (__VERIFIER_nondet_int() == 1) { sleep(60); if (__VERIFIER_nondet_int()) return 1; } }";
    let fixture = Fixture::with(program, &[&[0], &[1, 0], &[1, 7]]);
    fixture.write("t.toml", "[testers.idle]\ncommand = ['true']\n");

    let command = "cond run p.c --from s.zip --config t.toml --testers idle --time 600";
    fixture
        .suitecov(&format!(
            "{command} --timeout 0.05 --backend gcc -o new.zip"
        ))
        .exits(0)
        .says(&[
            "Wrote 3 tests",
            "kept 2 tests of --from that ran into the limit",
        ]);
}

#[test]
fn the_tester_generate_searches_with_the_backend_that_is_asked_for() {
    let program = "void f(int a, int b) { if (a == 1234) if (b == 777) reach_error(); }
        int main(void) { f(__VERIFIER_nondet_int(), __VERIFIER_nondet_int()); }";
    let fixture = Fixture::with::<i32>(program, &[]);

    let command = "cond run p.c --goal error --backend clang --testers generate --time 600";
    fixture.suitecov(&format!("{command} -o new.zip")).exits(0);
}

#[test]
fn rules_and_weights_are_not_ignored_in_silence() {
    let fixture = Fixture::with::<i32>(SIGN, &[]);
    fixture.write("r.toml", "[[rules]]\ntesters = ['cbmc']\n");
    let run = |flags: &str| {
        let command =
            format!("cond run p.c --config r.toml --time 600 --backend gcc -o n.zip {flags}");
        let mut command = fixture.command(SUITECOV, &command);
        finish(command.env("PATH", fixture.path_with_compilers_and(&[])))
    };

    run("--mode rules")
        .exits(2)
        .says(&["no tester that is installed"]);
    run("--testers generate:2 --mode parallel").exits(0).says(&[
        "its rules are not used",
        "weights of --testers change nothing",
    ]);
}
