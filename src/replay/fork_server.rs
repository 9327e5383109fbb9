//! The executor: the harness waits before `main`, and runs each test in place or in a child of its own.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use model::coverage::{Ending, Frames};
use model::error::{Blame, Error, Result};
use model::isolation::Isolation;
use model::limits::Limits;
use model::protocol::MARK_ENDLESS;
use model::protocol::*;
use model::stop::Stop;
use model::suite::value::INPUT_FUNCTIONS;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{RecvFlags, SendFlags};
use rustix::time::{ClockId, clock_gettime};
use sandbox::{Effort, Launch, Sandbox, Usage};

use super::encode::Encoder;
use super::executor::{BatchState, Executor};
use super::inherited_limits;
use super::isolator::Isolator;
use super::observation::{Event, Observation};
use super::server_settings::{environment, settings, suits_replay_in_place};
use super::settings::{Addresses, Mode, takes_shortcuts};
use super::shared_files::{SharedFiles, TestRecord};
use super::snapshot::Snapshot;
use super::source::TestSource;
use crate::build::{Executable, MapContents};

const START_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: usize = 1 << 20;

/// The validator's end of one fork server (see `harness/server.c`).
pub struct ForkServer<'a> {
    executable: &'a Executable,
    sandbox: Sandbox,
    files: SharedFiles,
    encoder: Encoder,
    encoded: Vec<u8>,

    /// Where the test's output arrives, if it is captured.
    pipe: Option<File>,
    /// The start and the end of what the test has printed.
    output: Vec<u8>,
    /// The jobs of this batch that made a call which the sandbox refused, each with the call.
    refused: Vec<(usize, &'static str)>,
    /// Some test has changed a mode or a date. The fork server, which goes by the date of the
    /// scratch folder, cannot see that.
    attributes_changed: bool,
    /// Only the first test of this sandbox would see the usual process ids.
    serves_one_test: bool,
}

/// How a test ended, from its wait status and the harness's marks.
fn ending_of(status: ExitStatus, marks: &[bool; MARKS]) -> Ending {
    // The harness itself ends a test with status 1.
    match (status.signal(), status.code()) {
        (Some(libc::SIGABRT), _) if marks[MARK_ABORTED] => Ending::Aborted,
        (Some(_), _) => Ending::Signal,
        (_, Some(1)) if marks[MARK_ERROR] => Ending::ErrorReached,
        (_, Some(1)) if marks[MARK_UNDEFINED] => Ending::UndefinedFunction,
        (_, Some(1)) if marks[MARK_ENDLESS] => Ending::Timeout,
        (_, Some(1)) if marks[MARK_ASSUMED] => Ending::Aborted,
        (_, Some(1)) if marks[MARK_UNREADABLE] => Ending::UnreadableValue,
        (_, Some(1)) if marks[MARK_EXHAUSTED] => Ending::InputsExhausted,
        _ if !marks[MARK_ORDERLY] => Ending::ImmediateExit,
        _ if marks[MARK_RETURNED] => Ending::Returned,
        _ => Ending::Exited,
    }
}

fn start_time(job: &Job) -> Duration {
    Duration::new(job.start_seconds.into(), job.start_nanoseconds)
}

/// The CPU time of the job's processes that have ended.
fn cpu_time(job: &Job) -> Duration {
    Duration::from_secs(job.cpu_seconds.into()) + Duration::from_micros(job.cpu_microseconds.into())
}

/// How long a job took. One that ran in place had nothing to wait for.
fn wall_time(job: &Job) -> Duration {
    if job.replayed != 0 {
        return cpu_time(job);
    }
    Duration::new(job.end_seconds.into(), job.end_nanoseconds).saturating_sub(start_time(job))
}

impl<'a> ForkServer<'a> {
    /// Starts the executable in a sandbox, and waits until it is ready for tests.
    pub fn start(
        executable: &'a Executable,
        mode: Mode,
        limits: &Limits,
        isolator: &Isolator,
        stop: &Stop,
    ) -> Result<ForkServer<'a>> {
        inherited_limits::check_program(executable, limits)?;
        let encoder = Encoder::new(executable);
        let files = SharedFiles::new(executable, &settings(executable, &encoder, mode, limits))?;

