//! Puts a rewritten, preprocessed program back into the form of the user's file.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::syntax::{Source, Tokens};

/// The spellings of the tokens on each line of the program's own file.
fn tokens_by_line(tokens: &Tokens) -> BTreeMap<u32, Vec<&[u8]>> {
    let mut lines: BTreeMap<u32, Vec<&[u8]>> = BTreeMap::new();

    for at in (0..tokens.len()).filter(|&at| tokens.is_in_own_file(at)) {
        lines
            .entry(tokens.list[at].line)
            .or_default()
            .push(tokens.spelling(at));
    }
    lines
}

/// For each line, the bytes from its first token to its last.
fn code_by_line(tokens: &Tokens) -> HashMap<u32, Range<usize>> {
    let mut lines: HashMap<u32, Range<usize>> = HashMap::new();

    for token in &tokens.list {
        let bytes = token.start as usize..token.end as usize;
        lines.entry(token.line).or_insert(bytes.clone()).end = bytes.end;
    }
    lines
}

impl Source {
    /// Puts a rewritten text back into this file's form: its directives stay, so its headers are
    /// included and not copied, and every token stays on its line. What the rewriting did to
    /// headers is lost, so the result must be preprocessed and compared.
    ///
    /// A line that is the same as in `preprocessed` keeps its macros.
    pub fn refold(&self, rewritten: &[u8], preprocessed: &[u8]) -> Vec<u8> {
        let own = &self.tokens;
        let [rewritten, preprocessed] =
            [rewritten, preprocessed].map(|text| Tokens::new(text.to_vec(), self.name()));
        let (mut new_lines, old_lines) =
            (tokens_by_line(&rewritten), tokens_by_line(&preprocessed));
        let code = code_by_line(own);

        let (mut out, mut copied) = (Vec::new(), 0);
        for line in tokens_by_line(own).keys() {
            let new_line = new_lines.remove(line);
            if new_line.as_ref() != old_lines.get(line) {
                out.extend(&own.text[copied..code[line].start]);
                out.extend(new_line.unwrap_or_default().join(&b' '));
                copied = code[line].end;
            }
        }
        out.extend(&own.text[copied..]);

        // The lines that are left are what the rewriting has added at the end.
        for new_line in new_lines.into_values() {
            out.push(b'\n');
            out.extend(new_line.join(&b' '));
        }
        out.push(b'\n');
        out
    }
}
