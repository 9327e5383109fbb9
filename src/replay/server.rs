//! The client of one fork server: hands it batches of tests and reads what they did.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{RecvFlags, SendFlags};
use rustix::time::{ClockId, clock_gettime};

use super::encode::Encoder;
use super::{Ending, Event, Mode, Observation, Replay};
use crate::build::Executable;
use crate::error::{Context, Error, Result};
use crate::protocol::*;
use crate::sandbox::{Isolation, Launch, Sandbox, Shared, Usage};

use crate::suite::value::INPUT_FUNCTIONS;

const START_LIMIT: Duration = Duration::from_secs(60);
/// A batch ends when its inputs, or the copies of its maps, reach this size.
const BATCH_BYTES: usize = 1 << 20;
const TRACE_EVENTS: usize = 4 << 20;
pub const OUTPUT_BYTES: usize = 1 << 20;
const MAPS: usize = 4 * (CONTROL_JOBS + MAX_JOBS * JOB_WORDS);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    /// The batch goes on.
    Running,
    Done,
    Died,
}

pub struct Server<'a> {
    executable: &'a Executable,
    mode: Mode,
    sandbox: Sandbox,
    control: Shared,
    state: Shared,
    inputs: Shared,
    encoder: Encoder,
    encoded: Vec<u8>,
    capacity: usize,
    jobs: usize,
    input_bytes: usize,
    pipe: Option<File>,
    /// The start and the end of what the test has printed.
    output: Vec<u8>,
}

fn environment(mode: Mode) -> Vec<String> {
    let mut variables = vec![
        "PATH=/usr/bin:/bin".to_owned(),
        "LC_ALL=C".to_owned(),
        "TZ=UTC".to_owned(),
    ];
    if let Some(byte) = mode.poison {
        variables.push(format!(
            "GLIBC_TUNABLES=glibc.malloc.perturb={}:glibc.malloc.tcache_count=0",
            !byte
        ));
    }
    if mode.sanitize {
        variables.push("ASAN_OPTIONS=detect_leaks=0:symbolize=0:allocator_may_return_null=1:verify_asan_link_order=0".to_owned());
    }
    variables
}

impl<'a> Server<'a> {
    pub fn start(executable: &'a Executable, replay: &Replay) -> Result<Server<'a>> {
        let (mode, slots) = (replay.mode, executable.slots);
        // Output and trace have room for one test.
        let capacity = if mode.capture || mode.trace {
            1
        } else {
            (BATCH_BYTES / slots).clamp(1, MAX_JOBS)
        };
        let events = if mode.trace { TRACE_EVENTS } else { 0 };
        let control_bytes = (MAPS + capacity * slots).next_multiple_of(4096);
        let state_bytes =
            (4 * (STATE_WORDS + slots.div_ceil(4) + events * EVENT_WORDS)).next_multiple_of(4096);
        let control = Shared::new("control", control_bytes).doing("share memory")?;
        let state = Shared::new("state", state_bytes).doing("share memory")?;
        // The last page stays out of the file, as the guard below the map.
        let inputs = Shared::read_only("inputs", INPUTS_WINDOW - 4096).doing("share memory")?;
        let option = |bit, wanted| if wanted { bit } else { 0 };
        for (word, value) in [
            (CONTROL_BYTES, control_bytes),
            (CONTROL_STATE_BYTES, state_bytes),
            (CONTROL_SLOTS, slots),
            (CONTROL_TRACE_CAPACITY, events),
            (
                CONTROL_OPTIONS,
                option(OPTION_UNBUFFERED, mode.capture)
                    | option(OPTION_THREADS, executable.uses_threads()),
            ),
            (CONTROL_STACK_FILL, mode.poison.map_or(0, usize::from)),
        ] {
            control.set(word, value);
        }
        let pipe = mode
            .capture
            .then(|| rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC))
            .transpose()
            .doing("make a pipe")?;
        let sandbox = replay.isolator.start(Launch {
            isolation: Isolation::Namespaces,
            executable: executable.file.as_fd(),
            regions: [control.as_fd(), state.as_fd(), inputs.as_fd()],
            output: pipe.as_ref().map(|(_, writer)| writer.as_fd()),
            environment: &environment(mode),
            stack_bytes: replay.limits.stack_bytes,
            fixed_addresses: mode.poison.is_none(),
            needs_proc: mode.sanitize,
        })?;
        let pipe = pipe.map(|(reader, _)| File::from(reader));
        if let Some(pipe) = &pipe {
            rustix::fs::fcntl_setfl(pipe, rustix::fs::OFlags::NONBLOCK).doing("make a pipe")?;
        }
        let (encoder, encoded, output) = (Encoder::new(executable), Vec::new(), Vec::new());
        let mut server = Server {
            executable,
            mode,
            sandbox,
            control,
            state,
            inputs,
            encoder,
            encoded,
            capacity,
            jobs: 0,
            input_bytes: 0,
            pipe,
            output,
        };
        server.await_ready(replay)?;
        Ok(server)
    }

