//! Compares packed functions, and attributes each difference to one of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use crate::coverage::{Counts, Goal, TESTCOV_EXECUTABLE, Task};
use crate::program::{Packed, TESTS, index_of};
use crate::replay;
use crate::rewriting::{self, Rewriting};
use crate::toolchain::{Folder, Outputs, PROGRAM, Toolchain};
use crate::tree::Node;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    /// suitecov's goals and coverage against TestCov's, under gcc.
    TestCov(Goal),
    /// The output of a rewritten program against that of the plain one.
    Output(Rewriting),
    /// The rows of tests that are replayed in place against those of forked ones.
    InPlace,
}

impl Comparison {
    /// Every comparison, with its name.
    pub fn all() -> Vec<(String, Comparison)> {
        let goals = Goal::ALL.map(|(name, goal)| (format!("testcov-{name}"), Self::TestCov(goal)));
        let outputs =
            Rewriting::ALL.map(|(name, how)| (format!("output-{name}"), Self::Output(how)));
        let in_place = ("in-place".to_owned(), Self::InPlace);
        goals.into_iter().chain(outputs).chain([in_place]).collect()
    }

    /// Whether differences are only counted. Probes cannot follow gcov in everything.
    pub fn is_measurement(self) -> bool {
        matches!(self, Self::TestCov(Goal::Conditions | Goal::Statements))
    }
}

/// What a comparison says of one function.
#[derive(Debug, Clone)]
pub enum Verdict {
    /// The number is that of the goals compared.
    Same(usize),
    Different(String),
    /// There is no oracle: the compiler or TestCov fails on it, or TestCov changes its meaning.
    Incomparable(String),
}

/// Why a whole program gave no verdicts.
enum Failure {
    Product(String),
    /// TestCov fails, or the compiler does on the plain program.
    Oracle(String),
}

/// Compares programs under one toolchain.
pub struct Comparer {
    toolchain: Toolchain,
    folder: Folder,
    /// The outputs of each text that has run, since several comparisons need the same.
    outputs: RefCell<HashMap<String, Result<Outputs, String>>>,
    /// The preprocessor's output for each packed program.
    preprocessed: RefCell<HashMap<String, String>>,
}

impl Comparer {
    pub fn new(toolchain: Toolchain) -> Comparer {
        Comparer {
            toolchain,
            folder: Folder::new(),
            outputs: RefCell::default(),
            preprocessed: RefCell::default(),
        }
    }

    /// One verdict for each function.
    pub fn compare(&self, comparison: Comparison, bodies: &[&Node]) -> Vec<Verdict> {
        if bodies.is_empty() {
            return Vec::new();
        }

        let program = Packed::new(bodies);
        let verdicts = match comparison {
            Comparison::TestCov(goal) => self.coverage(goal, &program),
            Comparison::Output(how) => self.output(how, &program),
            Comparison::InPlace => self.in_place(&program),
        };
        verdicts.unwrap_or_else(|failure| self.attribute(comparison, bodies, &program, &failure))
    }

    /// Finds the functions that made a whole program fail, and compares the others without them.
    fn attribute(
        &self,
        comparison: Comparison,
        bodies: &[&Node],
        program: &Packed,
        failure: &Failure,
    ) -> Vec<Verdict> {
        let (Failure::Product(messages) | Failure::Oracle(messages)) = failure;
        let verdict = |message: &str| match failure {
            Failure::Product(_) => Verdict::Different(message.to_owned()),
            Failure::Oracle(_) => Verdict::Incomparable(message.to_owned()),
        };

        let blamed = blamed(program, messages);
        if blamed.is_empty() && bodies.len() == 1 {
            return vec![verdict(messages)];
        }
        if blamed.is_empty() {
            let halves = bodies.chunks(bodies.len().div_ceil(2));
            return halves
                .flat_map(|half| self.compare(comparison, half))
                .collect();
        }

        let others: Vec<&Node> = (0..bodies.len())
            .filter(|index| !blamed.contains_key(index))
            .map(|index| bodies[index])
            .collect();
        let mut verdicts = self.compare(comparison, &others);
        for (index, message) in blamed {
            verdicts.insert(index, verdict(message));
        }
        verdicts
    }

    fn output(&self, rewriting: Rewriting, program: &Packed) -> Result<Vec<Verdict>, Failure> {
        let expected = self.plain_outputs(program)?;
        let preprocessed = self.preprocess(program);
        let rewritten = rewriting.apply(&program.text, &preprocessed, self.toolchain.compiler);
        let found = rewritten.and_then(|text| self.run(&text));
        let found = found.map_err(Failure::Product)?;
        if found.len() < expected.len() || found.iter().any(|lines| lines.len() < TESTS.len()) {
            return Err(Failure::Product(
                "the rewritten program ends early".to_owned(),
            ));
        }

        let verdict = |(expected, found): (&Vec<String>, &Vec<String>)| {
            let test = (0..TESTS.len()).find(|&test| expected[test] != found[test]);
            test.map_or(Verdict::Same(0), |test| {
                Verdict::Different(format!(
                    "with the inputs {:?} it prints `{}` in place of `{}`",
                    TESTS[test], found[test], expected[test]
                ))
            })
        };
        Ok(expected.iter().zip(&found).map(verdict).collect())
    }

