//! Which conditions and lines are goals, going by the notes that a compiler writes for gcov.
//!
//! Marks keep a compiler from folding, so the notes are those of the program without any. They name
//! only lines, so each token gets a line of its own.

use std::collections::{BTreeMap, HashSet};

use super::jump_site::{Hint, JumpSite};
use super::placer::{Decision, Probe};
use crate::syntax::Program;
use crate::syntax::tree::Span;

/// The compiler that a rewritten program is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Gcc,
    Clang,
}

/// What a compiler has noted of [`Program::with_a_line_for_each_token`].
#[derive(Debug, Default)]
pub struct Notes {
    /// The lines that hold code.
    pub lines: HashSet<u32>,
    pub jumps: Vec<Jump>,
}

/// The end of a block that has several successors.
#[derive(Debug, Clone, Copy)]
pub struct Jump {
    pub line: u32,
    pub targets: usize,
}

fn line_of(token: usize) -> u32 {
    token as u32 + 1
}

/// A decision of which the build has at least two outcomes.
struct JumpCandidate<'a> {
    decision: usize,
    site: &'a JumpSite,
    hint: Hint,
}

impl JumpCandidate<'_> {
    /// Orders the candidates for a jump that is not where any was expected. The least gets it.
    fn remoteness(&self, line: u32) -> (u8, u32, u32) {
        let doubt = match self.hint {
            Hint::At(_) => 0,
            Hint::Choice(_) => 1,
            Hint::Unlikely => 2,
        };
        let Span { first, last } = self.site.condition;
        let (first, last) = (line_of(first), line_of(last));
        (doubt, line.abs_diff(line.clamp(first, last)), last - first)
    }
}

impl Notes {
    /// The slots of the statement goals, sorted. `built` has the sorted slots that the build has.
    pub fn statement_slots(&self, program: &Program, probes: &[Probe], built: &[u32]) -> Vec<u32> {
        let tokens = &program.tokens;
        let lines: HashSet<u32> = (0..tokens.len())
            .filter(|&at| tokens.is_in_own_file(at) && self.lines.contains(&line_of(at)))
            .map(|at| tokens.list[at].line)
            .collect();

        let has_code = |probe: &&Probe| {
            lines.contains(&tokens.list[probe.token].line)
                && built.binary_search(&probe.slot).is_ok()
        };
        Vec::from_iter(probes.iter().filter(has_code).map(|probe| probe.slot))
    }

    /// The slots of the condition goals, sorted. `built` has the sorted slots that the build has.
    pub fn condition_slots(
        &self,
        dialect: Dialect,
        probes: &[Probe],
        decisions: &[Decision],
        built: &[u32],
    ) -> Vec<u32> {
        let mut outcomes: Vec<Vec<&Probe>> = vec![Vec::new(); decisions.len()];
        for probe in probes {
            if let (Some(decision), Ok(_)) = (probe.decision, built.binary_search(&probe.slot)) {
                outcomes[decision].push(probe);
            }
        }

        let candidate = |decision: usize| {
            let site = decisions[decision].jump.as_ref()?;
            let hint = match dialect {
                Dialect::Gcc => site.hints.gcc,
                Dialect::Clang => site.hints.clang,
            };
            (outcomes[decision].len() > 1).then_some(JumpCandidate {
                decision,
                site,
                hint,
            })
        };
        let candidates = Vec::from_iter((0..decisions.len()).filter_map(candidate));
        let targets = self.targets(&candidates, decisions.len());

        let mut slots = Vec::new();
        for (mut outcomes, targets) in outcomes.into_iter().zip(targets) {
            // Of the labels of a `switch` that lead to the same code, only one is noted.
            outcomes.sort_by_key(|probe| !self.lines.contains(&line_of(probe.token)));
            slots.extend(outcomes.iter().take(targets).map(|probe| probe.slot));
        }
        slots.sort_unstable();
        slots
    }

    /// Gives each jump to a candidate, and returns the number of targets of each decision.
    fn targets(&self, candidates: &[JumpCandidate], decisions: usize) -> Vec<usize> {
        let mut targets = vec![0; decisions];
        let mut jumps: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for jump in &self.jumps {
            jumps.entry(jump.line).or_default().push(jump.targets);
        }

        let mut waiting = Vec::new();
        for candidate in candidates {
            let expected = match candidate.hint {
                Hint::At(token) | Hint::Choice(token) => {
                    jumps.get_mut(&line_of(token)).and_then(Vec::pop)
                }
                Hint::Unlikely => None,
            };
            match expected {
                Some(count) => targets[candidate.decision] = count,
                None => waiting.push(candidate),
            }
        }

        // A statement within an expression ends before the one around it, and so chooses first.
        waiting.sort_by_key(|candidate| candidate.site.head.last);
        for group in waiting.chunk_by(|one, other| one.site.head == other.site.head) {
            let Span { first, last } = group[0].site.head;
            for (&line, left) in jumps.range_mut(line_of(first)..=line_of(last)) {
                left.retain(|&count| {
                    let nearest = (group.iter())
                        .filter(|candidate| targets[candidate.decision] == 0)
                        .min_by_key(|candidate| candidate.remoteness(line));
                    nearest.map(|it| targets[it.decision] = count).is_none()
                });
            }
        }

        // A `?:` that is left with a single jump has been folded, and that jump tests its value.
        for &JumpCandidate { decision, site, .. } in candidates.iter().rev() {
            let own = &mut targets[decision..=decision + site.parts];
            let mut tested = (0..own.len()).filter(|&nth| own[nth] > 0);
            if let (Some(only), None) = (tested.next(), tested.next()) {
                own.swap(0, only);
            }
        }
        targets
    }
}

impl Program {
    /// The program without marks, laid out so that the number of a line identifies a token.
    pub fn with_a_line_for_each_token(&self) -> Vec<u8> {
        let tokens = &self.tokens;
        let directives = tokens.directives.iter();
        let mut directives = directives.filter(|it| !it.is_marker()).peekable();

        let mut text = Vec::with_capacity(tokens.text.len() + tokens.len());
        let mut is_in_step = true;
        for (at, token) in tokens.list.iter().enumerate() {
            let bytes = token.start as usize..token.end as usize;
            while let Some(directive) = directives.next_if(|it| it.bytes.start < bytes.start) {
                text.extend(&tokens.text[directive.bytes.clone()]);
                text.push(b'\n');
                is_in_step = false;
            }

            // The `::` of an attribute is one token to the compiler.
            if tokens.is(at, ":") && tokens.text[..bytes.start].ends_with(b":") {
                text.pop();
                text.extend(b":\n");
                is_in_step = false;
                continue;
            }
            if !is_in_step {
                text.extend(format!("#line {}\n", line_of(at)).bytes());
            }

            let spelling = &tokens.text[bytes];
            text.extend(spelling);
            text.push(b'\n');
            is_in_step = !spelling.contains(&b'\n');
        }
        text
    }
}
