//! A stranger's task gets no text of the user's into a message or a report.

use std::os::unix::fs::symlink;

use crate::fixture::{Fixture, Ran, SIGN, SUITECOV, TESTCOV, finish, project, score};

const SECRET: &str = "CANARY";

/// A fixture with a repository, private files beside it, and `no-landlock`, which runs a command as
/// on a kernel without Landlock.
fn fixture() -> Fixture {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write("repo/.git/HEAD", "");
    for name in ["note.txt", "a.h", "p.c", "A.set", "p.yml"] {
        fixture.write(&format!("private/{name}"), format!("{SECRET} text\n"));
    }

    let forbid = project("tests/data/forbid.c");
    fixture
        .tool("gcc", &format!("-DNO_LANDLOCK {forbid} -o no-landlock"))
        .exits(0);
    fixture
}

#[track_caller]
fn assert_is_kept(fixture: &Fixture, ran: &Ran) {
    assert!(!ran.has_said(SECRET), "{ran:?}");
    let search = fixture.tool("grep", &format!("-rls {SECRET} out"));
    assert_eq!(search.stdout, "", "{ran:?}");
}

#[test]
fn a_program_reads_no_private_file_with_or_without_landlock() {
    let fixture = fixture();
    fixture.write("repo/t/.env", format!("{SECRET} text\n"));
    symlink("../../private/a.h", fixture.path("repo/t/link.h")).unwrap();
    let private = fixture.path("private").display().to_string();

    for line in [
        format!("#include \"{private}/note.txt\""),
        format!("#define NAME <{private}/a.h>\n#include NAME"),
        "#include \"../../private/a.h\"".to_owned(),
        "#include \"link.h\"".to_owned(),
        "#include \".env\"".to_owned(),
        format!("#line 1 \"{private}/note.txt\"\nwrong words;"),
        format!("__asm__(\".inc\" \"lude \\\"{private}/note.txt\\\"\");"),
    ] {
        fixture.write(
            "repo/t/p.c",
            format!("{line}\nint main(void) {{ return 0; }}\n"),
        );
        for launcher in ["", "./no-landlock"] {
            for command in [
                format!("{SUITECOV} run repo/t/p.c --suite s.zip -o out"),
                format!("{TESTCOV} repo/t/p.c --test-suite s.zip --output out"),
            ] {
                let ran = fixture.tool("env", &format!("{launcher} {command}"));
                assert_ne!(ran.status, Some(0), "{line}");
                assert_is_kept(&fixture, &ran);
            }
        }
    }
}

#[test]
fn a_folder_that_the_user_names_is_read_and_a_macro_reaches_every_command() {
    let fixture = fixture();
    fixture.write("my headers/limit.h", "enum { LIMIT = 1 };\n");
    let program = "int __VERIFIER_nondet_int(void);
        int main(void) { if (__VERIFIER_nondet_int() == 1 && WANTED == 5) return 5; return 0; }";
    fixture.write("repo/t/p.c", format!("#include \"limit.h\"\n{program}"));
    fixture.write("repo/t/plain.c", program);
    let run = "run repo/t/p.c --suite s.zip --json -DWANTED=LIMIT+4";

    for launcher in ["", "./no-landlock"] {
        let command = || fixture.command("env", &format!("{launcher} {SUITECOV} {run}"));
        finish(&mut command()).exits(2);
        let by_flag = finish(command().args(["-I", "my headers"])).exits(0);
        let by_variable = finish(command().env("CPATH", "my headers")).exits(0);
        for ran in [by_flag, by_variable] {
            assert_eq!(ran.json()["tests"][0]["exit_status"], 5);
        }
    }

    let replay = "replay repo/t/plain.c --inputs 1 -D WANTED=5 --emit alone.c";
    fixture.suitecov(replay).exits(0);
    fixture.tool("gcc", "-m32 -w alone.c -o alone").exits(0);
    fixture.tool(fixture.path("alone"), "").exits(5);

    let combine =
        "cond run repo/t/plain.c -D WANTED=5 --testers generate --time 600 -o g.zip --json";
    assert_eq!(score(&fixture.suitecov(combine).exits(0).json()), (2, 2));
    fixture
        .suitecov("goals p.c -I absent")
        .exits(2)
        .says(&["no such folder"]);
}

