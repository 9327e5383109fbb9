//! `suitecov run`: tasks, endings, backends, exit statuses and messages.

use std::os::unix::fs::symlink;

use crate::fixture::{
    DECLARATIONS, Fixture, SIGN, SUITECOV, column, finish, metadata, score, test_file,
};

const ENDINGS: &str = "void _exit(int); int nowhere(void); void *malloc(unsigned long); void free(void *); extern int lost[4];
int main(void) {
  switch (__VERIFIER_nondet_int()) {
  case 0: return 4 + lost[3];
  case 1: exit(5);
  case 2: _exit(6);
  case 3: __VERIFIER_nondet_int();
  case 4: reach_error();
  case 5: *(volatile int *)0 = 1;
  case 6: for (;;) {}
  case 7: for (int i = 0; i < 100000; i++) *(char *)malloc(4096) = 1; for (;;) {}
  case 8: nowhere();
  case 9: { void *block = malloc(8); free(block); free(block); }
  }
}";

#[test]
fn every_ending_is_told_apart() {
    let values = ["0", "1", "2", "3", "banana", "4", "5", "6", "7", "8", "9"].map(|value| [value]);
    let fixture = Fixture::with(ENDINGS, &values.each_ref().map(|test| &test[..]));
    for flags in ["-32", "-64 --backend clang"] {
        let report = fixture.run(&format!("{flags} --timeout 1 --memlimit 50MB"));
        assert_eq!(
            column(&report["tests"], "ending").join(" "),
            "returned exited _exit inputs_exhausted unreadable_value aborted signal timeout out_of_memory undefined_function signal"
        );
        assert_eq!(
            column(&report["tests"], "exit_status")[..3],
            ["4", "5", "6"]
        );
        assert!(
            report["warnings"]
                .to_string()
                .contains("nothing defines lost, nowhere")
        );
    }
    let strict = fixture.run("--timeout 1 --memlimit 50MB --scoring testcov");
    assert_eq!(score(&strict), (4, 14));
    assert_eq!(
        column(
            &fixture.run("--timeout 1 --memlimit 50MB --goal error")["tests"],
            "ending"
        )[5],
        "error_reached"
    );
}

#[test]
fn exit_statuses_tell_the_outcome() {
    let fixture = Fixture::with(SIGN, &[&[1], &[0]]);
    fixture.suite("hit.zip", &[[7]]);
    let run = |flags: &str| fixture.suitecov(&format!("run --backend gcc {flags}"));

    run("p.c --suite s.zip")
        .exits(0)
        .says(&["50.0% (2 of 4 goals)", "p.c:4:3"]);
    run("p.c --suite s.zip --fail-under 50").exits(0);
    run("p.c --suite s.zip --fail-under 50.1")
        .exits(1)
        .says(&["below --fail-under"]);

    run("p.c --suite hit.zip --goal error")
        .exits(0)
        .says(&["TRUE"]);
    run("p.c --suite s.zip --goal error")
        .exits(1)
        .says(&["UNKNOWN"]);

    run("q.c --suite s.zip")
        .exits(2)
        .says(&["q.c", "No such file"]);
    run("p.c --suite p.c").exits(2).says(&["p.c: not a zip"]);
    run("p.c --suite s.zip --goal p.c")
        .exits(2)
        .says(&["p.c: not a coverage property"]);
    assert_eq!(
        run("p.c --suite none.zip --json").exits(2).json()["verdict"],
        "ERROR"
    );

    assert_eq!(
        fixture.list(""),
        ["cache", "hit.zip", "p.c", "s.zip", "tmp"]
    );
    assert_eq!(fixture.list("tmp"), [""; 0]);
}

#[test]
fn any_function_can_be_the_goal() {
    let fixture = Fixture::with(
        "int puts(const char *); static int f(void) { return 1; }\nint main(void) { if (__VERIFIER_nondet_int()) return f(); puts(\"x\"); }",
        &[&[0]],
    );
    for (function, verdict) in [("f", "UNKNOWN"), ("puts", "TRUE"), ("main", "TRUE")] {
        fixture.write(
            "goal.prp",
            format!("COVER( init(main()), FQL(COVER EDGES(@CALL({function}))) )\n"),
        );
        assert_eq!(
            fixture.run("--goal goal.prp")["verdict"],
            verdict,
            "{function}"
        );
    }
}

#[test]
fn the_data_model_comes_from_task_then_flag_then_suite() {
    let fixture = Fixture::with("int main(void) { return sizeof(long); }", &[&[0]]);
    fixture.zip(
        "wide.zip",
        [("metadata.xml", metadata(64)), ("t.xml", test_file(&[0]))],
    );
    fixture.write("t.yml", "\u{feff}format_version: '2.0'\r\ninput_files: [p.c]\r\noptions: {language: C, data_model: ILP32}\r\n");

    for (arguments, bytes, warns) in [
        ("p.c --suite wide.zip", 8, false),
        ("p.c -32 --suite wide.zip", 4, true),
        ("t.yml --suite wide.zip", 4, true),
        ("p.c -64 --suite s.zip", 8, true),
    ] {
        let ran = fixture.suitecov(&format!("run --json --backend gcc {arguments}"));
        assert_eq!(ran.json()["tests"][0]["exit_status"], bytes, "{arguments}");
        assert_eq!(ran.stderr.contains("architecture is"), warns, "{arguments}");
    }

    // TestCov ignores the suite's architecture.
    fixture.testcov("--test-suite wide.zip p.c").exits(0);
    assert_eq!(fixture.json("output/results.json")[0]["Returncode"], 4);
    fixture
        .suitecov("run t.yml -64 --suite s.zip")
        .exits(2)
        .says(&["t.yml", "ILP32"]);

    for (text, cause) in [
        ("input_files:\n\t- p.c", "a tab at line 2"),
        ("input_files:\u{a0}p.c", "a no-break space at line 1"),
    ] {
        fixture.write("t.yml", text);
        fixture
            .suitecov("run t.yml --suite s.zip")
            .exits(2)
            .says(&["t.yml", cause]);
    }
}

