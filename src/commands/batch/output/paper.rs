//! The score table as LaTeX and as Markdown: one row for each group of tasks, one column for each
//! tool, and the best score of each row in bold. A mean over repetitions has its 95% interval.

use std::io::{self, Write};

use model::support::text;

use crate::commands::batch::ranking::{Ranking, in_words};
use crate::commands::batch::scheme::GroupLevel;

/// How a language writes the parts of a table.
struct Syntax {
    escape: fn(&str) -> String,
    bold: fn(&str) -> String,
    row: fn(&[String]) -> String,
    plus_minus: &'static str,
}

const LATEX: Syntax = Syntax {
    escape: latex,
    bold: |text| format!("\\textbf{{{text}}}"),
    row: |cells| format!("{} \\\\", cells.join(" & ")),
    plus_minus: "$\\pm$",
};

const MARKDOWN: Syntax = Syntax {
    escape: text::markdown,
    bold: |text| format!("**{text}**"),
    row: |cells| format!("| {} |", cells.join(" | ")),
    plus_minus: "±",
};

/// Writes a `tabular` that needs no package.
pub fn write_latex(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let numbers = "r".repeat(1 + ranking.standings.len());
    writeln!(out, "\\begin{{tabular}}{{l{numbers}}}\n\\hline")?;
    writeln!(out, "{}\n\\hline", header(ranking, &LATEX))?;

    let groups = &ranking.scheme.groups;
    for (nth, group) in groups.iter().enumerate() {
        writeln!(out, "{}", row(ranking, nth, &LATEX))?;

        let is_sum = group.level != GroupLevel::Category;
        if is_sum || groups[nth + 1].level == GroupLevel::Overall {
            writeln!(out, "\\hline")?;
        }
    }
    writeln!(out, "\\end{{tabular}}")
}

pub fn write_markdown(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let numbers = " ---: |".repeat(1 + ranking.standings.len());
    writeln!(out, "{}\n| --- |{numbers}", header(ranking, &MARKDOWN))?;

    for nth in 0..ranking.scheme.groups.len() {
        writeln!(out, "{}", row(ranking, nth, &MARKDOWN))?;
    }
    Ok(())
}

fn header(ranking: &Ranking, syntax: &Syntax) -> String {
    let tools = ranking.standings.iter().map(|own| own.tool.as_str());
    let titles = ["Category", "Tasks"].into_iter().chain(tools);
    (syntax.row)(&Vec::from_iter(titles.map(syntax.escape)))
}

/// The row of the scheme's n-th group. A category's track follows it, so its name is enough.
fn row(ranking: &Ranking, nth: usize, syntax: &Syntax) -> String {
    let group = &ranking.scheme.groups[nth];
    let name = match group.level {
        GroupLevel::Category => (syntax.escape)(&group.name),
        _ => (syntax.bold)(&(syntax.escape)(&group.name)),
    };
    let mut cells = vec![name, group.size.to_string()];

    let scores = ranking.standings.iter().map(|own| &own.groups[nth]);
    let best = scores.clone().map(|own| own.score).fold(0.0, f64::max);
    let has_winner = ranking.standings.len() > 1 && best > 0.0;
    for own in scores {
        let number = in_words(own.score, own.interval).replace('±', syntax.plus_minus);
        let is_best = has_winner && own.score == best;
        cells.push(if is_best {
            (syntax.bold)(&number)
        } else {
            number
        });
    }
    (syntax.row)(&cells)
}

/// Turns foreign text into LaTeX that shows it as it is.
fn latex(text: &str) -> String {
    let mut escaped = String::new();

    for character in text::one_line(text).chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', character]),
            // At the start of a row, these would belong to the `\\` before it.
            '[' | '*' => escaped.extend(['{', character, '}']),
            '\\' => escaped += "\\textbackslash{}",
            '~' => escaped += "\\textasciitilde{}",
            '^' => escaped += "\\textasciicircum{}",
            '<' => escaped += "\\textless{}",
            '>' => escaped += "\\textgreater{}",
            '|' => escaped += "\\textbar{}",
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_no_command() {
        assert_eq!(
            latex("[a_b] & \\input{c}%"),
            "{[}a\\_b] \\& \\textbackslash{}input\\{c\\}\\%"
        );
    }
}
