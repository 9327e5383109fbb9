//! Programs for other tools, with goals as labels or with open goals as errors.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::analysis::INPUT_PREFIX;
use crate::analysis::flow::Point;
use crate::goals::{ArmStyle, Criterion, ERROR_SLOT, Marker, Placer, Probe};
use crate::syntax::{Edits, Kind, Program};

const ERROR: &str = "reach_error";
/// The program's own errors must not look like goals to a verifier.
const OWN_ERROR: &str = "original_reach_error";

/// What a program for CBMC calls in the place of `__VERIFIER_nondet_`, whatever types it declares.
pub const MODEL_CHECKED_INPUT: &str = "__suitecov_input_";

/// Text in place of probes.
struct GoalTexts {
    /// A label or a call for some slots. Other goals get nothing.
    statements: HashMap<u32, String>,
    /// The functions that have any. The others stay as they are.
    functions: HashSet<String>,
    /// What each of those functions must declare for them.
    declaration: &'static str,
    /// For a slot whose mark may stand only once, the number of its places that come before that one.
    places_to_pass: RefCell<HashMap<u32, isize>>,
}

impl GoalTexts {
    fn new<'a>(
        marks: impl Iterator<Item = (&'a Probe, String)>,
        declaration: &'static str,
    ) -> GoalTexts {
        let (statements, functions) = marks
            .map(|(probe, statement)| ((probe.slot, statement), probe.goal.function.clone()))
            .unzip();

        GoalTexts {
            statements,
            functions,
            declaration,
            places_to_pass: RefCell::default(),
        }
    }
}

impl Marker for GoalTexts {
    fn statement(&self, slot: u32) -> String {
        if let Some(places) = self.places_to_pass.borrow_mut().get_mut(&slot) {
            *places -= 1;
            if *places != -1 {
                return String::new();
            }
        }
        self.statements.get(&slot).cloned().unwrap_or_default()
    }

    /// Calls need no GNU C, which not every tool reads. A label does.
    fn as_expression(&self, statements: &str) -> String {
        if statements.contains(':') {
            format!("({{ {statements} }})")
        } else {
            statements.trim_end_matches(';').replace(';', ", ")
        }
    }

    fn arm_style(&self) -> ArmStyle {
        ArmStyle::Comma
    }
}

impl Program {
    fn mark<'a>(&'a self, criterion: &Criterion, marks: &'a GoalTexts) -> Edits<'a> {
        let mut placer = Placer::new(self, marks);

        for function in &self.functions {
            let name = self.tokens.string(function.name);
            let mut entry_code = marks.declaration.to_owned();
            if criterion.is_call() && name == criterion.error_function() {
                entry_code += &marks.statement(ERROR_SLOT);
            }

            // A function without marks is walked too, so that the slots stay the same.
            let edits_before = placer.edits.len();
            placer.place(criterion, function, &entry_code);
            if !marks.functions.contains(&name) {
                placer.edits.truncate(edits_before);
            }
        }
        placer.edits
    }

    /// Puts a label with the given name at each of some goals. A line may have several places, and a
    /// label only one, so it gets the first that control can pass.
    pub fn label(&self, criterion: &Criterion, goals: &[(&Probe, &str)]) -> Vec<u8> {
        let labels = goals
            .iter()
            .map(|&(probe, name)| (probe, format!("{name}:;")));
        let marks = GoalTexts::new(labels, "");

        for (probe, _) in goals.iter().filter(|(probe, _)| probe.points.len() > 1) {
            let first = probe
                .points
                .iter()
                .position(|&point| !self.is_before_endless_loop(point));
            marks
                .places_to_pass
                .borrow_mut()
                .insert(probe.slot, first.unwrap_or(0) as isize);
        }
        self.mark(criterion, &marks).apply("")
    }

