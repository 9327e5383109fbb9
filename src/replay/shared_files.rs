//! The four files that the validator shares with a fork server (see `harness/protocol.rs`).

use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{Pod, Zeroable};
use model::error::{Blame, Result};
use model::protocol::*;
use sandbox::Shared;

use super::snapshot::{MOST_RESTORED_BYTES, Snapshot};
use crate::build::Executable;

/// A batch ends when its inputs reach this size.
const BATCH_INPUT_BYTES: usize = 1 << 20;
/// A batch holds no more jobs than have room for their records in this size.
const BATCH_RECORD_BYTES: usize = 2 << 20;
const JOBS_OFFSET: usize = size_of::<Control>();
const RECORDS_OFFSET: usize = JOBS_OFFSET + MAX_JOBS * size_of::<Job>();

const SNAPSHOT_OFFSET: usize = PAGE_BYTES;
const RESULTS_OFFSET: usize = SNAPSHOT_OFFSET + MOST_RESTORED_BYTES;
/// A test that makes its runner larger than this is forked, so that its row has its own size.
pub const MOST_BYTES_IN_PLACE: u64 = 6 << 20;

/// How a fork server is to run its tests.
pub struct Settings {
    /// The most jobs in a batch.
    pub most_jobs: usize,
    /// The most that the inputs of one test can come to.
    pub most_input_bytes: usize,
    /// The most events in a trace; zero if none is kept.
    pub trace_capacity: usize,
    /// A set of `OPTION_*` bits.
    pub options: u32,
    pub stack_fill: u8,
    /// How far `main`'s stack is moved, and its size if it is.
    pub stack_offset: u64,
    pub stack_bytes: u64,
    /// Where the program would be if it were not at a secret address; otherwise zero.
    pub decoy_address: u64,
    pub watch: WatchSettings,
}

/// What a test has left in the state file, apart from its trace.
pub struct TestRecord {
    /// The words of the coverage map from `map_start` on. All others are zero.
    pub map: Vec<u32>,
    pub map_start: usize,
    pub state: State,
    pub extra: Vec<u64>,
}

pub struct SharedFiles {
    control: Shared,
    state: Shared,
    inputs: Shared,
    replay: Shared,
    /// The settings as they were written. The server changes only `claim` and `done`.
    layout: Control,
    most_jobs: usize,
    /// The jobs of the batch that is being put together, and the size of their inputs.
    jobs: usize,
    input_bytes: usize,
}

fn read<T: Pod>(file: &Shared, offset: usize) -> T {
    let mut value = T::zeroed();
    file.read(offset, bytemuck::bytes_of_mut(&mut value));
    value
}

fn read_many<T: Pod>(file: &Shared, offset: usize, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    file.read(offset, bytemuck::cast_slice_mut(&mut values));
    values
}

fn record_bytes(layout: &Control) -> usize {
    layout.map_bytes as usize + size_of::<State>() + layout.extra_bytes as usize
}

impl SharedFiles {
    pub fn new(executable: &Executable, settings: &Settings) -> Result<SharedFiles> {
        let seen_bytes = match settings.trace_capacity {
            0 => 0,
            _ => executable.slots,
        };
        let inputs_bytes = settings.most_input_bytes + BATCH_INPUT_BYTES;
        let mut layout = Control {
            inputs_bytes: inputs_bytes.next_multiple_of(PAGE_BYTES) as u32,
            map_bytes: executable.secrets.bytes as u32,
            map_address: executable.secrets.address,
            extra_bytes: executable.guide_bytes.max(seen_bytes).next_multiple_of(8) as u32,
            trace_capacity: settings.trace_capacity as u32,
            options: settings.options,
            stack_fill: settings.stack_fill.into(),
            stack_offset: settings.stack_offset,
            stack_pages: (settings.stack_bytes / PAGE_BYTES as u64) as u32,
            decoy_address: settings.decoy_address,
            watch: settings.watch,
            ..Control::zeroed()
        };

        let record_bytes = record_bytes(&layout);
        let most_jobs = (BATCH_RECORD_BYTES / record_bytes).clamp(1, settings.most_jobs);
        let control_bytes = RECORDS_OFFSET + most_jobs * record_bytes;
        let state_bytes = record_bytes + settings.trace_capacity * size_of::<TraceEvent>();
        let replay_bytes = RESULTS_OFFSET + most_jobs * (size_of::<Replayed>() + record_bytes);
        layout.control_bytes = control_bytes.next_multiple_of(PAGE_BYTES) as u32;
        layout.state_bytes = state_bytes.next_multiple_of(PAGE_BYTES) as u32;

        let create = || {
            let mut control = Shared::new("control", layout.control_bytes as usize)?;
            control.write(0, bytemuck::bytes_of(&layout))?;

            std::io::Result::Ok(SharedFiles {
                control,
                state: Shared::new("state", layout.state_bytes as usize)?,
                inputs: Shared::read_only("inputs", layout.inputs_bytes as usize)?,
                replay: Shared::new("replay", replay_bytes)?,
                layout,
                most_jobs,
                jobs: 0,
                input_bytes: 0,
            })
        };
        create().doing("share memory")
    }

