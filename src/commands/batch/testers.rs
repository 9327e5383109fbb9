//! The testers that a batch runs itself, and what it keeps of each run in `suites/ENTRY/GOAL/TASK/`.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use model::error::{Blame, Error, Result};
use model::suite::testcase;
use model::suite::write::{Contents, NewTest, Provenance};
use model::support::{files, text};
use serde::{Deserialize, Serialize};

use super::places::carry;
use super::record::SuiteResult;
use crate::commands::cond::alone::{LoneRun, LoneTester};
use crate::engine::BuiltTask;
use crate::output::{OutputSuite, Protected};

const FOLDER: &str = "suites";
const SUITE: &str = "test-suite.zip";
/// A run that gives no test moves the suite of the run before it here.
const EARLIER_SUITE: &str = "test-suite.zip.earlier";
const LOG: &str = "tester.log";
const RECORD: &str = "run.json";
/// The version of the format of that record.
const SCHEMA: u32 = 1;

/// The testers of `cond run` that a batch is to run on each task.
#[derive(bon::Builder)]
pub struct Experiment<'a> {
    /// The names of the testers in the configuration.
    pub(super) testers: &'a [String],
    /// A file with further testers.
    pub(super) config: Option<&'a Path>,
    /// The CPU time of one run.
    pub(super) time: Duration,
    /// The number of runs on each task. Their seeds are 1, 2 and so on.
    #[builder(default = NonZero::<usize>::MIN)]
    pub(super) seeds: NonZero<usize>,
}

/// What is known of one run of a tester. Its serialised form is a stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct RunRecord {
    schema: u32,
    /// A hash of all that the run depends on. It is empty if the next batch must run the tester again.
    pub key: String,
    pub seed: u64,
    pub seconds: f64,
    /// Why the tester has failed, if it has.
    pub failure: Option<String>,
    /// The tests in the order of the suite, which is that of their appearance.
    pub tests: Vec<Appearance>,
}

#[derive(Serialize, Deserialize)]
pub struct Appearance {
    name: String,
    pub seconds: f64,
}

/// The folder for one run of a tester.
pub struct RunFolder {
    path: PathBuf,
    /// That path from the output folder.
    place: PathBuf,
}

impl RunFolder {
    pub fn of(result: &SuiteResult, output: &Path) -> RunFolder {
        let place = result.place_below(FOLDER);
        RunFolder {
            path: output.join(&place),
            place,
        }
    }

    pub fn suite(&self) -> PathBuf {
        self.path.join(SUITE)
    }

    /// The suite's path from the output folder, which stays the same when shards are merged.
    pub fn suite_name(&self) -> String {
        self.place.join(SUITE).display().to_string()
    }

    /// The message of a result whose tester has failed.
    pub fn failure_message(&self, failure: &str) -> String {
        let log = self.place.join(LOG);
        format!("the tester {failure}; see {}", log.display())
    }

    pub fn record(&self) -> Option<RunRecord> {
        let record: RunRecord =
            serde_json::from_str(&files::read_text(&self.path.join(RECORD)).ok()?).ok()?;
        (record.schema == SCHEMA).then_some(record)
    }

    /// The record of a run with this key, if all of that run is still there.
    pub fn finished_run(&self, key: &str) -> Option<RunRecord> {
        let is_whole = |record: &RunRecord| record.has_no_suite() || self.suite().is_file();
        self.record()
            .filter(|record| !key.is_empty() && record.key == key && is_whole(record))
    }

    /// Runs a tester, and keeps what it gives.
    pub fn run(
        &self,
        tester: &LoneTester,
        seed: u64,
        key: String,
        built: &BuiltTask,
    ) -> Result<RunRecord> {
        self.refuse_foreign_files()?;
        let run = tester.run(seed, built)?;
        built.stop().check()?;

        let appearance = |(&(_, time), number): (&(_, Duration), usize)| Appearance {
            name: testcase::file_name(number),
            seconds: in_seconds(time),
        };
        let record = RunRecord {
            schema: SCHEMA,
            key: if run.is_spoilt { String::new() } else { key },
            seed,
            seconds: in_seconds(run.time),
            failure: (run.failure.as_ref()).map(|words| text::shortened(words, 500)),
            tests: run.tests.iter().zip(1..).map(appearance).collect(),
        };

        // Until the last step, the record makes the files suitecov's and fits no run.
        self.write_record(&RunRecord {
            schema: SCHEMA,
            ..RunRecord::default()
        })?;
        files::write(&self.path.join(LOG), &run.log)?;
        if run.tests.is_empty() {
            self.set_suite_aside()?;
        } else {
            let _ = fs::remove_file(self.suite());
        }
        if !record.has_no_suite() {
            self.write_suite(&run, built)?;
        }
        self.write_record(&record)?;
        Ok(record)
    }

    /// Copies the run from the folder of a shard.
    pub fn take_from(&self, other: &RunFolder) -> Result<()> {
        let Some(record) = other.record() else {
            return Ok(());
        };
        self.refuse_foreign_files()?;

        carry(&other.path.join(RECORD), &self.path.join(RECORD))?;
        if record.tests.is_empty() || !other.suite().exists() {
            self.set_suite_aside()?;
        }
        carry(&other.suite(), &self.suite())?;
        carry(&other.path.join(LOG), &self.path.join(LOG))
    }

    /// Makes room for a run without tests. Only a suite that has some is worth keeping.
    fn set_suite_aside(&self) -> Result<()> {
        if OutputSuite::claim(&self.suite(), &Protected::default())?.has_tests() {
            fs::rename(self.suite(), self.path.join(EARLIER_SUITE)).about(&self.path)?;
        }
        let _ = fs::remove_file(self.suite());
        Ok(())
    }

    fn refuse_foreign_files(&self) -> Result<()> {
        let paths = [SUITE, EARLIER_SUITE, LOG, RECORD].map(|name| self.path.join(name));

        match paths
            .into_iter()
            .find(|path| path.symlink_metadata().is_ok())
        {
            Some(path) if self.record().is_none() => {
                let cause = "is not from a tester that a batch has run, so it is not replaced; \
                             move it away, or choose another --output";
                Err(Error::input(&path, cause))
            }
            _ => Ok(()),
        }
    }

    fn write_suite(&self, run: &LoneRun, built: &BuiltTask) -> Result<()> {
        let tests = run.tests.iter().map(|(inputs, _)| NewTest {
            inputs,
            covers_error: false,
        });
        let tests = Vec::from_iter(tests);
        let about = Provenance::new(&built.task, &built.criterion);

        // With a fixed date, the same tests give the same hash.
        let contents = Contents::new(&tests, &about, Some(Timestamp::UNIX_EPOCH))?;
        OutputSuite::claim(&self.suite(), &Protected::default())?.replace(contents)
    }

    fn write_record(&self, record: &RunRecord) -> Result<()> {
        files::write_with(&self.path.join(RECORD), |out| {
            model::report::json::write_line(record, out)
        })
    }
}

impl RunRecord {
    /// A tester that fails without a test has no suite. One that only finds nothing has an empty one.
    pub fn has_no_suite(&self) -> bool {
        self.failure.is_some() && self.tests.is_empty()
    }
}

/// The clock of a tester is good to a hundredth of a second.
fn in_seconds(time: Duration) -> f64 {
    (100.0 * time.as_secs_f64()).round() / 100.0
}
