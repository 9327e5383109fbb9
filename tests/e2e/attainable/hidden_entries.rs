//! The ways into a function that no call shows, held against the proofs and against pruning.

use serde_json::json;

use super::with_own_path;
use crate::fixture::Fixture;

/// Only a hidden entry leads to the goal, and only after `main` has done all its work.
const GOAL: &str = "int ready;\nvoid goal(void) { if (ready == 2) { GOAL_1:; } }\n";

/// What stands before `main`, and the end of its body.
const ENTRIES: [(&str, &str); 9] = [
    ("[[gnu::destructor]] void last(void) { goal(); }", ""),
    ("void other(void) __asm__(\"goal\");", "other();"),
    (
        "void other(void) __attribute__((alias(\"goal\")));",
        "other();",
    ),
    (
        "[[gnu::weakref(\"goal\")]] static void other(void);",
        "other();",
    ),
    ("void other(void);\n#pragma weak other = goal", "other();"),
    (
        "#pragma redefine_extname other goal\nvoid other(void);",
        "other();",
    ),
    (
        "void other(void); __asm__(\".set other, go\\141l\");",
        "other();",
    ),
    (
        "[[gnu::section(\".fini_array\")]] void (*last)(void) = goal;",
        "",
    ),
    (
        "void last(int *p) { goal(); }",
        "[[gnu::cleanup(last)]] int x;",
    ),
];

#[test]
fn a_goal_behind_a_hidden_entry_is_neither_proved_unreachable_nor_pruned() {
    for (above, end) in ENTRIES {
        let fixture = Fixture::with("", &[&[0]]);
        let main = format!("int main(void) {{ ready++; ready++; {end} }}");
        fixture.write("p.c", format!("{GOAL}{above}\n{main}\n"));

        let listing = with_own_path(&fixture, "goals p.c --backend gcc --attainable --json")
            .exits(0)
            .json();
        assert_eq!(listing["attainable"]["unreachable"], json!([]), "{above}");

        fixture.suitecov("cond prune p.c -o r.c").exits(0);
        let covered = fixture.suitecov("cond extract r.c --suite s.zip").exits(0);
        assert_eq!(covered.stdout, "GOAL_1\n", "{above}");
    }
}

#[test]
fn the_c_librarys_headers_leave_the_graph_trusted() {
    let headers = "assert ctype dirent fcntl fenv inttypes locale math pthread setjmp signal \
        stdatomic stdio stdlib string sys/mman sys/stat sys/time sys/wait time unistd wchar";
    let includes = headers
        .split(' ')
        .map(|name| format!("#include <{name}.h>\n"));

    let fixture = Fixture::new();
    fixture.write(
        "p.c",
        format!(
            "#define _GNU_SOURCE\n#define _FILE_OFFSET_BITS 64\n{}\
             int unused(int x) {{ return x ? 1 : 2; }}\n\
             int main(void) {{ int x; return scanf(\"%d\", &x) + !fopen(\"a\", \"r\"); }}\n",
            String::from_iter(includes)
        ),
    );

    for flags in ["-32 --backend gcc", "-64 --backend clang"] {
        let goals = format!("goals p.c {flags} --attainable --proof-time 0.001 --json");
        let attainable = &fixture.suitecov(&goals).exits(0).json()["attainable"];
        let proved = attainable["unreachable"].as_array().unwrap();
        assert_eq!(proved.len(), 2, "{flags}: {attainable}");
    }
}
