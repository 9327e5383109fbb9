//! Reads the reports of AddressSanitizer and UndefinedBehaviorSanitizer.

use model::coverage::Ending;
use model::support::text;

use crate::build::diagnostics;
use crate::replay::Observation;

/// What AddressSanitizer calls the faults that show only that the machine is finite.
const EXHAUSTIONS: [&str; 6] = [
    "stack-overflow",
    "requested allocation size",
    "allocator is out of memory",
    "out of memory",
    "calloc parameters overflow",
    "failed to",
];
/// The words by which UndefinedBehaviorSanitizer tells of a signed result that is out of range.
const OUT_OF_RANGE: &str = "cannot be represented in type";

/// The words by which it tells of an access outside any object.
const INVALID_ACCESSES: [&str; 3] = [
    "out of bounds for type",
    "load of null pointer",
    "store to null pointer",
];

/// The rule of C that a test has broken, told apart as SV-COMP's properties do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    /// The result of a signed operation is out of range.
    Overflow,
    /// An access is outside any live object.
    InvalidAccess,
    InvalidFree,
    /// It is any other undefined behaviour, such as a division by zero.
    Other,
    /// The stack or the heap is used up, which breaks no rule.
    Exhaustion,
}

/// A line of a source file, as a sanitizer names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// The report with which a sanitizer ended a test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub description: String,
    /// AddressSanitizer's name for the fault, if the report is its.
    pub address_error: Option<String>,
    /// What tells it from a fault elsewhere in the same build, in a report without source lines too.
    pub spot: String,
    /// The places of the calls that were active, innermost first, as far as the report has them.
    pub stack: Vec<SourceLine>,
}

impl Fault {
    /// Whether a sanitizer may have ended a test. In any other run, a report is the program's own output.
    pub fn may_have_ended(observation: &Observation) -> bool {
        matches!(observation.ending, Ending::ImmediateExit | Ending::Signal)
    }

    /// Finds the report in the captured output of a test.
    pub fn of(observation: &Observation) -> Option<Fault> {
        if !Fault::may_have_ended(observation) {
            return None;
        }
        Fault::parse(&String::from_utf8_lossy(&observation.output))
    }

    fn parse(output: &str) -> Option<Fault> {
        let lines: Vec<&str> = output.lines().collect();
        (0..lines.len()).rev().find_map(|at| {
            undefined_behaviour(lines[at]).or_else(|| address_error(lines[at], &lines[at + 1..]))
        })
    }
}

fn undefined_behaviour(line: &str) -> Option<Fault> {
    let (place, what) = line.split_once(": runtime error: ")?;
    let kind = if what.contains(OUT_OF_RANGE) {
        FaultKind::Overflow
    } else if INVALID_ACCESSES.iter().any(|words| what.contains(words)) {
        FaultKind::InvalidAccess
    } else {
        FaultKind::Other
    };

    Some(Fault {
        kind,
        description: text::shortened(what, 200),
        address_error: None,
        spot: place
            .rsplit_once(':')
            .map_or(place, |(line, _)| line)
            .to_owned(),
        stack: Vec::from_iter(source_line(place)),
    })
}

fn address_error(line: &str, following: &[&str]) -> Option<Fault> {
    let (_, report) = line.split_once("ERROR: AddressSanitizer: ")?;
    let name = report.split(" on ").next()?;
    let name = name.split([':', '(']).next()?.trim_end();

    let kind = if EXHAUSTIONS.iter().any(|words| name.starts_with(words)) {
        FaultKind::Exhaustion
    } else if name.starts_with("attempting") {
        FaultKind::InvalidFree
    } else if name.ends_with("param-overlap") || name == "FPE" {
        FaultKind::Other
    } else {
        FaultKind::InvalidAccess
    };

    // Later stacks of the report tell where the object was made and freed.
    let is_frame = |line: &&&str| line.trim_start().starts_with('#');
    let frames = following.iter().skip_while(|line| !is_frame(line));
    let frames = frames.take_while(is_frame);
    let own_frame = frames.clone().find(|frame| !frame.contains(".so"));
    let offset = own_frame.and_then(|frame| frame.rsplit_once("+0x"));
    let places = frames.filter_map(|frame| {
        let (_, function_and_place) = frame.split_once(" in ")?;
        source_line(function_and_place.split_once(' ')?.1)
    });

    Some(Fault {
        kind,
        description: format!("AddressSanitizer: {}", text::shortened(name, 100)),
        address_error: Some(name.to_owned()),
        spot: offset.map_or("", |(_, offset)| offset).to_owned(),
        stack: places.collect(),
    })
}

/// Reads `FILE:LINE` or `FILE:LINE:COLUMN`. The column is that of the text with probes.
fn source_line(place: &str) -> Option<SourceLine> {
    let (file, line) = diagnostics::file_and_line(place)?;
    let file = file.to_owned();
    Some(SourceLine { file, line })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_report_has_its_kind() {
        use FaultKind::*;

        let undefined = |what| format!("p.c:3:9: runtime error: {what}");
        let address = |what| format!("==7==ERROR: AddressSanitizer: {what}");
        for (report, kind) in [
            (
                undefined("negation of -2147483648 cannot be represented in type 'int'"),
                Overflow,
            ),
            (
                undefined("index 4 out of bounds for type 'int [4]'"),
                InvalidAccess,
            ),
            (undefined("division by zero"), Other),
            (
                address("heap-use-after-free on address 0x10"),
                InvalidAccess,
            ),
            (
                address("attempting double-free on 0x10 in thread T0:"),
                InvalidFree,
            ),
            (address("stack-overflow on address 0x10"), Exhaustion),
            (
                address("requested allocation size 0xffff (0x800 after"),
                Exhaustion,
            ),
        ] {
            assert_eq!(Fault::parse(&report).unwrap().kind, kind, "{report}");
        }
        assert_eq!(Fault::parse("an error of the program's own"), None);
    }

    #[test]
    fn the_stack_is_that_of_the_access() {
        let report = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x10
WRITE of size 4
    #0 0x1 in memset (/lib/libasan.so.8+0x4)
    #1 0x2 in fill /a b/p.c:12
    #2 0x3 in main p.c:20:7

allocated by thread T0 here:
    #0 0x4 in main p.c:18";

        let stack = Fault::parse(report).unwrap().stack;
        let places: Vec<_> = stack.iter().map(|at| (&*at.file, at.line)).collect();
        assert_eq!(places, [("/a b/p.c", 12), ("p.c", 20)]);
    }
}
