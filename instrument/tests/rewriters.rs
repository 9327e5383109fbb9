//! Each rewriter, shown as C in and C out. The expected texts are in `snapshots/`.
//!
//! After a deliberate change, run the tests with `INSTA_UPDATE=always` and read the difference.

use std::collections::BTreeMap;

use insta::assert_snapshot;
use instrument::{
    Criterion, Detail, Dialect, PLACEHOLDER_ADDRESS, PLACEHOLDER_VALUE, Probe, ProbeOptions,
    Program, Source, slots_in_order,
};

/// One of each construct that decides.
const DECISIONS: &str = "\
int main(int x, char **rest) {
  if (x < 0 && !rest)
    return 1;
  else if (x == 1 || x == 2)
    x++;
  while (x > 9)
    x--;
  do x++; while (x < 3);
  switch (x) {
  case 3: break;
  case 4 ... 6: x = 0;
  }
  return x ? x + 1 : 7;
}
";

/// Two inputs, a helper and the error function.
const TASK: &str = "\
int __VERIFIER_nondet_int(void);
void abort(void);
void reach_error(void) { abort(); }
int twice(int n) { return 2 * n; }
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x > 5) {
    if (twice(x) == __VERIFIER_nondet_int())
      reach_error();
    x = 5;
  } else {
    x = 0;
  }
  return x;
}
";

/// The id of the goal that leads to the error in [`TASK`].
const INNER_THEN: &str = "8:5:then";

/// The text of a snapshot: the input, and then what became of it.
struct Page(String);

impl Page {
    fn new(input: &str) -> Page {
        Page(format!("// ---- in\n{input}"))
    }

    /// Adds C text, with each probe's assembly shortened to `PROBE(slot);`.
    fn code(self, title: &str, text: &[u8]) -> Page {
        let probe = format!("__asm__(\"movl ${PLACEHOLDER_VALUE:#x},{PLACEHOLDER_ADDRESS:#x}+4*");

        let mut rest = str::from_utf8(text).unwrap();
        let mut shortened = String::new();
        while let Some((before, after)) = rest.split_once(&probe) {
            let (slot, after) = after.split_once(");").unwrap();
            shortened += &format!("{before}PROBE({});", slot.replace('"', "").trim());
            rest = after;
        }
        shortened += rest;

        self.list(title, shortened.trim_end().lines().map(str::to_owned))
    }

    fn list(mut self, title: &str, lines: impl IntoIterator<Item = String>) -> Page {
        self.0 += &format!("\n// ---- {title}\n");
        for line in lines {
            self.0 += line.trim_end();
            self.0 += "\n";
        }
        self
    }
}

fn parse(input: &str, detail: Detail) -> Program {
    let source = Source::new(input.as_bytes(), "p.c");
    Program::parse(&source, None, None, detail).unwrap()
}

#[track_caller]
fn find<'a>(probes: &'a [Probe], id: &str) -> &'a Probe {
    let found = probes.iter().find(|probe| probe.goal.id == id);
    found.unwrap_or_else(|| panic!("no goal has the id {id}"))
}

fn probed(input: &str, options: &ProbeOptions) -> String {
    let probed = parse(input, Detail::of(&options.criterion)).probe(options);

    let goals = probed.probes.iter();
    let goals = goals.map(|probe| format!("slot {}: {}", probe.slot, probe.goal.id));
    let mut page = Page::new(input)
        .code("out", &probed.text)
        .list("goals", goals);

    if options.trace {
        let sites = probed.sites.iter().map(|site| {
            let place = site.position.in_program("p.c");
            format!("{place}: {} into {:?}", site.function, site.calls[0].target)
        });
        page = page.list("input sites", sites);
    }
    page.0
}

fn guided(input: &str, criterion: &Criterion) -> String {
    let guided = parse(input, Detail::Operators).guide(criterion, &instrument::Plain::default());

    let sorted: BTreeMap<_, _> = guided.formulas.iter().collect();
    let formulas = sorted.iter().map(|(id, how)| format!("{id}: {how:?}"));
    Page::new(input)
        .code("out", &guided.text)
        .list("choices", [format!("{:?}", guided.choices)])
        .list("formulas", formulas)
        .0
}