    fn await_ready(&mut self, replay: &Replay) -> Result<()> {
        let started = Instant::now();
        let cause = loop {
            replay.stop.check()?;
            match self.receive(Duration::from_millis(20)).as_deref() {
                None if started.elapsed() < START_LIMIT => {}
                None => break "it did not answer".to_owned(),
                Some(&[said]) if usize::from(said) == SAY_READY => return Ok(()),
                Some(&[said]) if usize::from(said) == SAY_NO_MEMORY => {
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

    /// The server's next message, empty if it has died. Serves the sandbox meanwhile.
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
                self.sandbox.supervise();
            }
            if !printed.is_empty() {
                self.read_output();
            }
        }
    }

    fn read_output(&mut self) {
        if let Some(pipe) = &self.pipe {
            // What a pipe holds, so that a flood cannot keep the limits from being checked.
            let _ = pipe.take(1 << 16).read_to_end(&mut self.output);
        }
        if self.output.len() > OUTPUT_BYTES {
            const GAP: &[u8] = b"\n[output left out]\n";
            let cut = OUTPUT_BYTES / 2..self.output.len() - OUTPUT_BYTES / 8;
            self.output.splice(cut, GAP.iter().copied());
        }
    }

    fn job(number: usize) -> usize {
        CONTROL_JOBS + number * JOB_WORDS
    }

    /// Adds a test to the next batch, and says whether there is room for another.
    pub fn push(&mut self, test: usize, replay: &Replay) -> Result<bool> {
        (replay.feed)(test, &self.encoder, &mut self.encoded)?;
        self.inputs
            .write(self.input_bytes, &self.encoded)
            .doing("pass the inputs to the program")?;
        let job = Self::job(self.jobs);
        (job..job + JOB_WORDS).for_each(|word| self.control.set(word, 0));
        self.control.set(job + JOB_INPUTS, self.input_bytes);
        (self.jobs, self.input_bytes) = (self.jobs + 1, self.input_bytes + self.encoded.len());
        Ok(self.jobs < self.capacity && self.input_bytes < BATCH_BYTES)
    }

    /// Starts the batch. If the server is dead, [`Server::wait`] will say so.
    pub fn go(&mut self) {
        self.control.set(CONTROL_DONE, 0);
        self.control.set(CONTROL_CLAIM, self.jobs << 16);
        (self.jobs, self.input_bytes) = (0, 0);
        self.output.clear();
        let _ = rustix::net::send(self.sandbox.channel(), b"g", SendFlags::NOSIGNAL);
    }

    pub fn wait(&mut self, patience: Duration) -> Result<Wake> {
        match self.receive(patience).as_deref() {
            None => Ok(Wake::Running),
            Some(&[said]) if usize::from(said) == SAY_DONE => Ok(Wake::Done),
            Some(&[said]) if usize::from(said) == SAY_NO_FORK => Err(Error::Tool(
                "cannot start a test: the machine has no memory or process to spare".to_owned(),
            )),
            Some(_) => Ok(Wake::Died),
        }
    }

    /// The number of jobs that have ended.
    pub fn done(&self) -> usize {
        self.control.get(CONTROL_DONE) as usize
    }

    /// Ends the batch after the running job, and returns the number that were started.
    pub fn cut(&self) -> usize {
        let started = |claim: u32| claim & 0xffff;
        let cut = |claim| Some(started(claim) << 16 | started(claim));
        let (Ok(before) | Err(before)) =
            self.control
                .word(CONTROL_CLAIM)
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, cut);
        started(before) as usize
    }

    /// Whether a job left something behind, so that this server must not run another.
    pub fn is_dirty(&self, number: usize) -> bool {
        self.control.get(Self::job(number) + JOB_DIRTY) != 0
    }

    fn time(&self, word: usize, nanoseconds_per_unit: u64) -> Duration {
        let [seconds, units] = [word, word + 1].map(|word| u64::from(self.control.get(word)));
        Duration::from_secs(seconds) + Duration::from_nanos(units * nanoseconds_per_unit)
    }

    /// How long ago a job began, if it has.
    pub fn age(&self, number: usize) -> Option<Duration> {
        let start =
            Some(self.time(Self::job(number) + JOB_START_S, 1)).filter(|start| !start.is_zero())?;
        Duration::try_from(clock_gettime(ClockId::Monotonic))
            .ok()?
            .checked_sub(start)
    }

