//! A temporary folder in which a test writes programs and suites and runs the binaries.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const SUITECOV: &str = env!("CARGO_BIN_EXE_suitecov");
pub const TESTCOV: &str = env!("CARGO_BIN_EXE_testcov");
pub const PROLOG: &str =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE testcase SYSTEM \"testcase.dtd\">\n";
/// One line, so that the line numbers of a test's own text are off by exactly one.
pub const DECLARATIONS: &str = "int __VERIFIER_nondet_int(void); void abort(void); void exit(int); void reach_error(void) { abort(); }\n";
/// Four goals: negative, zero, 7 (the error), other.
pub const SIGN: &str = "int main(void) {\n  int x = __VERIFIER_nondet_int();\n  if (x < 0) return 1;\n  else if (x == 0) return 2;\n  else if (x == 7) reach_error();\n  return 0;\n}\n";

pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A program that `make test-all` has installed from PyPI.
pub fn python_tool(name: &str) -> String {
    project(&format!("target/tools/venv/bin/{name}"))
}

pub fn test_file<T: ToString>(values: &[T]) -> String {
    let input = |value: &T| {
        format!(
            "<input>{}</input>\n",
            quick_xml::escape::partial_escape(value.to_string())
        )
    };
    format!(
        "{PROLOG}<testcase>\n{}</testcase>\n",
        values.iter().map(input).collect::<String>()
    )
}

pub fn metadata(bits: u32) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<test-metadata><sourcecodelang>C</sourcecodelang><producer>test</producer>\
         <specification>none</specification><programfile>p.c</programfile><programhash>null</programhash>\
         <entryfunction>main</entryfunction><architecture>{bits}bit</architecture>\
         <creationtime>2026-01-01T00:00:00Z</creationtime></test-metadata>\n"
    )
}

/// How a command ended, and what it said.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran {
            status: output.status.code(),
            stdout,
            stderr,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(
            self.status,
            Some(status),
            "\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Each phrase is on standard output or standard error.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Ran {
        for phrase in phrases {
            assert!(
                self.stdout.contains(phrase) || self.stderr.contains(phrase),
                "no `{phrase}` in\n{}\n{}",
                self.stdout,
                self.stderr
            );
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self:?}"))
    }
}

#[track_caller]
pub fn finish(command: &mut Command) -> Ran {
    // Another thread's child may still hold a file that this one has just written and now runs.
    for _ in 0..100 {
        match command.output() {
            Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(20))
            }
            other => {
                return other
                    .unwrap_or_else(|error| panic!("{command:?}: {error}"))
                    .into();
            }
        }
    }
    panic!("{command:?} stays busy");
}

/// One key of each object of a list, as text.
pub fn column(list: &Value, key: &str) -> Vec<String> {
    let text = |item: &Value| {
        item[key]
            .as_str()
            .map_or_else(|| item[key].to_string(), str::to_owned)
    };
    list.as_array()
        .unwrap_or_else(|| panic!("no list: {list}"))
        .iter()
        .map(text)
        .collect()
}

/// The goals covered and the goals in all.
pub fn score(report: &Value) -> (u64, u64) {
    let number = |key| {
        report["coverage"][key]
            .as_u64()
            .unwrap_or_else(|| panic!("{report}"))
    };
    (number("covered"), number("total"))
}

/// The bound only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "never: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

/// Root's commands run as nobody. Everyone else is unprivileged already.
pub fn unprivileged(command: &mut Command) -> &mut Command {
    if rustix::process::geteuid().is_root() {
        command.uid(65534).gid(65534)
    } else {
        command
    }
}

pub struct Fixture(tempfile::TempDir);

