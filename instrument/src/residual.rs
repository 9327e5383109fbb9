//! Programs for other tools: with goals as labels, with open goals as errors, or pruned.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::edit::Edits;
use crate::flow::{Graph, Point};
use crate::goal::Criterion;
use crate::lex::Tokens;
use crate::liveness::Liveness;
use crate::probe::{Marks, Probe, ProbeOptions};
use crate::program::Program;
use crate::source::Source;
use crate::tree::{Part, Stmt, StmtKind};

const ERROR: &str = "reach_error";
/// The program's own errors must not look like goals to a verifier.
const OWN_ERROR: &str = "original_reach_error";

impl Program {
    fn marked(&self, criterion: &Criterion, marks: Marks) -> Vec<u8> {
        self.probe(&ProbeOptions {
            marks: Some(marks),
            ..ProbeOptions::new(criterion.clone(), false)
        })
        .text
    }

    /// Puts a label with the given name at each of some goals.
    pub fn label(&self, criterion: &Criterion, goals: &[(&Probe, &str)]) -> Vec<u8> {
        let text = goals
            .iter()
            .map(|(probe, name)| (probe.slot, format!("{name}:")))
            .collect();
        let functions = goals
            .iter()
            .map(|(probe, _)| probe.goal.function.clone())
            .collect();
        self.marked(
            criterion,
            Marks {
                text,
                functions,
                are_calls: false,
                declaration: "",
                renamed: None,
            },
        )
    }

    /// Makes each of some goals, and nothing else, a call of `reach_error`.
    pub fn annotate(&self, criterion: &Criterion, open: &[&Probe]) -> Vec<u8> {
        if !open.is_empty() && *criterion == Criterion::Call(ERROR.to_owned()) {
            return self.text().to_vec();
        }
        let mut text = self.marked(
            criterion,
            Marks {
                text: open
                    .iter()
                    .map(|probe| (probe.slot, format!("{ERROR}()")))
                    .collect(),
                functions: open
                    .iter()
                    .map(|probe| probe.goal.function.clone())
                    .collect(),
                are_calls: true,
                declaration: "extern void reach_error(void);",
                renamed: Some((ERROR, OWN_ERROR)),
            },
        );
        let declares = if self.declaration("abort").is_some() {
            ""
        } else {
            "extern void abort(void); "
        };
        text.extend(format!("void {ERROR}(void) {{ {declares}abort(); }}\n").bytes());
        if self.first_mention(ERROR).is_some() && !self.defines(ERROR) {
            let undeclared = if self.is_declared_in_block(ERROR) {
                "void"
            } else {
                "int"
            };
            let result = self
                .declaration(ERROR)
                .map_or(undeclared.to_owned(), |(found, _)| {
                    found.type_words.join(" ")
                });
            text.extend(format!("{result} {OWN_ERROR}() {{ {declares}abort(); }}\n").bytes());
        }
        text
    }

    /// Ends a run wherever none of some goals can be reached any more.
    ///
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn prune(&self, criterion: &Criterion, open: &[&Probe]) -> Vec<u8> {
        let is_library = |name: &&str| {
            !self.defines(name)
                && self
                    .declaration(name)
                    .is_none_or(|(found, _)| found.is_function && found.type_words == ["void"])
        };
        let points: Vec<Point> = open.iter().flat_map(|probe| probe.points.clone()).collect();
        // A function that the program does not define has no place in the graph.
        let has_place =
            !matches!(criterion, Criterion::Call(name) if !self.defines(name)) || open.is_empty();
        self.deep(|| {
            let graph = Graph::new(self);
            let (Some(liveness), Some(exit), true) = (
                Liveness::new(self, &graph, &points),
                ["exit", "_Exit"].into_iter().find(is_library),
                has_place,
            ) else {
                return self.text().to_vec();
            };
            let stop = format!("{{ extern void {exit}(int); {exit}(0); }}");
            let mut pruner = Pruner {
                liveness,
                edits: Edits::new(&self.tokens),
                stop,
            };
            for function in self
                .functions
                .iter()
                .filter(|function| self.tokens.list[function.name].file == 0)
            {
                // Whoever calls a function that leads nowhere has been pruned already.
                if self.tokens.is(function.name, "main")
                    || pruner.liveness.is_live(Point::Entry(function.name))
                {
                    pruner.within(&function.body, true);
                }
            }
            pruner.edits.apply("")
        })
    }
}

