//! The arguments with which the page's commands repeat the settings of the run.

use instrument::Criterion;
use model::coverage::Scoring;
use model::limits::Limits;
use model::report::Report;
use model::task::property;
use serde::Serialize;

/// The words are not quoted; the page does that.
#[derive(Serialize)]
pub struct Commands {
    program: String,
    suite: String,
    /// The argument of `--goal`, unless the goal is the default.
    goal: Option<String>,
    /// The data model, and each other setting that is not the default.
    flags: Vec<String>,
    /// The property that a command must read from its standard input, for a goal without a name.
    property: Option<String>,
}

impl Commands {
    pub fn new(report: &Report) -> Commands {
        let is_named = report.error_function == Criterion::error().error_function();
        let call = Criterion::Call(report.error_function.clone());
        let goal = if is_named { &report.goal } else { "/dev/stdin" };

        let mut flags = vec![format!("-{}", report.program.data_model.bits())];
        flags.extend(report.program.flags.iter().cloned());
        let mut add = |flag: &str, value: String| flags.extend([flag.to_owned(), value]);

        if report.scoring != Scoring::default() {
            add("--scoring", report.scoring.to_string());
        }

        let (limits, usual) = (report.limits, Limits::default());
        if let Some(time) = limits.time.filter(|_| limits.time != usual.time) {
            add("--timeout", time.as_secs_f64().to_string());
        }
        if limits.memory_bytes != usual.memory_bytes {
            add("--memlimit", limits.memory_bytes.to_string());
        }
        if limits.stack_bytes != usual.stack_bytes {
            add("--stack", limits.stack_bytes.to_string());
        }

        Commands {
            program: report.program.path.clone(),
            suite: report.suite.path.clone(),
            goal: (goal != Criterion::Branches.to_string()).then(|| goal.to_owned()),
            flags,
            property: (!is_named).then(|| property::specification(&call)),
        }
    }
}
