//! The programs here mark places with statements of one capital letter. The goal is `G`.

use super::Liveness;
use crate::analysis::TrustedGraph;
use crate::analysis::marked::{marks, parse};

/// What [`live_marks`] gives where the analysis rules nothing out.
const EVERYTHING: &str = "everything";

fn live_marks(text: &str) -> String {
    let program = parse(text);
    let Ok(graph) = TrustedGraph::new(&program) else {
        return EVERYTHING.to_owned();
    };
    let marks = marks(&program);

    let Some(liveness) = Liveness::new(&graph, &[marks[&'G']]) else {
        return EVERYTHING.to_owned();
    };
    let live = marks.iter().filter(|(_, point)| liveness.is_live(**point));
    live.map(|(letter, _)| letter).collect()
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, live) in cases {
        assert_eq!(live_marks(text), *live, "{text}");
    }
}

#[test]
fn a_place_is_live_if_it_leads_to_the_goal() {
    check(&[
        ("int main(int x) { A; if (x) G; else B; C; }", "AG"),
        ("int main(int x) { while (x) { G; A; } B; }", "AG"),
        ("void f() { G; B; } int main() { A; f(); C; }", "AG"),
    ]);
}

#[test]
fn a_callee_is_live_if_it_returns_to_a_live_place_but_its_other_callers_are_not() {
    check(&[
        ("void f() { A; } int main() { f(); G; B; f(); }", "AG"),
        ("void f() { A; } int main() { G; f(); }", "G"),
        (
            "void e() { A; } void f() { e(); } int main() { f(); G; }",
            "AG",
        ),
    ]);
}

#[test]
fn the_operands_of_an_expression_may_run_in_any_order() {
    check(&[
        (
            "int f() { A; } int g() { G; } int main() { return g() + f(); }",
            "AG",
        ),
        (
            "int f() { A; } int main() { return ({ G; 1; }) + ({ f(); }); }",
            "AG",
        ),
        (
            "int f() { A; } int g() { G; } int main() { g(); f(); }",
            "G",
        ),
    ]);
}

#[test]
fn an_unknown_call_may_lead_to_an_escaped_function_or_a_setjmp() {
    check(&[
        (
            "void f() { G; } void (*p)() = f; int main() { A; p(); B; }",
            "AG",
        ),
        ("void f() { G; } int main() { f(); A; puts(0); }", "G"),
        ("int main() { setjmp(0); G; A; longjmp(0, 1); B; }", "AG"),
        ("int main() { G; A; setjmp(0); longjmp(0, 1); }", "G"),
        (
            "void f() { A; } void *p = f; int main() { G; B; puts(0); }",
            "AG",
        ),
    ]);
}

#[test]
fn a_function_that_may_run_at_any_time_keeps_everything_live() {
    check(&[
        ("void f() { G; } int main() { atexit(f); }", EVERYTHING),
        (
            "__attribute__((__destructor__)) void f() { G; } int main() {}",
            EVERYTHING,
        ),
        ("int f() { G; } int main() { int a[f()]; }", EVERYTHING),
        (
            "int f() { G; } void g(int a[f()]) {} int main() {}",
            EVERYTHING,
        ),
        ("void *malloc() { G; } int main() {}", EVERYTHING),
        ("void *memcpy() { G; } int main() {}", EVERYTHING),
        ("long __divdi3() { G; } int main() {}", EVERYTHING),
    ]);
}

#[test]
fn a_mere_declaration_or_a_similar_name_lets_nothing_escape() {
    check(&[
        ("int fork(); int atexit(); int main() { G; A; }", "G"),
        ("int f() { G; } int main() { f(); A; int f(); }", "G"),
        ("void strangers() { G; } int main() { A; }", "G"),
        ("void step2() { G; } int main() { A; }", "G"),
        ("void __step() { G; } int main() { A; }", "G"),
        ("void __VERIFIER_2() { G; } int main() { A; }", "G"),
    ]);
}

#[test]
fn threads_processes_and_nested_functions_keep_everything_live() {
    check(&[
        ("int main() { G; fork(); }", EVERYTHING),
        (
            "void *start = pthread_create; int main() { G; }",
            EVERYTHING,
        ),
        ("int main() { void f() {} G; }", EVERYTHING),
    ]);
}
