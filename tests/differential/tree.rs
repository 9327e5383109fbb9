//! The body of a generated function, as a tree that can be printed and taken apart.

use crate::grammar::{Role, Sort};

#[derive(Debug, Clone)]
pub struct Node {
    pub sort: Sort,
    pub role: Role,
    /// The template that it was made from.
    pub template: &'static str,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    Operand(Operand),
}

#[derive(Debug, Clone)]
pub struct Operand {
    /// What may stand here, which can be more than the sort of what does.
    pub sort: Sort,
    pub parentheses: Parentheses,
    pub node: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parentheses {
    IfNeeded,
    Never,
}

/// The statements that enclose a place, as far as `break` and `continue` care.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Enclosure {
    Function,
    Switch,
    Loop,
}

impl Enclosure {
    pub fn allows(self, role: Role) -> bool {
        match role {
            Role::Break => self >= Enclosure::Switch,
            Role::Continue => self == Enclosure::Loop,
            _ => true,
        }
    }

    pub fn within(self, role: Role) -> Enclosure {
        match role {
            Role::Loop => Enclosure::Loop,
            Role::Switch => self.max(Enclosure::Switch),
            _ => self,
        }
    }
}

impl Node {
    pub fn leaf(sort: Sort, text: &'static str) -> Node {
        Node {
            sort,
            role: Role::Plain,
            template: text,
            pieces: vec![Piece::Text(text.to_owned())],
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Operand(operand) => Some(operand),
            Piece::Text(_) => None,
        })
    }

    /// This node and all below it, parents first.
    pub fn descendants(&self) -> Vec<&Node> {
        let below = self.operands().flat_map(|inner| inner.node.descendants());
        std::iter::once(self).chain(below).collect()
    }

    pub fn suits_testcov(&self) -> bool {
        let nodes = self.descendants();
        nodes.iter().all(|node| node.role != Role::BeyondTestCov)
    }

    /// Whether each `break` and `continue` has a statement to leave.
    pub fn jumps_are_enclosed(&self, enclosure: Enclosure) -> bool {
        let inner = enclosure.within(self.role);
        enclosure.allows(self.role)
            && self
                .operands()
                .all(|operand| operand.node.jumps_are_enclosed(inner))
    }

    /// The C text, without indentation.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write(&mut text, &mut 0);
        text
    }

    fn write(&self, text: &mut String, last_number: &mut u32) {
        *last_number += u32::from(self.template.contains('@'));
        let number = last_number.to_string();

        for piece in &self.pieces {
            match piece {
                Piece::Text(own) => text.push_str(&own.replace('@', &number)),
                Piece::Operand(operand) => {
                    let start = text.len();
                    operand.node.write(text, last_number);
                    if operand.parentheses == Parentheses::IfNeeded && !is_postfix(&text[start..]) {
                        text.insert(start, '(');
                        text.push(')');
                    }
                }
            }
        }
    }
}

/// Whether an expression has no operator outside its brackets, and so binds as tightly as any.
fn is_postfix(expression: &str) -> bool {
    let mut depth = 0;
    let mut previous = ' ';
    for character in expression.chars() {
        let follows_cast = previous == ')' && !matches!(character, '[' | '.');
        let is_operator = !character.is_alphanumeric() && !"_.'\\([{".contains(character);
        if depth == 0 && (is_operator || follows_cast) {
            return false;
        }

        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        previous = character;
    }
    true
}
