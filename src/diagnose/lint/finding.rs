//! One thing that lint has to say.

use std::sync::Arc;

use serde::Serialize;

use crate::coverage::Place;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The file within the suite; `None` for the suite as a whole.
    pub file: Option<String>,
    /// The place of the input in its test, from 1.
    pub input: Option<usize>,
    pub kind: &'static str,
    pub loses_coverage: bool,
    pub message: String,
    /// Where the test ended, if the finding is about that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Arc<Place>>,
}

impl Finding {
    /// A finding that can cost points.
    pub(super) fn loss(kind: &'static str, message: impl Into<String>) -> Finding {
        Finding {
            file: None,
            input: None,
            kind,
            loses_coverage: true,
            message: message.into(),
            place: None,
        }
    }

    /// A finding that costs nothing, but may show a fault in the generator.
    pub(super) fn remark(kind: &'static str, message: impl Into<String>) -> Finding {
        Finding {
            loses_coverage: false,
            ..Finding::loss(kind, message)
        }
    }

    pub(super) fn in_file(self, file: &str) -> Finding {
        Finding {
            file: Some(file.to_owned()),
            ..self
        }
    }

    pub(super) fn at_input(self, input: usize) -> Finding {
        Finding {
            input: Some(input),
            ..self
        }
    }
}