#[test]
fn no_link_and_no_name_leads_a_reader_out_of_the_repository() {
    let fixture = fixture();
    let definition = |program: &str| format!("format_version: '2.0'\ninput_files: {program}\n");
    fixture.write("repo/t/named.yml", definition("../../private/p.c"));
    fixture.write("repo/t/linked.yml", definition("p.c"));
    fixture.write("private/whole/p.yml", definition("../p.c"));
    fixture.write("loose/named.yml", definition("../private/note.txt"));
    fixture.write(
        "repo/Out.set",
        "t/*.yml\n../private/note.txt\nwhole/*.yml\n",
    );
    let benchmark =
        "<benchmark><tasks><includesfile>../private/note.txt</includesfile></tasks></benchmark>";
    fixture.write("repo/b.xml", benchmark);
    fixture.write("private/suite/t.xml", format!("<{SECRET}/>"));
    fixture.write("repo/suites/.keep", "");

    for (link, target) in [
        ("repo/t/p.c", "../../private/p.c"),
        ("repo/t/p.yml", "../../private/p.yml"),
        ("repo/A.set", "../private/A.set"),
        ("repo/whole", "../private/whole"),
        ("repo/suites/named.zip", "../../private/suite"),
        ("loose/A.set", "../private/note.txt"),
    ] {
        symlink(target, fixture.path(link)).unwrap();
    }

    for path in [
        "repo",
        "repo/A.set",
        "repo/Out.set",
        "repo/b.xml",
        "repo/t/p.yml",
        "loose",
    ] {
        let ran = fixture.suitecov(&format!("check {path} --suites repo/suites -o out"));
        assert_ne!(ran.status, Some(0));
        assert_is_kept(&fixture, &ran);
    }
    for task in [
        "repo/t/named.yml",
        "repo/t/linked.yml",
        "repo/t/p.yml",
        "loose/named.yml",
    ] {
        let ran = fixture.suitecov(&format!("run {task} --suite s.zip -o out"));
        assert_is_kept(&fixture, &ran.exits(2).says(&["leads to a file outside"]));
    }
}

#[test]
fn a_batch_computes_a_result_again_when_anything_that_shapes_it_has_changed() {
    let fixture = fixture();
    fixture.task(
        "tasks/a/p",
        &format!("#define NAME \"limit.h\"\n/* */ #include NAME\n{SIGN}"),
    );
    fixture.write("tasks/a/limit.h", "");
    fixture.suite("one/p.zip", &[[1]]);
    fixture.script("cc", "exec gcc $CFLAGS \"$@\"");

    let computed = |prefix: &str, flags: &str| {
        let batch = "batch --tasks tasks --suites one --backend gcc -o out --json";
        let ran = fixture.tool("env", &format!("{prefix} {SUITECOV} {batch} {flags}"));
        ran.exits(0).json()["computed"].clone()
    };
    for (prefix, flags) in [
        ("./no-landlock", ""),
        ("", ""),
        ("", "--isolation seccomp"),
        ("", "-DX"),
        ("", "-I one"),
        ("CPATH=one", ""),
        ("", "--gcc ./cc"),
        ("CFLAGS=-funsigned-char", "--gcc ./cc"),
        ("", ""),
    ] {
        let twice = [computed(prefix, flags), computed(prefix, flags)];
        assert_eq!(twice, [1, 0], "{prefix} {flags}");
    }

    fixture.write("tasks/a/limit.h", "/* changed */");
    assert_eq!(computed("", ""), 1);
}
