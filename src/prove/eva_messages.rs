//! Reads what Eva says about a model. A warning that is not known here counts against the proofs.

use instrument::{GOAL_REPORT, HAZARD_REPORT, ModelLine};
use model::support::text;

use super::findings::{Findings, MODEL_FILE};

/// One message, such as `[eva:alarm] model.i:7: Warning: division by zero.`
struct EvaMessage<'a> {
    /// The plug-in, and the category if there is one.
    source: &'a str,
    line: Option<ModelLine>,
    /// The rest, with single spaces between its words.
    text: String,
}

/// The file and the line in a word such as `model.i:7:`.
fn place_in(word: &str) -> Option<(&str, ModelLine)> {
    let (file, line) = word.strip_suffix(':')?.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// Splits the output into messages. Each begins with a bracket, and its further lines are indented.
fn messages(output: &str) -> impl Iterator<Item = EvaMessage<'_>> {
    output.split("\n[").map(|whole| {
        let (source, rest) = whole.split_once(']').unwrap_or(("", whole));
        let mut words = rest.split_whitespace().peekable();

        // A place in any other file is no line of the model, but must not hide what follows it.
        let place = words.peek().and_then(|word| place_in(word));
        let line = place.and_then(|(file, line)| file.ends_with(MODEL_FILE).then_some(line));
        let text: Vec<&str> = words.skip(usize::from(place.is_some())).collect();

        EvaMessage {
            source: source.trim_start_matches('['),
            line,
            text: text.join(" "),
        }
    })
}

impl EvaMessage<'_> {
    fn is_complaint(&self) -> bool {
        let kinds = [
            "Warning:",
            "User Error:",
            "Error:",
            "Failure:",
            "syntax error",
        ];
        kinds.iter().any(|kind| self.text.starts_with(kind))
    }

    /// The word that follows some words at its start.
    fn word_after(&self, start: &str) -> Option<&str> {
        let word = self.text.strip_prefix(start)?.split(' ').next()?;
        Some(word.trim_end_matches('.'))
    }

    /// The number that it shows, if it reports the call of a function.
    fn argument_of<T: std::str::FromStr>(&self, function: &str) -> Option<T> {
        let argument = self.text.strip_prefix(function)?.strip_prefix(": {")?;
        argument.strip_suffix('}')?.parse().ok()
    }

    /// The type of a parameter, if it says that the argument is a pointer of another type.
    fn parameter_given_a_pointer(&self) -> Option<&str> {
        let types = self.text.strip_prefix("Warning: expected '")?;
        let (parameter, rest) = types.split_once("' but got argument of type '")?;
        rest.split('\'').next()?.contains('*').then_some(parameter)
    }

    fn quoted(&self) -> String {
        text::quoted(&text::shortened(&self.text, 160))
    }
}

impl Findings {
    /// Reads the output of a run of Eva. The error is a message that casts doubt on all of it.
    pub fn of_eva(output: &str) -> Result<Findings, String> {
        let mut findings = Findings::default();
        for message in messages(output) {
            findings.add(&message).ok_or_else(|| message.quoted())?;
        }
        findings.with_sign_of_life()
    }

    /// Gives `None` for a message that it cannot place.
    fn add(&mut self, message: &EvaMessage) -> Option<()> {
        // The kernel speaks for Eva when a write has no valid target.
        let is_from_eva = message.source.split(':').next() == Some("eva")
            || message
                .text
                .starts_with("Warning: all target addresses were invalid");
        let unprototyped = (message.word_after("Warning: Calling undeclared function "))
            .or_else(|| message.word_after("Warning: Calling function "));

        if message.text.starts_with(GOAL_REPORT) {
            self.reached.insert(message.argument_of(GOAL_REPORT)?);
        } else if message.text.starts_with(HAZARD_REPORT) {
            self.hazards.insert(message.argument_of(HAZARD_REPORT)?);
        } else if let Some(name) = message.word_after("using specification for function ") {
            self.without_body.insert(name.to_owned());
        } else if let Some(name) = unprototyped {
            self.without_prototype.insert(name.to_owned());
        } else if message.source == "kernel:typing:int-conversion" {
            self.converts_pointers = true;
        } else if message.source == "eva:signed-overflow" {
            self.overflows.insert(message.line?);
        } else if message
            .text
            .starts_with("Warning: Unspecified sequence with side effect")
        {
            // Eva has an alarm if it comes there and the accesses overlap.
        } else if message.text.starts_with("Warning: block-level typedefs") {
            // A program has a model only if its typedefs mean the same outside their functions.
        } else if let Some(parameter) = message.parameter_given_a_pointer() {
            // Frama-C converts the argument as in an assignment, and so does a compiler.
            self.converts_pointers |= !parameter.contains('*') && parameter != "_Bool";
        } else if message.text.starts_with("Warning: Clobber list contains") {
            // Assembly is a hazard, so every path ends before it.
        } else if message.is_complaint() {
            self.alarms.insert(message.line.filter(|_| is_from_eva)?);
        }
        Some(())
    }
}

/// The message that best says why a run has failed.
pub fn cause_of_failure(output: &str) -> String {
    let is_error =
        |message: &EvaMessage| message.is_complaint() && !message.text.starts_with("Warning");
    let error = messages(output).find(is_error);
    let last_line = || text::quoted(output.lines().last().unwrap_or_default());
    error.map_or_else(last_line, |error| error.quoted())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFE: &str = "\n[eva] model.i:2: Frama_C_show_each_hazard: {0}\n";

    #[test]
    fn messages_are_read_across_their_lines() {
        let output = "[kernel] Parsing model.i (no preprocessing)\n\
            [kernel:typing:no-proto] model.i:3: Warning: \n  Calling function f that is declared\n\
            [eva] model.i:4: Frama_C_show_each_goal: {12}\n\
            [eva] /tmp/a/model.i:5: \n  Frama_C_show_each_hazard: {5}\n\
            [eva] using specification for function abort\n\
            [eva:signed-overflow] model.i:6: Warning: 2's complement assumed for overflow\n\
            [eva:alarm] model.i:7: Warning: \n  out of bounds read. assert \\valid_read(a[1]);\n\
            [eva] model.i:8: Warning: something new";

        let expected = Findings {
            reached: [12].into(),
            hazards: [5].into(),
            alarms: [7, 8].into(),
            overflows: [6].into(),
            without_prototype: ["f".to_owned()].into(),
            without_body: ["abort".to_owned()].into(),
            converts_pointers: false,
        };
        assert_eq!(Findings::of_eva(&format!("{output}{LIFE}")), Ok(expected));
        assert!(Findings::of_eva(output).is_err());
    }

    #[test]
    fn a_message_that_cannot_be_placed_voids_the_run() {
        for message in [
            "[eva:alarm] Warning: somewhere",
            "[eva:alarm] other.h:3: Warning: elsewhere",
            "[kernel] model.i:3: Warning: Too many initializers",
            "[eva] model.i:4: Frama_C_show_each_goal: {1; 2}",
        ] {
            assert!(
                Findings::of_eva(&format!("{message}{LIFE}")).is_err(),
                "{message}"
            );
        }
    }
}
