//! The programs here mark places with statements such as `A;`, which are one capital letter.

use petgraph::algo::has_path_connecting;

use super::{Graph, Point};
use crate::analysis::marked::{marks, parse};

/// The marks that control can reach from the mark `A`.
fn reached_from_a(body: &str) -> String {
    let program = parse(&format!("int main(int x, char **p) {{ {body} }}"));
    let graph = Graph::new(&program);
    let marks = marks(&program);

    let start = graph.points[&marks[&'A']];
    let is_reached = |point| has_path_connecting(&graph.edges, start, graph.points[point], None);
    let reached = marks.iter().filter(|(_, point)| is_reached(point));
    reached.map(|(letter, _)| letter).collect()
}

/// For each mark in turn, the letter of its parent, or `-`.
fn parents(text: &str) -> String {
    let program = parse(text);
    let (letters, points): (Vec<char>, Vec<Point>) = marks(&program).into_iter().unzip();

    let parents = Graph::new(&program).parents(&points);
    let letter = |parent: Option<usize>| parent.map_or('-', |index| letters[index]);
    parents.into_iter().map(letter).collect()
}

#[test]
fn each_statement_leads_where_c_says() {
    for (body, reached) in [
        ("B; A; C;", "AC"),
        ("if (x) A; else B; C;", "AC"),
        ("A; return 0; B;", "A"),
        ("while (x) { B; A; } C;", "ABC"),
        ("while (x) { B; A; break; C; } D;", "AD"),
        ("for (({ B; }); x; ({ C; })) { A; continue; D; } E;", "ACE"),
        ("do { B; A; } while (x); C;", "ABC"),
        ("A; while (1) B; C;", "AB"),
        ("A; for (;;) B; C;", "AB"),
        ("A; if (!1) B; else C;", "AC"),
        ("A; if (-1) B;", "AB"),
        ("A; goto l; B; l: C;", "AC"),
        ("l: B; return 0; A; goto *p; C;", "AB"),
        ("l: B; return 0; A; __asm__ goto (\"\" :::: l); C;", "ABC"),
        ("l: B; return 0; A; __asm__ (\"\"); C;", "AC"),
    ] {
        assert_eq!(reached_from_a(body), reached, "{body}");
    }
}

#[test]
fn a_switch_is_entered_at_its_labels_and_passed_by_only_without_a_default() {
    for (body, reached) in [
        ("A; switch (x) { B; case 1: C; }", "AC"),
        (
            "switch (x) { case 1: A; case 2: B; break; case 3: C; } D;",
            "ABD",
        ),
        ("A; switch (x) { case 1: return 0; } B;", "AB"),
        ("A; switch (x) { default: case 1: return 0; } B;", "A"),
        (
            "A; switch (x) { case 1: switch (x) { default:; } return 0; } B;",
            "AB",
        ),
        (
            "A; switch (x) { default: switch (x) { case 1:; } return 0; } B;",
            "A",
        ),
        (
            "while (x) { switch (x) { case 1: A; continue; default: return 0; } } B;",
            "AB",
        ),
    ] {
        assert_eq!(reached_from_a(body), reached, "{body}");
    }
}

#[test]
fn an_operand_is_skipped_as_its_operator_says() {
    for (body, reached) in [
        ("x ? ({ A; }) : ({ B; }); C;", "AC"),
        ("A; 1 || ({ B; x; }); C;", "AC"),
        ("A; 1 && ({ B; x; }); C;", "ABC"),
        ("A; if (x || 1) B; else C;", "AB"),
        ("A; if (x && 1) B; else C;", "ABC"),
    ] {
        assert_eq!(reached_from_a(body), reached, "{body}");
    }
}

#[test]
fn a_parent_is_the_nearest_point_on_every_path() {
    for (text, expected) in [
        (
            "int main(int x) { A; if (x) { B; C; } else D; E; }",
            "-ABAA",
        ),
        (
            "void f(void) { C; } int main(int x) { A; if (x) { B; f(); } }",
            "-AB",
        ),
        (
            "void f(void) { C; } int main(int x) { A; if (x) { B; f(); } f(); }",
            "-AA",
        ),
        // The table lets anything call `f`, wherever it stands.
        (
            "void f(void) { B; } void *t = f; int main(void) { A; f(); }",
            "--",
        ),
        (
            "void f(void) { B; } int main(void) { A; f(); } void *t = f;",
            "--",
        ),
        ("int main(void) { A; return 0; B; }", "--"),
    ] {
        assert_eq!(parents(text), expected, "{text}");
    }
}

#[test]
fn of_two_points_in_one_place_the_first_is_the_parent() {
    let program = parse("int main(void) { A; }");
    let point = marks(&program)[&'A'];

    let parents = Graph::new(&program).parents(&[point, point]);
    assert_eq!(parents, [None, Some(0)]);
}

#[test]
fn calls_are_sorted_into_own_unknown_and_setjmp() {
    for (statement, expected) in [
        ("own();", [1, 0, 0]),
        ("(own)();", [1, 0, 0]),
        ("puts(0);", [0, 1, 0]),
        ("(*p)();", [0, 1, 0]),
        ("int a[n];", [0, 1, 0]),
        ("_setjmp(0);", [0, 0, 1]),
        ("getcontext(0);", [0, 0, 1]),
        ("__VERIFIER_nondet_int();", [0, 0, 0]),
    ] {
        let text = format!("void own() {{}} void f(int n, void (*p)()) {{ {statement} }}");
        let graph = Graph::new(&parse(&text));

        let counts = [
            graph.calls.len(),
            graph.unknown_calls.len(),
            graph.setjmps.len(),
        ];
        assert_eq!(counts, expected, "{statement}");
    }
}
