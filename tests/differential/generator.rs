//! Makes the body of a function from a seed.

use crate::grammar::{self, CASE_LABELS, Role, Rule, Sort, WORDS};
use crate::tree::{Enclosure, Node, Operand, Parentheses, Piece};

/// One seed in so many may use the rules that TestCov cannot take.
const BEYOND_TESTCOV_EVERY: u64 = 5;
/// One expression in so many has only constants as its leaves.
const CONSTANT_EVERY: u32 = 9;
/// One full expression in so many is mostly nested macros, as in the Hardness tasks.
const MACROS_EVERY: u32 = 6;

pub fn function(seed: u64) -> Node {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        may_exceed_testcov: seed.is_multiple_of(BEYOND_TESTCOV_EVERY),
    };
    let place = Place {
        statement_depth: 3,
        expression_depth: 0,
        wants_constants: false,
        wants_macros: false,
        enclosure: Enclosure::Function,
        free_labels: Vec::new(),
    };

    let body = (1, Role::Plain, "#statement\n#statement");
    generator.expand(Sort::List, body, place)
}

struct Generator {
    random: fastrand::Rng,
    may_exceed_testcov: bool,
}

/// What a term must respect where it stands.
#[derive(Clone)]
struct Place {
    /// How many more levels of statements may follow.
    statement_depth: u32,
    /// How many more levels of expressions may follow.
    expression_depth: u32,
    wants_constants: bool,
    wants_macros: bool,
    enclosure: Enclosure,
    /// The labels that the innermost `switch` does not have yet.
    free_labels: Vec<&'static str>,
}

enum Choice {
    Rule(Rule),
    Subsort(Sort),
}

impl Generator {
    fn term(&mut self, sort: Sort, place: Place) -> Node {
        let rules = grammar::rules(sort).iter();
        let rules = rules.map(|&rule| (self.weight(sort, rule, &place), Choice::Rule(rule)));
        let subsorts = sort.subsorts().iter();
        let subsorts = subsorts.map(|&(weight, subsort)| (weight, Choice::Subsort(subsort)));
        let choices: Vec<(u32, Choice)> = rules.chain(subsorts).collect();

        let total: u32 = choices.iter().map(|(weight, _)| weight).sum();
        let mut ticket = self.random.u32(..total);
        for (weight, choice) in choices {
            match choice {
                _ if ticket >= weight => ticket -= weight,
                Choice::Rule(rule) => return self.expand(sort, rule, place),
                Choice::Subsort(subsort) => return self.term(subsort, place),
            }
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    /// The weight of a rule at a place, which is zero if it may not stand there.
    fn weight(&self, sort: Sort, (weight, role, template): Rule, place: &Place) -> u32 {
        let has_operands = template.contains(['$', '#']);
        let has_statements = template.contains("#list") || template.contains("#statement");
        let is_too_deep = match sort {
            Sort::Cases => template.contains("#cases") && place.free_labels.len() == 1,
            Sort::Statement | Sort::List => {
                (has_statements || role == Role::Switch) && place.statement_depth == 0
            }
            _ => has_operands && place.expression_depth == 0,
        };
        let is_variable = matches!(sort, Sort::Small | Sort::Integer | Sort::Real)
            && !has_operands
            && role != Role::Constant;

        let is_excluded = is_too_deep
            || (is_variable && place.wants_constants)
            || (role == Role::BeyondTestCov && !self.may_exceed_testcov)
            || !place.enclosure.allows(role);
        match role {
            _ if is_excluded => 0,
            Role::Macro if place.wants_macros => weight * 15,
            Role::Constant if place.wants_macros => weight * 2,
            _ => weight,
        }
    }

    fn expand(&mut self, sort: Sort, (_, role, template): Rule, mut place: Place) -> Node {
        place.enclosure = place.enclosure.within(role);
        if role == Role::Switch {
            place.free_labels = self.case_labels();
        }
        let mut text = self.choose_words(template);
        if sort == Sort::Cases {
            text = text.replace("LABEL", place.free_labels.pop().unwrap());
        }

        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some(start) = rest.find(['$', '#']) {
            let (name, after) = split_name(&rest[start + 1..]);
            let wanted = Sort::named(name);
            let inner = self.place_of_operand(sort, wanted, &place);
            pieces.push(Piece::Text(rest[..start].to_owned()));
            pieces.push(Piece::Operand(Operand {
                sort: wanted,
                parentheses: match &rest[start..=start] {
                    "$" => Parentheses::IfNeeded,
                    _ => Parentheses::Never,
                },
                node: self.term(wanted, inner),
            }));
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));

        Node {
            sort,
            role,
            template,
            pieces,
        }
    }

    fn place_of_operand(&mut self, parent: Sort, operand: Sort, place: &Place) -> Place {
        let mut inner = place.clone();
        if operand.is_expression() {
            inner.wants_constants |= self.random.u32(..CONSTANT_EVERY) == 0;
            if parent.is_expression() {
                inner.expression_depth -= 1;
            } else {
                inner.expression_depth = self.random.u32(1..=3);
                inner.wants_macros = self.random.u32(..MACROS_EVERY) == 0;
            }
        } else if parent == Sort::Statement {
            let levels = self.random.u32(1..=3);
            inner.statement_depth = place.statement_depth.saturating_sub(levels);
        }
        inner
    }

    fn case_labels(&mut self) -> Vec<&'static str> {
        let mut labels = CASE_LABELS[1..].to_vec();
        self.random.shuffle(&mut labels);
        labels.truncate(3);

        labels.extend(self.random.bool().then_some(CASE_LABELS[0]));
        self.random.shuffle(&mut labels);
        labels
    }

    /// Settles the alternatives and word lists of a template.
    fn choose_words(&mut self, template: &str) -> String {
        let mut text = String::new();
        for (index, part) in template.split('`').enumerate() {
            let is_quoted = index % 2 == 1;
            let alternatives: Vec<&str> = part.split(|c| is_quoted && c == ',').collect();
            text.push_str(self.random.choice(alternatives).unwrap());
        }

        for (name, words) in WORDS {
            let reference = format!("%{name}");
            while text.contains(&reference) {
                text = text.replacen(&reference, self.random.choice(*words).unwrap(), 1);
            }
        }
        text
    }
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_lowercase());
    text.split_at(end.unwrap_or(text.len()))
}
