//! `suitecov check` on the files around the programs: keys, `.i` files, `.set` files and baselines.

use crate::fixture::{Fixture, SIGN};

#[test]
fn an_unknown_key_is_named_with_the_nearest() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.edit(
        "tasks/a/p.yml",
        "expected_verdict: false",
        "expected_verdict: false\n    subpropperty: x",
    );
    fixture.write(
        "tasks/a/p.yml",
        fixture.read("tasks/a/p.yml") + "data_model: LP64\n",
    );

    let check = |flags: &str| fixture.suitecov(&format!("check tasks --backend gcc {flags}"));
    check("--output out").exits(0).says(&[
        "p.yml:8: warning: [definition] the key `subpropperty` is unknown; the nearest is `subproperty`",
        "the key `data_model` belongs in options, not at the top level",
        "Checked 1 task: 0 rejected, 2 warnings",
    ]);
    assert!(fixture.read("out/junit.xml").contains("<system-out>"));
    assert!(
        fixture
            .read("out/summary.md")
            .contains("| definition (warning) |")
    );
    check("--strict")
        .exits(1)
        .says(&["p.yml:8: error: [definition]", "1 rejected"]);

    fixture.edit("tasks/a/p.yml", "input_files", "Input_File");
    check("")
        .exits(1)
        .says(&["`Input_File` is unknown; the nearest is `input_files`"]);
}

#[test]
fn tasks_in_no_set_and_lines_that_match_nothing_are_named() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", SIGN);
    fixture.suite("s/p.zip", &[[1]]);

    let check = |paths: &str| fixture.suitecov(&format!("check {paths} --backend gcc --strict"));
    check("tasks").exits(0);

    fixture.write(
        "tasks/All.set",
        "\u{feff}# All\r\n./a/p.yml \r\n\r\nb/*.yml\r\n",
    );
    let left_out = "tasks/a/q.yml:1: error: [not-in-set]";
    let unmatched = "tasks/All.set:4: error: [set] `b/*.yml` matches no file";
    check("tasks")
        .exits(1)
        .says(&[left_out, unmatched, "1 rejected, 1 error in other files"]);
    check("tasks/All.set")
        .exits(1)
        .says(&[unmatched, "0 rejected"]);
    check("tasks/a/q.yml").exits(1).says(&[left_out]);
    check("tasks/a/p.yml").exits(0);

    fixture
        .suitecov("batch --tasks tasks/All.set --suites s --backend gcc --output out")
        .exits(0)
        .says(&["tasks/All.set:4: `b/*.yml` matches no file"]);

    let includes = "<include>a/p.yml</include>\n<include>a/r.yml</include>";
    fixture.write(
        "tasks/b.xml",
        format!("<benchmark><tasks>{includes}</tasks></benchmark>"),
    );
    check("tasks/b.xml")
        .exits(1)
        .says(&["b.xml:2: error: [set] `a/r.yml`"]);
}

#[test]
fn a_baseline_guards_its_tasks_however_it_is_spelled_or_names_the_line() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("s/p.zip", &[[1]]);

    let check = |table: &str, flags: &str| {
        let baseline = format!("# suitecov baseline, format version 1\n{table}\n");
        fixture.write("tasks/b.csv", baseline);
        let baseline = "--suites s --baseline tasks/b.csv";
        fixture.suitecov(&format!("check tasks {baseline} --backend gcc {flags}"))
    };

    let columns = "task,suites,goal,covered,total";
    for table in [
        "a/p.yml,s,branches,4,4",
        "a/p.yml;s;branches;4;4",
        "a/p.yml,s,branches,4.0,4.0",
        &format!("{columns}\n./a/p.yml,s,branches,4,4"),
        &format!("{columns}\r\n a/p.yml , s , branches , 4 , 4 \r\n,,,,"),
        &format!("{columns}\nA\\P.yml,S,Branches,4,4"),
        "Total,Covered,Goal,Suites,Task\n4,4,branches,s,../tasks//a/p.yml",
    ] {
        check(table, "").exits(1).says(&["[coverage-fell]"]);
    }

    let moved = format!("{columns}\na/p.yml,s,branches,1,4\nold/p.yml,s,branches,4,4");
    check(&moved, "")
        .exits(0)
        .says(&["b.csv:4: warning: [baseline] `old/p.yml` is no task"]);
    check(&moved, "--strict").exits(1);
    check(&moved, "--update-baseline")
        .exits(0)
        .says(&["tasks that are gone: old/p.yml"]);

    check(columns, "--strict")
        .exits(1)
        .says(&["[baseline] has no lines"]);
    check("a/p.yml,s,4,4", "")
        .exits(2)
        .says(&["b.csv: line 2: expected task,"]);
    check("a/p.yml,s,branches,1,4\na/p.yml,t,branches,4,4", "")
        .exits(0)
        .says(&["1 line not compared, as --suites does not give t"]);
}

const SOURCE: &str = r#"#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include "own.h"
int __VERIFIER_nondet_int(void);
void reach_error(void) { assert(0); }
int unused(void) { return __LINE__; }
int main(void) {
  int x = __VERIFIER_nondet_int();
  bool is_small = x < LIMIT;
  char *p = x == INT_MAX ? NULL : malloc(4);
  if (p == NULL && errno) return EXIT_FAILURE;
  assert(x != 3);
  if (is_small && isdigit(x) && abs(x) > 1) reach_error();
  x = 0;
  return x;
}
"#;

