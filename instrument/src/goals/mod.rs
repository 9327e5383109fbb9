//! Where each criterion puts its goals.
//!
//! A criterion walks a function, declares each goal to the [`Placer`], and inserts whatever text
//! the [`Marker`] gives for it. It does not know whether that is a probe, a label or a call.

mod anchor;
mod branches;
mod conditions;
mod goal;
mod jump_site;
mod labels;
mod never_ran;
mod notes;
mod placer;
mod reachability;
mod statements;

pub use anchor::Anchor;
pub use goal::{Criterion, Goal, GoalKind};
pub use labels::is_goal_label;
pub use never_ran::CodeRange;
pub use notes::{Dialect, Jump, Notes};
pub(crate) use placer::{ArmStyle, Marker, Placer};
pub use placer::{Decision, ERROR_SLOT, Probe};
pub use reachability::Reachability;

use crate::syntax::tree::Function;

impl Placer<'_> {
    /// Places the goals of a function. `entry_code`, if there is any, runs before its body, in a
    /// block around it.
    pub fn place(&mut self, criterion: &Criterion, function: &Function, entry_code: &str) {
        let body = function.body.span;
        self.enter(function.name);
        if !entry_code.is_empty() {
            self.edits.before(body.first, format!("{{ {entry_code}"));
        }

        self.program.with_deep_stack(|| match criterion {
            Criterion::Branches => branches::place(self, function),
            Criterion::Conditions => conditions::place(self, function),
            Criterion::Statements => statements::place(self, function),
            Criterion::Labels => labels::place(self, function),
            // Its one goal is the entry of a function, which need not have a body.
            Criterion::Call(_) => {}
        });

        if !entry_code.is_empty() {
            self.edits.after(body.last, "}");
        }
    }
}
