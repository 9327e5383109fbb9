//! Pinned compilers, other linkers, the competition's rules, and the sandbox around compilers.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use crate::fixture::{
    DECLARATIONS, Fixture, Ran, SIGN, SUITECOV, TESTCOV, User, column, finish, new_compiler,
    project, score,
};

const RUN: &str = "run p.c --suite s.zip --no-stop --json";

/// Runs suitecov with only these of the system's programs on `PATH`.
fn with_only(fixture: &Fixture, programs: &[&str], arguments: &str) -> Ran {
    fixture.write("only/.keep", "");
    for program in programs {
        let _ = symlink(
            format!("/usr/bin/{program}"),
            fixture.path(&format!("only/{program}")),
        );
    }
    finish(
        fixture
            .command(SUITECOV, arguments)
            .env("PATH", fixture.path("only")),
    )
}

#[test]
fn a_pinned_compiler_needs_no_other_and_finds_its_libraries() {
    let program =
        "int main(void) { int x = __VERIFIER_nondet_int(); if (x) x += 2147483647; return 0; }";
    let fixture = Fixture::with(program, &[&[0], &[1]]);

    for name in ["gcc", "clang"] {
        let compiler = new_compiler(name);
        let version = fixture.tool(&compiler, "-dumpversion").stdout;
        for flags in [
            "--isolation namespaces",
            "--isolation landlock --confine-build",
        ] {
            let arguments =
                format!("{RUN} -64 --backend {name} --{name} {compiler} --sanitize {flags}");
            let report = with_only(&fixture, &["as", "ld"], &arguments)
                .exits(0)
                .json();

            assert_eq!(score(&report), (2, 2));
            assert!(column(&report["backends"], "compiler")[0].contains(version.trim()));
            assert_eq!(
                column(&report["undefined_behaviour"], "test"),
                ["t2.xml"],
                "{arguments}"
            );
        }
    }
}

#[test]
fn the_build_line_of_a_reproducer_works_with_the_newest_compilers() {
    // Each line is an error by default since gcc 14 and clang 16.
    let program = "twice(x) { return 2 * x; }
int main(void) { int *pointer = abs(0);
  return twice(__VERIFIER_nondet_int()) + !pointer; }";
    let fixture = Fixture::with(program, &[&[20]]);

    for name in ["gcc", "clang"] {
        let replay = format!("replay p.c -64 --suite s.zip --backend {name} --emit FILE.c");
        fixture.suitecov(&replay).exits(0);

        let emitted = fixture.read("FILE.c");
        let (_, line) = emitted.split_once(&format!("Build with: {name} ")).unwrap();
        let (flags, _) = line.split_once(" */").unwrap();

        fixture.tool(new_compiler(name), flags).exits(0);
        fixture.tool(fixture.path("a.out"), "").exits(41);
    }
}

#[test]
fn a_test_can_read_the_libraries_of_its_runpath_and_nothing_beside_them() {
    let program = "int seven(void), open(const char *, int, ...);
        int main(void) { return seven() + (open(SECRET, 0) >= 0); }";
    let fixture = Fixture::with(program, &[&[0]]);
    fixture.write("own/secret", "kept");
    fixture.write("seven.c", "int seven(void) { return 7; }");
    fixture
        .tool("gcc", "-m32 -shared -fPIC seven.c -o own/libseven.so")
        .exits(0);
    let own = fixture.path("own").display().to_string();
    fixture.script(
        "cc",
        &format!("exec gcc \"$@\" -L{own} -lseven -Wl,-rpath,{own}/../own"),
    );
    fixture.write("p.c", format!("#define SECRET \"{own}/secret\"\n{program}"));

    for level in ["namespaces", "landlock"] {
        let report = fixture.run(&format!("--gcc ./cc --isolation {level}"));
        assert_eq!(report["isolation"], level);
        assert_eq!(report["tests"][0]["exit_status"], 7, "{report}");
    }
}

#[test]
fn every_command_takes_the_pin_and_keys_its_results_on_it() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[1]]);
    fixture.script("broken", "echo 'the pinned one ran' >&2; exit 1");
    fixture.script("working", "exec gcc \"$@\"");

    for (program, arguments) in [
        (SUITECOV, "goals p.c --backend gcc"),
        (SUITECOV, "replay p.c --suite s.zip --test t1.xml"),
        (SUITECOV, "mutate p.c --suite s.zip"),
        (SUITECOV, "check tasks"),
        (TESTCOV, "--test-suite s.zip p.c --g branches"),
    ] {
        fixture
            .tool(program, &format!("{arguments} --gcc ./broken"))
            .says(&["the pinned one ran"]);
        finish(
            fixture
                .command(program, arguments)
                .env("SUITECOV_GCC", "./broken"),
        )
        .says(&["the pinned one ran"]);
    }
    fixture.suitecov("doctor --gcc ./broken").exits(1);
    fixture
        .suitecov("goals p.c --clang ./absent")
        .exits(2)
        .says(&["./absent", "no such program"]);

    let pins = ["", "--gcc ./working", "--gcc ./working"];
    let cached = pins.map(|pin| fixture.run(pin)["backends"][0]["cached"] == true);
    assert_eq!(cached, [false; 3], "a wrapper may add anything");
    let batch = "batch --tasks tasks --suites one --backend gcc -o out --json";
    let computed =
        pins.map(|pin| fixture.suitecov(&format!("{batch} {pin}")).json()["computed"].clone());
    assert_eq!(computed, [1, 1, 0]);
}

