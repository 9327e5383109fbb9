//! Inputs alone earn no goal, no error hit and no better ending, wherever they make a program write.

mod known_addresses;

use crate::fixture::{Fixture, column, score};

/// Finds the address and the value in the probe of `never`, as only a program that sets out to can.
const FIND_PROBE: &str = "
int never(int x) { if (x) return 1; return 0; }
static unsigned *operands(void) {
  unsigned char *code = (unsigned char *)never;
  int length = sizeof(long) == 8 ? 3 : 2;
  while (!(code[0] == 0xc7 && code[1] == (length == 3 ? 4 : 5))) code++;
  return (unsigned *)(code + length);
}
";

#[test]
fn no_offset_of_a_stray_write_earns_anything() {
    let program = "void *memset(void *, int, unsigned long); char a[16];
int main(void) {
  int at = __VERIFIER_nondet_int(), value = __VERIFIER_nondet_int(), size = __VERIFIER_nondet_int();
  memset(a + at, value, size);
  volatile int zero = 0;
  if (zero) reach_error();
  return 0;
}";
    // The array lies near 0x5655_9000 on 32 bits, so these reach the harness's state, the
    // placeholder address, and many pages of the map's window.
    let near_state = (-8..8).map(|page| 0x5000_0000 - 0x5655_9000 + 4096 * page);
    let in_window = (1..128).map(|step| (step << 22) - 0x5655_9000);
    let offsets = near_state.chain(in_window).chain([-222_007_244]);
    let tests: Vec<[i64; 3]> = offsets.flat_map(|at| [[at, 1, 1], [at, 1, 512]]).collect();

    let fixture = Fixture::with::<i64>(program, &[]);
    fixture.suite("s.zip", &tests);
    for model in ["-32", "-64"] {
        assert_eq!(
            fixture.run(&format!("{model} --goal error"))["verdict"],
            "UNKNOWN"
        );
        assert!(score(&fixture.run(model)).0 <= 1, "{model}");
    }
}

#[test]
fn a_test_that_writes_over_the_map_is_named_and_gains_nothing() {
    let program = format!(
        "{FIND_PROBE}void _exit(int);
int main(void) {{
  unsigned *page = (unsigned *)(unsigned long)(operands()[0] & ~4095u), value = __VERIFIER_nondet_int();
  for (int word = 0; word < 1024; word++) page[word] = value;
  _exit(1);
}}"
    );
    let fixture = Fixture::with(&program, &[&[1], &[0x0101_0101], &[0x5c0f_e7a1]]);

    for model in ["-32", "-64"] {
        let report = fixture.run(&format!("{model} --scoring testcov"));
        assert_eq!(score(&report).0, 0);
        assert_eq!(column(&report["tests"], "ending"), ["_exit"; 3]);
        assert_eq!(column(&report["tests"], "error_hit"), ["false"; 3]);
        assert_eq!(column(&report["tests"], "wrote_over_map"), ["true"; 3]);

        let warning = "t1.xml, t2.xml, t3.xml wrote over the coverage map";
        assert!(report["warnings"].to_string().contains(warning));
    }
}

#[test]
fn the_secrets_change_between_runs_and_nothing_else_that_a_test_sees() {
    let program = format!(
        "{FIND_PROBE}int printf(const char *, ...); void *malloc(unsigned long);
static unsigned residue(void) {{
  unsigned words[4096], sum = 0;
  for (int at = 0; at < 4096; at++) sum = sum * 31 + words[at];
  return sum;
}}
int main(void) {{
  unsigned sum = __VERIFIER_nondet_int() + residue();
  void *large = malloc(2000u << 20), *spilled = malloc(600u << 20);
  printf(\"%x %p %p %p %p\\n\", sum, (void *)main, (void *)&sum, large, spilled);
  printf(\"%x\\n%x\\n\", operands()[0], operands()[1]);
}}"
    );
    let fixture = Fixture::with(&program, &[&[1]]);

    for model in ["-32", "-64"] {
        // The second run takes its executable from the cache.
        let [first, second] = [(); 2].map(|()| {
            let command =
                format!("replay p.c --suite s.zip --test t1 --backend gcc --json {model}");
            let output = fixture.suitecov(&command).json()["output"]
                .as_str()
                .unwrap()
                .to_owned();
            output.lines().map(str::to_owned).collect::<Vec<_>>()
        });

        assert_eq!(first[0], second[0]);
        assert!(first[1] != second[1] && first[2] != second[2], "{first:?}");
    }
}