    /// Whether a point is before `while (1)`, whose mark stands where the loop is not entered.
    fn is_before_endless_loop(&self, point: Point) -> bool {
        let tokens = &self.tokens;
        let Point::Before(at) = point else {
            return false;
        };
        tokens.is(at, "while")
            && tokens.kind(at + 2) == Some(Kind::Number)
            && tokens.is(at + 3, ")")
    }

    /// Makes each of some goals, and nothing else, a call of `reach_error`.
    pub fn annotate(&self, criterion: &Criterion, open: &[&Probe]) -> Vec<u8> {
        if !open.is_empty() && *criterion == Criterion::error() {
            return self.text().to_vec();
        }

        let calls = open.iter().map(|&probe| (probe, format!("{ERROR}();")));
        let marks = GoalTexts::new(calls, "extern void reach_error(void);");
        let mut edits = self.mark(criterion, &marks);
        for at in self.tokens.occurrences(ERROR) {
            edits.replace(at, OWN_ERROR);
        }

        [edits.apply(""), self.error_definitions().into_bytes()].concat()
    }

    /// Defines `reach_error`, and the program's own under its new name if that is only declared.
    fn error_definitions(&self) -> String {
        // A verifier sees a violation in an assertion, and none in `abort`.
        let call = |name: &str, parameters: &str, arguments: &str| match self.declaration(name) {
            Some(_) => format!("{{ {name}({arguments}); }}"),
            None => format!("{{ extern void {name}({parameters}); {name}({arguments}); }}"),
        };
        let failure = call(
            "__assert_fail",
            "const char *, const char *, unsigned int, const char *",
            r#""0", "annotated", 0, "reach_error""#,
        );
        let mut text = format!("void {ERROR}(void) {failure}\n");

        if self.first_mention(ERROR).is_some() && !self.defines(ERROR) {
            let result = match self.declaration(ERROR) {
                Some((declaration, _)) => declaration.type_words.join(" "),
                None if self.is_declared_in_block(ERROR) => "void".to_owned(),
                None => "int".to_owned(),
            };
            text += &format!("{result} {OWN_ERROR}() {}\n", call("abort", "void", ""));
        }
        text
    }

    /// Makes each of some goals a point for CBMC to cover. The `prelude` defines the functions that
    /// take the place of the harness's inputs, under names that begin with [`MODEL_CHECKED_INPUT`].
    /// Each call gets a first argument of 0, so that they can be variadic: some tasks pass a name.
    pub fn for_model_checker(
        &self,
        criterion: &Criterion,
        open: &[&Probe],
        is_input: impl Fn(&str) -> bool,
        prelude: &str,
    ) -> Vec<u8> {
        const COVER: &str = "__CPROVER_cover(1)";
        let marks = GoalTexts::new(open.iter().map(|&probe| (probe, format!("{COVER};"))), "");
        let mut edits = self.mark(criterion, &marks);

        for at in self.body_tokens().filter(|&at| self.is_callee(at)) {
            let name = self.tokens.string(at);
            let is_target = criterion.is_call() && name == criterion.error_function();
            if is_input(&name) && !self.defines(&name) {
                let has_arguments = !self.tokens.is(at + 2, ")");
                edits.replace(at, name.replace(INPUT_PREFIX, MODEL_CHECKED_INPUT));
                edits.replace(at + 1, if has_arguments { "(0, " } else { "(0" });
            } else if is_target && !self.defines(&name) {
                edits.replace(at, format!("({COVER}, {name}"));
                edits.replace(self.tokens.partner(at + 1), "))");
            }
        }

        // Tasks that come from CBMC's users declare its built-in functions in their own way. CBMC
        // gives up on threads that share pointers, so it must not see any start.
        let is_cbmcs = |&at: &usize| {
            self.tokens.spelling(at).starts_with(b"__CPROVER_")
                || self.tokens.is(at, "pthread_create")
        };
        for at in (0..self.tokens.len()).filter(is_cbmcs) {
            edits.replace(at, format!("original{}", self.tokens.string(at)));
        }
        edits.apply(prelude)
    }
}