struct Pruner<'a> {
    liveness: Liveness<'a>,
    edits: Edits<'a>,
    stop: String,
}

impl Pruner<'_> {
    /// `was_live` says that control may come here without having met a stop. Returns the same for
    /// what follows. Statements within expressions are left alone: their order is the compiler's.
    fn statement(&mut self, statement: &Stmt, was_live: bool, is_item: bool) -> bool {
        let is_live = self.liveness.is_live(Point::Before(statement.span.first));
        // A declaration of labels must stay first in its block.
        let takes_stop = !matches!(
            &statement.kind,
            StmtKind::Block(_) | StmtKind::Label { .. } | StmtKind::Case { .. }
        ) && !statement.is_empty();
        if is_live || !was_live || !takes_stop {
            return self.within(statement, is_live || was_live && !takes_stop);
        }

        self.edits.ahead_of(
            statement.span.first,
            format!("{}{}", if is_item { "" } else { "{ " }, self.stop),
        );
        self.within(statement, false);
        if !is_item {
            self.edits.after(statement.span.last, "}");
        }
        false
    }

    fn within(&mut self, statement: &Stmt, was_live: bool) -> bool {
        match &statement.kind {
            StmtKind::Block(items) => items.iter().fold(was_live, |was_live, item| {
                self.statement(item, was_live, true)
            }),
            StmtKind::Label { then, .. } | StmtKind::Case { then, .. } => {
                self.statement(then, true, false)
            }
            // Braces around the second `if` of an `else if` would give the program another goal.
            StmtKind::If {
                then,
                otherwise: Some(next),
                ..
            } if matches!(next.kind, StmtKind::If { .. }) => {
                self.statement(then, was_live, false);
                self.within(next, was_live);
                was_live
            }
            _ => {
                for part in Part::Stmt(statement).parts() {
                    if let Part::Stmt(inner) = part {
                        self.statement(inner, was_live, false);
                    }
                }
                was_live
            }
        }
    }
}

impl Source {
    /// Puts a rewritten text back into this file's form: its directives stay, so its headers are
    /// included and not copied, and every token stays on its line. What the rewriting did to
    /// headers is lost, so the result must be preprocessed and compared.
    ///
    /// A line that is the same as in `preprocessed` keeps its macros.
    pub fn refold(&self, rewritten: &[u8], preprocessed: &[u8]) -> Vec<u8> {
        let (own, new) = (
            &self.tokens,
            Tokens::new(rewritten.to_vec(), &self.tokens.files[0]),
        );
        let spellings = |tokens: &Tokens| {
            let mut lines: BTreeMap<u32, Vec<Vec<u8>>> = BTreeMap::new();
            for (at, token) in tokens
                .list
                .iter()
                .enumerate()
                .filter(|(_, token)| token.file == 0)
            {
                lines
                    .entry(token.line)
                    .or_default()
                    .push(tokens.spelling(at).to_vec());
            }
            lines
        };
        let (before, mut after) = (spellings(own), spellings(&new));
        let expanded = spellings(&Tokens::new(preprocessed.to_vec(), &own.files[0]));
        let mut code: HashMap<u32, (usize, usize)> = HashMap::new();
        for token in &own.list {
            code.entry(token.line)
                .or_insert((token.start as usize, 0))
                .1 = token.end as usize;
        }
        let changed: HashSet<u32> = before
            .keys()
            .copied()
            .filter(|line| expanded.get(line) != after.get(line))
            .collect();

        let (mut out, mut copied) = (Vec::new(), 0);
        for line in before.keys() {
            let tokens = after.remove(line).unwrap_or_default();
            if changed.contains(line) {
                out.extend(&own.text[copied..code[line].0]);
                out.extend(tokens.join(&b' '));
                copied = code[line].1;
            }
        }
        out.extend(&own.text[copied..]);
        // What the rewriting has added at the end.
        for tokens in after.into_values() {
            out.push(b'\n');
            out.extend(tokens.join(&b' '));
        }
        out.push(b'\n');
        out
    }
}
