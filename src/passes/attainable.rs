//! Sorts the missed goals of a report into unreachable and open ones.

use std::time::Duration;

use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::report::{Attainable, Report};

use crate::engine::BuiltTask;

pub fn add_to_report(built: &BuiltTask, time: Duration, report: &mut Report) -> Result<()> {
    let Some((build, matrix)) = built.best(report) else {
        return Ok(());
    };
    let score = report.coverage.score;

    // Where nothing is missed, there is nothing to prove.
    let mut attainable = Attainable::new(score, Vec::new());
    if score.covered < score.total {
        let proofs = built.proofs(build, Some(time))?;
        let ids = matrix.goals.iter().map(|column| &column.goal.id);
        let unreachable = ids.filter(|id| proofs.unreachable.contains(*id));

        attainable = Attainable::new(score, unreachable.cloned().collect());
        attainable.prover = Some(proofs.prover);
        attainable.note = proofs.note;
    }
    attainable.refuted = built.refuted();

    let withdrawal = attainable.withdrawal(&report.program.path);
    report.attainable = Some(attainable);
    built.warn_in(
        report,
        withdrawal.map(|words| Diagnostic::warning(Code::Proof, words)),
    );
    Ok(())
}