fn mutated(input: &str) -> String {
    let program = parse(input, Detail::Operators);
    let mutated = program.mutate(&Criterion::error());

    let mutants = mutated.mutants.iter().map(|mutant| {
        let [before, after] = program.diff(mutant);
        let place = mutant.position.in_program("p.c");
        let heading = format!("{} {place} {}", mutant.slot, mutant.function);
        format!("{heading}, {}\n  - {before}\n  + {after}", mutant.operator)
    });
    let last = mutated.mutants.last().unwrap();
    Page::new(input)
        .code("out", &mutated.text)
        .list("mutants", mutants)
        .code("the last mutant alone", &program.with_mutant(last))
        .0
}

fn for_gcc(criterion: Criterion) -> ProbeOptions {
    ProbeOptions::new(criterion, Dialect::Gcc)
}

#[test]
fn branches_for_gcc() {
    assert_snapshot!(probed(DECISIONS, &for_gcc(Criterion::Branches)));
}

#[test]
fn branches_for_clang() {
    let options = ProbeOptions::new(Criterion::Branches, Dialect::Clang);
    assert_snapshot!(probed(DECISIONS, &options));
}

#[test]
fn a_null_pointer_constant_keeps_the_type_of_its_choice() {
    let input = "int f(int x, int *p) { return *(x ? (void *)0 : p); }\n";
    assert_snapshot!(probed(input, &for_gcc(Criterion::Branches)));
}

#[test]
fn slots_are_read_back_in_the_order_of_the_text() {
    let probed = parse(TASK, Detail::Decisions).probe(&for_gcc(Criterion::Branches));

    assert_eq!(slots_in_order(&probed.text), [0, 1, 3, 4, 2]);
}

#[test]
fn conditions() {
    assert_snapshot!(probed(DECISIONS, &for_gcc(Criterion::Conditions)));
}

#[test]
fn statements() {
    assert_snapshot!(probed(DECISIONS, &for_gcc(Criterion::Statements)));
}

#[test]
fn call_goal() {
    assert_snapshot!(probed(TASK, &for_gcc(Criterion::error())));
}

#[test]
fn trace() {
    let mut options = for_gcc(Criterion::Branches);
    options.trace = true;
    assert_snapshot!(probed(TASK, &options));
}

#[test]
fn distances_to_branches() {
    assert_snapshot!(guided(DECISIONS, &Criterion::Branches));
}

