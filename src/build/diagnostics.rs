//! Reads what compilers and linkers say. No other module looks into their output.

use std::collections::HashSet;

use model::stop::ENDING_SIGNALS;
use model::support::text;
use sandbox::process::{ChildEnding, Finished};

/// How a line ends that tells of a full disk, a `fork` that is refused, or a lack of descriptors.
/// The last two are the dynamic loader's and the linker's words for that lack.
const SHORTAGES: [&str; 7] = [
    "No space left on device",
    "Disk quota exceeded",
    "Resource temporarily unavailable",
    "Too many open files",
    "Too many open files in system",
    "cannot open shared object file: Error 24",
    "out of file descriptors. Try using fewer objects/archives",
];

/// The ways in which tools say that a file is missing.
const NOT_FOUND: [&str; 5] = [
    "No such file",
    "not found",
    "cannot find",
    "cannot open",
    "unable to find",
];

const SANITIZER_FILES: [&str; 5] = ["libclang_rt", "libasan", "libubsan", "-lasan", "-lubsan"];
const C_LIBRARY_FILES: [&str; 11] = [
    "bits/libc-header-start.h",
    "bits/wordsize.h",
    "gnu/stubs-32.h",
    "asm/errno.h",
    "sys/cdefs.h",
    "crt1.o",
    "crti.o",
    "crtbegin.o",
    "crtbeginS.o",
    "-lgcc",
    "cannot find -lc",
];

/// A part of a toolchain that is often a package of its own.
pub enum MissingLibrary {
    Sanitizers,
    C,
}

/// The first lines of a tool's messages.
pub fn excerpt(messages: &str) -> String {
    let is_relevant = |line: &&str| !line.contains("-fpermissive' is valid");
    let first_lines = messages.lines().filter(is_relevant).take(24);

    let shortened: Vec<_> = first_lines.map(|line| text::shortened(line, 400)).collect();
    shortened.join("\n")
}

fn has_any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}

/// A tool's own lines. Those that quote the program have an indent.
fn own_lines(messages: &str) -> impl Iterator<Item = &str> {
    messages.lines().filter(|line| !line.starts_with(' '))
}

pub fn is_out_of_memory(messages: &str) -> bool {
    own_lines(messages).any(|line| has_any(line, &["out of memory", "memory exhausted"]))
}

/// Whether a tool could not open a file. The assemblers do not say why.
pub fn is_denied_a_file(messages: &str) -> bool {
    let signs = [
        "Permission denied",
        "Error: file not found",
        "Could not find incbin file",
        "Could not find include file",
    ];
    own_lines(messages).any(|line| has_any(line, &signs))
}

/// The library whose absence made a tool fail, in which case the program is not at fault.
pub fn missing_library(messages: &str) -> Option<MissingLibrary> {
    let misses = |files: &[&str]| {
        let mut complaints = messages.lines().filter(|line| has_any(line, &NOT_FOUND));
        complaints.any(|line| has_any(line, files))
    };

    if misses(&SANITIZER_FILES) {
        Some(MissingLibrary::Sanitizers)
    } else {
        misses(&C_LIBRARY_FILES).then_some(MissingLibrary::C)
    }
}

/// The names that a linker says are undefined, in the words of ld, gold, lld or mold.
pub fn undefined_names(messages: &str) -> HashSet<&str> {
    messages.lines().filter_map(undefined_name).collect()
}

fn undefined_name(line: &str) -> Option<&str> {
    let signs = ["undefined reference to ", "undefined symbol: "];
    let (_, rest) = signs.iter().find_map(|words| line.split_once(words))?;

    // Early versions of mold name the object file first.
    let name = rest.rsplit(": ").next()?;
    Some(name.trim_matches(['`', '\'']))
}

/// The first line of `file` that a compiler's messages name, as in `file:12:5: error`.
pub fn first_line_named(messages: &str, file: &str) -> Option<u32> {
    let prefix = format!("{file}:");
    let mut after_each_mention = messages.split(&prefix).skip(1);
    after_each_mention.find_map(|rest| rest.split(':').next()?.parse().ok())
}

/// The file and the line of each error of a compiler or an assembler, as in `file:12:5: error: `.
pub fn rejected_lines(messages: &str) -> Vec<(&str, u32)> {
    own_lines(messages).filter_map(rejected_line).collect()
}

fn rejected_line(message: &str) -> Option<(&str, u32)> {
    let signs = [
        ": error: ",
        ": Error: ",
        ": fatal error: ",
        ": internal compiler error: ",
    ];
    let (place, _) = signs.iter().find_map(|sign| message.split_once(sign))?;
    file_and_line(place)
}

