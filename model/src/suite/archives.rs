//! Recognises archives that are not read, so that a message can name them as the cause.

/// For each format: the offset of its signature, the signature, and its name.
const SIGNATURES: [(usize, &[u8], &str); 7] = [
    (0, b"\x1f\x8b", "gzip (.tar.gz)"),
    (0, b"\xfd7zXZ\0", "xz (.tar.xz)"),
    (0, b"BZh", "bzip2 (.tar.bz2)"),
    (0, b"\x28\xb5\x2f\xfd", "Zstandard (.tar.zst)"),
    (0, b"7z\xbc\xaf\x27\x1c", "7z"),
    (0, b"Rar!", "RAR"),
    (257, b"ustar", "tar"),
];

const ENDINGS: [&str; 9] = ["zip", "tar", "gz", "tgz", "xz", "bz2", "zst", "7z", "rar"];

/// The format of the archive that starts with these bytes, unless it is a zip or no archive.
pub fn format_of(head: &[u8]) -> Option<&'static str> {
    let found = SIGNATURES.iter().find(|(offset, signature, _)| {
        head.get(*offset..)
            .is_some_and(|rest| rest.starts_with(signature))
    });
    found.map(|(_, _, name)| *name)
}

/// Whether a name is that of an archive, zips included.
pub fn has_ending(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ENDINGS.contains(&ending.to_ascii_lowercase().as_str()))
}
