//! CondTest's goals: the labels named `GOAL_n`.

use super::goal::GoalKind;
use super::placer::Placer;
use crate::analysis::flow::Point;
use crate::syntax::tree::{Function, Part, StatementPlace, StmtKind};

/// Whether a name is `GOAL_` and a decimal number.
pub fn is_goal_label(name: &[u8]) -> bool {
    let number = name.strip_prefix(b"GOAL_").unwrap_or_default();
    !number.is_empty() && number.iter().all(u8::is_ascii_digit)
}

pub(super) fn place(placer: &mut Placer, function: &Function) {
    walk(placer, Part::Stmt(&function.body), StatementPlace::Alone);
}

fn walk(placer: &mut Placer, part: Part, standing: StatementPlace) {
    let Part::Stmt(statement) = part else {
        return walk_parts(placer, part, StatementPlace::Alone);
    };

    match &statement.kind {
        StmtKind::Label { name, end, then } if is_goal_label(placer.tokens.spelling(*name)) => {
            let slot = placer.goal(GoalKind::Label, *name, Point::Before(then.span.first), None);
            let (open, close) = standing.braces();

            placer.edits.before(statement.span.first, open);
            placer.edits.after(*end, placer.statement_mark(slot));
            walk(placer, Part::Stmt(then), StatementPlace::InBlock);
            placer.edits.after(statement.span.last, close);
        }
        StmtKind::Label { .. } | StmtKind::Case { .. } => walk_parts(placer, part, standing),
        StmtKind::Block(_) => walk_parts(placer, part, StatementPlace::InBlock),
        _ => walk_parts(placer, part, StatementPlace::Alone),
    }
}

fn walk_parts(placer: &mut Placer, whole: Part, standing: StatementPlace) {
    for part in whole.parts() {
        walk(placer, part, standing);
    }
}
