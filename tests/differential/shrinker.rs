//! Makes a function smaller for as long as it still shows a difference.

use std::collections::HashSet;

use crate::grammar::{Role, Sort};
use crate::tree::{Enclosure, Node, Operand, Parentheses, Piece};

/// How many candidates go into one program. The tools take long to start.
const CANDIDATES_AT_ONCE: usize = 80;

/// `differences` says for each of some functions what differs in it, if anything.
pub fn shrink(
    mut body: Node,
    mut difference: String,
    differences: impl Fn(&[&Node]) -> Vec<Option<String>>,
) -> (Node, String) {
    let mut tried = HashSet::new();
    loop {
        let mut candidates = candidates(&body);
        candidates.retain(|candidate| !tried.contains(&candidate.text()));

        let smaller = candidates.chunks(CANDIDATES_AT_ONCE).find_map(|chunk| {
            tried.extend(chunk.iter().map(Node::text));
            let found = differences(&chunk.iter().collect::<Vec<_>>());
            let mut pairs = chunk.iter().zip(found);
            pairs.find_map(|(candidate, found)| Some((candidate.clone(), found?)))
        });
        match smaller {
            Some(smaller) => (body, difference) = smaller,
            None => return (body, difference),
        }
    }
}

/// Every valid body that is one step smaller, the smallest first.
fn candidates(body: &Node) -> Vec<Node> {
    let mut candidates = reductions(body, Sort::List);
    candidates.extend(body.descendants().into_iter().filter_map(as_statement));

    let limit = size(body);
    candidates.retain(|candidate| {
        candidate.jumps_are_enclosed(Enclosure::Function) && size(candidate) < limit
    });
    candidates.sort_by_cached_key(size);
    candidates.dedup_by_key(|candidate| candidate.text());
    candidates
}

/// The order in which bodies get smaller. The text settles ties, so that shrinking ends.
fn size(body: &Node) -> (usize, usize, String) {
    let text = body.text();
    (body.descendants().len(), text.len(), text)
}

/// The terms of sort `wanted` in which one node has given way to a simple term or a descendant.
fn reductions(node: &Node, wanted: Sort) -> Vec<Node> {
    let simplest = wanted.simplest().iter();
    let mut found: Vec<Node> = simplest
        .map(|&(sort, text)| Node::leaf(sort, text))
        .collect();

    // The labels of an inner `switch` could clash with those of this one.
    let below: Vec<&Node> = match wanted {
        Sort::Cases => node.operands().map(|operand| &operand.node).collect(),
        _ => node.descendants().split_off(1),
    };
    let fitting = below
        .into_iter()
        .filter(|inner| wanted.includes(inner.sort));
    found.extend(fitting.cloned());

    for (index, piece) in node.pieces.iter().enumerate() {
        let Piece::Operand(operand) = piece else {
            continue;
        };
        for smaller in reductions(&operand.node, operand.sort) {
            let mut copy = node.clone();
            copy.pieces[index] = Piece::Operand(Operand {
                node: smaller,
                ..*operand
            });
            found.push(copy);
        }
    }
    found
}

/// A statement that shows the value of an expression, and nothing else.
fn as_statement(expression: &Node) -> Option<Node> {
    let (sort, opening, closing) = match expression.sort {
        Sort::Small | Sort::Integer => (Sort::Integer, "sink(", ");"),
        Sort::Real => (Sort::Real, "sink_real(", ");"),
        sort if sort.is_expression() => (Sort::Effect, "if (", ")\nsink(1);"),
        _ => return None,
    };
    let operand = Operand {
        sort,
        parentheses: Parentheses::Never,
        node: expression.clone(),
    };

    Some(Node {
        sort: Sort::Statement,
        role: Role::Plain,
        template: "",
        pieces: vec![
            Piece::Text(opening.to_owned()),
            Piece::Operand(operand),
            Piece::Text(closing.to_owned()),
        ],
    })
}