#[test]
fn distances_to_conditions_and_marks_on_every_cycle() {
    let input = "\
void assume(int);
int main(int x, char **rest) {
  assume(x + 1 > 5 && x);
again:
  for (x = x != 2;; x += x < 4)
    if (x) break;
  while (1)
    goto again;
  switch (x) {
    enum { A = 3 };
  case A: switch (x) { case 8: __asm__(\"\" : : \"r\"(x < 1)); }
  case 2:
  default: return x <= 1;
  }
}
";
    assert_snapshot!(guided(input, &Criterion::Conditions));
}

#[test]
fn an_enumerator_is_a_constant_only_within_its_scope() {
    let input = "int f(void) { enum { n }; return n ? 1 : 2; } int g(int n) { return n ? 1 : 2; }";
    let program = parse(input, Detail::Operators);

    let guided = program.guide(&Criterion::Branches, &instrument::Plain::default());
    // Each function has a mark, and only `g` has a comparison.
    assert_eq!(guided.operators, ["", "", "!="]);
}

#[test]
fn mutants_of_each_operator() {
    assert_snapshot!(mutated(
        "\
void reach_error(void) { int unchanged = 1 + 2; }
int f(int a, int b) {
  while (a < b) {
    a = a * b - a % b;
    if (a == b) continue;
  }
  f(a <= b, a >= b);
  a = a > b ? a / b : a + (a != b);
  return a && b || 'c';
}
"
    ));
}

#[test]
fn mutants_spare_what_must_stay_constant_or_cannot_be_copied() {
    assert_snapshot!(mutated(
        "\
int f(int a, char *p) {
  do p = (char *)0; while (0);
  __asm__(\"\" : : \"i\"(1));
  __builtin_prefetch(p + a, 0);
  return a + ({ a++; a--; });
}
"
    ));
}

#[test]
fn label() {
    let program = parse(TASK, Detail::Operators);
    let probes = program.probes(&Criterion::Branches);
    let goals = [
        (find(&probes, INNER_THEN), "GOAL_1"),
        (find(&probes, "11:5:else"), "GOAL_2"),
    ];

    let labelled = program.label(&Criterion::Branches, &goals);
    assert_snapshot!(Page::new(TASK).code("out", &labelled).0);
}

#[test]
fn annotate() {
    let program = parse(TASK, Detail::Operators);
    let probes = program.probes(&Criterion::Branches);

    let annotated = program.annotate(&Criterion::Branches, &[find(&probes, "11:5:else")]);
    assert_snapshot!(Page::new(TASK).code("out", &annotated).0);
}

#[test]
fn prune() {
    let program = parse(TASK, Detail::Operators);
    let probes = program.probes(&Criterion::Branches);

    let pruned = program.prune(&Criterion::Branches, &[find(&probes, INNER_THEN)]);
    assert_snapshot!(Page::new(TASK).code("out", &pruned).0);
}

#[test]
fn prune_stops_in_an_else_but_adds_no_block_to_an_else_if() {
    let input = "\
int main(int x, char **rest) {
  if (x == 1) { if (rest) x++; }
  else if (x == 2) x--;
  else x = 0;
}
";
    let program = parse(input, Detail::Operators);
    let probes = program.probes(&Criterion::Branches);

    let pruned = program.prune(&Criterion::Branches, &[find(&probes, "2:17:then")]);
    assert_snapshot!(Page::new(input).code("out", &pruned).0);
}

#[test]
fn prune_spares_every_way_to_a_line() {
    let input = "\
int main(int x, char **rest) {
  if (x)
    goto out;
  return 1; out: return 0;
}
";
    let program = parse(input, Detail::Operators);
    let probes = program.probes(&Criterion::Statements);

    let pruned = program.prune(&Criterion::Statements, &[probes.last().unwrap()]);
    assert_snapshot!(Page::new(input).code("out", &pruned).0);
}

#[test]
fn annotate_within_the_initialiser_of_a_range() {
    let input = "void f(int x) { int a[] = {[0 ... 3] = x ? 4 : 5}; }\n";
    let program = parse(input, Detail::Operators);
    let probes = program.probes(&Criterion::Branches);

    let annotated = program.annotate(&Criterion::Branches, &[&probes[0]]);
    assert_snapshot!(Page::new(input).code("out", &annotated).0);
}

#[test]
fn refold() {
    let input = "\
#include \"limit.h\"
int main(int x, char **rest) {
  x += LIMIT; /* This line keeps its macro. */
  if (x > LIMIT) return 1;
}
";
    let preprocessed = "\
# 1 \"p.c\"
# 1 \"limit.h\" 1
typedef int limit;
# 2 \"p.c\" 2
int main(int x, char **rest) {
  x += 9;
  if (x > 9) return 1;
}
";
    let source = Source::new(input.as_bytes(), "p.c");
    let program = Program::parse(&source, Some(preprocessed.into()), None, Detail::Operators);
    let program = program.unwrap();
    let probes = program.probes(&Criterion::Branches);

    let goals = [(find(&probes, "4:3:then"), "GOAL_1")];
    let labelled = program.label(&Criterion::Branches, &goals);
    let page = Page::new(input)
        .code("labelled", &labelled)
        .code("out", &source.refold(&labelled, program.text()));
    assert_snapshot!(page.0);
}
