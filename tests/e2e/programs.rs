//! Seeded random C programs that end, have no undefined behaviour and print what they compute.

use fastrand::Rng;

const FUNCTIONS: usize = 4;
const HEAD: &str = "int printf(const char *, ...); void exit(int); int atexit(void (*)(void));
unsigned __VERIFIER_nondet_uint(void);
typedef long jump[64]; int _setjmp(jump); void longjmp(jump, int);
unsigned a, b, c, fuel = 60, sum;
static jump escape; static int may_escape;
unsigned note(unsigned value) { sum = sum * 31 + value; return value; }
";

/// Where a statement stands, which decides whether it may be `break` or `continue`.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    InLoop,
    OutsideLoops,
}

struct Writer {
    random: Rng,
    /// The number of the function that is being written.
    function: usize,
    /// The number of labels so far.
    labels: usize,
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// An expression without side effects, so that the order of evaluation does not matter.
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self
                .pick(&["a", "b", "c", "x", "x", "0u", "1u", "2u", "5u"])
                .to_owned();
        }
        let [one, two, three] = [(); 3].map(|()| {
            let depth = self.random.u32(..depth);
            self.value(depth)
        });
        match self.random.u32(..10) {
            0..=2 => format!("({one} {} {two})", self.pick(&["+", "-", "*", "&", "^"])),
            3..=4 => format!(
                "(unsigned)({one} {} {two})",
                self.pick(&["<", "==", "!=", ">="])
            ),
            5 => format!("(unsigned)({one} {}\n{two})", self.pick(&["&&", "||"])),
            6 => format!("({one} ? {two}\n: {three})"),
            7 => format!("({one} ?: {two})"),
            8 => format!("({{ unsigned t = {one}; if (t > 3) t = {two}; t; }})"),
            _ => format!("(unsigned)!{one}"),
        }
    }

    fn condition(&mut self) -> String {
        let (one, two) = (self.value(2), self.value(1));
        match self.random.u32(..5) {
            0 => format!("note({one}) % 2 && note({two}) < 3"),
            1 => format!("note({one}) > 2 || !note({two})"),
            _ => format!("{one} {} {two}", self.pick(&["<", "==", "!=", ">"])),
        }
    }

    fn statement(&mut self, depth: u32, place: Place) -> String {
        let inner = |writer: &mut Writer, place| writer.statement(depth - 1, place);
        let (condition, value) = (self.condition(), self.value(2));
        let later = self.random.usize(self.function..FUNCTIONS);
        match self.random.u32(if depth == 0 { 0..7 } else { 3..18 }) {
            0 | 1 => format!("{} = note({value});\n", self.pick(&["a", "b", "c", "x"])),
            2 => "x = __VERIFIER_nondet_uint();\n".to_owned(),
            3 => format!("if (fuel && fuel--) x = f{later}({value});\n"),
            4 => format!("if (fuel && fuel--) x = table[{value} % 2](x);\n"),
            5 if place == Place::InLoop => {
                format!("if ({condition}) {};\n", self.pick(&["break", "continue"]))
            }
            5 => format!("if ({condition}) return {value};\n"),
            6 => format!(
                "if ({value} == 5 && ({condition})) {};\n",
                self.pick(&["exit(3)", "leave()", "goto end"])
            ),
            7 | 8 => format!("if ({condition}) {}", inner(self, place)),
            9 | 10 => {
                format!(
                    "if ({condition}) {} else {}",
                    inner(self, place),
                    inner(self, place)
                )
            }
            11 => format!(
                "while (fuel && fuel-- && ({condition})) {}",
                inner(self, Place::InLoop)
            ),
            12 => format!(
                "for (unsigned i = 0; i < {value} % 3 && fuel && fuel--; i++) {}",
                inner(self, Place::InLoop)
            ),
            13 => format!(
                "do {} while (fuel && fuel-- && ({condition}));\n",
                inner(self, Place::InLoop)
            ),
            14 => {
                let [one, two, three] = [(); 3].map(|()| inner(self, place));
                let last = self.pick(&["default", "case 3 ... 4"]);
                format!(
                    "switch ({value} % 6) {{ case 0: {one} case 1: case 2: {two} break; {last}: {three} }}\n"
                )
            }
            15 => {
                self.labels += 1;
                let label = format!("again{}", self.labels);
                format!(
                    "{{ {label}: {} if (fuel && fuel-- && ({condition})) goto {label}; }}\n",
                    inner(self, place)
                )
            }
            _ => format!("{{ {} {} }}\n", inner(self, place), inner(self, place)),
        }
    }
}

/// The program of a seed. Its variable `fuel` bounds every loop and recursion.
pub fn program(seed: u64) -> String {
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        function: 0,
        labels: 0,
    };
    let mut text =
        format!("{HEAD}unsigned f0(unsigned), f1(unsigned), f2(unsigned), f3(unsigned);\n");
    text += "unsigned (*table[2])(unsigned) = { f2, f3 };\nvoid leave(void) { if (may_escape) longjmp(escape, 1); }\n";
    for function in 0..FUNCTIONS {
        writer.function = function;
        let body: String = (0..3)
            .map(|_| writer.statement(2, Place::OutsideLoops))
            .collect();
        text += &format!("unsigned f{function}(unsigned x) {{\n{body}end: return x + 1;\n}}\n");
    }
    text + "void report(void) { if (sum % 3 == 0) sum++; printf(\"%u %u %u %u\\n\", a, b, c, sum); }
int main(void) {
  atexit(report);
  a = __VERIFIER_nondet_uint();
  b = __VERIFIER_nondet_uint();
  if (_setjmp(escape)) { may_escape = 0; if (a > b) return 9; return 8; }
  may_escape = 1;
  if (a == 4) { if (b == 1) return 7; } else if (a & 1) c = f0(b); else c = f1(b);
  may_escape = 0;
  return c % 7;
}
"
}

/// Tests of small values, which the programs' comparisons tell apart.
pub fn tests(seed: u64, count: usize) -> Vec<Vec<u32>> {
    let mut random = Rng::with_seed(seed);
    (0..count)
        .map(|_| (0..random.usize(1..30)).map(|_| random.u32(..7)).collect())
        .collect()
}

/// A harness that reads the inputs from the arguments, for builds that suitecov has no part in.
pub const PLAIN_HARNESS: &str = "#include <stdlib.h>
static char **next;
__attribute__((constructor)) static void start(int count, char **arguments) { next = arguments + 1; }
unsigned __VERIFIER_nondet_uint(void) { if (!*next) _Exit(100); return atoi(*next++); }
";

/// The arguments that give a test to [`PLAIN_HARNESS`].
pub fn arguments(test: &[u32]) -> String {
    test.iter().map(|value| format!("{value} ")).collect()
}