        let (moved, stack_bytes) = match mode.addresses {
            Addresses::Moved(layout) => (
                layout.moved(executable)?,
                layout.stack_limit(limits.stack_bytes, executable.model),
            ),
            Addresses::Secret(place) => (
                place.moved(executable)?,
                place.stack_limit(limits.stack_bytes),
            ),
            Addresses::Fixed | Addresses::Random => (None, limits.stack_bytes),
        };
        let fixed_addresses = match mode.addresses {
            Addresses::Fixed | Addresses::Moved(_) => true,
            // The kernel can still move a program whose code the loader must write to.
            Addresses::Secret(_) => moved.is_some(),
            Addresses::Random => false,
        };

        let pipe = mode
            .capture
            .then(|| rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC))
            .transpose()
            .doing("make a pipe")?;
        let sandbox = isolator.start(Launch {
            isolation: Isolation::Namespaces,
            executable: moved.as_ref().unwrap_or(&executable.file).as_fd(),
            as_linked: executable.file.as_fd(),
            regions: files.descriptors(),
            output: pipe.as_ref().map(|(_, writer)| writer.as_fd()),
            environment: &environment(executable, mode),
            stack_bytes,
            fixed_addresses,
            needs_proc: executable.purpose.has_sanitizers(),
        })?;

        let pipe = pipe.map(|(reader, _)| File::from(reader));
        if let Some(pipe) = &pipe {
            rustix::fs::fcntl_setfl(pipe, rustix::fs::OFlags::NONBLOCK).doing("make a pipe")?;
        }

        let serves_one_test = sandbox.has_own_process_ids() && executable.imports().sees_true_ids();
        let mut server = ForkServer {
            executable,
            sandbox,
            files,
            encoder,
            encoded: Vec::new(),
            pipe,
            output: Vec::new(),
            refused: Vec::new(),
            attributes_changed: false,
            serves_one_test,
        };
        server.await_ready(stop)?;

        // The server ends its runner with a signal.
        if takes_shortcuts()
            && server.sandbox.allows_signals()
            && !serves_one_test
            && suits_replay_in_place(executable, mode, limits)
        {
            let snapshot = Snapshot::take(server.sandbox.memory());
            if let Err(cause) =
                snapshot.and_then(|it| server.files.offer_snapshot(&it, limits.memory_bytes))
            {
                log::debug!("every test is forked, as the server has no snapshot: {cause}");
            }
        }
        Ok(server)
    }

    fn await_ready(&mut self, stop: &Stop) -> Result<()> {
        let started = Instant::now();
        let cause = loop {
            stop.check()?;
            match self.receive(Duration::from_millis(20)).as_deref() {
                None if started.elapsed() < START_LIMIT => {}
                None => break "it did not answer".to_owned(),
                Some([SAY_READY]) => return Ok(()),
                Some([SAY_NO_MEMORY]) => {
                    break "its address space is full".to_owned();
                }
                Some(other) => break Sandbox::failure(other),
            }
        };

        self.read_output();
        let bits = self.executable.model.bits();
        let hint = format!(
            "can this machine run {bits}-bit programs, and do the program's variables fit in memory?"
        );
        Err(Error::Tool(format!(
            "the program does not start: {cause}; {hint}\n{}",
            String::from_utf8_lossy(&self.output)
        )))
    }

    /// Waits for the server's next message, which is empty if it has died. Meanwhile it answers the
    /// sandbox's requests and reads the test's output.
    fn receive(&mut self, patience: Duration) -> Option<Vec<u8>> {
        let deadline = Instant::now() + patience;
        loop {
            let left = deadline.checked_duration_since(Instant::now())?;
            let channel = self.sandbox.channel();
            let watched = [
                Some(channel),
                self.sandbox.requests(),
                self.pipe.as_ref().map(AsFd::as_fd),
            ];
            // The channel stands in for a descriptor that is absent.
            let mut polled =
                watched.map(|fd| PollFd::from_borrowed_fd(fd.unwrap_or(channel), PollFlags::IN));
            let _ = poll(&mut polled, Timespec::try_from(left).ok().as_ref());
            let [said, asked, printed] = polled.map(|fd| fd.revents());

            if !said.is_empty() {
                let mut message = [0; 128];
                let length = rustix::net::recv(channel, &mut message, RecvFlags::DONTWAIT)
                    .map_or(0, |(length, _)| length);
                return Some(message[..length].to_vec());
            }
            if asked.contains(PollFlags::IN) {
                self.supervise();
            }
            if !printed.is_empty() {
                self.read_output();
            }
        }
    }

    /// Answers a call that the sandbox holds. The caller is blocked, and so is the running test.
    fn supervise(&mut self) {
        const MOST_REFUSED: usize = 16;
        let Some(request) = self.sandbox.next_request() else {
            return;
        };
        let job = self.jobs_done();
        if request.changes_attributes() {
            self.cut_batch();
            self.attributes_changed = true;
        }

        let Some(call) = self.sandbox.answer(&request) else {
            return;
        };
        let known = self.refused_calls(job);
        if known.len() < MOST_REFUSED && !known.contains(&call) {
            self.refused.push((job, call));
        }
    }

    fn refused_calls(&self, job: usize) -> Vec<&'static str> {
        let own = self.refused.iter().filter(|(number, _)| *number == job);
        own.map(|(_, call)| *call).collect()
    }

    fn read_output(&mut self) {
        if let Some(pipe) = &self.pipe {
            // Read no more than a pipe holds, so that a flood cannot keep the limits from being checked.
            let _ = pipe.take(1 << 16).read_to_end(&mut self.output);
        }

        // What stays has one length however the reads have fallen, so that equal outputs stay equal.
        if self.output.len() > OUTPUT_BYTES {
            const GAP: &[u8] = b"\n[output left out]\n";
            const END_BYTES: usize = OUTPUT_BYTES / 8;
            let cut = OUTPUT_BYTES - END_BYTES - GAP.len()..self.output.len() - END_BYTES;
            self.output.splice(cut, GAP.iter().copied());
        }
    }

    /// The undefined function or the input function that ended a test.
    fn last_function(&self, ending: Ending, state: &State) -> Option<String> {
        let number = state.last_function as usize;

        match ending {
            Ending::UndefinedFunction => {
                Some(self.executable.facts.undefined.get(number)?.name.clone())
            }
            Ending::InputsExhausted | Ending::UnreadableValue => {
                let function = INPUT_FUNCTIONS.get(number)?;
                Some(format!("{}{}", instrument::INPUT_PREFIX, function.name))
            }
            _ => None,
        }
    }

    fn observation(&mut self, ending: Ending, map: MapContents, record: TestRecord) -> Observation {
        self.read_output();
        let trace = self.files.trace(&record.state);
        let abort = Frames::of_abort(&record.state).filter(|_| ending == Ending::Aborted);
        let proved_endless = ending == Ending::Timeout && map.marks[MARK_ENDLESS];
        let in_loop = proved_endless.then_some(Frames::Loop(record.state.last_function));

        Observation {
            proved_endless,
            frames: abort
                .or(in_loop)
                .unwrap_or(Frames::caught(&record.state, self.files.watch())),
            inputs_used: record.state.inputs_used,
            lenient: record.state.odd_readings & 1 << READ_LENIENTLY != 0,
            saturated: record.state.odd_readings & 1 << READ_SATURATED != 0,
            needs_known_address: record.state.hit_decoy != 0 && self.files.has_decoy(),
            slots: map.slots,
            wrote_over_map: map.has_stray_write,
            guide: record.extra,
            trace: trace.iter().filter_map(event_of).collect(),
            output: self.output.clone(),
            refused_calls: self.refused_calls(self.jobs_done()),
            ..Observation::empty(ending)
        }
    }
}