/// Reads `FILE:LINE:COLUMN`, or `FILE:LINE` as the assembler and the sanitizers may write it.
pub fn file_and_line(place: &str) -> Option<(&str, u32)> {
    let split = |place| {
        let (before, number) = str::rsplit_once(place, ':')?;
        Some((before, number.parse().ok()?))
    };
    let (before, last) = split(place)?;
    split(before).or(Some((before, last)))
}

/// The files in the rule for `make` that a compiler writes under `-M`.
pub fn prerequisites(rule: &str) -> Option<Vec<String>> {
    let names = rule.strip_prefix("program:")?.replace("\\\n", " ");

    // No name holds a NUL, so that stands in for the spaces within names.
    let unescaped = |name: &str| {
        name.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    let names = names.replace("\\ ", "\0");
    let names = names
        .split([' ', '\n'])
        .filter(|name| !["", "-"].contains(name));
    Some(names.map(unescaped).collect())
}

/// What a compiler would do.
pub struct DriverPlan {
    /// The words of each command that it would run. A command that cannot be read has none.
    pub commands: Vec<Vec<String>>,
    /// Where gcc and `collect2` would look for a program before they try `PATH`.
    pub program_folders: Vec<String>,
}

/// Reads a compiler's answer to `-###`.
pub fn plan(messages: &str) -> DriverPlan {
    let commands = messages.lines().filter(|line| line.starts_with(' '));
    let lists = (messages.lines()).filter_map(|line| line.strip_prefix("COMPILER_PATH="));
    let folders = lists.flat_map(|list| list.split(':'));

    DriverPlan {
        commands: Vec::from_iter(commands.map(|line| shlex::split(line).unwrap_or_default())),
        program_folders: folders.map(str::to_owned).collect(),
    }
}

/// The fault of the machine that made a tool fail, such as a full disk or a kill from outside.
/// Another try may then succeed.
pub fn machine_fault(finished: &Finished) -> Option<String> {
    let signal = match finished.ending {
        ChildEnding::Signalled(signal) => signal,
        // A wrapper script passes on the signal of its child in its own status.
        ChildEnding::Exited(status @ 1..) => status - 128,
        _ => return None,
    };
    if ENDING_SIGNALS.iter().any(|(number, _)| *number == signal) {
        return Some(format!("it died of signal {signal}"));
    }

    let line = own_lines(&finished.stderr).find(|line| tells_of_machine_fault(line))?;
    Some(line.to_owned())
}

fn tells_of_machine_fault(line: &str) -> bool {
    let Some((prefix, words)) = line.split_once(": ") else {
        return false;
    };

    // The assembler and cc1 report a shortage at the place in the program that they had reached.
    // A signal is reported under the tool's own name.
    let starts_with_place = prefix.contains(':');
    tells_of_shortage(words) || !starts_with_place && tells_of_ending_signal(words)
}

fn tells_of_shortage(words: &str) -> bool {
    let unquoted = words.trim_end_matches('\'');
    let is_from_program = words.contains("#error");

    !is_from_program
        && SHORTAGES
            .iter()
            .any(|shortage| unquoted.ends_with(shortage))
}

/// Whether gcc, collect2 or clang says that a signal from outside has ended one of its parts.
fn tells_of_ending_signal(words: &str) -> bool {
    ENDING_SIGNALS.iter().any(|(number, name)| {
        words.contains(&format!("error: {name} signal terminated program "))
            || words.contains(&format!(" terminated with signal {number} ["))
            || words.ends_with(&format!("unable to execute command: {name}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_not_excused_by_its_own_words_or_by_a_crash() {
        let find = |ending, messages: &str| {
            let stderr = messages.to_owned();
            machine_fault(&Finished { ending, stderr })
        };
        let failed = ChildEnding::Exited(1);
        for (messages, is_fault) in [
            ("clang: error: unable to execute command: Killed", true),
            (
                "p.c:9:1: fatal error: error writing to -: No space left on device",
                true,
            ),
            (
                "gcc: fatal error: cannot execute 'cc1': vfork: Resource temporarily unavailable",
                true,
            ),
            (
                "/usr/bin/ld: cannot open linker script file libgcc_s.so: Too many open files",
                true,
            ),
            (
                "gcc: internal compiler error: Segmentation fault signal terminated program cc1",
                false,
            ),
            (
                "p.c:1:2: error: #error error: Killed signal terminated program cc1",
                false,
            ),
            ("p.c:1:2: error: #error No space left on device", false),
            (
                "p.c:3:5: error: expected ';'\n    3 | x // see: No space left on device",
                false,
            ),
        ] {
            assert_eq!(find(failed, messages).is_some(), is_fault, "{messages}");
        }
        assert_eq!(find(ChildEnding::Signalled(libc::SIGSEGV), ""), None);
    }
}
