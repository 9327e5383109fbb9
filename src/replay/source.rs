//! Where a session gets its tests: a suite on disk, tests in memory, or a part of either.

use std::borrow::Cow;
use std::sync::Arc;

use model::error::Result;
use model::suite::{Inputs, Tests};

use super::encode::Encoder;

/// Tests that are numbered from zero. Several workers read from a source at once, and a test that
/// is started again is read again.
pub trait TestSource: Sync {
    fn count(&self) -> usize;

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>>;

    /// The name that reports give a test.
    fn name(&self, test: usize) -> Arc<str> {
        format!("test {}", test + 1).into()
    }

    fn input_count(&self, test: usize) -> u32 {
        self.inputs(test).map_or(0, |inputs| inputs.len() as u32)
    }

    /// Whether TestCov 3.7 would not take the test's file as a test.
    fn is_dropped_by_testcov(&self, _test: usize) -> bool {
        false
    }

    /// Replaces the contents of `out` by a test, laid out for the harness. A source overrides this
    /// to pass more than inputs, such as the mutant to switch on.
    fn encode(&self, test: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        encoder.encode(&*self.inputs(test)?, 0, out);
        Ok(())
    }
}

impl TestSource for Tests<'_> {
    fn count(&self) -> usize {
        self.list.len()
    }

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        Tests::inputs(self, test)
    }

    fn name(&self, test: usize) -> Arc<str> {
        self.list[test].name.clone()
    }

    fn input_count(&self, test: usize) -> u32 {
        self.list[test].inputs_given
    }

    fn is_dropped_by_testcov(&self, test: usize) -> bool {
        self.list[test].dropped_by_testcov.is_some()
    }
}

impl TestSource for &[Inputs] {
    fn count(&self) -> usize {
        self.len()
    }

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        Ok(Cow::Borrowed(&self[test]))
    }
}

/// Some tests of another source, numbered anew.
pub struct Subset<'a> {
    pub source: &'a dyn TestSource,
    /// The numbers that the tests have in `source`.
    pub tests: Vec<usize>,
}

impl TestSource for Subset<'_> {
    fn count(&self) -> usize {
        self.tests.len()
    }

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        self.source.inputs(self.tests[test])
    }

    fn name(&self, test: usize) -> Arc<str> {
        self.source.name(self.tests[test])
    }

    fn input_count(&self, test: usize) -> u32 {
        self.source.input_count(self.tests[test])
    }

    fn is_dropped_by_testcov(&self, test: usize) -> bool {
        self.source.is_dropped_by_testcov(self.tests[test])
    }

    fn encode(&self, test: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        self.source.encode(self.tests[test], encoder, out)
    }
}

/// The tests of another source, for a build whose harness takes a parameter or fuel with each.
pub struct Parameterised<'a> {
    pub source: &'a dyn TestSource,
    pub parameter_of: &'a (dyn Fn(usize) -> u32 + Sync),
    pub fuel: u32,
}

impl TestSource for Parameterised<'_> {
    fn count(&self) -> usize {
        self.source.count()
    }

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        self.source.inputs(test)
    }

    fn encode(&self, test: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        let parameter = (self.parameter_of)(test);
        encoder.encode_with_fuel(&*self.inputs(test)?, parameter, self.fuel, out);
        Ok(())
    }
}
