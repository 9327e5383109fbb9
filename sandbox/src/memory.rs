//! The memory of a process in a sandbox, seen from outside.
//!
//! All of this needs the right to trace the process, which a machine may withhold.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use model::protocol::PAGE_BYTES;
use rustix::process::Pid;

use crate::usage::in_proc;

/// One line of `/proc/PID/maps`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    pub is_shared: bool,
    pub has_file: bool,
    /// The file, or a name such as `[stack]`. It is empty for other anonymous memory.
    pub name: String,
}

impl Mapping {
    pub fn bytes(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// Reads the lines of `/proc/PID/maps`.
    pub fn parse_all(text: &str) -> Option<Vec<Mapping>> {
        text.lines().map(Mapping::parse).collect()
    }

    fn parse(line: &str) -> Option<Mapping> {
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let [addresses, access, _offset, _device, inode, ref name @ ..] = fields[..] else {
            return None;
        };

        let (start, end) = addresses.split_once('-')?;
        let address = |digits| u64::from_str_radix(digits, 16).ok();
        Some(Mapping {
            addresses: address(start)?..address(end)?,
            is_writable: access.contains('w'),
            is_shared: access.contains('s'),
            has_file: inode != "0",
            name: name.concat().trim().to_owned(),
        })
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
        Mapping::parse_all(&String::from_utf8_lossy(&text)).ok_or(io::ErrorKind::InvalidData.into())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_may_have_no_name_or_one_with_spaces() {
        let text = "5000-7000 rw-s 00001000 00:01 99        /memfd:state (deleted)\n\
                    7000-8000 r--p 00000000 00:00 0 \n";
        let expected = [
            Mapping {
                addresses: 0x5000..0x7000,
                is_writable: true,
                is_shared: true,
                has_file: true,
                name: "/memfd:state (deleted)".to_owned(),
            },
            Mapping {
                addresses: 0x7000..0x8000,
                is_writable: false,
                is_shared: false,
                has_file: false,
                name: String::new(),
            },
        ];

        assert_eq!(Mapping::parse_all(text).unwrap(), expected);
        assert_eq!(Mapping::parse_all("5000-7000 rw-s"), None);
    }
}
