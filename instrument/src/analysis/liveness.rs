//! The places from which some goals can still be reached. Where in doubt, a place is live.

use std::collections::{HashMap, HashSet};

use petgraph::Direction;
use petgraph::visit::EdgeRef;

use super::flow::{Graph, Node, Point};
use crate::syntax::Program;

/// With these, control goes on elsewhere while a run is at any place.
const CONCURRENT: [&str; 8] = [
    "pthread_create",
    "thrd_create",
    "fork",
    "vfork",
    "clone",
    "makecontext",
    "swapcontext",
    "setcontext",
];
/// These have a function called later, from wherever a run then is or ends.
const DEFERRING: [&str; 9] = [
    "atexit",
    "__cxa_atexit",
    "at_quick_exit",
    "on_exit",
    "signal",
    "sigaction",
    "sigset",
    "bsd_signal",
    "sysv_signal",
];
/// These attributes have a function called that no call names.
const ATTRIBUTES: [&str; 6] = [
    "constructor",
    "destructor",
    "cleanup",
    "alias",
    "ifunc",
    "section",
];

/// Whether the C library or compiled code calls a function of this name, if the program has one.
fn is_interposed(name: &[u8]) -> bool {
    let allocators = [
        "malloc",
        "calloc",
        "realloc",
        "free",
        "aligned_alloc",
        "posix_memalign",
    ];
    allocators.iter().any(|own| own.as_bytes() == name)
        || [&b"mem"[..], b"str", b"put", b"fput", b"fwrite"]
            .iter()
            .any(|start| name.starts_with(start) && name.len() <= 8)
        || name.starts_with(b"__")
            && !name.starts_with(b"__VERIFIER_")
            && name.last().is_some_and(u8::is_ascii_digit)
}

pub(crate) struct Liveness<'a> {
    graph: &'a Graph,
    live: HashSet<Node>,
}

/// The functions that can be entered other than by a call that the graph has.
struct Escapes {
    entries: Vec<Node>,
    /// They can be entered from anywhere, not only from a call of something unknown.
    at_any_time: bool,
}

impl Escapes {
    /// Gives `None` if control can go where the graph does not show.
    fn of(program: &Program, graph: &Graph) -> Option<Escapes> {
        // A nested function can jump to a label of the function around it.
        if program.functions.iter().any(|function| function.is_nested) {
            return None;
        }

        let tokens = &program.tokens;
        let functions: HashMap<&[u8], Node> = program
            .functions
            .iter()
            .map(|function| {
                (
                    tokens.spelling(function.name),
                    graph.points[&Point::Entry(function.name)],
                )
            })
            .collect();
        let mut bodies = program
            .functions
            .iter()
            .map(|function| function.body.span)
            .peekable();
        let (mut entries, mut at_any_time, mut has_attribute) = (HashSet::new(), false, false);
        let mut bracket_end = 0;
        for at in 0..tokens.list.len() {
            if tokens.is(at, "[") {
                bracket_end = bracket_end.max(tokens.partner(at));
            }
            if !tokens.is_word(at) {
                continue;
            }
            while bodies.next_if(|body| body.last < at).is_some() {}
            let (in_body, is_call) = (
                bodies.peek().is_some_and(|body| body.first < at),
                tokens.is(at + 1, "("),
            );
            let (word, is_used) = (tokens.string(at), in_body || !is_call || at < bracket_end);
            if is_used && CONCURRENT.contains(&word.as_str()) {
                return None;
            }
            at_any_time |= is_used && DEFERRING.contains(&word.as_str());
            has_attribute |= ATTRIBUTES.contains(&word.trim_matches('_'))
                && matches!(tokens.spelling(at.wrapping_sub(1)), b"(" | b",");
            if let Some(&entry) = functions.get(word.as_bytes()).filter(|_| is_used) {
                // A call that the graph lacks stands in a type, as in `int a[f()]`.
                let is_hidden =
                    is_call && !graph.named.contains(&at) && !program.is_being_declared(at);
                at_any_time |= is_hidden;
                entries.extend((is_hidden || !is_call).then_some(entry));
            }
        }
        for (_, entry) in functions.iter().filter(|(name, _)| is_interposed(name)) {
            at_any_time = true;
            entries.insert(*entry);
        }
        if has_attribute {
            entries.extend(
                functions
                    .iter()
                    .filter(|(name, _)| **name != b"main")
                    .map(|(_, entry)| entry),
            );
        }
        Some(Escapes {
            entries: entries.into_iter().collect(),
            at_any_time: at_any_time || has_attribute,
        })
    }
}

impl<'a> Liveness<'a> {
    /// `None` if every place is live.
    pub fn new(program: &Program, graph: &'a Graph, goals: &[Point]) -> Option<Self> {
        let escapes = Escapes::of(program, graph)?;
        let mut seeds: Vec<Node> = goals
            .iter()
            .map(|goal| graph.points.get(goal).copied())
            .collect::<Option<_>>()?;
        let mut has_unknown_calls = false;
        loop {
            // Reaches a goal before its function returns.
            let mut direct = HashSet::new();
            spread(graph, &mut direct, seeds.clone(), true);
            let escapes_lead_on = escapes.entries.iter().any(|entry| direct.contains(entry));
            if escapes_lead_on && escapes.at_any_time {
                return None;
            }

            // An escaped function returns to nobody knows where.
            let mut live = direct;
            let mut returning: Vec<Node> = escapes.entries.clone();
            loop {
                spread(
                    graph,
                    &mut live,
                    returning.iter().map(|entry| graph.exits[entry]).collect(),
                    false,
                );
                let leads_on = graph.calls.iter().filter(|(entry, after)| {
                    live.contains(after) && !live.contains(&graph.exits[entry])
                });
                returning = leads_on.map(|(entry, _)| *entry).collect();
                if returning.is_empty() {
                    break;
                }
            }

            // An unknown callee may call an escaped function, or jump back to a `setjmp`.
            if has_unknown_calls
                || !(escapes_lead_on || graph.setjmps.iter().any(|site| live.contains(site)))
            {
                return Some(Liveness { graph, live });
            }
            has_unknown_calls = true;
            seeds.extend(&graph.unknown_calls);
            // A local pointer may hide the function of its name.
            let shadowed = escapes
                .entries
                .iter()
                .flat_map(|&entry| graph.edges.neighbors_directed(entry, Direction::Incoming));
            seeds.extend(shadowed);
        }
    }

    pub fn is_live(&self, point: Point) -> bool {
        self.graph
            .points
            .get(&point)
            .is_none_or(|node| self.live.contains(node))
    }
}

/// Adds every node that leads to one of `open`; from a function to its callers only on request.
fn spread(graph: &Graph, found: &mut HashSet<Node>, mut open: Vec<Node>, to_callers: bool) {
    while let Some(node) = open.pop() {
        if found.insert(node) && (to_callers || !graph.exits.contains_key(&node)) {
            open.extend(
                graph
                    .edges
                    .edges_directed(node, Direction::Incoming)
                    .map(|edge| edge.source()),
            );
        }
    }
}
