//! How C is read: where goals are found, and what is known of declarations and texts.

use instrument::{Criterion, Detail, Error, Program, Source};

fn parse(text: &str, detail: Detail) -> Result<Program, Error> {
    Program::parse(&Source::new(text.as_bytes(), "p.c"), None, None, detail)
}

/// The ids of a program's goals, separated by spaces.
fn goal_ids(program: &Program, criterion: &Criterion) -> String {
    let probes = program.probes(criterion).into_iter();
    let ids: Vec<String> = probes.map(|probe| probe.goal.id).collect();
    ids.join(" ")
}

/// The ids of the goals in the body of a function. The body starts on line 2.
fn goals(body: &str, criterion: &Criterion) -> String {
    let text = format!("void f(int x) {{\n{body}\n}}");
    goal_ids(&parse(&text, Detail::of(criterion)).unwrap(), criterion)
}

#[test]
fn branches_are_found_in_and_after_each_construct() {
    for (body, expected) in [
        (
            "int a = x ? 1, 2 : 3, b;",
            "2:11:ternary-then 2:18:ternary-else",
        ),
        (
            "int a[] = {x ? 2 : 3};",
            "2:14:ternary-then 2:18:ternary-else",
        ),
        ("struct s { int a; } v;\nif (x) x++;", "3:1:then 3:1:else"),
        (
            "l: __attribute__((unused))\nif (x) x++;",
            "3:1:then 3:1:else",
        ),
        ("l: x = &&l ? 2 : 3;", "2:12:ternary-then 2:16:ternary-else"),
        (
            "int \\u00e9, \\U000000e8;\nif (x) x++;",
            "3:1:then 3:1:else",
        ),
        ("x++;\r\nx++;\rif (x) x++;", "4:1:then 4:1:else"),
        ("x++; for (; x;) x--;", "2:6:loop-body 2:6:loop-exit"),
        ("x = x ?: 2;", ""),
        ("x = sizeof(x ? 2 : 3);", ""),
    ] {
        assert_eq!(goals(body, &Criterion::Branches), expected, "{body}");
    }
}

#[test]
fn a_goal_keeps_its_column_after_a_macro_and_one_from_a_macro_stands_at_its_name() {
    let written = "int f(int x) {\nLONG_NAME; if (x) x++;\n  x++; CHECK(x);\n}\n";
    let preprocessed = "# 1 \"p.c\"\nint f(int x) {\n1; if (x) x++;\nx++; if (x) x--;\n}\n";

    let source = Source::new(written.as_bytes(), "p.c");
    let program = Program::parse(&source, Some(preprocessed.into()), None, Detail::Decisions);
    assert_eq!(
        goal_ids(&program.unwrap(), &Criterion::Branches),
        "2:12:then 2:12:else 3:8:then 3:8:else"
    );
}

#[test]
fn a_long_group_without_branches_is_left_to_the_compiler() {
    let text = format!(
        "int f(int x) {{ return x ? ({} /) : 0; }}",
        "x + ".repeat(99)
    );

    assert!(parse(&text, Detail::Decisions).is_ok());
    assert!(parse(&text, Detail::Operators).is_err());
}

#[test]
fn a_limit_is_reported_at_the_token_that_passes_it() {
    let text = format!(
        "int f(int x) {{ return\n{}x{}; }}",
        "(\n".repeat(600),
        ")".repeat(600)
    );

    let error = parse(&text, Detail::Operators).err().unwrap();
    assert!(error.is_past_limit);
    assert_eq!(
        error.to_string(),
        "p.c:502: parentheses are nested more than 500 deep, the limit"
    );
}

#[test]
fn a_declared_type_is_spelled_out_through_its_typedefs() {
    let text = "typedef unsigned long T; typedef T T; T *f(void); struct s { int a; } g(void);";
    let program = parse(text, Detail::Decisions).unwrap();

    let type_of = |name| program.declaration(name).unwrap().0.type_words.join(" ");
    assert_eq!(type_of("f"), "unsigned long *");
    assert_eq!(type_of("g"), "struct");
}

#[test]
fn texts_are_the_same_program_if_only_their_layout_differs_and_cannot_be_seen() {
    let same = |left: &str, right: &str| Source::same_tokens(left.as_bytes(), right.as_bytes());

    assert!(same("f(\"ab\");", "f (\"a\"\n\"b\") ;"));
    assert!(!same("f(1);", "f(2);"));
    assert!(!same("f(__builtin_LINE());", "f(\n__builtin_LINE());"));
}

#[test]
fn a_predefined_macro_needs_the_preprocessor() {
    let needs_it = |text: &str| Source::new(text.as_bytes(), "p.c").needs_preprocessor();

    assert!(needs_it("int line = __LINE__;"));
    assert!(!needs_it("int line = 1;"));
    assert!(!needs_it(
        "typedef int byte __attribute__((__mode__(__QI__)));"
    ));
}

#[test]
fn layout_matters_only_where_a_line_or_a_spelling_can_show() {
    for (text, matters) in [
        ("#define max(a, b) \\\n ((a) > (b) ? (a) : (b))\n", false),
        ("#if 1\nchar *name = __FILE__;\n#endif\n", false),
        ("#include <assert.h>\n", true),
        ("#define here __LINE__\n", true),
        ("#define spelled(x) #x\n", true),
        ("#define spelled(x) %:x\n", true),
        ("#define joined(a, b) a##b\n", true),
        ("int line = __LI\\\nNE__;", true),
        ("int line(void) { return __builtin_LINE(); }", true),
    ] {
        let source = Source::new(text.as_bytes(), "p.c");
        assert_eq!(source.depends_on_layout(), matters, "{text}");
    }
}

#[test]
fn only_a_pragma_or_an_attribute_asks_for_optimisation() {
    for (text, asks) in [
        ("#pragma GCC optimize (\"O2\")\nint x;", true),
        ("__attribute__((optimize(2))) void f(void) {}", true),
        ("int optimize(int); int f(int optimize_it);", false),
        ("int f(int optimize) { return (optimize); }", false),
    ] {
        let program = parse(text, Detail::Decisions).unwrap();
        assert_eq!(program.asks_for_optimisation(), asks, "{text}");
    }
}
