//! Matches the goals of two measurements, also if the program was edited between them.
//!
//! Across an edit, the goals of each function are compared as a diff compares lines: first by their constructs with
//! what follows them, and then, in the gaps, by the constructs alone. What is left may have moved, or
//! may have had its condition changed.

use std::collections::{BTreeMap, HashMap};

use imara_diff::{Algorithm, Diff, InternedInput};
use instrument::Anchor;

use super::goal_set::GoalSet;

/// How the covered goals differ between two measurements.
#[derive(Default)]
pub struct GoalChanges {
    /// The later indices of the goals that only the later one covers.
    pub gained: Vec<usize>,
    /// The earlier and the later index of each goal that only the earlier one covers.
    pub lost: Vec<(usize, usize)>,
    /// The earlier indices of the covered goals that the later one does not have at all.
    pub unmatched: Vec<usize>,
}

impl GoalChanges {
    /// `partners` has, for each earlier goal, the index of the later one.
    pub fn new(before: &GoalSet, after: &GoalSet, partners: &[Option<usize>]) -> GoalChanges {
        let mut changes = GoalChanges::default();
        let mut kept = Vec::new();

        for goal in before.iter() {
            match partners.get(goal).copied().flatten() {
                Some(partner) if after.contains(partner) => kept.push(partner),
                Some(partner) => changes.lost.push((goal, partner)),
                None => changes.unmatched.push(goal),
            }
        }

        let kept = GoalSet::from_iter(kept);
        changes.gained = after.iter().filter(|&goal| !kept.contains(goal)).collect();
        changes
    }
}

/// Returns, for each id in `before`, its index in `after`.
pub fn by_id<T: AsRef<str>>(before: &[T], after: &[T]) -> Vec<Option<usize>> {
    let index_by_id: HashMap<&str, usize> = after.iter().map(T::as_ref).zip(0..).collect();
    let index_of = |id: &T| index_by_id.get(id.as_ref()).copied();
    before.iter().map(index_of).collect()
}

/// Returns, for each goal before an edit, its index after the edit. Both lists are in the order of
/// the text.
pub fn by_anchor(before: &[Anchor], after: &[Anchor]) -> Vec<Option<usize>> {
    let mut alignment = Alignment {
        before,
        after,
        partners: vec![None; before.len()],
        is_taken: vec![false; after.len()],
    };

    let mut gaps = by_function(before, after);
    gaps = alignment.pair_equal(gaps, |goal| (goal.kind, goal.head, goal.context));
    gaps = alignment.pair_equal(gaps, |goal| (goal.kind, goal.head, 0));
    alignment.pair_moved();
    alignment.pair_rewritten(gaps);
    alignment.partners
}

/// Some goals of each version that have no partner yet, and may belong together.
#[derive(Default)]
struct Gap {
    before: Vec<usize>,
    after: Vec<usize>,
}

/// One gap for each function that both versions have, and one for all others, which may have been
/// renamed.
fn by_function(before: &[Anchor], after: &[Anchor]) -> Vec<Gap> {
    let mut functions: BTreeMap<u16, Gap> = BTreeMap::new();
    for (index, goal) in before.iter().enumerate() {
        functions
            .entry(goal.function)
            .or_default()
            .before
            .push(index);
    }
    for (index, goal) in after.iter().enumerate() {
        functions
            .entry(goal.function)
            .or_default()
            .after
            .push(index);
    }

    let mut gaps = Vec::new();
    let mut others = Gap::default();
    for function in functions.into_values() {
        if function.before.is_empty() || function.after.is_empty() {
            others.before.extend(function.before);
            others.after.extend(function.after);
        } else {
            gaps.push(function);
        }
    }

    others.before.sort_unstable();
    others.after.sort_unstable();
    gaps.push(others);
    gaps
}

struct Alignment<'a> {
    before: &'a [Anchor],
    after: &'a [Anchor],
    /// The result so far.
    partners: Vec<Option<usize>>,
    /// Whether each goal after the edit has a partner.
    is_taken: Vec<bool>,
}