#[test]
fn lld_and_mold_link_as_ld_does() {
    let fixture = Fixture::with("", &[&[1], &[7]]);
    // There are more undefined names than lld reports at a time.
    let absent: Vec<String> = (0..50).map(|number| format!("absent{number}")).collect();
    let (declared, sum) = (absent.join(", "), absent.join(" + "));
    fixture.write(
        "p.c",
        format!(
            "int __VERIFIER_nondet_int(void); void reach_error(void); extern int {declared};
        int main(void) {{ if (__VERIFIER_nondet_int() == 7) reach_error(); return {sum}; }}"
        ),
    );

    for linker in ["lld", "mold"] {
        fixture.script("cc", &format!("exec gcc -fuse-ld={linker} \"$@\""));
        for bits in [32, 64] {
            let flags = format!("--gcc ./cc -{bits} --no-cache --confine-build");
            let report = fixture.run(&format!("{flags} --goal error"));
            assert_eq!(report["verdict"], "TRUE", "{linker}: {report}");
            assert_eq!(
                column(&report["tests"], "ending"),
                ["returned", "error_reached"]
            );
            assert_eq!(score(&fixture.run(&flags)), (2, 2));
        }
    }
}

#[test]
fn the_rules_set_the_scoring_and_name_a_missing_backend() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[1]]);
    let without_clang = |arguments: &str| {
        with_only(&fixture, &["gcc", "as", "ld", "clang-format"], arguments).exits(0)
    };

    let ran = without_clang(&format!("{RUN} --rules test-comp --memlimit 1GB"));
    let report = ran.says(&["the backend clang is missing"]).json();
    assert_eq!(
        [&report["rules"], &report["scoring"]],
        ["test-comp", "testcov"]
    );
    assert_eq!(report["limits"]["timeout_seconds"], 50.0);
    assert_eq!(report["limits"]["memory_bytes"], 1_000_000_000);
    assert!(
        report["warnings"]
            .to_string()
            .contains("clang-formatted is missing")
    );

    without_clang("batch --tasks tasks --suites one --rules test-comp -o out")
        .says(&["the backend clang is missing"]);
    assert!(fixture.read("out/results.csv").contains("clang is missing"));

    for (flags, rule) in [("", "reached"), ("--rules test-comp", "testcov")] {
        let ran = without_clang(&format!("run p.c --suite s.zip {flags}"));
        assert!(
            ran.stdout
                .lines()
                .next()
                .unwrap()
                .ends_with(&format!("(scoring: {rule})"))
        );
        assert_eq!(ran.stderr.contains("is missing"), !flags.is_empty());
    }
}

/// A fixture whose `gcc` and `clang-format`, in `bin`, try to make a file in `home`, to change one
/// there, and to connect to a port. Its `no-landlock` runs a command without Landlock.
fn fixture_with_prying_compilers(port: u16) -> Fixture {
    let fixture = Fixture::with("int main(void) { return __LINE__; }", &[&[1]]);
    fixture.write("home/old", "");
    fixture.tool("chmod", "-R a+rwX home").exits(0);

    let home = fixture.path("home").display().to_string();
    let attempts =
        format!("echo >{home}/new; chmod 600 {home}/old; bash -c ': >/dev/tcp/127.0.0.1/{port}'");
    for tool in ["gcc", "clang-format"] {
        let script = format!("({attempts}) 2>/dev/null\nexec /usr/bin/{tool} \"$@\"");
        fixture.script(&format!("bin/{tool}"), &script);
    }

    let forbid = project("tests/data/forbid.c");
    for (defines, name) in [
        ("-DNO_LANDLOCK", "no-landlock"),
        ("-DNO_RESTRICTING -DNO_SECCOMP_FLAGS", "partial"),
    ] {
        let flags = format!("{defines} -DWITH_NAMESPACES {forbid} -o {name}");
        fixture.tool("gcc", &flags).exits(0);
    }
    std::fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();
    fixture
}