impl Fixture {
    pub fn new() -> Fixture {
        let fixture = Fixture(
            tempfile::Builder::new()
                .prefix("suitecov-test-")
                .tempdir()
                .unwrap(),
        );
        fs::create_dir(fixture.path("tmp")).unwrap();
        for folder in ["", "tmp"] {
            fs::set_permissions(fixture.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
        }
        fixture
    }

    /// With the program `p.c` and the suite `s.zip`.
    pub fn with<T: ToString>(program: &str, tests: &[&[T]]) -> Fixture {
        let fixture = Fixture::new();
        fixture.write("p.c", format!("{DECLARATIONS}{program}"));
        fixture.suite("s.zip", tests);
        fixture
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn script(&self, name: &str, text: &str) {
        self.write(name, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(
            &fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}")),
        )
        .into_owned()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = entries
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn zip<B: AsRef<[u8]>>(
        &self,
        name: &str,
        members: impl IntoIterator<Item = (impl ToString, B)>,
    ) {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, bytes) in members {
            zip.start_file(name.to_string(), zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(bytes.as_ref()).unwrap();
        }
        self.write(name, zip.finish().unwrap().into_inner());
    }

    pub fn unzip(&self, name: &str) -> Vec<(String, String)> {
        let mut zip = zip::ZipArchive::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        let member = |index| {
            let (mut file, mut text) = (zip.by_index(index).unwrap(), String::new());
            file.read_to_string(&mut text).unwrap();
            (file.name().unwrap().into_owned(), text)
        };
        let count = zip::ZipArchive::new(fs::File::open(self.path(name)).unwrap())
            .unwrap()
            .len();
        (0..count).map(member).collect()
    }

    /// A zip with metadata and the tests `t1.xml`, `t2.xml`, ...
    pub fn suite<T: ToString>(&self, name: &str, tests: &[impl AsRef<[T]>]) {
        let tests = tests
            .iter()
            .zip(1..)
            .map(|(values, number)| (format!("t{number}.xml"), test_file(values.as_ref())));
        self.zip(
            name,
            [("metadata.xml".to_owned(), metadata(32))]
                .into_iter()
                .chain(tests),
        );
    }

    /// The words of `arguments` are separated by spaces.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(arguments.split_whitespace())
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command
            .env("TMPDIR", self.path("tmp"))
            .env("SUITECOV_CACHE_DIR", self.path("cache"));
        command
    }

    #[track_caller]
    pub fn tool(&self, program: impl AsRef<Path>, arguments: &str) -> Ran {
        finish(&mut self.command(program, arguments))
    }

    #[track_caller]
    pub fn suitecov(&self, arguments: &str) -> Ran {
        self.tool(SUITECOV, arguments)
    }

    #[track_caller]
    pub fn testcov(&self, arguments: &str) -> Ran {
        self.tool(TESTCOV, arguments)
    }

    /// Runs all of `s.zip` on `p.c` with gcc, and returns the JSON.
    #[track_caller]
    pub fn run(&self, flags: &str) -> Value {
        self.suitecov(&format!(
            "run p.c --suite s.zip --backend gcc --no-stop --json {flags}"
        ))
        .json()
    }

    /// Starts a command whose output goes to the file `log`.
    pub fn spawn(&self, program: &str, arguments: &str) -> Child {
        let log = fs::File::create(self.path("log")).unwrap();
        self.command(program, arguments)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap()
    }

    /// What TestCov 3.7 itself says of a suite.
    #[track_caller]
    pub fn original_testcov(&self, arguments: &str) -> Ran {
        self.tool(
            python_tool("testcov"),
            &format!("--no-isolation --no-plots {arguments}"),
        )
        .exits(0)
    }
}

/// Every process below one, found through the kernel's lists of children.
pub fn descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// The fork servers and tests below a process, parents first. Compilers are not among them.
pub fn sandboxed(process: u32) -> Vec<u32> {
    let runs_program = |process: &u32| {
        fs::read(format!("/proc/{process}/cmdline"))
            .is_ok_and(|line| line.starts_with(b"./program"))
    };
    descendants(process)
        .into_iter()
        .filter(runs_program)
        .collect()
}

/// A zombie that waits for its new parent does not count.
pub fn is_alive(process: u32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
