//! The Rust API, as a program that depends on the crate uses it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};
use suitecov::commands::*;
use suitecov::{
    Backend, Cause, Code, Context, DataModel, Diagnostic, Error, Format, Observer, Options,
    Progress, Report, Stopped, Suite, Task, Verdict,
};

/// Its four goals need a negative input, zero and a positive one.
const SIGN: &str = "int __VERIFIER_nondet_int(void); void reach_error(void) {}
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x < 0) return 1;
  if (x == 0) reach_error();
  return 0;
}
";

fn task(source: &str) -> Task {
    Task::from_source("p.c", source, Some(DataModel::Lp64))
}

fn suite(values: &[&str]) -> Suite {
    Suite::from_tests(values.iter().map(|&value| [value])).unwrap()
}

fn options() -> Options {
    let mut options = Options::default();
    options.backends = vec![Backend::Gcc];
    options.cache = false;
    options
}

fn run<R: Request>(request: R) -> R::Outcome {
    request.run(&Context::default()).unwrap()
}

/// Runs a request, and returns what `--json` would print.
fn json_of(request: impl Request) -> Value {
    let (context, mut line) = (Context::default(), Vec::new());
    request
        .run(&context)
        .unwrap()
        .write_json(&context, &mut line)
        .unwrap();
    serde_json::from_slice(&line).unwrap()
}

#[derive(Default)]
struct Recording {
    diagnostics: Mutex<Vec<Diagnostic>>,
    /// This context is cancelled once a test has run.
    to_cancel: OnceLock<Context>,
}

impl Observer for Recording {
    fn diagnostic(&self, diagnostic: &Diagnostic) {
        self.diagnostics.lock().unwrap().push(diagnostic.clone());
    }

    fn progress(&self, progress: Progress) {
        if progress.noun == "runs" {
            self.to_cancel.get().inspect(|context| context.cancel());
        }
    }
}

#[test]
fn tests_in_memory_are_measured_saved_rendered_and_compared() {
    let folder = tempfile::tempdir().unwrap();
    let [before, after] = ["before", "after"].map(|name| folder.path().join(name));
    let measure = |values: &[&str], output: &Path| {
        let suite = suite(values);
        run(Run::builder()
            .task(task(SIGN))
            .suite(&suite)
            .options(options())
            .output(output)
            .fail_under(80.0)
            .build())
    };

    let (full, partial) = (
        measure(&["-1", "0", "1"], &before),
        measure(&["-1", "1"], &after),
    );
    assert_eq!(
        [&full, &partial].map(|one| (one.report.coverage.score.covered, one.is_negative())),
        [(4, false), (3, true)]
    );
    assert_eq!(full.report.warnings, [""; 0]);
    assert_eq!(Report::load(&after).unwrap().suite.tests, 2);

    run(Render::builder()
        .report(&after)
        .output(&after)
        .formats(&[Format::Lcov])
        .build());
    assert!(after.join("lcov.info").is_file() && after.join("report.json").is_file());

    let diff = json_of(Diff::builder().before(&before).after(&after).build());
    assert_eq!(
        (&diff["lost"][0]["line"], &diff["gained"]),
        (&json!(5), &json!([]))
    );
}

#[test]
fn an_observer_hears_each_warning_once_with_its_code() {
    let recording = Arc::new(Recording::default());
    let (task, suite) = (
        task("void absent(void); int main(void) { absent(); }"),
        suite(&["1"]),
    );
    let request = Run::builder()
        .task(task)
        .suite(&suite)
        .options(options())
        .build();
    let validated = request.run(&Context::new(recording.clone())).unwrap();

    let heard = recording.diagnostics.lock().unwrap();
    assert_eq!(
        Vec::from_iter(heard.iter().map(|one| one.code)),
        [Code::Undefined]
    );
    assert_eq!(validated.report.warnings, [heard[0].to_string()]);
}

#[test]
fn a_cancelled_run_keeps_what_it_has_measured() {
    let recording = Arc::new(Recording::default());
    let context = Context::new(recording.clone());
    recording.to_cancel.get_or_init(|| context.clone());

    let endless = "int __VERIFIER_nondet_int(void);
        int main(void) { if (__VERIFIER_nondet_int()) for (unsigned long n = 1; n; n++); }";
    let (mut options, suite) = (options(), suite(&["0", "1"]));
    (options.limits.time, options.stop_early) = (None, false);
    let request = Run::builder()
        .task(task(endless))
        .suite(&suite)
        .options(options)
        .build();

    let report = request.run(&context).unwrap().report;
    assert_eq!(report.stopped, Some(Stopped::Signal));
    assert!(report.coverage.score.covered > 0);
}

