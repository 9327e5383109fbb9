//! A file that several threads read at once, each at a position of its own.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A file up to this size is read at once, which saves several system calls for each test.
const IN_MEMORY_BYTES: u64 = 16 << 20;
/// A pipe states no length, and is read up to this size.
const MAX_PIPE_BYTES: u64 = 1 << 30;
/// The buffer serves a zip's headers; its data is read in larger pieces.
const BUFFER_BYTES: usize = 1024;

/// The bytes of a file. A clone must seek before it reads.
pub enum Stream {
    Memory(Cursor<Arc<[u8]>>),
    Disk(BufReader<FileCursor>),
}

#[derive(Clone)]
pub struct FileCursor {
    file: Arc<File>,
    length: u64,
    position: u64,
}

impl Stream {
    /// Holds the file in memory if it is small or is a pipe.
    pub fn new(file: File, length: u64) -> io::Result<Stream> {
        if length > IN_MEMORY_BYTES {
            return Ok(Stream::on_disk(FileCursor {
                file: Arc::new(file),
                length,
                position: 0,
            }));
        }

        let mut bytes = Vec::with_capacity(length as usize);
        file.take(MAX_PIPE_BYTES).read_to_end(&mut bytes)?;
        Ok(Stream::Memory(Cursor::new(bytes.into())))
    }

    fn on_disk(cursor: FileCursor) -> Stream {
        Stream::Disk(BufReader::with_capacity(BUFFER_BYTES, cursor))
    }
}

impl Clone for Stream {
    fn clone(&self) -> Stream {
        match self {
            Stream::Memory(cursor) => Stream::Memory(cursor.clone()),
            Stream::Disk(reader) => Stream::on_disk(reader.get_ref().clone()),
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Stream::Memory(cursor) => cursor.read(buffer),
            Stream::Disk(reader) => reader.read(buffer),
        }
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Stream::Memory(cursor) => cursor.seek(to),
            Stream::Disk(reader) => reader.seek(to),
        }
    }
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FileCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.length.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_of_a_large_file_keep_their_own_positions() {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(b"ab", 0).unwrap();
        file.write_all_at(b"yz", IN_MEMORY_BYTES).unwrap();
        let mut first = Stream::new(file, IN_MEMORY_BYTES + 2).unwrap();
        let mut last = first.clone();
        last.seek(SeekFrom::End(-2)).unwrap();

        let mut seen = [0; 4];
        for (index, byte) in seen.chunks_mut(1).enumerate() {
            let stream = if index % 2 == 0 {
                &mut first
            } else {
                &mut last
            };
            stream.read_exact(byte).unwrap();
        }
        assert_eq!(&seen, b"aybz");
    }
}