impl Alignment<'_> {
    fn pair(&mut self, before: usize, after: usize) {
        self.partners[before] = Some(after);
        self.is_taken[after] = true;
    }

    /// Pairs the goals that a diff of their keys leaves unchanged, and returns the gaps between them.
    fn pair_equal(&mut self, gaps: Vec<Gap>, key: fn(&Anchor) -> (u16, u16, u16)) -> Vec<Gap> {
        let mut smaller_gaps = Vec::new();

        for gap in gaps {
            let mut input = InternedInput::default();
            input.update_before(gap.before.iter().map(|&goal| key(&self.before[goal])));
            input.update_after(gap.after.iter().map(|&goal| key(&self.after[goal])));
            let diff = Diff::compute(Algorithm::Histogram, &input);

            let kept_before = (0..)
                .zip(&gap.before)
                .filter(|&(nth, _)| !diff.is_removed(nth));
            let kept_after = (0..)
                .zip(&gap.after)
                .filter(|&(nth, _)| !diff.is_added(nth));
            for ((_, &before), (_, &after)) in kept_before.zip(kept_after) {
                self.pair(before, after);
            }

            smaller_gaps.extend(diff.hunks().map(|hunk| Gap {
                before: hunk.before.map(|nth| gap.before[nth as usize]).collect(),
                after: hunk.after.map(|nth| gap.after[nth as usize]).collect(),
            }));
        }
        smaller_gaps
    }

    /// Pairs the goals whose construct is left exactly once on each side, wherever it stands.
    fn pair_moved(&mut self) {
        let mut by_construct: HashMap<(u16, u16), Gap> = HashMap::new();
        for (index, goal) in self.before.iter().enumerate() {
            if self.partners[index].is_none() {
                let same = by_construct.entry((goal.kind, goal.head)).or_default();
                same.before.push(index);
            }
        }
        for (index, goal) in self.after.iter().enumerate() {
            if !self.is_taken[index] {
                let same = by_construct.entry((goal.kind, goal.head)).or_default();
                same.after.push(index);
            }
        }

        for same in by_construct.into_values() {
            if let (&[before], &[after]) = (&same.before[..], &same.after[..]) {
                self.pair(before, after);
            }
        }
    }

    /// Pairs the rest of each gap whose two sides have the same kinds of goals in the same order.
    fn pair_rewritten(&mut self, gaps: Vec<Gap>) {
        for mut gap in gaps {
            gap.before.retain(|&goal| self.partners[goal].is_none());
            gap.after.retain(|&goal| !self.is_taken[goal]);

            let kinds_before = gap.before.iter().map(|&goal| self.before[goal].kind);
            let kinds_after = gap.after.iter().map(|&goal| self.after[goal].kind);
            if kinds_before.eq(kinds_after) {
                for (&before, &after) in gap.before.iter().zip(&gap.after) {
                    self.pair(before, after);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use instrument::{Goal, GoalKind, Position};

    use super::*;

    /// Gives each `if` one goal. A line `f:` starts the function `f`.
    fn anchors(text: &str) -> Vec<Anchor> {
        let mut goals = Vec::new();
        let mut function = "";
        for (line, number) in text.lines().zip(1..) {
            function = line.strip_suffix(':').unwrap_or(function);
            goals.extend(line.match_indices("if").map(|(offset, _)| Goal {
                id: String::new(),
                kind: GoalKind::Then,
                function: function.to_owned(),
                position: Position {
                    file: None,
                    line: number,
                    column: offset as u32 + 1,
                },
            }));
        }
        Anchor::of_goals(text.as_bytes(), &goals)
    }

    /// The new index of each old goal, or `-`.
    fn aligned(before: &str, after: &str) -> String {
        let partners = by_anchor(&anchors(before), &anchors(after)).into_iter();
        let shown = partners.map(|partner| partner.map_or("-".to_owned(), |at| at.to_string()));
        shown.collect()
    }

    const THREE: &str = "if (a) x();\nif (b) y();\nif (c) z();\n";

    #[test]
    fn layout_and_comments_move_no_goal() {
        let after = "// new\n\n  if(a)\n x(); if ( /* why */ b ) y(); if (c) { z(); }";
        assert_eq!(aligned(THREE, after), "012");
    }

    #[test]
    fn goals_are_added_removed_changed_and_moved() {
        assert_eq!(aligned(THREE, &format!("if (n) w();\n{THREE}")), "123");
        assert_eq!(aligned(THREE, "if (a) x();\nif (c) z();"), "0-1");
        assert_eq!(aligned(THREE, &THREE.replace("(b)", "(b > 1)")), "012");
        assert_eq!(
            aligned(THREE, "if (c) z();\nif (a) x();\nif (b) y();"),
            "120"
        );
    }

    #[test]
    fn one_construct_in_place_of_two_is_neither_of_them() {
        assert_eq!(aligned(THREE, "if (a) x();\nif (b && c) y();"), "0--");
    }

    #[test]
    fn equal_conditions_are_told_apart_by_their_bodies() {
        assert_eq!(aligned("if (a) x();", "if (a) y();\nif (a) x();"), "1");
        assert_eq!(aligned("if (a) x();", "if (a) x();\nif (a) y();"), "0");
    }

    #[test]
    fn functions_may_change_places_and_names() {
        let (f, g) = (format!("f:\n{THREE}"), format!("g:\n{THREE}"));
        assert_eq!(aligned(&format!("{f}{g}"), &format!("{g}{f}")), "345012");
        assert_eq!(aligned(&f, &g), "012");
    }

    #[test]
    fn anchors_are_stored_as_they_always_were() {
        let anchors = anchors("main:\nif (x < 0) return 1;");
        assert_eq!(Anchor::packed(&anchors), "6eec5997242c891f");
        assert_eq!(Anchor::unpacked("6eec5997242c891f"), Some(anchors));
        assert_eq!(Anchor::unpacked("é"), None);
    }
}
