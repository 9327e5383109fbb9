//! The typedefs within functions. Frama-C moves each out of its function.

use std::collections::HashMap;
use std::ops::Range;

use crate::syntax::{Keyword, Program};

/// A typedef within a function.
struct Local {
    tokens: Range<usize>,
    /// Its tokens, and the rest of its block.
    scope: Range<usize>,
}

/// The name of such a typedef that may mean something else outside its function, if there is one.
pub(super) fn immovable_typedef(program: &Program) -> Option<String> {
    let tokens = &program.tokens;
    let mut locals: HashMap<&[u8], Vec<Local>> = HashMap::new();

    for keyword in program.body_tokens().filter(|&at| tokens.is(at, "typedef")) {
        let own = keyword..tokens.find(keyword, &[";"]);
        let scope = keyword..tokens.find(keyword, &[]);
        let mut names = own
            .clone()
            .filter(|&at| program.is_being_declared(at))
            .peekable();

        let begins_declaration = matches!(tokens.spelling(keyword - 1), b";" | b"{" | b"}")
            && tokens.keyword(keyword + 1) != Some(Keyword::Attribute);
        let Some(&first) = names.peek() else {
            return Some(tokens.string(keyword));
        };
        if !begins_declaration || may_depend_on_variables(program, own.clone()) {
            return Some(tokens.string(first));
        }

        for name in names {
            let local = Local {
                tokens: own.clone(),
                scope: scope.clone(),
            };
            locals.entry(tokens.spelling(name)).or_default().push(local);
        }
    }

    // A name has one meaning if it stands only in its scopes, and all of them give it one basic type.
    let is_basic = |local: &Local| {
        let mut specifiers = local.tokens.start + 1..local.tokens.end - 1;
        specifiers.all(|at| tokens.keyword(at) == Some(Keyword::Type))
    };
    let text = |local: &Local| tokens.joined(local.tokens.clone());
    let is_ambiguous = |&at: &usize| {
        locals.get(tokens.spelling(at)).is_some_and(|all| {
            let is_alike = |other: &Local| is_basic(other) && text(other) == text(&all[0]);
            !all.iter().any(|local| local.scope.contains(&at))
                || program.is_being_declared(at)
                    && !(all[1..].iter().all(is_alike)
                        && all.iter().any(|local| local.tokens.contains(&at)))
        })
    };
    (0..tokens.len())
        .find(is_ambiguous)
        .map(|at| tokens.string(at))
}

/// Whether a type has `typeof`, or a name in the length of an array.
fn may_depend_on_variables(program: &Program, mut declaration: Range<usize>) -> bool {
    let tokens = &program.tokens;
    declaration.any(|at| {
        tokens.keyword(at) == Some(Keyword::TypeOf)
            || tokens.is(at, "[") && (at..tokens.partner(at)).any(|inner| tokens.is_word(inner))
    })
}
