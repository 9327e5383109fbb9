//! The connection to the client: lines in, lines out, and a stop that ends any wait.

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::fd::BorrowedFd;

use model::stop::Stop;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::request::MAX_LINE_BYTES;

const BUFFER_BYTES: usize = 1 << 16;

/// How often a wait for the client looks for a stop.
const POLL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

pub struct Channel<'a> {
    input: BufReader<Stoppable<'a>>,
    output: BufWriter<Stoppable<'a>>,
}

impl<'a> Channel<'a> {
    pub fn new(input: BorrowedFd<'a>, output: BorrowedFd<'a>, stop: &'a Stop) -> Self {
        Channel {
            input: BufReader::with_capacity(BUFFER_BYTES, Stoppable { file: input, stop }),
            output: BufWriter::with_capacity(BUFFER_BYTES, Stoppable { file: output, stop }),
        }
    }

    /// Has `answer` write the text of one line for each line that comes. Of a line that is too long
    /// it gets only the first byte past the limit, so the refusal does not wait for the rest.
    pub fn answer_each_line(
        &mut self,
        mut answer: impl FnMut(&[u8], &mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            let mut limited = self.input.by_ref().take(MAX_LINE_BYTES as u64 + 1);
            if limited.read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            let is_whole = line.pop_if(|byte| *byte == b'\n').is_some();

            answer(&line, &mut self.output)?;
            writeln!(self.output)?;
            self.output.flush()?;

            if !is_whole {
                self.input.skip_until(b'\n')?;
            }
        }
    }
}

/// A file whose reads and writes fail once a stop is requested. Plain ones would go on waiting.
struct Stoppable<'a> {
    file: BorrowedFd<'a>,
    stop: &'a Stop,
}

impl Stoppable<'_> {
    /// Waits until the file is ready for `event`, and then reads or writes it with `transfer`.
    fn when_ready(
        &self,
        event: PollFlags,
        transfer: impl FnOnce() -> Result<usize, Errno>,
    ) -> io::Result<usize> {
        self.stop.check().map_err(io::Error::other)?;

        let ready = poll(
            &mut [PollFd::from_borrowed_fd(self.file, event)],
            Some(&POLL),
        )?;
        if ready == 0 {
            // The buffers try again after this kind of error.
            return Err(ErrorKind::Interrupted.into());
        }
        Ok(transfer()?)
    }
}

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, || rustix::io::read(self.file, buffer))
    }
}

impl Write for Stoppable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A pipe that is ready has room for this much, and a longer write could wait beyond a signal.
        let part = &bytes[..bytes.len().min(libc::PIPE_BUF)];
        self.when_ready(PollFlags::OUT, || rustix::io::write(self.file, part))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
