//! The memory of a process in a sandbox, seen from outside.
//!
//! All of this needs the right to trace the process, which a machine may withhold.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use model::protocol::PAGE_BYTES;
use procfs::FromBufRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};
use rustix::process::Pid;

use crate::usage::in_proc;

/// One line of `/proc/PID/maps`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    pub is_shared: bool,
    pub has_file: bool,
    pub is_stack: bool,
    pub is_vdso: bool,
}

impl Mapping {
    pub fn bytes(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

impl From<MemoryMap> for Mapping {
    fn from(map: MemoryMap) -> Mapping {
        Mapping {
            addresses: map.address.0..map.address.1,
            is_writable: map.perms.contains(MMPermissions::WRITE),
            is_shared: map.perms.contains(MMPermissions::SHARED),
            has_file: map.inode != 0,
            is_stack: map.pathname == MMapPath::Stack,
            is_vdso: map.pathname == MMapPath::Vdso,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Memory {
    process: Pid,
}

impl Memory {
    pub(super) fn of(process: Pid) -> Memory {
        Memory { process }
    }

    /// The mappings, in the order of their addresses.
    pub fn mappings(&self) -> io::Result<Vec<Mapping>> {
        let text = fs::read(in_proc(self.process, "maps"))?;
        let maps = MemoryMaps::from_buf_read(String::from_utf8_lossy(&text).as_bytes());
        Ok(maps
            .map_err(io::Error::other)?
            .into_iter()
            .map(Mapping::from)
            .collect())
    }

    /// Fills `into` with the bytes at `address`.
    pub fn read(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        let remote = libc::iovec {
            iov_base: address as *mut _,
            iov_len: into.len(),
        };
        let local = libc::iovec {
            iov_base: into.as_mut_ptr().cast(),
            iov_len: into.len(),
        };

        let process = self.process.as_raw_nonzero().get();
        // SAFETY: the kernel writes to `into` alone, and no more than its length.
        match unsafe { libc::process_vm_readv(process, &local, 1, &remote, 1, 0) } {
            -1 => Err(io::Error::last_os_error()),
            length if length as usize == into.len() => Ok(()),
            _ => Err(io::Error::from_raw_os_error(libc::EFAULT)),
        }
    }

    pub fn page_table(&self) -> io::Result<PageTable> {
        File::open(in_proc(self.process, "pagemap")).map(PageTable)
    }
}

/// Tells which pages of a process have been touched.
pub struct PageTable(File);

impl PageTable {
    /// For each page of some addresses, whether it is in memory or swapped out.
    pub fn touched(&self, addresses: &Range<u64>) -> io::Result<Vec<bool>> {
        const PRESENT_OR_SWAPPED: u64 = 3 << 62;
        let page = |address: u64| address / PAGE_BYTES as u64;

        let mut entries = vec![0u64; (page(addresses.end) - page(addresses.start)) as usize];
        let offset = page(addresses.start) * size_of::<u64>() as u64;
        self.0
            .read_exact_at(bytemuck::cast_slice_mut(&mut entries), offset)?;

        let is_touched = |entry: &u64| entry & PRESENT_OR_SWAPPED != 0;
        Ok(entries.iter().map(is_touched).collect())
    }
}
