//! `run --explain`: the nearest test of each goal on the frontier, and inputs that cover the goal.

use serde_json::{Value, json};

use crate::fixture::{Fixture, SUITECOV, column, finish, score};

/// Every goal of these programs can be covered, so the search ends long before this time.
const EXPLAIN: &str = "--explain --explain-time 600";

const PIN: &str = "int main(void) {
  int mode = __VERIFIER_nondet_int();
  int pin = __VERIFIER_nondet_int(), spare = __VERIFIER_nondet_int();
  if (mode != 1) return 0;
  if (2 * pin + 1 == 90211) return 2;
  return spare;
}";
const PIN_TESTS: [&[i32]; 3] = [&[1, 7, 9], &[1, 40000, 5], &[0, 45105, 0]];

#[test]
fn a_missed_goal_gets_its_nearest_test_and_inputs_that_cover_it() {
    let fixture = Fixture::with(PIN, &PIN_TESTS);
    let lines = "p.c:6:3  then in main
    t2.xml came nearest: 80001 == 90211, decided by input 2 (line 4)
    covered by: 1, 45105, 5\n";

    let command = format!("run p.c --suite s.zip --backend gcc {EXPLAIN} -o out --report compact");
    fixture
        .suitecov(&command)
        .exits(0)
        .says(&["3 of 4 goals", lines]);
    fixture.suitecov("report out").says(&[lines]);

    let report = fixture.suitecov("report out --json").json();
    assert_eq!(score(&report), (3, 4));
    assert_eq!(
        report["frontier"][0]["nearest"],
        json!({"test": "t2.xml", "operands": [80001, 90211], "operator": "==", "inputs": [2],
               "read_at": [{"line": 4, "column": 13}]})
    );
    assert_eq!(
        report["frontier"][0]["covering_inputs"],
        json!(["1", "45105", "5"])
    );
    assert_eq!(fixture.run("")["frontier"][0].get("nearest"), None);
}

#[test]
fn operands_are_those_that_the_program_compared() {
    let program = r#"unsigned long long __VERIFIER_nondet_ulonglong(void); float __VERIFIER_nondet_float(void);
        char *__VERIFIER_nondet_string(void); _Bool __VERIFIER_nondet_bool(void);
        int main(void) {
          int r = 0, a[2];
          if (__VERIFIER_nondet_string()[0] == 'b') r++;
          if (__VERIFIER_nondet_ulonglong() < 5) r++;
          if (__VERIFIER_nondet_float() >= 2.5f) r++;
          int x = __VERIFIER_nondet_int(), y = __VERIFIER_nondet_int();
          if (x > 0 && x / 1000 + y == 77) r++;
          if (a + __VERIFIER_nondet_bool() == a) r++;
          switch (__VERIFIER_nondet_int()) { case 4: break; default: r++; }
          return r;
        }"#;
    let test = [
        "\"abc\"",
        "18446744073709551615",
        "0.1",
        "5000",
        "0x10",
        "true",
        "4",
    ];
    let fixture = Fixture::with(program, &[&test]);

    for backend in ["gcc", "clang"] {
        let report = fixture
            .suitecov(&format!(
                "run p.c --suite s.zip --json {EXPLAIN} --backend {backend}"
            ))
            .json();
        let nearest = |goal: &Value| {
            let own = &goal["nearest"];
            json!([own["operands"], own["operator"], own["inputs"]])
        };
        let goals = report["frontier"].as_array().unwrap();
        assert_eq!(
            Value::from_iter(goals.iter().map(nearest)),
            json!([
                [[97, 98], "==", [1]],
                [[u64::MAX, 5], "<", [2]],
                [[0.1, 2.5], ">=", [3]],
                [[21, 77], "==", [4, 5]],
                [[], "==", [6]],
                [[4, 4], "==", [7]],
            ]),
        );

        for goal in goals {
            let values = goal["covering_inputs"].as_array().unwrap();
            let list = Vec::from_iter(values.iter().map(|value| value.as_str().unwrap())).join(",");
            let mut replay = fixture.command(
                SUITECOV,
                &format!("replay p.c --json --backend {backend} --inputs"),
            );
            finish(replay.arg(list)).says(&[&goal["id"].to_string()]);
        }
    }
}

#[test]
fn conditions_and_lines_are_explained_too() {
    let fixture = Fixture::with(&PIN.replace(" return 2;", "\n return 2;"), &PIN_TESTS);

    for goal in ["conditions", "statements"] {
        let frontier = &fixture.run(&format!("{EXPLAIN} --goal {goal}"))["frontier"];
        assert_eq!(
            frontier[0]["nearest"]["operands"],
            json!([80001, 90211]),
            "{goal}"
        );
        assert_eq!(frontier[0]["covering_inputs"][1], "45105", "{goal}");
    }
}

#[test]
fn inputs_that_would_not_count_do_not_cover() {
    let program = "int main(void) { int x = __VERIFIER_nondet_int();
        if (x > 5) return 100 / (x - 9); return 0; }";
    let fixture = Fixture::with(program, &[&[1], &[9]]);

    let goal = &fixture.run(&format!("{EXPLAIN} --scoring testcov"))["frontier"][0];
    assert_eq!(
        (&goal["forfeited"], &goal["nearest"]["test"]),
        (&json!(true), &json!("t2.xml"))
    );
    let value: i32 = goal["covering_inputs"][0]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert!(value > 5 && value != 9, "{value}");
}

#[test]
fn without_time_or_a_way_there_are_no_covering_inputs() {
    let fixture = Fixture::with(PIN, &PIN_TESTS);
    let report = fixture.run("--explain --explain-time 0.000001");
    assert_eq!(column(&report["frontier"], "covering_inputs"), ["null"]);
    assert_eq!(report["frontier"][0]["nearest"]["test"], "t1.xml");
    assert!(report["warnings"].to_string().contains("--explain-time"));

    let fixture = Fixture::with("int x; int main(void) { if (x == 3) return 1; }", &[&[0]]);
    fixture
        .suitecov(&format!("run p.c --suite s.zip --backend gcc {EXPLAIN}"))
        .exits(0)
        .says(&["t1.xml came nearest: 0 == 3\n    no covering inputs were found"]);
}

#[test]
fn a_goal_before_an_endless_loop_is_covered_by_a_test_that_times_out() {
    let program = "int main(void) { if (__VERIFIER_nondet_int() == 31) for (;;); }";
    let fixture = Fixture::with(program, &[&[2]]);

    let frontier = &fixture.run(EXPLAIN)["frontier"];
    assert_eq!(frontier[0]["covering_inputs"], json!(["31"]));
}

#[test]
fn an_endless_test_that_stops_short_of_a_goal_does_not_end_the_search() {
    let program = "unsigned g; void exit(int);
        void f(int x) { while (x < 1000) g++; if ((x ^ x >> 3) % 1000003 != 90211) exit(0); }
        int main(void) { int x = __VERIFIER_nondet_int();
          if (x > 0) {
            f(x);
            g = 1;
          } }";
    let fixture = Fixture::with(program, &[&[0], &[5]]);

    let frontier = &fixture.run(&format!("{EXPLAIN} --goal statements --timeout 0.2"))["frontier"];
    let value = frontier[0]["covering_inputs"][0].as_str().unwrap();
    let value: i32 = value.parse().unwrap();
    assert_eq!((value ^ value >> 3) % 1000003, 90211);
}
