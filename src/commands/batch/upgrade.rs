//! Reads a line of a journal of any version as a record of the present one.

use model::task::GoalName;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::SCHEMA;
use super::record::Record;

/// The version of the lines that follow a plan, up to the next plan.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct JournalVersion {
    pub schema: u32,
    /// Version 1 has one goal, which only its plan names.
    goal: Option<GoalName>,
}

impl JournalVersion {
    /// The version that a line states, if it is a plan. That of a damaged plan is 0.
    pub fn of_plan(line: &[u8]) -> Option<JournalVersion> {
        #[derive(Deserialize)]
        struct PlanLine {
            plan: JournalVersion,
        }

        let read = || {
            serde_json::from_slice(line)
                .map_or(JournalVersion::default(), |line: PlanLine| line.plan)
        };
        line.starts_with(br#"{"plan""#).then(read)
    }

    pub const PRESENT: JournalVersion = JournalVersion {
        schema: SCHEMA,
        goal: None,
    };

    pub fn read(self, line: &[u8]) -> serde_json::Result<Record> {
        if self.schema != 1 {
            return serde_json::from_slice(line);
        }

        let mut record: Value = serde_json::from_slice(line)?;
        let content = record
            .as_object_mut()
            .and_then(|own| own.values_mut().next());
        if let Some(Value::Object(content)) = content {
            content.insert("goal".to_owned(), json!(self.goal));

            if let Some(Value::Array(tasks)) = content.get_mut("tasks") {
                for task in tasks.iter_mut().filter_map(Value::as_object_mut) {
                    task.insert("goal".to_owned(), json!(self.goal));
                }
                content.insert("goals".to_owned(), json!([self.goal]));
                content.insert("schema".to_owned(), json!(SCHEMA));
            }
        }
        serde_json::from_value(record)
    }
}
