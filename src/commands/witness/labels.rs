//! Finds the goal of the label that a witness names as the outcome of a `switch`.

use instrument::GoalKind;

use super::expression::{self, Constant};
use super::path::WitnessPlace;
use crate::build::Goals;

/// A label's value is looked for within so many bytes.
const LONGEST_LABEL: usize = 200;

struct Label {
    /// Its line and its column.
    position: (u32, u32),
    /// The value of a `case`, or `None` for `default`.
    value: Option<Constant>,
    goal: usize,
    /// The goal behind which the label's `switch` lies. An inner `switch` has another parent.
    parent: Option<u32>,
}

/// The labels in a program's own file, in the order of the text. One whose value is a name is left out.
pub struct Labels(Vec<Label>);

impl Labels {
    pub fn new(goals: &Goals, source: &[u8]) -> Labels {
        let lines: Vec<&[u8]> = source.split(|&byte| byte == b'\n').collect();

        let label_of = |goal: usize| {
            let position = &goals.kept[goal].position;
            let value = match goals.kept[goal].kind {
                _ if position.file.is_some() => return None,
                GoalKind::Default => None,
                GoalKind::Case => {
                    let line = lines.get((position.line as usize).checked_sub(1)?)?;
                    let text = line.get((position.column as usize).checked_sub(1)?..)?;
                    Some(value_of_case(text)?)
                }
                _ => return None,
            };

            Some(Label {
                position: (position.line, position.column),
                value,
                goal,
                parent: goals.parents[goal],
            })
        };

        let mut labels: Vec<Label> = (0..goals.kept.len()).filter_map(label_of).collect();
        labels.sort_by_key(|label| label.position);
        Labels(labels)
    }

    /// The goal of the label with this value in the `switch` that starts at a place, after the goal of
    /// the label above it. A run that has passed that one may only have fallen through.
    pub fn goals_of(
        &self,
        switch: &WitnessPlace,
        value: Option<Constant>,
    ) -> Option<[Option<usize>; 2]> {
        let start = (*switch.lines.as_ref()?.start(), switch.column.unwrap_or(0));
        let later = &self.0[self.0.partition_point(|label| label.position < start)..];
        let parent = later.first()?.parent;

        let mut above = None;
        for label in later.iter().filter(|label| label.parent == parent) {
            if label.value == value {
                return Some([above, Some(label.goal)]);
            }
            above = Some(label.goal);
        }
        None
    }
}

/// Computes the constant in a text that starts with `case`.
fn value_of_case(text: &[u8]) -> Option<Constant> {
    let text = String::from_utf8_lossy(&text[..text.len().min(LONGEST_LABEL)]);
    let tokens = expression::tokens(text.strip_prefix("case")?);

    Constant::of(tokens.split(|&token| token == ":").next()?)
}
