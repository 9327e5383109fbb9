//! CondTest's goals: the labels named `GOAL_n`.

use crate::flow::Point;
use crate::goal::GoalKind;
use crate::probe::Prober;
use crate::program::Program;
use crate::tree::{Part, StmtKind};

/// `is_item` says that a statement stands in a block, where another may be put beside it.
pub(crate) fn insert(prober: &mut Prober, part: Part, is_item: bool) {
    let Part::Stmt(statement) = part else {
        return part
            .parts()
            .into_iter()
            .for_each(|inner| insert(prober, inner, false));
    };
    match &statement.kind {
        StmtKind::Label { colon, then } if is_goal_label(prober.tokens.spelling(colon - 1)) => {
            let slot = prober.goal(
                GoalKind::Label,
                colon - 1,
                Point::Before(then.span.first),
                None,
            );
            if !is_item {
                prober.edits.before(statement.span.first, "{");
            }
            prober.edits.after(*colon, prober.statement(slot));
            insert(prober, Part::Stmt(then), true);
            if !is_item {
                prober.edits.after(statement.span.last, "}");
            }
        }
        StmtKind::Label { then, .. } | StmtKind::Case { then, .. } => {
            insert(prober, Part::Stmt(then), is_item)
        }
        kind => part
            .parts()
            .into_iter()
            .for_each(|inner| insert(prober, inner, matches!(kind, StmtKind::Block(_)))),
    }
}

/// Whether a name is `GOAL_` and a decimal number.
pub fn is_goal_label(name: &[u8]) -> bool {
    name.strip_prefix(b"GOAL_")
        .is_some_and(|number| !number.is_empty() && number.iter().all(u8::is_ascii_digit))
}

impl Program {
    pub fn has_goal_labels(&self) -> bool {
        fn within(program: &Program, part: Part) -> bool {
            matches!(part, Part::Stmt(statement) if matches!(statement.kind, StmtKind::Label { colon, .. } if is_goal_label(program.tokens.spelling(colon - 1))))
                || part.parts().into_iter().any(|inner| within(program, inner))
        }
        self.deep(|| {
            self.functions
                .iter()
                .any(|function| within(self, Part::Stmt(&function.body)))
        })
    }
}
