//! Shares one run out among workers.

use std::sync::Mutex;

use model::error::Result;
use model::support::parallel::{join, lock};

use super::confirmation::{ConfirmationStep, Confirmations};
use super::observation::Observation;
use super::queue::Queue;
use super::worker::{IdleExecutors, Receiver, WorkPlan, Worker};

/// Passes observations on to the receiver once they are confirmed, and its wishes back to the queue.
struct Reporter<'a, 'r, R> {
    queue: &'a Queue<R>,
    receiver: &'a mut Receiver<'r>,
    /// For each target.
    confirmations: Vec<Option<Confirmations>>,
}

impl<R> Reporter<'_, '_, R> {
    fn take(&mut self, queued_target: usize, test: usize, observation: Observation) {
        let target = queued_target % self.confirmations.len();
        let actions = match &mut self.confirmations[target] {
            None => return self.act(target, ConfirmationStep::Report(test, observation)),
            Some(held) if queued_target == target => {
                Vec::from_iter(held.first_run(test, observation))
            }
            Some(held) => held.second_run(test, observation),
        };

        for action in actions {
            self.act(target, action);
        }
    }

    fn act(&mut self, target: usize, action: ConfirmationStep) {
        let second_target = self.queue.second_target(target);

        match action {
            ConfirmationStep::Report(test, observation) => {
                let flow = (self.receiver)(target, test, observation);
                self.queue.steer(flow, target, test);
            }
            ConfirmationStep::StartSecondRun(test) => self.queue.request(second_target, test),
            ConfirmationStep::DismissSecondRun(test) => self.queue.dismiss(second_target, test),
            ConfirmationStep::DismissFirstRun(test) => self.queue.dismiss(target, test),
        }
    }

    /// Reports the tests whose second run a stop has prevented.
    fn finish(&mut self) {
        for (target, held) in self.confirmations.drain(..).enumerate() {
            for (test, observation) in held.into_iter().flat_map(Confirmations::into_unconfirmed) {
                (self.receiver)(target, test, observation);
            }
        }
    }
}

