//! The instrumenter, on any bytes. It may refuse them, but must not panic or move a line.
#![no_main]

use instrument::{Criterion, Detail, ProbeOptions, Program, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::new(bytes, "p.c");
    let lines = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
    for criterion in [Criterion::Branches, Criterion::Conditions, Criterion::Statements] {
        let Ok(program) = Program::parse(&source, None, None, Detail::of(&criterion)) else {
            continue;
        };
        let probed = program.probe(&ProbeOptions::new(criterion, true));
        assert_eq!(lines(&probed.text), lines(program.text()) + 2);
    }
});
