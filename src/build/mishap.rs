//! Tells a compiler that the machine has failed from one that rejects the program.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::stop::ENDING_SIGNALS;

/// The C library's words for a full disk, and for a `fork` that is refused.
const SHORTAGES: [&str; 3] = [
    "No space left on device",
    "Disk quota exceeded",
    "Resource temporarily unavailable",
];

/// What befell a tool that failed, if another try may go better.
pub fn find(status: ExitStatus, messages: &str) -> Option<String> {
    // A wrapper script passes on the signal of its child in its own status.
    let signal = status.signal().or(status.code().map(|code| code - 128));
    if let Some((number, _)) = ENDING_SIGNALS
        .iter()
        .find(|(number, _)| Some(*number) == signal)
    {
        return Some(format!("it died of signal {number}"));
    }
    // Lines of the program are quoted with an indent.
    let mut lines = messages.lines().filter(|line| !line.starts_with(' '));
    lines.find(|line| tells_of_mishap(line)).map(str::to_owned)
}

fn tells_of_mishap(line: &str) -> bool {
    let Some((speaker, words)) = line.split_once(": ") else {
        return false;
    };
    // The assembler and cc1 speak of the place that they had reached, so that must be allowed here.
    let is_shortage = !words.contains("#error")
        && SHORTAGES
            .iter()
            .any(|shortage| words.trim_end_matches('\'').ends_with(shortage));
    let part_was_ended = ENDING_SIGNALS.iter().any(|(number, name)| {
        // As gcc, collect2 and clang put it.
        words.contains(&format!("error: {name} signal terminated program "))
            || words.contains(&format!(" terminated with signal {number} ["))
            || words.ends_with(&format!("unable to execute command: {name}"))
    });
    is_shortage || part_was_ended && !speaker.contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_not_excused_by_its_own_words_or_by_a_crash() {
        let failed = ExitStatus::from_raw(1 << 8);
        for (messages, is_mishap) in [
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
            assert_eq!(find(failed, messages).is_some(), is_mishap, "{messages}");
        }
        assert_eq!(find(ExitStatus::from_raw(libc::SIGSEGV), ""), None);
    }
}