/// The headers of a machine that spells everything in another way.
const OTHER_HEADERS: [(&str, &str); 6] = [
    (
        "assert.h",
        "void __assert_fail(const char *, const char *, unsigned, const char *);
         #define assert(e) ((e) ? (void)0 : __assert_fail(#e, __FILE__, __LINE__, __func__))",
    ),
    ("ctype.h", "int isdigit(int);"),
    ("errno.h", "extern int errno;"),
    ("limits.h", "#define INT_MAX (2147483646 + 1)"),
    ("stdbool.h", "#define bool _Bool"),
    (
        "stdlib.h",
        "void *malloc(unsigned); static inline int __twice(int n) { return 2 * n; }
         #define abs(n) __builtin_abs(n)
         #define NULL 0
         #define EXIT_FAILURE -1",
    ),
];

/// A task whose `.i` file gcc has made from [`SOURCE`], with some further flags.
fn preprocessed_task(flags: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", "");
    fixture.edit("tasks/a/p.yml", "p.c", "p.i");
    fixture.write("tasks/a/p.c", SOURCE);
    fixture.write("tasks/a/own.h", "#define LIMIT 100\nint from_header = 1;\n");
    for (name, text) in OTHER_HEADERS {
        fixture.write(&format!("other/{name}"), text);
    }

    let command = format!("-E -m32 {flags} tasks/a/p.c -o tasks/a/p.i");
    fixture.tool("gcc", &command).exits(0);
    fixture
}

#[test]
fn a_preprocessed_file_may_have_other_headers_and_another_layout() {
    for flags in ["", "-P -O2 -D_GNU_SOURCE", "-P -nostdinc -isystem other"] {
        let fixture = preprocessed_task(flags);
        let declaration = "int __VERIFIER_nondet_int(void);\n";
        let relaid =
            declaration.to_owned() + &SOURCE.replace(declaration, "").replace(" = ", " =\n");
        fixture.write("tasks/a/p.c", format!("// A licence\n\n{relaid}"));

        fixture
            .suitecov("check tasks --backend gcc --strict")
            .exits(0);
    }
}

#[test]
fn a_change_of_the_source_makes_its_preprocessed_file_stale() {
    let fixture = preprocessed_task("-P -nostdinc -isystem other");

    for (file, old, new, place) in [
        ("p.c", "x = 0;", "x = 1;", "p.c:18"),
        ("p.c", "x = 0;", "", "p.c:19"),
        ("p.c", "x != 3", "x != 4", "p.c:16"),
        ("p.c", "x != 3", "x", "p.c:16"),
        ("p.c", " && errno", "", "p.c:15"),
        ("p.c", "malloc(4)", "malloc(5)", "p.c:14"),
        ("p.c", "int unused(void) { return __LINE__; }", "", "p.i:1"),
        ("own.h", "100", "101", "p.c:13"),
        ("own.h", "= 1", "= 2", "own.h:2"),
    ] {
        let file = format!("tasks/a/{file}");
        let before = fixture.read(&file);
        fixture.edit(&file, old, new);

        let finding = format!("tasks/a/{place}: warning: [stale-preprocessed]");
        fixture
            .suitecov("check tasks --backend gcc")
            .exits(0)
            .says(&[&finding]);
        fixture.write(&file, before);
    }

    fixture.edit("tasks/a/p.c", "<ctype.h>", "<of_another_system.h>");
    fixture
        .suitecov("check tasks --backend gcc --strict")
        .exits(0)
        .says(&["p.i is not compared with its .c file"]);
}

#[test]
fn a_task_for_validators_has_its_witness_among_its_input_files() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", &SIGN.replace("reach_error()", "x++"));
    fixture.write("tasks/a/w/p.inv.yml", "- entry_type: invariant_set\n");
    let definition = "format_version: '2.1'
additional_information: {task_type: validation}
input_files: ['../p.c', 'p.inv.yml']
properties: [{property_file: ../../properties/unreach-call.prp, expected_verdict: false}]
options: {language: C, data_model: ILP32, witness_input_file: p.inv.yml}";

    let check = |old: &str, new: &str| {
        fixture.write("tasks/a/w/p.yml", definition.replace(old, new));
        fixture.suitecov("check tasks/a/w --backend gcc --strict")
    };
    check("", "")
        .exits(0)
        .says(&["Checked 1 task: 0 rejected\n"]);
    check("file: p.inv", "file: other")
        .exits(1)
        .says(&["the witness `other.yml` must be"]);
    check("'2.1'", "'2.0'")
        .exits(1)
        .says(&["p.yml:2: error: [definition] additional_information needs"]);
}

#[test]
fn a_linked_folder_and_an_absent_set_are_taken_as_benchexec_takes_them() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("s/p.zip", &[[1]]);
    std::fs::create_dir(fixture.path("store")).unwrap();
    std::fs::rename(fixture.path("tasks/a"), fixture.path("store/a")).unwrap();
    std::os::unix::fs::symlink("../store/a", fixture.path("tasks/a")).unwrap();

    fixture.write("tasks/A.set", "a/../a/*.yml\n");
    let sets = "<includesfile>tasks/A.set</includesfile><excludesfile>Later.set</excludesfile>\n\
                <includesfile>Later.set</includesfile>";
    fixture.write(
        "b.xml",
        format!("<benchmark><tasks>{sets}</tasks></benchmark>"),
    );

    fixture
        .suitecov("batch --tasks b.xml --suites s --backend gcc --output out")
        .exits(0)
        .says(&["b.xml:2: `Later.set` matches no file"]);
    assert!(fixture.read("out/results.csv").contains(",DONE,"));

    // The walk comes upon the task first by its real path, from which it finds no property.
    fixture
        .suitecov("check . --backend gcc --strict")
        .exits(0)
        .says(&["Checked 1 task"]);
    let run = "run tasks/a/p.yml --suite s/p.zip --backend gcc";
    fixture.suitecov(run).exits(0);
}
