//! The places that control can come to, whatever the values are. Where in doubt, it can.

use std::collections::{HashMap, HashSet};

use super::escapes::Escapes;
use super::flow::{Branch, Graph, Node, Point};
use crate::syntax::{Kind, Program};

/// The functions that the start-up code or the linker's wrappers call, if the program has them.
const CALLED_AT_START: [&str; 8] = [
    "_start",
    "_init",
    "_fini",
    "__libc_start_main",
    "__gmon_start__",
    "__cxa_finalize",
    "__stack_chk_fail",
    "__tls_get_addr",
];
/// The words that give a function a second name, or let control run off the end of the code.
const LEAVE_THE_GRAPH: [&str; 4] = ["weakref", "symver", "naked", "builtin_unreachable"];

/// The flow graph of a program, for searches in the direction of control.
pub(crate) struct Reach {
    graph: Graph,
    escapes: Escapes,
}

/// The result of a search.
pub(crate) struct Reached<'a> {
    graph: &'a Graph,
    nodes: HashSet<Node>,
}

impl Reached<'_> {
    /// Whether control can come to a point.
    pub fn includes(&self, point: Point) -> bool {
        let node = self.graph.points.get(&point);
        node.is_none_or(|node| self.nodes.contains(node))
    }

    /// Whether control can come to the call of a library function whose name is at this token.
    pub fn includes_call(&self, callee: usize) -> bool {
        let node = self.graph.foreign_calls.get(&callee);
        node.is_none_or(|node| self.nodes.contains(node))
    }
}

impl Reach {
    /// Gives `None` if control can go where the graph does not show.
    pub fn new(program: &Program) -> Option<Reach> {
        if has_hidden_entries(program) {
            return None;
        }

        let graph = Graph::new(program);
        let escapes = Escapes::of(program, &graph)?;
        Some(Reach { graph, escapes })
    }

    /// Whether a function can be entered where no call stands, as a constructor or a handler is.
    pub fn has_implicit_calls(&self) -> bool {
        self.escapes.at_any_time
    }

    /// Finds what any run can come to.
    pub fn in_any_run(&self) -> Reached<'_> {
        self.search(vec![self.graph.root])
    }

    /// Finds what a run can come to once it has been at one of some points, each of which is given
    /// with the name of its function. Gives `None` if that may be anything.
    pub fn after(&self, places: &[(Point, usize)]) -> Option<Reached<'_>> {
        let graph = &self.graph;

        let mut pending = Vec::new();
        for (point, function) in places {
            pending.push(*graph.points.get(point)?);
            pending.push(graph.exits[&graph.points[&Point::Entry(*function)]]);
        }

        self.after_nodes(pending)
    }

    /// Finds what a run can come to once it has passed one of some points between statements. Gives
    /// `None` if that may be anything, or if a point lies where the compiler chooses the order.
    pub fn after_statements(&self, points: &[Point]) -> Option<Reached<'_>> {
        let graph = &self.graph;
        let node_of = |point: &Point| match point {
            _ if graph.within_expressions.contains(point) => None,
            Point::Branch(_, Branch::TernaryThen | Branch::TernaryElse) => None,
            Point::Branch(..) | Point::Before(_) => graph.points.get(point).copied(),
            _ => None,
        };

        let mut nodes: Vec<Node> = points.iter().map(node_of).collect::<Option<_>>()?;
        if nodes.is_empty() {
            return None;
        }

        // Any call of the library may jump back to a `setjmp`.
        nodes.extend(&graph.setjmps);
        self.after_nodes(nodes)
    }

    fn after_nodes(&self, mut pending: Vec<Node>) -> Option<Reached<'_>> {
        let graph = &self.graph;
        let mut continuations: HashMap<Node, Vec<Node>> = HashMap::new();
        for call in &graph.calls {
            let of_callee = continuations.entry(call.callee).or_default();
            of_callee.push(call.continuation);
        }

        // First come the functions that are running, each of which returns to any of its callers.
        let entry_of_exit: HashMap<Node, Node> =
            (graph.exits.iter().map(|(&entry, &exit)| (exit, entry))).collect();
        let mut running = HashSet::new();
        while let Some(node) = pending.pop() {
            if graph.exits.contains_key(&node) || !running.insert(node) {
                continue;
            }
            pending.extend(graph.edges.neighbors(node));

            if let Some(entry) = entry_of_exit.get(&node) {
                // A function that escapes may return anywhere.
                if self.escapes.entries.contains(entry) {
                    return None;
                }
                pending.extend(continuations.get(entry).into_iter().flatten());
            }
        }

        // Then come those that they call, which return to places that are found already.
        Some(self.search(running.into_iter().collect()))
    }

    /// Follows every edge from some nodes, and from the entry of each function that escapes.
    fn search(&self, mut pending: Vec<Node>) -> Reached<'_> {
        let graph = &self.graph;
        pending.extend(&self.escapes.entries);

        let mut nodes = HashSet::new();
        while let Some(node) = pending.pop() {
            if nodes.insert(node) {
                pending.extend(graph.edges.neighbors(node));
            }
        }
        Reached { graph, nodes }
    }
}

/// Whether code can be entered by a way that names none of it in C.
fn has_hidden_entries(program: &Program) -> bool {
    let tokens = &program.tokens;

    let mut names = HashSet::new();
    for function in &program.functions {
        let name = tokens.string(function.name);
        let is_special = CALLED_AT_START.contains(&name.as_str()) || name.starts_with("__wrap_");
        if is_special || !names.insert(name) {
            return true;
        }
    }

    let has_renaming_pragma = tokens.directives.iter().any(|directive| {
        let first_word = directive.words.first().map(String::as_str);
        directive.name == "pragma" && matches!(first_word, Some("weak" | "redefine_extname"))
    });

    has_renaming_pragma || (0..tokens.len()).any(|at| word_may_enter(program, at, &names))
}

/// Whether the word at a token may enter one of the program's functions without naming it.
fn word_may_enter(program: &Program, at: usize, functions: &HashSet<String>) -> bool {
    match str::from_utf8(program.tokens.spelling(at)).unwrap_or_default() {
        "asm" | "__asm" | "__asm__" => assembly_may_enter(program, at, functions),
        // If the program does not define it, it calls `abort`.
        "__VERIFIER_error" => functions.contains("abort"),
        word => {
            let library_name = word.strip_prefix("__builtin_");
            library_name.is_some_and(|name| functions.contains(name))
                || LEAVE_THE_GRAPH.contains(&word.trim_matches('_'))
        }
    }
}

/// Whether the `asm` at a token names one of the program's functions, or renames one.
fn assembly_may_enter(program: &Program, keyword: usize, functions: &HashSet<String>) -> bool {
    let tokens = &program.tokens;
    let close = tokens.partner(tokens.find(keyword, &["(", ";"]));

    // An escape such as `\t` may stand right before a name, so any part of the text counts.
    let strings = (keyword..close).filter(|&at| tokens.kind(at) == Some(Kind::String));
    let text: String = strings
        .map(|at| tokens.string(at).replace('"', ""))
        .collect();
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let names_function = text.split(|letter| !is_in_word(letter)).any(|word| {
        functions.contains(word) || word.get(1..).is_some_and(|rest| functions.contains(rest))
    });

    let follows_parameters = keyword > 0 && tokens.is(keyword - 1, ")");
    let renames_function = follows_parameters && {
        let name = tokens.partner(keyword - 1).saturating_sub(1);
        functions.contains(&tokens.string(name))
    };
    names_function || renames_function
}