/// Runs a plan on at most `most_workers` threads. The calling thread is one of them: it starts
/// with the executors in `idle`, and leaves its own there.
pub fn run<'a>(
    plan: &WorkPlan<'a, '_>,
    most_workers: usize,
    idle: &mut IdleExecutors<'a>,
    receiver: &mut Receiver,
) -> Result<()> {
    let (targets, tests) = (plan.confirm.len(), plan.tests.count());
    let workers = most_workers.min(tests * targets).max(1);
    let queue = Queue::new(targets, tests, workers, plan.limits.memory_bytes);

    let confirmations = plan
        .confirm
        .iter()
        .map(|confirm| confirm.map(Confirmations::new));
    let reporter = Mutex::new(Reporter {
        queue: &queue,
        receiver,
        confirmations: confirmations.collect(),
    });
    let report = |target, test, observation| lock(&reporter).take(target, test, observation);
    let work = |number, idle: &mut IdleExecutors<'a>| {
        Worker::new(number, plan, &queue, &report, idle).run()
    };

    let result = std::thread::scope(|scope| {
        let others: Vec<_> = (1..workers)
            .map(|number| scope.spawn(move || work(number, &mut Vec::new())))
            .collect();
        let own = work(0, idle);
        others.into_iter().try_for_each(join).and(own)
    });

    lock(&reporter).finish();

    // This thread may have taken over the executor of a thread whose end has also ended the sandbox.
    if workers > 1 {
        idle.clear();
    }
    result
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use super::*;
    use crate::replay::executor::{BatchState, Executor};
    use crate::replay::{Flow, Observation, TestSource};
    use model::coverage::Frames;
    use model::stop::Stop;
    use model::suite::Inputs;
    use model::{coverage::Ending, limits::Limits};
    use sandbox::{Effort, Usage};

    /// An executor without a program. Each test has one input, which says what it does.
    #[derive(Default)]
    struct Scripted {
        next: Vec<String>,
        batch: Vec<String>,
    }

    impl Executor for Scripted {
        fn add(&mut self, tests: &dyn TestSource, test: usize) -> Result<()> {
            self.next
                .extend(tests.inputs(test)?.iter().map(str::to_owned));
            Ok(())
        }

        fn has_room(&self) -> bool {
            self.next.len() < 3
        }

        fn start_batch(&mut self) {
            self.batch = std::mem::take(&mut self.next);
            if let Some(dirty) = self.batch.iter().position(|job| job == "litter") {
                self.batch.truncate(dirty + 1);
            }
        }

        fn wait(&mut self, _: Duration) -> Result<BatchState> {
            Ok(match self.batch.get(self.jobs_done()).map(String::as_str) {
                None => BatchState::Done,
                Some("kill the executor") => BatchState::Died,
                Some(_) => BatchState::Running,
            })
        }

        fn jobs_done(&self) -> usize {
            let ends =
                |job: &&String| !["kill the executor", "loop", "grow"].contains(&job.as_str());
            self.batch.iter().take_while(ends).count()
        }

        fn cut_batch(&self) -> usize {
            self.jobs_done() + 1
        }

        fn is_dirty(&self, job: usize) -> bool {
            self.batch[job] == "litter"
        }

        fn age(&self, _: usize) -> Option<Duration> {
            Some(Duration::from_secs(1))
        }

        fn usage(&self, job: usize) -> Usage {
            let grows = self.batch[job] == "grow";
            Usage {
                cpu: if grows {
                    Duration::ZERO
                } else {
                    Duration::MAX / 2
                },
                memory: if grows { u64::MAX / 2 } else { 0 },
                runnable: true,
                ..Usage::default()
            }
        }

        fn proves_endless(&self, _: Effort) -> bool {
            false
        }

        fn locate(&mut self) -> Frames {
            Frames::default()
        }

        fn can_be_suspended(&self) -> bool {
            true
        }

        fn suspend(&self) {}

        fn resume(&self) {}

        fn result(&mut self, _: usize) -> Observation {
            Observation::empty(Ending::Returned)
        }

        fn snapshot(&mut self, ending: Ending) -> Observation {
            Observation::empty(ending)
        }
    }

    /// Every ending that was reported, in the order of the tests, and the number of executors started.
    fn replay(script: &[&str], workers: usize) -> (Vec<(usize, Ending)>, usize) {
        let tests: Vec<Inputs> = script.iter().map(|&job| Inputs::from_iter([job])).collect();
        let started = AtomicUsize::new(0);
        let plan = WorkPlan {
            tests: &tests.as_slice(),
            confirm: vec![None],
            limits: Limits::default(),
            stop: &Stop::default(),
            start_executor: &|_| {
                started.fetch_add(1, Ordering::Relaxed);
                Ok(Box::new(Scripted::default()))
            },
        };

        let mut endings = Vec::new();
        run(
            &plan,
            workers,
            &mut Vec::new(),
            &mut |_, test, observation| {
                endings.push((test, observation.ending));
                Flow::Continue
            },
        )
        .unwrap();

        endings.sort();
        (endings, started.load(Ordering::Relaxed))
    }

    /// Forty tests that return, apart from the twentieth, which is in the middle of a batch.
    fn check_among_others(job: &str, ending: Ending, executors: usize) {
        let mut script = ["return"; 40];
        script[19] = job;
        let mut expected: Vec<_> = (0..40).map(|test| (test, Ending::Returned)).collect();
        expected[19].1 = ending;

        assert_eq!(replay(&script, 1), (expected.clone(), executors));
        assert_eq!(replay(&script, 3).0, expected);
    }

    #[test]
    fn one_executor_serves_every_test_once() {
        check_among_others("return", Ending::Returned, 1);
    }

    #[test]
    fn an_executor_is_not_used_again_after_a_test_has_littered() {
        check_among_others("litter", Ending::Returned, 2);
    }

    #[test]
    fn a_test_is_blamed_for_the_death_of_its_executor_only_the_second_time() {
        check_among_others("kill the executor", Ending::Signal, 3);
    }

    #[test]
    fn a_test_past_a_limit_ends_alone() {
        check_among_others("loop", Ending::Timeout, 2);
        check_among_others("grow", Ending::OutOfMemory, 2);
    }
}
