//! A residual program that ends a run wherever no open goal can be reached any more.

use crate::analysis::TrustedGraph;
use crate::analysis::flow::Point;
use crate::analysis::liveness::Liveness;
use crate::goals::{Criterion, Probe};
use crate::syntax::tree::{IfStatement, StatementPlace, Stmt, StmtKind};
use crate::syntax::{Edits, Program};

impl Program {
    /// Ends a run wherever none of some goals can be reached any more.
    ///
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn prune(&self, criterion: &Criterion, open: &[&Probe]) -> Vec<u8> {
        // A function that the program does not define has no place in the graph.
        let lacks_place =
            !open.is_empty() && matches!(criterion, Criterion::Call(name) if !self.defines(name));
        let points: Vec<Point> = open.iter().flat_map(|probe| probe.points.clone()).collect();

        let pruned = if lacks_place {
            None
        } else {
            self.with_deep_stack(|| self.pruned(&points))
        };
        pruned.unwrap_or_else(|| self.text().to_vec())
    }

    /// Gives `None` if nothing can be pruned safely.
    fn pruned(&self, goals: &[Point]) -> Option<Vec<u8>> {
        let graph = TrustedGraph::new(self).ok()?;
        let exit = ["exit", "_Exit"]
            .into_iter()
            .find(|name| self.leaves_to_library(name))?;
        let mut pruner = Pruner {
            liveness: Liveness::new(&graph, goals)?,
            edits: Edits::new(&self.tokens),
            stop: format!("{{ extern void {exit}(int); {exit}(0); }}"),
        };

        for function in &self.functions {
            // Whoever calls a function that leads nowhere has been pruned already.
            let is_entered = self.tokens.is(function.name, "main")
                || pruner.liveness.is_live(Point::Entry(function.name));
            if is_entered && self.tokens.is_in_own_file(function.name) {
                pruner.within(&function.body, Arrival::Possible);
            }
        }
        Some(pruner.edits.apply(""))
    }

    /// Whether a name still means the C library's `void` function.
    fn leaves_to_library(&self, name: &str) -> bool {
        let declaration = self.declaration(name).map(|(declaration, _)| declaration);
        !self.defines(name)
            && declaration.is_none_or(|found| found.is_function && found.type_words == ["void"])
    }
}

/// Whether control can come to a place without having met a stop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Possible,
    Stopped,
}

struct Pruner<'a> {
    liveness: Liveness<'a>,
    edits: Edits<'a>,
    /// The statement that ends a run.
    stop: String,
}

impl Pruner<'_> {
    /// Puts a stop before a statement if it needs one, and says what holds after the statement.
    /// Statements within expressions are left alone: their order is the compiler's choice.
    fn statement(
        &mut self,
        statement: &Stmt,
        arrival: Arrival,
        standing: StatementPlace,
    ) -> Arrival {
        if self.liveness.is_live(Point::Before(statement.span.first)) {
            return self.within(statement, Arrival::Possible);
        }

        // A stop goes after a label, and a declaration of labels must stay first in its block.
        let is_frame = matches!(
            statement.kind,
            StmtKind::Block(_) | StmtKind::Label { .. } | StmtKind::Case { .. }
        );
        if arrival == Arrival::Stopped || is_frame || statement.is_empty() {
            return self.within(statement, arrival);
        }

        let (open, close) = standing.braces();
        self.edits
            .before_statement(statement.span.first, format!("{open}{}", self.stop));
        self.within(statement, Arrival::Stopped);
        self.edits.after(statement.span.last, close);
        Arrival::Stopped
    }

    fn within(&mut self, statement: &Stmt, arrival: Arrival) -> Arrival {
        match &statement.kind {
            StmtKind::Block(items) => (items.iter()).fold(arrival, |arrival, item| {
                self.statement(item, arrival, StatementPlace::InBlock)
            }),
            StmtKind::Label { then, .. } | StmtKind::Case { then, .. } => {
                self.statement(then, Arrival::Possible, StatementPlace::Alone)
            }
            // Braces around the second `if` of an `else if` would give the program another goal.
            StmtKind::If(IfStatement {
                then,
                otherwise: Some(next),
                ..
            }) if matches!(next.kind, StmtKind::If(_)) => {
                self.statement(then, arrival, StatementPlace::Alone);
                self.within(next, arrival);
                arrival
            }
            _ => {
                for inner in statement.inner() {
                    self.statement(inner, arrival, StatementPlace::Alone);
                }
                arrival
            }
        }
    }
}
