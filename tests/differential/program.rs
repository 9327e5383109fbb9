//! Packs functions into one C program, which prints a line for each.

use std::collections::HashSet;
use std::fmt::Write;

use crate::tree::Node;

/// The values of `a`, `b` and `c` in each test.
pub const TESTS: [[i32; 3]; 4] = [[0, 1, 7], [1, 0, -1], [-3, 300, 0], [7, 2, 255]];

/// Each global that a function uses, by a name that it declares.
#[rustfmt::skip]
const GLOBALS: &[(&[&str], &str)] = &[
    (&["min"], "#define min(x, y) (((x) < (y)) ? (x) : (y))"),
    (&["max"], "#define max(x, y) (((x) > (y)) ? (x) : (y))"),
    (&["abs"], "#define abs(x) (((x) < 0) ? -(x) : (x))"),
    (&["ZERO", "SEVEN", "MINUS"], "enum { ZERO, SEVEN = 7, MINUS = -2 };"),
    (&["byte"], "typedef unsigned char byte;"),
    (&["pair", "couple"], "struct pair { int first, second; };"),
    (&["sink_real"], "void sink_real(double x) { hash = hash * 31 + (long long)(x * 4); }"),
    // A sum does not depend on the order of the calls, which C leaves open.
    (&["tick"], "int tick(int x) { ticks += x * 2u + 1; return x; }"),
    (&["twin"], "int twin(int x) { ticks += 1000; return -x; }"),
];

/// Each local that a function uses, by the names that need it.
#[rustfmt::skip]
const LOCALS: &[(&[&str], &str)] = &[
    (&["local"], "typedef signed char local;"),
    (&["word"], "typedef unsigned long word;"),
    (&["INNER"], "enum { INNER = 3 };"),
    (&["fuel"], "int fuel = 6;"),
    (&["cell", "p"], "int cell = c;"),
    (&["p"], "int *p = &cell; if (b) p = 0;"),
    (&["array"], "int array[4] = { a, b, c, 2 };"),
    (&["couple"], "struct pair couple = { b, a };"),
    (&["fixed"], "const int fixed = 2;"),
    (&["changing"], "volatile int changing = b;"),
    (&["shared"], "_Atomic int shared = a;"),
    (&["atom"], "_Atomic unsigned char atom = c;"),
    (&["bits"], "struct { unsigned u3 : 3, u1 : 1, u32 : 32; int s5 : 5; unsigned long long u40 : 40; } bits = { a, b, c, a, c };"),
    (&["sc"], "signed char sc = c;"),
    (&["uc"], "unsigned char uc = a;"),
    (&["sh"], "short sh = b;"),
    (&["us"], "unsigned short us = c;"),
    (&["flag"], "_Bool flag = b;"),
    (&["u"], "unsigned u = a;"),
    (&["l"], "long l = b;"),
    (&["ull"], "unsigned long long ull = c;"),
    (&["f"], "float f = a * 0.5f;"),
    (&["d"], "double d = b * 0.25;"),
    (&["ld"], "long double ld = c;"),
];

const PRELUDE: &str = "\
int __VERIFIER_nondet_int(void), printf(const char *, ...);
unsigned long long hash, ticks;
void sink(long long x) { hash = hash * 31 + x + 1; }
";

const REPORT: &str = "\
void report(int number, int result) {
  printf(\"f%d %d %llx %llx\\n\", number, result, hash, ticks);
  hash = ticks = 0;
}
";

pub struct Packed {
    pub text: String,
    /// The line at which each function starts, and last the line that follows them all.
    starts: Vec<usize>,
}

impl Packed {
    pub fn new(bodies: &[&Node]) -> Packed {
        let definitions = bodies.iter().enumerate();
        let definitions: Vec<String> = definitions
            .map(|(index, body)| definition(index, body))
            .collect();

        let mut text = format!("{PRELUDE}{}", needed(GLOBALS, &definitions.concat()));
        let mut starts = vec![text.lines().count() + 1];
        for definition in &definitions {
            text.push_str(definition);
            starts.push(starts[starts.len() - 1] + definition.lines().count());
        }

        // The loop puts a goal after the last call, so that pruning must keep every call.
        text.push_str(REPORT);
        text.push_str("int main(void) {\n");
        for input in ["a", "b", "c"] {
            writeln!(text, "  int {input} = __VERIFIER_nondet_int();").unwrap();
        }
        text.push_str("  do {\n");
        for index in 0..bodies.len() {
            writeln!(text, "    report({index}, f{index}(a, b, c));").unwrap();
        }
        text.push_str("  } while (0);\n  return 0;\n}\n");
        Packed { text, starts }
    }

    pub fn functions(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn function_at(&self, line: usize) -> Option<usize> {
        let mut ranges = self.starts.windows(2);
        ranges.position(|range| (range[0]..range[1]).contains(&line))
    }
}

/// The index of the generated function that has this name.
pub fn index_of(name: &str) -> Option<usize> {
    name.strip_prefix('f')?.parse().ok()
}

/// One function with the globals that only some functions need, for a person to read.
pub fn excerpt(body: &Node) -> String {
    let definition = definition(0, body);
    needed(GLOBALS, &definition) + &definition
}

fn definition(index: usize, body: &Node) -> String {
    let body = body.text();
    let locals = needed(LOCALS, &body);
    let label = if body.contains("goto out") {
        "out:\n"
    } else {
        ""
    };

    indented(&format!(
        "int f{index}(int a, int b, int c) {{\n{locals}{body}\n{label}return a + 3 * b + 5 * c;\n}}"
    ))
}

/// The declarations of the names that some code mentions.
fn needed(declarations: &[(&[&str], &str)], code: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let words: HashSet<&str> = code.split(is_separator).collect();

    declarations
        .iter()
        .filter(|(names, _)| names.iter().any(|name| words.contains(name)))
        .map(|(_, declaration)| format!("{declaration}\n"))
        .collect()
}

fn indented(code: &str) -> String {
    let mut text = String::new();
    let mut depth = 0;
    for line in code.lines() {
        depth -= usize::from(line.starts_with('}'));
        writeln!(text, "{}{line}", "  ".repeat(depth)).unwrap();
        depth += usize::from(line.ends_with('{'));
    }
    text
}
