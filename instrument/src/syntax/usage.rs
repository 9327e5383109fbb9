//! The part of a program that `main` depends on. Most of what headers declare is not in it.

use std::collections::HashMap;
use std::ops::Range;

use super::keywords::Keyword;
use super::outline::Item;
use super::tokens::Tokens;

/// The declarations and definitions that `main` names, directly or through others.
pub(crate) struct NameUsage<'a> {
    tokens: &'a Tokens,
    items: Vec<&'a Item>,
}

impl<'a> NameUsage<'a> {
    /// Scopes are ignored, so a word uses every item that declares it as anything.
    pub(super) fn new(tokens: &'a Tokens, all: &'a [Item]) -> Self {
        let mut declaring: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (index, item) in all.iter().enumerate() {
            for name in declared_names(tokens, item) {
                declaring
                    .entry(tokens.spelling(name))
                    .or_default()
                    .push(index);
            }
        }

        let mut is_used = vec![false; all.len()];
        let mut pending = declaring.remove(b"main".as_slice()).unwrap_or_default();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_used[index], true) {
                let words = all[index].tokens.clone().filter(|&at| tokens.is_word(at));
                let named = words.filter_map(|at| declaring.remove(tokens.spelling(at)));
                pending.extend(named.flatten());
            }
        }

        let used = all.iter().zip(is_used).filter(|(_, is_used)| *is_used);
        let items = used.map(|(item, _)| item).collect();
        NameUsage { tokens, items }
    }

    /// The tokens of the used part, in their order.
    pub fn tokens(&self) -> impl Iterator<Item = usize> {
        self.items.iter().flat_map(|item| item.tokens.clone())
    }

    pub fn includes(&self, token: usize) -> bool {
        let following = self
            .items
            .partition_point(|item| item.tokens.start <= token);
        following > 0 && self.items[following - 1].tokens.contains(&token)
    }

    /// The initialisers that are computed before the program starts, each to the end of its
    /// declaration.
    pub fn static_initialisers(&self) -> Vec<Range<usize>> {
        let tokens = self.tokens;

        let mut declarations = Vec::new();
        for item in &self.items {
            match item.body {
                None => declarations.push(item.tokens.start),
                Some(open) => {
                    let is_static = |&at: &usize| tokens.keyword(at) == Some(Keyword::Static);
                    declarations.extend((open..item.tokens.end).filter(is_static));
                }
            }
        }

        let signs = declarations.iter().map(|&at| tokens.find(at, &["=", ";"]));
        let signs = signs.filter(|&at| tokens.is(at, "="));
        signs.map(|at| at + 1..tokens.find(at, &[";"])).collect()
    }
}

/// The names of an item's declarators, and the tags and enumerators that it declares outside a body.
fn declared_names(tokens: &Tokens, item: &Item) -> Vec<usize> {
    let head = item.tokens.start..item.body.unwrap_or(item.tokens.end);
    let has_enum = head.clone().any(|at| tokens.is(at, "enum"));

    let is_declared = |&at: &usize| {
        let is_tag = tokens.is(at + 1, "{") || (item.names.is_empty() && at + 2 == item.tokens.end);
        let is_enumerator = has_enum && at > 0 && matches!(tokens.spelling(at - 1), b"{" | b",");
        tokens.is_word(at) && tokens.keyword(at).is_none() && (is_tag || is_enumerator)
    };
    let types = head.filter(is_declared);
    item.names.iter().copied().chain(types).collect()
}