impl Executor for ForkServer<'_> {
    fn add(&mut self, tests: &dyn TestSource, test: usize) -> Result<()> {
        tests.encode(test, &self.encoder, &mut self.encoded)?;
        self.files.add_job(&self.encoded)
    }

    fn has_room(&self) -> bool {
        !self.serves_one_test && self.files.has_room()
    }

    fn start_batch(&mut self) {
        self.files.open_batch();
        self.output.clear();
        self.refused.clear();
        let _ = rustix::net::send(self.sandbox.channel(), b"g", SendFlags::NOSIGNAL);
    }

    fn wait(&mut self, patience: Duration) -> Result<BatchState> {
        match self.receive(patience).as_deref() {
            None => Ok(BatchState::Running),
            Some([SAY_DONE]) => Ok(BatchState::Done),
            Some([SAY_NO_FORK]) => Err(Error::Tool(
                "cannot start a test: the machine has no memory or process to spare".to_owned(),
            )),
            Some(_) => Ok(BatchState::Died),
        }
    }

    fn jobs_done(&self) -> usize {
        self.files.jobs_done()
    }

    fn cut_batch(&self) -> usize {
        self.files.cut_batch()
    }

    fn is_dirty(&self, number: usize) -> bool {
        self.serves_one_test || self.attributes_changed || self.files.job(number).is_dirty != 0
    }

    fn age(&self, number: usize) -> Option<Duration> {
        let start = start_time(&self.files.job(number));
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;

        now.checked_sub(start).filter(|_| !start.is_zero())
    }

    fn usage(&self, number: usize) -> Usage {
        // The job's orphans that have ended count too.
        let collected = cpu_time(&self.files.job(number));
        let usage = self.sandbox.usage();

        Usage {
            cpu: usage.cpu + collected,
            ..usage
        }
    }

    fn proves_endless(&self, effort: Effort) -> bool {
        if !takes_shortcuts() || self.executable.reads_hardware() {
            return false;
        }

        let proof = self.sandbox.prove_endless(effort);
        proof
            .inspect_err(|cause| log::debug!("no proof that a slow test is endless: {cause}"))
            .is_ok()
    }

    fn locate(&mut self) -> Frames {
        const POLL: Duration = Duration::from_millis(1);
        // A test that does not answer gets this much more time and memory.
        const PATIENCE: Duration = Duration::from_millis(250);
        const MOST_GROWTH: u64 = 32 << 20;
        if self.files.watch().level == WATCH_NOTHING {
            return Frames::default();
        }

        let (asked, memory) = (Instant::now(), self.sandbox.usage().memory);
        self.sandbox.signal_busiest_thread(PLACE_SIGNAL);

        let is_worth_waiting = |server: &Self| {
            server.files.current_state().has_answered == 0
                && asked.elapsed() < PATIENCE
                && server.sandbox.usage().memory < memory + MOST_GROWTH
        };
        while self.receive(POLL).is_none() && is_worth_waiting(self) {}
        Frames::caught(&self.files.current_state(), self.files.watch())
    }

    fn can_be_suspended(&self) -> bool {
        !self.executable.notices_time()
    }

    fn suspend(&self) {
        self.sandbox.pause();
    }

    fn resume(&self) {
        self.sandbox.resume();
    }

    fn result(&mut self, number: usize) -> Observation {
        let job = self.files.job(number);
        let record = self.files.record_of(number, &job);
        let map = self.executable.secrets.read(&record.map, record.map_start);

        let mut status = ExitStatus::from_raw(job.wait_status as i32);
        // Where the sandbox allows no signals, `abort` ends at its attempt to send one.
        if status.signal() == Some(libc::SIGSYS)
            && map.marks[MARK_ABORTED]
            && !self.sandbox.allows_signals()
        {
            status = ExitStatus::from_raw(libc::SIGABRT);
        }

        let ending = ending_of(status, &map.marks);
        let chose_status = matches!(
            ending,
            Ending::Returned | Ending::Exited | Ending::ImmediateExit
        );

        Observation {
            exit_status: status.code().filter(|_| chose_status),
            signal: status.signal(),
            function: self.last_function(ending, &record.state),
            cpu: cpu_time(&job),
            wall: wall_time(&job),
            ran_in_place: job.replayed != 0,
            memory_bytes: u64::from(job.peak_kib) << 10,
            refused_calls: self.refused_calls(number),
            ..self.observation(ending, map, record)
        }
    }

    fn snapshot(&mut self, ending: Ending) -> Observation {
        let record = self.files.current_record();
        let map = self.executable.secrets.read(&record.map, record.map_start);

        self.observation(ending, map, record)
    }
}

/// Gives `None` for an event that the test has overwritten.
fn event_of(event: &TraceEvent) -> Option<Event> {
    let subject = event.subject as usize;

    Some(match event.function as usize {
        0 => Event::Slot(subject),
        function => Event::Input {
            site: subject.checked_sub(1),
            call: event.call,
            function: INPUT_FUNCTIONS.get(function - 1)?,
        },
    })
}