#[test]
fn compilers_have_no_network_and_write_only_their_output() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let fixture = fixture_with_prying_compilers(listener.local_addr().unwrap().port());
    let path = format!("{}:/usr/bin:/bin", fixture.path("bin").display());

    // For each of the three attempts, whether it has succeeded.
    let escapes = |launcher: &str, level: &str, user: User| {
        let flags = format!("--backend gcc-formatted --no-cache --isolation {level}");
        let run = format!("{launcher} ./suitecov {RUN} {flags}");
        let mut command = fixture.command("/usr/bin/env", &run);
        finish(user.runs(&mut command).env("PATH", &path)).exits(0);

        let mode = fixture.tool("stat", "-c %a home/old").stdout;
        [
            fixture.path("home/new").exists(),
            mode != "666\n",
            listener.accept().is_ok(),
        ]
    };

    for user in [User::Current, User::Unprivileged] {
        for level in ["namespaces", "landlock", "seccomp"] {
            assert_eq!(escapes("", level, user), [false; 3], "{level}");
        }
        for kernel in ["./no-landlock", "./partial"] {
            assert_eq!(escapes(kernel, "namespaces", user), [false; 3], "{kernel}");
        }
    }
    assert_eq!(escapes("", "none", User::Current), [true; 3]);

    fixture
        .tool(
            fixture.path("no-landlock"),
            &format!("{SUITECOV} goals p.c --confine-build"),
        )
        .exits(3)
        .says(&["--confine-build needs Landlock"]);
}

#[test]
fn a_confined_build_reads_only_the_task_and_its_headers() {
    let fixture = Fixture::new();
    for file in [
        "secret.h",
        "repo/.git/config",
        "repo/notes.txt",
        "repo/include/a.h",
        "repo/t/own.txt",
    ] {
        fixture.write(file, "/* classified */\n");
    }
    fixture.write("repo/include/b.h", "#include \"a.h\"\n#include <stdio.h>\n");
    symlink(fixture.path("secret.h"), fixture.path("repo/t/link.h")).unwrap();
    let incbin = |file: &str| {
        format!(
            "__asm__(\".data; .inc\" \"bin \\\"{}\\\"; .text\");",
            fixture.path(file).display()
        )
    };

    for (program, line, is_allowed) in [
        ("repo/t/p.c", "#include \"../include/b.h\"".to_owned(), true),
        ("repo/t/p.c", incbin("repo/t/own.txt"), true),
        (
            "repo/t/p.c",
            "#include \"../../secret.h\"".to_owned(),
            false,
        ),
        ("repo/t/p.c", "#include \"link.h\"".to_owned(), false),
        ("repo/t/p.c", "#include \"../notes.txt\"".to_owned(), false),
        ("repo/t/p.c", incbin("secret.h"), false),
        ("repo/p.c", incbin("repo/.git/config"), false),
    ] {
        fixture.write(program, format!("{line}\n{DECLARATIONS}{SIGN}"));
        for backend in ["gcc", "clang"] {
            // The build that is not confined must not reach the other through the cache.
            let goals = format!("goals {program} --backend {backend}");
            let unconfined =
                format!("replay {program} --inputs 1 --backend {backend} --isolation none");
            fixture.suitecov(&unconfined).exits(0);
            let confined = fixture.suitecov(&goals);
            if is_allowed {
                confined.exits(0);
            } else {
                confined.exits(2).says(&["may read only the toolchain"]);
            }
        }
    }

    symlink(fixture.path("secret.h"), fixture.path("repo/t/link.c")).unwrap();
    fixture
        .suitecov("goals repo/t/link.c")
        .exits(2)
        .says(&["outside the task's repository"]);
}

#[test]
fn a_confined_build_finds_the_compiler_behind_a_wrapper() {
    let fixture = Fixture::with(&format!("#include <stdio.h>\n{SIGN}"), &[&[1]]);
    for name in ["gcc", "clang"] {
        fixture.script(
            "wrappers/cc",
            &format!("exec {} \"$@\"", new_compiler(name)),
        );
        let flags = format!("-64 --backend {name} --{name} wrappers/cc");
        assert_eq!(
            score(&fixture.suitecov(&format!("{RUN} {flags}")).exits(0).json()),
            (1, 4)
        );
    }
}

#[test]
fn a_program_with_a_loader_of_its_own_can_be_moved_in_memory() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let loader = fixture.path("loader.so");
    std::fs::copy("/lib64/ld-linux-x86-64.so.2", &loader).unwrap();
    let flag = format!("-Wl,--dynamic-linker={}", loader.display());
    fixture.script("own/gcc", &format!("exec gcc {flag} \"$@\""));

    let flags = "-64 --backend gcc --gcc own/gcc --check-flaky --strict";
    let ran = fixture.suitecov(&format!("{RUN} {flags}")).exits(0);
    assert_eq!(ran.json()["flaky"].to_string(), "[]");
}
