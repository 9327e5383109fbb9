//! What `run` builds, the other commands build too.

use crate::fixture::{Fixture, column};

/// Only a guided search finds this input.
const DECISION: &str = "if (3 * __VERIFIER_nondet_int() == 370371) return 1;";
const LEFT_OUT: &str = "so some or all are left out";

const FORBIDDEN: &str = r#"void wrong(void) __attribute__((error("no"))); enum { WIDTH = 4 };"#;
const VECTORS: &str = "typedef char V __attribute__((vector_size(16)));
    V same(V a, V b) { return a == b; }";

fn program(above: &str, body: &str) -> Fixture {
    let text = format!("{above}\nint main(void) {{\nint x = 0;\n{body}\n{DECISION}\nreturn 0;\n}}");
    Fixture::with(&text, &[&[0]])
}

/// Runs `generate` and `mutate`, checks that both have worked on `main`, and gives their warnings.
fn warnings(fixture: &Fixture, backend: &str) -> [String; 2] {
    let flags = format!("p.c -64 --backend {backend}");

    let search = format!("generate {flags} --seed 1 --executions 3000 --output {backend}.zip");
    let generated = fixture.suitecov(&search).exits(0);
    let mutated = fixture
        .suitecov(&format!("mutate {flags} --suite {backend}.zip --json"))
        .exits(0);

    let mutants = mutated.json()["mutants"]["list"].take();
    let returns_two = (column(&mutants, "after")
        .iter()
        .zip(column(&mutants, "fate")))
    .any(|(after, fate)| after.contains("return (1 + 1)") && fate == "killed");
    assert!(returns_two, "{mutants}");
    [generated.stderr, mutated.stderr]
}

#[test]
fn constants_stay_constant_and_dead_code_stays_dead() {
    for (backend, above, body) in [
        (
            "gcc",
            "",
            r#"switch (sizeof x) { case 4: __asm__("incl %0" : "+r"(x)); break;
            case 8: __asm__("incq %0" : "+r"(x)); break; }"#,
        ),
        (
            "gcc",
            FORBIDDEN,
            "if (WIDTH != 4) wrong(); if (sizeof x == 2 && x) wrong();",
        ),
        ("gcc", "", "const int a = 3; static int c = a; x = c;"),
        (
            "clang",
            "",
            "const int m = 3, k = 0; const int n = (m > 2) + k; int a[n] = { 0 }; switch (x) { case n: x = a[0]; }",
        ),
        ("gcc", VECTORS, "V v = { 1 }; v = same(v + 1, v) < v;"),
        ("clang", VECTORS, "V v = { 1 }; v += 2;"),
        (
            "gcc",
            "typedef union { int *a; long *b; } U __attribute__((transparent_union));
            int is_null(U u) { return !u.a; }",
            "x = is_null(0);",
        ),
    ] {
        for said in warnings(&program(above, body), backend) {
            assert!(!said.contains(LEFT_OUT), "{body}: {said}");
        }
    }
}

#[test]
fn a_line_whose_rewriting_does_not_compile_stays_plain() {
    // The type of `w` does not show in its declaration.
    let fixture = program(VECTORS, "V v = { 1 };\n__auto_type w = v;\nw = w < w + 1;");

    for backend in ["gcc", "clang"] {
        for said in warnings(&fixture, backend) {
            assert!(said.contains(&format!("in main, {LEFT_OUT}")), "{said}");
        }
    }
}

#[test]
fn a_condition_that_only_the_compiler_folds_stays_plain() {
    let fixture = program(FORBIDDEN, "if (x * 0)\nwrong();");

    for said in warnings(&fixture, "gcc") {
        assert!(said.contains(&format!("in main, {LEFT_OUT}")), "{said}");
    }
}

#[test]
fn a_function_stays_plain_if_its_error_has_another_line_or_none() {
    let above = format!(
        r#"{FORBIDDEN}
        void call(int x) {{ while (x) {{ break;
            wrong(); }} }}
        void assemble(int x) {{ while (x) {{ break;
            __asm__("jmp .Lnowhere; .long .Lnowhere - elsewhere"); }} }}"#
    );

    let [_, mutated] = warnings(&program(&above, "call(x); assemble(x);"), "gcc");
    assert!(
        mutated.contains(&format!("mutants in call, assemble, {LEFT_OUT}")),
        "{mutated}"
    );
}

#[test]
fn the_goals_of_a_plain_function_are_still_searched_for() {
    let fixture = Fixture::with(
        &format!(
            "{FORBIDDEN}\nint main(void) {{ int x = __VERIFIER_nondet_int();
            if (x * 0 == 0) goto end;
            wrong();
            end: if (x == 9) return 1; }}"
        ),
        &[&[0]],
    );

    fixture
        .suitecov("generate p.c -64 --backend gcc --seed 1 --executions 3000 --output found.zip")
        .exits(0)
        .says(&["Branch coverage 100.0%"]);
}

#[test]
fn a_sample_of_mutants_is_full_though_most_are_dead() {
    let dead = "x = x + 1;".repeat(300);
    let fixture = program("", &format!("if (0) {{ {dead} }}"));
    let ids = |flags: &str| {
        let command = format!("mutate p.c --suite s.zip --json {flags}");
        column(
            &fixture.suitecov(&command).exits(0).json()["mutants"]["list"],
            "id",
        )
    };

    let (all, sample) = (ids(""), ids("--max-mutants 4"));
    assert_eq!(sample.len(), 4);
    assert!(
        sample.iter().all(|id| all.contains(id)),
        "{sample:?} {all:?}"
    );
}
