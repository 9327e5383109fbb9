//! Property files, which state the coverage criterion in FQL.

use std::path::{Path, PathBuf};

use instrument::Criterion;

use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::support::{files, text};

/// The criteria that users can name. Everything that lists criteria starts from here.
pub fn criteria() -> [Criterion; 4] {
    [
        Criterion::Branches,
        Criterion::error(),
        Criterion::Conditions,
        Criterion::Statements,
    ]
}

/// The criterion with this name, as `--goal` and reports spell it.
pub fn by_name(name: &str) -> Option<Criterion> {
    criteria()
        .into_iter()
        .find(|criterion| criterion.to_string() == name)
}

/// Reads a goal as the command line gives it: a criterion's name or a property file.
pub fn from_argument(argument: &Path) -> Result<Criterion> {
    // BenchExec passes `None` to CondTest's tools if there is no property.
    if argument.as_os_str() == "None" {
        return Ok(Criterion::Branches);
    }

    match argument.to_str().and_then(by_name) {
        Some(criterion) => Ok(criterion),
        None if argument.exists() => load(argument),
        None => {
            let names = criteria().map(|criterion| criterion.to_string()).join(", ");
            let cause = format!("no such file; the goal is {names} or a property file");
            Err(Error::input(argument, cause))
        }
    }
}

/// The goal that counts in a command that takes one, and was given these.
pub fn last_of(arguments: &[PathBuf]) -> &Path {
    arguments
        .last()
        .map_or(Path::new("branches"), PathBuf::as_path)
}

/// Says which goals such a command drops: other arguments, or further lines of the property file.
pub fn surplus_warning(arguments: &[PathBuf]) -> Option<Diagnostic> {
    let surplus = surplus_arguments(arguments).or_else(|| surplus_lines(last_of(arguments)))?;
    Some(Diagnostic::warning(Code::Usage, surplus))
}

/// Says so if a property file states other goals after its first. As in TestCov, only that one counts.
fn surplus_lines(argument: &Path) -> Option<String> {
    // A pipe can be read only once, and that is left to `load`.
    if is_name(argument) || !argument.is_file() {
        return None;
    }

    let text = files::read_text(argument).ok()?;
    let first = parse(&text)?;
    let other = text.lines().filter_map(parse).find(|goal| *goal != first)?;
    Some(format!(
        "{}: only its first property is used, and not `{}`; give each a file of its own",
        argument.display(),
        text::quoted(&specification(&other))
    ))
}

/// Names the arguments before the last. Another spelling of the one that counts is no loss.
fn surplus_arguments(arguments: &[PathBuf]) -> Option<String> {
    let (last, earlier) = arguments.split_last()?;
    let differs = |argument: &&PathBuf| from_argument(argument).ok() != from_argument(last).ok();

    let dropped: Vec<_> = earlier
        .iter()
        .filter(differs)
        .map(|path| path.to_string_lossy())
        .collect();
    (!dropped.is_empty()).then(|| {
        format!(
            "this command takes one --goal, so it uses {} and drops {}; `suitecov batch` takes several",
            text::quoted(&last.to_string_lossy()),
            text::some_of(&dropped, 5)
        )
    })
}

/// Whether a goal is given by its name, and not as a file.
pub fn is_name(argument: &Path) -> bool {
    argument.to_str().and_then(by_name).is_some()
}

/// Returns the word that stands before "coverage" in a heading.
pub fn noun(criterion: &Criterion) -> &'static str {
    match criterion {
        Criterion::Branches | Criterion::Labels | Criterion::Call(_) => "Branch",
        Criterion::Conditions => "Condition",
        Criterion::Statements => "Statement",
    }
}

/// Returns how FQL's name for the edges of a criterion begins.
pub fn keyword(criterion: &Criterion) -> &'static str {
    match criterion {
        Criterion::Branches | Criterion::Labels => "DECISIONEDGE",
        Criterion::Conditions => "CONDITIONEDGE",
        Criterion::Statements => "BASICBLOCKENTRY",
        Criterion::Call(_) => "CALL(",
    }
}

/// Returns the name that sv-benchmarks gives the property's file, without its ending.
pub fn file_stem(criterion: &Criterion) -> &'static str {
    match criterion {
        Criterion::Branches | Criterion::Labels => "coverage-branches",
        Criterion::Conditions => "coverage-conditions",
        Criterion::Statements => "coverage-statements",
        Criterion::Call(_) => "coverage-error-call",
    }
}

/// Reads a property file.
pub fn load(path: &Path) -> Result<Criterion> {
    let text = files::read_text(path)?;

    parse(&text).ok_or_else(|| {
        let advice = if text.contains("call(") {
            "to ask whether the error is reached, give --goal error".to_owned()
        } else {
            format!(
                "expected one like `{}`",
                specification(&Criterion::Branches)
            )
        };
        let cause = format!(
            "not a coverage property: `{}`; {advice}",
            text::quoted(text.trim())
        );
        Error::input(path, cause)
    })
}

/// Reads `COVER( init(main()), FQL(COVER EDGES(X)) )`, spaced in any way, after any comments.
pub fn parse(text: &str) -> Option<Criterion> {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let packed: String = lines.flat_map(str::split_whitespace).collect();
    let edges = packed.strip_prefix("COVER(init(main()),FQL(COVEREDGES(@")?;

    if let Some(call) = edges.strip_prefix("CALL(") {
        let (name, _) = call.split_once("))))")?;
        return is_identifier(name).then(|| Criterion::Call(name.to_owned()));
    }

    let (edges, _) = edges.split_once(")))")?;
    criteria()
        .into_iter()
        .find(|criterion| keyword(criterion) == edges)
}

fn is_identifier(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    name.chars().all(is_allowed) && name.starts_with(|c: char| !c.is_ascii_digit())
}

/// Returns the text of the property file for a criterion.
pub fn specification(criterion: &Criterion) -> String {
    let edges = match criterion {
        Criterion::Call(name) => format!("CALL({name})"),
        _ => keyword(criterion).to_owned(),
    };
    format!("COVER( init(main()), FQL(COVER EDGES(@{edges})) )")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_criterion_reads_back() {
        for criterion in criteria()
            .into_iter()
            .chain([Criterion::Call("f_1".into())])
        {
            assert_eq!(
                parse(&format!(
                    "# licence\r\n{}\r\n\r\n",
                    specification(&criterion)
                )),
                Some(criterion)
            );
        }
    }

    #[test]
    fn other_properties_are_refused() {
        assert_eq!(
            parse("CHECK( init(main()), LTL(G ! call(reach_error())) )"),
            None
        );
        assert_eq!(
            parse("COVER( init(main()), FQL(COVER EDGES(@CALL(a,b))) )"),
            None
        );
        assert_eq!(
            parse("COVER( init(main()), FQL(COVER EDGES(@CALL())) )"),
            None
        );
    }
}