    /// The files, in the order of their descriptors in the server.
    pub fn descriptors(&self) -> [BorrowedFd<'_>; 4] {
        [&self.control, &self.state, &self.inputs, &self.replay].map(AsFd::as_fd)
    }

    /// Lets the server replay tests in place. This must come before the first batch.
    pub fn offer_snapshot(
        &mut self,
        snapshot: &Snapshot,
        memory_limit: u64,
    ) -> std::io::Result<()> {
        let plan = RestorePlan {
            most_address_bytes: snapshot.address_bytes.saturating_add(memory_limit),
            steps: snapshot.steps.len() as u32,
            snapshot_offset: SNAPSHOT_OFFSET as u32,
            results_offset: RESULTS_OFFSET as u32,
            most_resident_kib: (MOST_BYTES_IN_PLACE >> 10) as u32,
        };

        self.replay.write(SNAPSHOT_OFFSET, &snapshot.bytes)?;
        self.replay
            .write(size_of_val(&plan), bytemuck::cast_slice(&snapshot.steps))?;
        self.replay.write(0, bytemuck::bytes_of(&plan))
    }

    fn claim(&self) -> &AtomicU32 {
        self.control.word(offset_of!(Control, claim) / 4)
    }

    fn done(&self) -> &AtomicU32 {
        self.control.word(offset_of!(Control, done) / 4)
    }

    /// Adds a job with these encoded inputs to the next batch.
    pub fn add_job(&mut self, inputs: &[u8]) -> Result<()> {
        let job = Job {
            inputs: self.input_bytes as u32,
            ..Job::zeroed()
        };
        let job_offset = JOBS_OFFSET + self.jobs * size_of::<Job>();

        (self.inputs.write(self.input_bytes, inputs))
            .and_then(|()| self.control.write(job_offset, bytemuck::bytes_of(&job)))
            .doing("pass the inputs to the program")?;

        self.jobs += 1;
        self.input_bytes += inputs.len();
        Ok(())
    }

    /// Whether the next batch has room for another job.
    pub fn has_room(&self) -> bool {
        self.jobs < self.most_jobs && self.input_bytes < BATCH_INPUT_BYTES
    }

    /// Lets the server claim the jobs that have been added.
    pub fn open_batch(&mut self) {
        self.done().store(0, Ordering::Release);
        self.claim()
            .store((self.jobs as u32) << 16, Ordering::Release);

        (self.jobs, self.input_bytes) = (0, 0);
    }

    /// Ends the batch after the running job, and returns the number of jobs that were started.
    pub fn cut_batch(&self) -> usize {
        let started = |claim: u32| claim & 0xffff;
        let cut = |claim| Some(started(claim) << 16 | started(claim));

        let (Ok(before) | Err(before)) =
            (self.claim()).fetch_update(Ordering::SeqCst, Ordering::SeqCst, cut);
        started(before) as usize
    }

    /// The number of jobs that have ended.
    pub fn jobs_done(&self) -> usize {
        self.done().load(Ordering::Acquire) as usize
    }

    pub fn job(&self, number: usize) -> Job {
        read(&self.control, JOBS_OFFSET + number * size_of::<Job>())
    }

    /// What a job that has ended left behind.
    pub fn record_of(&self, number: usize, job: &Job) -> TestRecord {
        let whole_map = 0..self.layout.map_bytes as usize;
        if job.replayed == 0 {
            let offset = RECORDS_OFFSET + number * record_bytes(&self.layout);
            return self.read_record(&self.control, offset, whole_map);
        }

        // The sandbox has written these figures, so they are kept within the file and the map.
        let last_offset = self.replay.bytes() - size_of::<Replayed>() - record_bytes(&self.layout);
        let offset = last_offset.min(job.replayed as usize);
        let result: Replayed = read(&self.replay, offset);
        let start = whole_map.end.min(result.map_start as usize);
        let end = whole_map.end.min(start + result.map_bytes as usize);

        self.read_record(&self.replay, offset + size_of::<Replayed>(), start..end)
    }

    /// What the running job has written so far.
    pub fn current_record(&self) -> TestRecord {
        self.read_record(&self.state, 0, 0..self.layout.map_bytes as usize)
    }

    /// The same, without the coverage map.
    pub fn current_state(&self) -> State {
        read(&self.state, self.layout.map_bytes as usize)
    }

    pub fn has_decoy(&self) -> bool {
        self.layout.decoy_address != 0
    }

    /// How forked tests are watched.
    pub fn watch(&self) -> &WatchSettings {
        &self.layout.watch
    }

    /// Reads a record that has some bytes of the map.
    fn read_record(&self, file: &Shared, offset: usize, map: Range<usize>) -> TestRecord {
        let state_offset = offset + map.len();
        let extra_words = self.layout.extra_bytes as usize / size_of::<u64>();

        TestRecord {
            map: read_many(file, offset, map.len() / size_of::<u32>()),
            map_start: map.start / size_of::<u32>(),
            state: read(file, state_offset),
            extra: read_many(file, state_offset + size_of::<State>(), extra_words),
        }
    }

    /// The trace of the last job.
    pub fn trace(&self, state: &State) -> Vec<TraceEvent> {
        let length = state.trace_length.min(self.layout.trace_capacity);
        read_many(&self.state, record_bytes(&self.layout), length as usize)
    }
}
