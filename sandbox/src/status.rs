//! Lays out the status of a file as the kernel would for a test in a namespace.

use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, StatxFlags, StatxTimestamp, makedev};

use crate::accounts::TEST_ID;
use crate::file_call::StatusLayout;

/// Returns the bytes of a file's status, in which the file is shown as the test's own.
pub fn encode(file: &OwnedFd, layout: StatusLayout) -> rustix::io::Result<Vec<u8>> {
    let status = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::BASIC_STATS)?;
    let inode = status.stx_ino;
    let size = status.stx_size;
    let blocks = status.stx_blocks;
    let mode = u64::from(status.stx_mode);
    let links = u64::from(status.stx_nlink);
    let owner = u64::from(TEST_ID);
    let block_size = u64::from(status.stx_blksize);
    let major = status.stx_dev_major;
    let minor = status.stx_dev_minor;
    let device = makedev(major, minor);

    // Each field is its offset, its size and its value.
    #[rustfmt::skip]
    let (length, mut fields, time_offsets, time_bytes) = match layout {
        StatusLayout::Stat => (144, vec![
            (0, 8, device), (8, 8, inode), (16, 8, links), (24, 4, mode), (28, 4, owner),
            (32, 4, owner), (48, 8, size), (56, 8, block_size), (64, 8, blocks),
        ], [72, 88, 104], 8),
        StatusLayout::Stat64 => (96, vec![
            (0, 8, device), (12, 4, inode), (16, 4, mode), (20, 4, links), (24, 4, owner),
            (28, 4, owner), (44, 8, size), (52, 4, block_size), (56, 8, blocks), (88, 8, inode),
        ], [64, 72, 80], 4),
        StatusLayout::Statx => (256, vec![
            (0, 4, StatxFlags::BASIC_STATS.bits().into()), (4, 4, block_size), (16, 4, links),
            (20, 4, owner), (24, 4, owner), (28, 2, mode), (32, 8, inode), (40, 8, size),
            (48, 8, blocks), (136, 4, major.into()), (140, 4, minor.into()),
        ], [64, 112, 96], 8),
    };

    let times: [StatxTimestamp; 3] = [status.stx_atime, status.stx_mtime, status.stx_ctime];
    for (offset, time) in time_offsets.into_iter().zip(times) {
        fields.push((offset, time_bytes, time.tv_sec as u64));
        fields.push((offset + time_bytes, 4, time.tv_nsec.into()));
    }

    let mut bytes = vec![0; length];
    for (offset, width, value) in fields {
        bytes[offset..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    Ok(bytes)
}
