//! `suitecov witness`.

use crate::fixture::Fixture;

/// The witnesses are silent on line 3.
const PROGRAM: &str = "int main(void) {
  int noise = __VERIFIER_nondet_int(), sum = 0;
  for (int i = 0; i < 2; i++) {
    int x = __VERIFIER_nondet_int();
    sum = 1000 * sum + x;
  }
  if (sum == 123456 && noise == WANTED) reach_error();
}";

fn fixture(wanted: &str) -> Fixture {
    Fixture::with(&PROGRAM.replace("WANTED", wanted), &[&[0]])
}

/// From the type, the line and the constraint of each waypoint.
pub fn yaml(waypoints: &[(&str, u32, &str)]) -> String {
    let segment = |(kind, line, value): &(&str, u32, &str)| {
        format!("  - segment:
    - waypoint: {{type: {kind}, action: avoid, location: {{line: {line}}}, constraint: {{value: '\\result == 9'}}}}
    - waypoint: {{type: {kind}, action: follow, location: {{line: {line}}}, constraint: {{value: '{value}'}}}}\n")
    };
    format!(
        "- entry_type: violation_sequence\n  metadata: {{format_version: '2.0', task: {{data_model: LP64}}}}\n  content:\n{}",
        waypoints.iter().map(segment).collect::<String>()
    )
}

const GRAPHML: &str = r#"<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph>
<data key="witness-type">violation_witness</data>
<node id="a"><data key="entry">true</data></node><node id="sink"><data key="sink">true</data></node><node id="z"><data key="violation">true</data></node>
<edge source="a" target="sink"><data key="startline">5</data><data key="assumption">x == 9</data></edge><edge source="sink" target="z"/>
<edge source="b" target="z"><data key="startline">5</data><data key="assumption">sum == 123; x = (456);</data></edge>
<edge source="a" target="b"><data key="startline">5</data><data key="assumption">\result == 123</data>
<data key="assumption.resultfunction">__VERIFIER_nondet_int</data></edge></graph></graphml>"#;

#[test]
fn each_call_is_answered_from_its_own_place() {
    let returns = yaml(&[
        ("function_return", 5, "\\result == 123"),
        ("function_return", 5, "\\result > 455"),
    ]);
    let assumptions = yaml(&[
        ("assumption", 6, "x == 123"),
        ("assumption", 6, "x == 456 && sum == 123"),
    ]);
    for witness in [GRAPHML, &returns, &assumptions] {
        for wanted in ["0", "1"] {
            let fixture = fixture(wanted);
            fixture.write("witness", witness);
            let report = fixture
                .suitecov("witness p.c witness --time 60 --backend gcc -o s.zip --json")
                .exits(0)
                .json();
            assert_eq!(
                (&report["inputs"], &report["guessed"]),
                (&serde_json::json!([wanted, "123", "456"]), &1.into())
            );
            assert_eq!(fixture.run("--goal error")["verdict"], "TRUE");
        }
    }
}

#[test]
fn a_wrong_or_damaged_witness_is_said_to_be() {
    let fixture = fixture("0");
    for (witness, status, cause) in [
        (
            GRAPHML.replace("456", "457"),
            1,
            "does not lead to the error",
        ),
        (
            GRAPHML.replace("violation_witness", "correctness_witness"),
            2,
            "correctness witness",
        ),
        (
            GRAPHML.replace("source=\"b\"", "source=\"c\""),
            2,
            "no path",
        ),
        (GRAPHML[..200].to_owned(), 2, "w.txt: "),
        (
            "- entry_type: invariant_set".to_owned(),
            2,
            "not a violation witness",
        ),
    ] {
        fixture.write("w.txt", witness);
        fixture
            .suitecov("witness p.c w.txt --time 0.3 --backend gcc -o w.zip")
            .exits(status)
            .says(&["w.txt", cause]);
    }
}
