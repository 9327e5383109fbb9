//! The commands that explain: goals, lint, replay, diff, doctor, and the audits of a run.

use std::io::Write;
use std::process::Stdio;

use crate::fixture::{
    Fixture, PROLOG, Ran, SIGN, SUITECOV, column, finish, metadata, score, test_file,
};

#[test]
fn goals_are_listed_with_the_backends_that_drop_them() {
    let fixture = Fixture::with("int main(void) {\n  if (0) return 1;\n}\n", &[&[1]]);
    let goals = &fixture
        .suitecov("goals p.c --json --backend gcc,clang")
        .exits(0)
        .json()["goals"];
    assert_eq!(column(goals, "id"), ["3:3:then", "3:3:else"]);
    assert_eq!(column(goals, "dropped_by"), [r#"["gcc"]"#, "[]"]);
    assert_eq!(
        (
            &goals[0]["line"],
            &goals[0]["column"],
            &goals[0]["function"]
        ),
        (&3.into(), &3.into(), &"main".into())
    );
}

#[test]
fn the_frontier_is_ranked_by_what_lies_behind() {
    let program = "void deep(int x) { if (x == 5) x++; if (x == 6) x++; }\nint main(void) { int x = __VERIFIER_nondet_int();\nif (x == 1) x++;\nif (x > 3) deep(x);\n}";
    let fixture = Fixture::with(program, &[&[0]]);
    let ran = fixture
        .suitecov("run p.c --suite s.zip --backend gcc")
        .exits(0);
    assert!(
        ran.stdout
            .ends_with("  p.c:5:1  then in main, 4 more behind it\n  p.c:4:1  then in main\n"),
        "{}",
        ran.stdout
    );

    let frontier = &fixture.run("")["frontier"];
    assert_eq!(column(frontier, "id"), ["5:1:then", "4:1:then"]);
    assert_eq!(column(frontier, "line"), ["5", "4"]);
    assert_eq!(column(frontier, "behind"), ["4", "0"]);
    assert_eq!(column(frontier, "forfeited"), ["false", "false"]);
}

#[test]
fn lint_names_each_kind_of_finding() {
    let fixture = Fixture::new();
    fixture.write("p.c", "int __VERIFIER_nondet_int(void); char __VERIFIER_nondet_char(void);
        int main(void) { int x = __VERIFIER_nondet_int(); return 100 / x + __VERIFIER_nondet_char(); }");
    let raw = |body: &str| format!("{PROLOG}{body}");
    let cases = [
        (
            "metadata.xml",
            metadata(64).replace("null", &"0".repeat(40)),
            "data-model hash",
        ),
        ("cut.xml", raw("<testcase>"), "skipped"),
        ("fine.xml", test_file(&[1, 1]), ""),
        ("same.xml", test_file(&[1, 1]), "duplicate"),
        (
            "bare.xml",
            "<testcase><input>2</input><input>2</input></testcase>".to_owned(),
            "dropped-by-testcov",
        ),
        (
            "odd.xml",
            raw("<testcase coversError=\"true\"><value>3</value><input>3</input></testcase>"),
            "dtd false-claim",
        ),
        (
            "big.xml",
            test_file(&[9_999_999_999i64, 300]),
            "saturated wrapped",
        ),
        (
            "binary.xml",
            test_file(&["0b1", "1", "1"]),
            "rejected-by-testcov unused-inputs",
        ),
        ("word.xml", test_file(&["one"]), "unreadable"),
        ("short.xml", test_file(&[4]), "too-few-inputs"),
        ("crash.xml", test_file(&[0, 0]), "ending"),
    ];
    fixture.zip("s.zip", cases.iter().map(|(name, text, _)| (name, text)));
    let findings = fixture
        .suitecov("lint p.c -32 --suite s.zip --json")
        .exits(1)
        .json()["findings"]
        .take();
    for (name, _, expected) in cases {
        let own: Vec<_> = findings
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["file"] == name)
            .cloned()
            .collect();
        assert_eq!(column(&own.into(), "kind").join(" "), expected, "{name}");
    }
    fixture
        .suitecov("run p.c -32 --suite s.zip --no-stop --scoring testcov")
        .says(&["would drop or cut short bare.xml, binary.xml;"]);
    assert!(
        !fixture
            .suitecov("run p.c -32 --suite s.zip --no-stop")
            .has_said("TestCov 3.7")
    );
    fixture
        .suitecov("lint --suite s.zip")
        .exits(1)
        .says(&["bare.xml: error", "word.xml, input 1"]);
    fixture.suite("s.zip", &[[1, 1], [1, 1]]);
    fixture
        .suitecov("lint p.c --suite s.zip")
        .exits(0)
        .says(&["duplicate"]);
}

const CHATTY: &str = "int printf(const char *, ...);\nint main(void) {\n  int x = __VERIFIER_nondet_int();\n  if (x > 5) printf(\"big %d\\n\", x);\n  return 3;\n}\n";

#[test]
fn replay_traces_inputs_and_goals_and_emits_a_reproducer() {
    let fixture = Fixture::with(CHATTY, &[&["0x10"]]);
    for flags in ["-32", "-64", "-32 --backend clang"] {
        let phrases = [
            "p.c:4:11  int `0x10` = 16",
            "p.c:5:3  then in main",
            "big 16",
            "returned with status 3",
        ];
        fixture
            .suitecov(&format!(
                "replay p.c --suite s.zip --test t1 --emit alone.c {flags}"
            ))
            .exits(0)
            .says(&phrases);
    }
    for compiler in ["gcc", "clang"] {
        fixture.tool(compiler, "-m32 alone.c -o alone").exits(0);
        fixture
            .tool(fixture.path("alone"), "")
            .exits(3)
            .says(&["big 16"]);
    }
    fixture
        .suitecov("replay p.c --suite s.zip --test t9")
        .exits(2)
        .says(&["no test named t9", "t1.xml"]);
}

#[test]
fn replay_opens_the_real_debugger() {
    let fixture = Fixture::with(CHATTY, &[&[41]]);
    let mut command = fixture.command(SUITECOV, "replay p.c -64 --suite s.zip --test t1 --gdb");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"next\nprint x + 1\nkill\nquit\n")
        .unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .exits(0)
        .says(&["$1 = 42"]);
}

#[test]
fn diff_shows_goals_gained_and_lost() {
    let fixture = Fixture::with(SIGN, &[&[1], &[0]]);
    fixture.run("-o a");
    fixture.suite("s.zip", &[[1], [-1]]);
    fixture.run("-o b");
    let diff = fixture
        .suitecov("diff a/report.json b --json --fail-on-loss")
        .exits(1)
        .json();
    assert_eq!(
        [column(&diff["gained"], "id"), column(&diff["lost"], "id")],
        [["4:3:then"], ["5:8:then"]]
    );
}

#[test]
fn the_summary_says_where_backends_part() {
    let program = "int f(int a, int b) { return a < b ? 5 : 6; }\nint main(void) { if (!__VERIFIER_nondet_int()) return 0;\nreturn f(__VERIFIER_nondet_int(),\n__VERIFIER_nondet_int()); }";
    Fixture::with(program, &[&[0][..], &[1, 1, 2]])
        .suitecov("run p.c --suite s.zip")
        .exits(0)
        .says(&[
            "gcc and clang disagree, first at t2.xml, input 2",
            "gcc reads input 2 as int at p.c:5:1, while clang reads input 2 as int at p.c:4:10",
        ]);
}

#[test]
fn flaky_tests_and_undefined_behaviour_are_named_without_changing_the_score() {
    let program = "void *malloc(unsigned long);
int local(void) { int unset[40]; return unset[3]; }
int main(void) {
  int x = __VERIFIER_nondet_int(), *heap = malloc(400);
  if (x == 1 && local()) return 1;
  if (x == 2 && heap[50]) return 2;
  if (x == 3) return heap[100];
  return x + 1;
}";
    let fixture = Fixture::with(program, &[&[0], &[1], &[2], &[3], &[i32::MAX]]);
    for flags in ["-32", "-64", "-64 --backend clang"] {
        let (plain, audited) = (
            fixture.run(flags),
            fixture.run(&format!("{flags} --check-flaky --sanitize")),
        );
        assert_eq!(
            column(&audited["flaky"], "test"),
            ["t2.xml", "t3.xml"],
            "{flags}"
        );
        let undefined = &audited["undefined_behaviour"];
        assert_eq!(column(undefined, "test"), ["t4.xml", "t5.xml"], "{flags}");
        assert!(
            undefined.to_string().contains("heap-buffer-overflow")
                && undefined.to_string().contains("at p.c:9")
        );
        assert_eq!(score(&plain), score(&audited));
    }

    fixture.suite("sound.zip", &[[0]]);
    let run = |flags: &str| fixture.suitecov(&format!("run p.c --backend gcc --suite {flags}"));
    run("s.zip --check-flaky --sanitize").exits(0);
    run("sound.zip --check-flaky --sanitize --strict").exits(0);
    run("s.zip --check-flaky --strict")
        .exits(1)
        .says(&["--check-flaky names 2 tests"]);
    run("s.zip --sanitize --strict")
        .exits(1)
        .says(&["--sanitize names 2 tests"]);
    run("s.zip --strict").exits(2);

    fixture.script(
        "gcc",
        r#"case "$*" in *-fsanitize*) exit 1;; esac; exec gcc "$@""#,
    );
    run("sound.zip --sanitize --strict --gcc ./gcc")
        .exits(3)
        .says(&["--sanitize was not done"]);
}

#[test]
fn a_branch_on_any_one_bit_of_an_address_is_flaky() {
    let program = "void *malloc(unsigned long); extern void *stdout;
int global; __thread int of_thread;
int main(void) {
  int local, region = __VERIFIER_nondet_int(), bit = __VERIFIER_nondet_int();
  void *addresses[] = {&local, malloc(8), malloc(1 << 20), stdout, &of_thread, &global, main};
  if ((unsigned long)addresses[region] >> bit & 1) return 1;
}";
    // The stack and the heap move in steps of 16 bytes, and all else in pages.
    let lowest_bits = [4, 4, 12, 12, 12, 12, 12];

    for (flags, end) in [("-32", 26), ("-64", 44)] {
        let mut tests = Vec::new();
        for (region, lowest) in (0..).zip(lowest_bits) {
            tests.extend((lowest..end).map(|bit| [region, bit]));
        }
        let varying = tests.len();
        tests.extend((0..7).map(|region| [region, 0]));

        let fixture = Fixture::with::<i32>(program, &[]);
        fixture.suite("s.zip", &tests);
        let report = fixture.run(&format!("{flags} --check-flaky"));

        let expected = (1..=varying).map(|number| format!("t{number}.xml"));
        assert_eq!(
            column(&report["flaky"], "test"),
            Vec::from_iter(expected),
            "{flags}"
        );
    }
}

#[test]
fn moved_addresses_alone_make_no_test_flaky() {
    let program = "int pthread_create(); int pthread_join(); void pthread_exit(void *);
int printf(const char *, ...); int atexit(void (*)(void));
int ran; const char *names[] = {\"a\", \"b\"};
void *thread(void *unused) { ran = 1; pthread_exit(0); }
int depth(int n) { volatile char frame[1000]; frame[0] = 1; return n ? depth(n - 1) + frame[0] : 0; }
int apply(int (*function)(void)) { return function(); }
void last(void) { if (ran) printf(names[1]); }
int main(void) {
  long id; int x = __VERIFIER_nondet_int();
  int nested(void) { return x; }
  atexit(last);
  pthread_create(&id, 0, thread, 0); pthread_join(id, 0);
  if (ran && depth(apply(nested)) == x) exit(0);
}";
    let fixture = Fixture::with(program, &[&[0], &[5000], &[20_000]]);

    // The last test overflows the smaller stack, and must do so in every layout.
    for flags in ["-32", "-64", "-32 --stack 8MiB", "-64 --stack 8MiB"] {
        let report = fixture.run(&format!("{flags} --check-flaky"));
        assert_eq!(column(&report["flaky"], "test"), [""; 0], "{flags}");
    }
}

#[test]
fn colour_and_progress_are_for_terminals() {
    let fixture = Fixture::with(
        "int usleep(unsigned); int main(void) { if (__VERIFIER_nondet_int()) usleep(600000); }",
        &[&[1]],
    );
    let line = format!("{SUITECOV} run p.c --suite s.zip --backend gcc");
    let on_terminal = |setting: &str| {
        let mut script = fixture.command("script", "-qec");
        script
            .args([&format!("{setting} {line}"), "/dev/null"])
            .env("TERM", "xterm")
            .env_remove("NO_COLOR");
        finish(&mut script).exits(0).stdout
    };
    let coloured = on_terminal("");
    assert!(
        coloured.contains("\x1b[32m") && coloured.contains("/1 runs"),
        "{coloured:?}"
    );
    fixture.script(
        "slow/gcc",
        "case \"$*\" in *probed.c*) sleep 1;; esac; exec /usr/bin/gcc \"$@\"",
    );
    assert!(on_terminal("PATH=$PWD/slow:$PATH").contains("0/1 builds"));
    assert!(!on_terminal("NO_COLOR=1").contains("\x1b[3"));
    let piped = fixture.suitecov("run p.c --suite s.zip --backend gcc");
    assert!(
        !piped.stdout.contains('\x1b') && piped.stderr.is_empty(),
        "{piped:?}"
    );
}

#[test]
fn doctor_completions_and_manual_work() {
    let fixture = Fixture::new();
    let report = fixture.suitecov("doctor --json").exits(0).json();
    let is_elsewhere = |name: &str| ["frama-c", "cbmc", "afl++"].contains(&name);
    let checks = column(&report["checks"], "name")
        .into_iter()
        .zip(column(&report["checks"], "ok"));
    for (name, ok) in checks {
        assert!(ok == "true" || is_elsewhere(&name), "{report}");
    }
    fixture.write(
        "completions.bash",
        fixture
            .suitecov("completions bash")
            .exits(0)
            .says(&["--fail-under"])
            .stdout,
    );
    fixture.tool("bash", "-n completions.bash").exits(0);
    fixture
        .suitecov("man")
        .exits(0)
        .says(&[".TH suitecov", "SUITECOV RUN"]);
}

#[test]
fn replay_takes_inputs_or_a_suite_of_one_test() {
    let program = "int main(void) { return __VERIFIER_nondet_int() * __VERIFIER_nondet_int(); }";
    let fixture = Fixture::with(program, &[&[1, 2], &[3, 4]]);
    fixture.write("t.xml", test_file(&[5, 7]));

    for (origin, ending) in [
        ("--inputs 5,7 --emit alone.c", "returned with status 35"),
        ("--inputs -1,-0x10", "returned with status 16"),
        ("--inputs=", "inputs exhausted"),
        ("--inputs -32 -64", "inputs exhausted"),
        ("--suite t.xml", "returned with status 35"),
    ] {
        let ran = fixture.suitecov(&format!("replay p.c {origin}"));
        ran.exits(0).says(&[ending]);
    }
    fixture.tool("gcc", "-m32 alone.c -o alone").exits(0);
    fixture.tool(fixture.path("alone"), "").exits(35);

    for (origin, cause) in [
        ("--suite s.zip", "choose one with --test: t1.xml, t2.xml"),
        ("--suite s.zip --inputs 1", "cannot be used with"),
        ("--inputs 1 --test t1", "cannot be used with"),
        ("", "--inputs"),
    ] {
        let ran = fixture.suitecov(&format!("replay p.c {origin}"));
        ran.exits(2).says(&[cause]);
    }
}

#[test]
fn doctor_gives_the_commands_that_install_what_is_missing() {
    let fixture = Fixture::new();
    let commands = |flags: &str| {
        let mut doctor = fixture.command(SUITECOV, &format!("doctor --json {flags}"));
        let ran = finish(doctor.env("PATH", fixture.path("bin"))).exits(1);
        column(&ran.json()["install"], "command")
    };

    let all = commands("");
    assert_eq!(
        all[..3],
        [
            "sudo apt install gcc libc6-dev gcc-multilib clang clang-format afl++",
            "sudo dnf install gcc libatomic glibc-devel.i686 libgcc.i686 libatomic.i686 clang \
             clang-tools-extra libasan libubsan frama-c cbmc american-fuzzy-lop american-fuzzy-lop-clang",
            "sudo pacman -S --needed gcc lib32-glibc lib32-gcc-libs clang afl++",
        ]
    );
    assert_eq!(
        all[3..5],
        ["sudo apt install frama-c-base", "sudo apt install cbmc"]
    );
    assert!(all[5].contains("install-tools cbmc"));
    assert!(all[6].contains("--unpack-script") && all[7].contains("conda-forge"));
    assert_eq!(
        commands("--gcc /bin/false")[0],
        "sudo apt install clang clang-format afl++"
    );

    // The script refuses a folder that is in use before it downloads anything.
    let script = fixture.suitecov("doctor --unpack-script").exits(0).stdout;
    fixture.write("used/unpack.sh", script);
    let ran = fixture.tool("sh", "used/unpack.sh used");
    ran.exits(2).says(&["used: is not empty"]);
}

#[test]
fn backends_that_differ_on_a_program_with_threads_are_not_traced() {
    let program = "#include <pthread.h>\nvoid *idle(void *none) { return none; }\n\
        int first(int a, int b) { return a; }\n\
        int main(void) { pthread_t t; pthread_create(&t, 0, idle, 0); pthread_join(t, 0);\n\
        if (first(__VERIFIER_nondet_int(), __VERIFIER_nondet_int()) == 1) return 1; }\n";
    let fixture = Fixture::with(program, &[&[1, 2]]);

    let ran = fixture.suitecov("run p.c --suite s.zip --backend gcc,clang -v");

    let ran = ran
        .exits(0)
        .says(&["starts threads, so the difference may be chance"]);
    assert!(!ran.has_said("Trace"), "{}", ran.stderr);
}
