//! Programs for the unit tests, in which a statement such as `A;` marks a place.

use std::collections::BTreeMap;

use super::flow::Point;
use crate::syntax::{Detail, Program, Source};

pub fn parse(text: &str) -> Program {
    let source = Source::new(text.as_bytes(), "p.c");
    Program::parse(&source, None, None, Detail::Operators).unwrap()
}

/// The place of each statement that is one capital letter.
pub fn marks(program: &Program) -> BTreeMap<char, Point> {
    let mut marks = BTreeMap::new();
    for at in program.body_tokens() {
        if let [letter @ b'A'..=b'Z'] = program.tokens.spelling(at) {
            marks.insert(char::from(*letter), Point::Before(at));
        }
    }
    marks
}