    /// What the running job uses, with its orphans that have ended.
    pub fn usage(&self, number: usize) -> Usage {
        let collected = self.time(Self::job(number) + JOB_CPU_S, 1000);
        let usage = self.sandbox.usage();
        Usage {
            cpu: usage.cpu + collected,
            ..usage
        }
    }

    pub fn pause(&self, paused: bool) {
        self.sandbox.pause(paused);
    }

    /// What a job that has ended did.
    pub fn result(&mut self, number: usize) -> Observation {
        let job = Self::job(number);
        let [mark, detail, flags, used] = [STATE_MARK, STATE_DETAIL, STATE_FLAGS, STATE_USED]
            .map(|word| self.control.get(job + JOB_STATE + word));
        let status = self.control.get(job + JOB_STATUS) as i32;
        let signal = libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status));
        let flag = |bit: usize| flags as usize & bit != 0;
        // The harness ends a test with status 1.
        let ending = match (signal, mark as usize, libc::WEXITSTATUS(status)) {
            (Some(libc::SIGABRT), MARK_ABORTED, _) | (None, MARK_ASSUMED, 1) => Ending::Aborted,
            (Some(_), _, _) => Ending::Signal,
            (None, MARK_EXHAUSTED, 1) => Ending::InputsExhausted,
            (None, MARK_UNREADABLE, 1) => Ending::UnreadableValue,
            (None, MARK_ERROR, 1) => Ending::ErrorReached,
            (None, MARK_UNDEFINED, 1) => Ending::UndefinedFunction,
            _ if !flag(FLAG_ORDERLY) => Ending::ImmediateExit,
            _ if flag(FLAG_RETURNED) => Ending::Returned,
            _ => Ending::Exited,
        };
        let function = match ending {
            Ending::UndefinedFunction => self
                .executable
                .facts
                .undefined
                .get(detail as usize)
                .map(|symbol| symbol.name.clone()),
            Ending::InputsExhausted | Ending::UnreadableValue => INPUT_FUNCTIONS
                .get(detail as usize)
                .map(|function| format!("{}{}", instrument::INPUT_PREFIX, function.name)),
            _ => None,
        };
        let mut map = vec![0; self.executable.slots];
        self.control.read(MAPS + number * map.len(), &mut map);
        let chose_status = matches!(
            ending,
            Ending::Returned | Ending::Exited | Ending::ImmediateExit
        );
        Observation {
            exit_status: chose_status.then(|| libc::WEXITSTATUS(status)),
            signal,
            function,
            cpu: self.time(job + JOB_CPU_S, 1000),
            wall: self
                .time(job + JOB_END_S, 1)
                .saturating_sub(self.time(job + JOB_START_S, 1)),
            memory_bytes: u64::from(self.control.get(job + JOB_PEAK_KIB)) << 10,
            ..self.observation(ending, map, flags, used)
        }
    }

    /// What the running job has done so far. The caller knows its cost.
    pub fn snapshot(&mut self, ending: Ending) -> Observation {
        let mut map = vec![0; self.executable.slots];
        self.state.read(4 * STATE_WORDS, &mut map);
        self.observation(
            ending,
            map,
            self.state.get(STATE_FLAGS),
            self.state.get(STATE_USED),
        )
    }

    fn observation(
        &mut self,
        ending: Ending,
        map: Vec<u8>,
        flags: u32,
        inputs_used: u32,
    ) -> Observation {
        self.read_output();
        Observation {
            ending,
            exit_status: None,
            signal: None,
            function: None,
            inputs_used,
            lenient: flags as usize & FLAG_LENIENT != 0,
            cpu: Duration::ZERO,
            wall: Duration::ZERO,
            memory_bytes: 0,
            map,
            trace: self.trace(),
            output: self.output.clone(),
        }
    }

    fn trace(&self) -> Vec<Event> {
        let length = if self.mode.trace {
            (self.state.get(STATE_TRACE_LENGTH) as usize).min(TRACE_EVENTS)
        } else {
            0
        };
        let start = STATE_WORDS + self.executable.slots.div_ceil(4);
        let event = |number: usize| match [0, 1]
            .map(|word| self.state.get(start + number * EVENT_WORDS + word) as usize)
        {
            [slot, 0] => Some(Event::Slot(slot)),
            [site, function] => Some(Event::Input {
                site: site.checked_sub(1),
                function: INPUT_FUNCTIONS.get(function - 1)?,
            }),
        };
        (0..length).filter_map(event).collect()
    }
}