/// Each C type, with the endings of the `__VERIFIER_nondet_` functions that return it.
const INPUT_FUNCTIONS: [(&str, &str); 9] = [
    ("_Bool", "bool _Bool"),
    ("char", "char uchar u8 U8 unsigned_char"),
    ("short", "short ushort u16 U16 unsigned_short"),
    ("int", "int uint unsigned u32 U32 unsigned_int"),
    ("long", "long ulong size_t pthread_t"),
    ("long long", "longlong ulonglong loff_t sector_t"),
    ("float", "float"),
    ("double", "double"),
    ("char *", "pointer pchar charp"),
];

#[test]
fn every_input_function_works_in_both_models() {
    let mut declarations = String::new();
    let mut calls = String::new();
    for (c_type, names) in INPUT_FUNCTIONS {
        for name in names.split(' ') {
            declarations += &format!("{c_type} __VERIFIER_nondet_{name}(void);\n");
            calls += &format!("sum += (long)__VERIFIER_nondet_{name}();\n");
        }
    }
    let program = format!(
        "{declarations} void __VERIFIER_atomic_begin(void), __VERIFIER_atomic_end(void);
        int main(void) {{
          long sum = 0;
          __VERIFIER_atomic_begin(); {calls} __VERIFIER_atomic_end();
          return sum;
        }}"
    );

    let fixture = Fixture::new();
    fixture.write("p.c", program);
    fixture.suite("s.zip", &[[2; 31]]);

    // Each of the two Booleans makes 1 of the input 2.
    for model in ["-32", "-64"] {
        assert_eq!(fixture.run(model)["tests"][0]["exit_status"], 2 + 29 * 2);
    }
}

#[test]
fn programs_may_hold_any_bytes() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write(
        "p.c",
        [
            b"/* caf\xe9 \xff */ char *s = \"\xe9\";\r\n",
            DECLARATIONS.as_bytes(),
            SIGN.replace('\n', "\r\n").as_bytes(),
        ]
        .concat(),
    );
    assert_eq!(score(&fixture.run("")), (1, 4));
}

#[test]
fn a_compile_error_is_shown_at_the_users_line() {
    let fixture = Fixture::with(
        "int main(void) {\n  if (1) return missing_name;\n}\n",
        &[&[1]],
    );
    let ran = fixture
        .suitecov("run p.c --suite s.zip")
        .exits(2)
        .says(&["p.c:3:17", "if (1) return missing_name;"]);
    assert!(!ran.stderr.contains("__suitecov"));
}

#[test]
fn a_backend_that_fails_is_one_row() {
    let fixture = Fixture::with(
        "#ifdef __clang__\n#error no\n#endif\nint main(void) { return __VERIFIER_nondet_int() ? 1 : 0; }",
        &[&[1]],
    );
    let report = fixture
        .suitecov("run p.c --suite s.zip --json")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["backends"], "status"),
        ["measured", "failed", "reused", "failed"]
    );
}

#[test]
fn formatting_counts_where_it_changes_the_tokens() {
    let fixture = Fixture::with(
        "int main(void) { int a = __LINE__; int b = __LINE__; if (a != b) reach_error(); }",
        &[&[1]],
    );
    let report = fixture
        .suitecov("run p.c --suite s.zip --json --goal error --no-stop")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["backends"], "error_hit"),
        ["false", "false", "true", "true"]
    );
}

#[test]
fn missing_tools_are_named_with_their_package() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let with_path = |arguments| {
        finish(
            fixture
                .command(SUITECOV, arguments)
                .env("PATH", fixture.path("bin")),
        )
    };
    with_path("run p.c --suite s.zip")
        .exits(3)
        .says(&["apt install gcc"]);
    with_path("doctor").exits(1).says(&["apt install gcc"]);

    // This gcc has no 32-bit libraries.
    fixture.script("bin/gcc", "case \"$*\" in *-m32*-pie*) echo 'ld: cannot find Scrt1.o' >&2; exit 1;; esac\nexec /usr/bin/gcc \"$@\"");
    for tool in ["as", "ld"] {
        symlink(
            format!("/usr/bin/{tool}"),
            fixture.path(&format!("bin/{tool}")),
        )
        .unwrap();
    }
    with_path("run p.c --suite s.zip -32")
        .exits(3)
        .says(&["apt install gcc-multilib"]);
    let report = with_path("run p.c --suite s.zip -64 --json")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["backends"], "status"),
        ["measured", "skipped", "skipped", "skipped"]
    );
}

#[test]
fn rows_are_the_same_for_any_number_of_workers() {
    let fixture = Fixture::new();
    fixture.write("p.c", crate::programs::program(3));
    fixture.suite("s.zip", &crate::programs::tests(3, 600));
    let rows = |jobs: u32| {
        fixture.run(&format!("--jobs {jobs} --output out"));
        let rows = &fixture.json("out/report.json")["backends"][0]["matrix"]["rows"];
        ["name", "ending", "exit_status", "goals"].map(|key| column(rows, key))
    };
    assert_eq!(rows(1), rows(5));
}