    fn coverage(&self, goal: Goal, program: &Packed) -> Result<Vec<Verdict>, Failure> {
        let task = Task::new(program, goal, self.toolchain.bits);
        let ours = task.suitecov().or_else(|messages| {
            // It is no fault of suitecov if the compiler fails on the plain program too.
            self.plain_outputs(program)?;
            Err(Failure::Product(messages))
        })?;
        let theirs = task.testcov().map_err(Failure::Oracle)?;

        let verdict = |(ours, theirs): (&Counts, &Counts)| match ours == theirs {
            true => Verdict::Same(ours.goals),
            false => Verdict::Different(format!(
                "the tests cover {:?} of {} goals, and in TestCov {:?} of {}",
                ours.covered, ours.goals, theirs.covered, theirs.goals
            )),
        };
        let mut verdicts: Vec<Verdict> = ours.iter().zip(&theirs).map(verdict).collect();

        // Where TestCov's labels change what a function computes, its coverage proves nothing.
        if ours != theirs {
            let labelled = task.folder.outputs_of(TESTCOV_EXECUTABLE);
            let labelled = labelled.map_err(Failure::Oracle)?;
            for (index, plain) in self.plain_outputs(program)?.iter().enumerate() {
                if *plain != labelled[index] {
                    verdicts[index] =
                        Verdict::Incomparable("TestCov changes its output".to_owned());
                }
            }
        }
        Ok(verdicts)
    }

    fn in_place(&self, program: &Packed) -> Result<Vec<Verdict>, Failure> {
        let rows = replay::rows_both_ways(program, self.toolchain).or_else(|messages| {
            self.plain_outputs(program)?;
            Err(Failure::Product(messages))
        })?;

        // A row is of the whole program, which is halved until the function at fault is found.
        match rows
            .in_place
            .iter()
            .zip(&rows.forked)
            .find(|(one, other)| one != other)
        {
            Some((one, other)) => Err(Failure::Product(format!("in place {one}, forked {other}"))),
            None => Ok(vec![Verdict::Same(0); program.functions()]),
        }
    }

    fn plain_outputs(&self, program: &Packed) -> Result<Outputs, Failure> {
        let outputs = self.run(&self.preprocess(program));
        let outputs = outputs.map_err(Failure::Oracle)?;
        assert_eq!(outputs.len(), program.functions());
        Ok(outputs)
    }

    fn preprocess(&self, program: &Packed) -> String {
        let mut known = self.preprocessed.borrow_mut();
        let preprocess = || {
            let text = rewriting::for_preprocessor(&program.text);
            self.folder.preprocess(self.toolchain, &text)
        };
        let entry = known.entry(program.text.clone());
        entry.or_insert_with(preprocess).clone()
    }

    fn run(&self, text: &str) -> Result<Outputs, String> {
        let mut known = self.outputs.borrow_mut();
        let run = || self.folder.outputs(self.toolchain, text, "");
        known.entry(text.to_owned()).or_insert_with(run).clone()
    }
}

/// The functions that a tool's messages find fault with, each with the first such message.
fn blamed<'a>(program: &Packed, messages: &'a str) -> BTreeMap<usize, &'a str> {
    let mut blamed = BTreeMap::new();
    let mut named_by_gcc = None;
    for message in messages.lines() {
        if let Some((_, name)) = message.split_once("In function '") {
            named_by_gcc = index_of(name.trim_end_matches("':"));
        }

        // Clang says this when it crashes.
        if let Some((_, name)) = message.split_once("Generating code for declaration '") {
            let index = index_of(name.trim_end_matches('\''));
            blamed.extend(index.map(|index| (index, "clang crashes")));
        }

        let by_name = named_by_gcc.filter(|_| message.contains(" error: "));
        let by_line = line_of(message).and_then(|line| program.function_at(line));
        if let Some(index) = by_name.or(by_line) {
            blamed.entry(index).or_insert(message);
        }
    }
    blamed
}

/// The line of the packed program that a message complains of.
fn line_of(message: &str) -> Option<usize> {
    if message.contains(" note: ") || message.contains(" warning: ") {
        return None;
    }
    let position = message.strip_prefix(PROGRAM)?;
    position.split(':').nth(1)?.parse().ok()
}
