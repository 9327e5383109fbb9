//! Memory that the validator shares with a sandbox.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU32;

use memmap2::{Mmap, MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::Errno;

fn memory_file(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?.into())
}

/// An offset in a file, and the bytes that are to stand there.
pub type Patch = (usize, Vec<u8>);

/// Returns an executable that has no path, so that neither a `noexec` folder nor the cache's
/// eviction nor a test can get at it.
pub fn executable_in_memory(mut image: impl Read, patches: &[Patch]) -> io::Result<File> {
    // `vm.memfd_noexec=1` asks for this flag, which kernels before 6.3 do not know.
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING | MemfdFlags::EXEC;
    let mut file = match memfd_create("program", flags) {
        Err(Errno::INVAL) => memory_file("program")?,
        Err(Errno::ACCESS) => {
            let cause = "the machine forbids that with vm.memfd_noexec=2; set it to 1 or 0";
            return Err(io::Error::other(cause));
        }
        made => made?.into(),
    };

    io::copy(&mut image, &mut file)?;
    for (offset, bytes) in patches {
        file.write_all_at(bytes, *offset as u64)?;
    }
    fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW,
    )?;
    Ok(file)
}

/// Maps a file that nobody changes any more. Only the parts that are read then take memory.
pub fn map_finished(file: &File) -> io::Result<Mmap> {
    // SAFETY: the file is sealed, or lies in a private folder whose writers have ended.
    unsafe { Mmap::map(file) }
}

/// A mapped file in memory. The other side may write at any time, so it is only ever copied from
/// and to, or accessed atomically.
pub struct Shared {
    file: File,
    map: MmapRaw,
    /// The size of the file. The mapping may be longer.
    length: usize,
}

impl Shared {
    /// Makes a file of a fixed size, which both sides can write to.
    pub fn new(name: &str, length: usize) -> io::Result<Shared> {
        Shared::with_room(name, length, length, SealFlags::GROW)
    }

    /// Makes an empty file that can grow to `room` bytes, and is read-only for the sandbox.
    pub fn read_only(name: &str, room: usize) -> io::Result<Shared> {
        Shared::with_room(name, 0, room, SealFlags::FUTURE_WRITE)
    }

    fn with_room(name: &str, length: usize, room: usize, seal: SealFlags) -> io::Result<Shared> {
        let file = memory_file(name)?;
        file.set_len(length as u64)?;
        let map = MmapOptions::new().len(room).map_raw(&file)?;

        // Were the file cut short, reading the mapping would crash the validator.
        fcntl_add_seals(&file, SealFlags::SHRINK)?;
        // Kernels before 5.1 lack one of the seals. It guards only against deliberate remapping.
        let _ = fcntl_add_seals(&file, seal);
        Ok(Shared { file, map, length })
    }

    pub fn bytes(&self) -> usize {
        self.length
    }

    /// Returns the 32-bit word with this index, for access while the other side runs.
    pub fn word(&self, index: usize) -> &AtomicU32 {
        assert!(index < self.length / 4);
        // SAFETY: the word is aligned, within the file, and mapped for as long as `self` lives.
        unsafe { AtomicU32::from_ptr(self.map.as_mut_ptr().cast::<u32>().add(index)) }
    }

    /// Fills `into` with the bytes at `offset`.
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        assert!(offset + into.len() <= self.length);
        // SAFETY: the range is mapped and apart from `into`; any bytes are valid.
        unsafe {
            self.map
                .as_ptr()
                .add(offset)
                .copy_to_nonoverlapping(into.as_mut_ptr(), into.len())
        }
    }

    /// Writes bytes, and grows the file to hold them.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let end = offset + bytes.len();
        if end > self.map.len() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }

        if end > self.length {
            let length = end.next_multiple_of(1 << 14).min(self.map.len());
            self.file.set_len(length as u64)?;
            self.length = length;
        }

        // SAFETY: the range is mapped, within the file and apart from `bytes`.
        unsafe {
            self.map
                .as_mut_ptr()
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        }
        Ok(())
    }
}

impl AsFd for Shared {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