#[test]
fn an_error_names_its_file_apart_from_its_cause() {
    let Err(Error::Input(error)) = Suite::open("no/such.zip") else {
        panic!("the suite does not exist");
    };
    assert_eq!(error.file(), Some(Path::new("no/such.zip")));
    assert_eq!(error.to_string(), format!("no/such.zip: {}", error.cause()));

    let unbuilt = suitecov::validate(&task("int main( {"), &suite(&["1"]), &options());
    assert!(matches!(unbuilt, Err(Error::Input(_))));
}

#[test]
fn a_generated_suite_is_reduced_ordered_and_judged() {
    let folder = tempfile::tempdir().unwrap();
    let [found, reduced, ordered] =
        ["found.zip", "reduced.zip", "ordered.zip"].map(|name| folder.path().join(name));

    let search = Generate::builder()
        .task(task(SIGN))
        .suite(NewSuite::at(&found))
        .options(options());
    let generated = run(search.executions(500).build());
    assert!(generated.suite.written && generated.suite.report.coverage.score.is_full());

    let many = suite(&["1", "2", "-1", "-2", "0"]);
    let kept = run(Reduce::builder()
        .task(task(SIGN))
        .suite(&many)
        .output(&reduced)
        .options(options())
        .build())
    .kept;
    assert_eq!(kept, ["test-1.xml", "test-3.xml", "test-5.xml"]);

    let reduced = Suite::open(&reduced).unwrap();
    let order = json_of(
        Prioritize::builder()
            .task(task(SIGN))
            .suite(&reduced)
            .output(&ordered)
            .options(options())
            .build(),
    );
    assert_eq!(order["order"].as_array().unwrap().len(), 3);

    let mutated = json_of(
        Mutate::builder()
            .task(task(SIGN))
            .suite(&reduced)
            .options(options())
            .build(),
    );
    assert!(mutated["mutants"]["killed"].as_u64() > Some(0), "{mutated}");

    let evaluation = Evaluate::builder()
        .task(task(SIGN))
        .suite(&many)
        .options(options())
        .faults(Faults::Goals);
    assert_eq!(
        run(evaluation.subjects(3).build()).strategies.len(),
        Ordering::BUILT_IN.len()
    );
}

#[test]
fn a_program_is_listed_linted_traced_and_rewritten() {
    let goals = run(ListGoals::builder()
        .task(task(SIGN))
        .options(options())
        .build());
    assert_eq!(goals.totals[&Backend::Gcc], 4);

    let unreadable = suite(&["banana"]);
    let linted = run(Lint::builder()
        .suite(&unreadable)
        .task(task(SIGN))
        .options(options())
        .build());
    assert!(linted.is_negative());
    assert!(
        linted
            .findings
            .iter()
            .any(|finding| finding.code == Code::Loss(Cause::UnreadableValue))
    );

    let traced = run(Replay::builder()
        .task(task(SIGN))
        .test(TestChoice::Inputs("0"))
        .options(options())
        .build());
    assert_eq!((traced.goals_reached(), traced.result.error_hit), (2, true));

    let negative = suite(&["-1"]);
    let covered = run(Cond::builder()
        .task(task(SIGN))
        .tool(CondTool::Extract(&negative))
        .options(options())
        .build());
    assert_eq!(covered.bytes, b"GOAL_1\n");
}

#[test]
fn a_repository_is_checked_and_scored() {
    let (folder, samples) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("sv-samples"),
    );
    let tasks: [PathBuf; 1] = [samples.join("loops/collatz.yml")];
    let suites: [Named; 1] = [format!("mine={}", samples.join("suites").display())
        .parse()
        .unwrap()];

    let checked = run(Check::builder()
        .paths(&tasks)
        .suites(&suites)
        .options(options())
        .build());
    assert_eq!((checked.tasks.len(), checked.rejected()), (1, 0));

    let (task, suite) = (
        Task::load(&tasks[0], None).unwrap(),
        samples.join("suites/coverage-branches/collatz.yml/test-suite"),
    );
    let alone = suitecov::validate(&task, &Suite::open(suite).unwrap(), &options()).unwrap();
    assert_eq!(alone.verdict, Verdict::Done);

    let batch = run(Batch::builder()
        .tasks(&tasks)
        .suites(&suites)
        .output(folder.path())
        .options(options())
        .build());
    assert!((100.0 * batch.ranking[0].score - alone.coverage.score.percent).abs() < 0.01);

    let shards = [folder.path().to_owned()];
    let merged = run(Merge::builder()
        .shards(&shards)
        .output(folder.path())
        .build());
    assert_eq!(
        (merged.ranking[0].score, merged.computed),
        (batch.ranking[0].score, None)
    );
}

/// `UPDATE_SCHEMAS=1` writes the files anew.
#[test]
fn the_schemas_in_the_manual_are_those_of_the_types() {
    for (name, schema) in suitecov::schemas() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("docs")
            .join(name);
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, format!("{schema:#}\n")).unwrap();
        }

        let stored: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(
            stored == schema,
            "docs/{name} is out of date; run with UPDATE_SCHEMAS=1"
        );
    }
}
