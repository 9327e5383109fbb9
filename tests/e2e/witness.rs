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

/// A GraphML witness that is one path. Each edge is given as `key=value` pairs between bars.
fn graphml(edges: &[&str]) -> String {
    let edge = |(number, keys): (usize, &&str)| {
        let data = keys.split('|').map(|pair| {
            let (key, value) = pair.split_once('=').unwrap();
            format!("<data key='{key}'><![CDATA[{value}]]></data>")
        });
        let (data, next) = (data.collect::<String>(), number + 1);
        format!("<edge source='n{number}' target='n{next}'>{data}</edge>")
    };

    format!(
        "<?xml version='1.0'?>\n<!DOCTYPE graphml>\n<graphml><graph>
        <node id='n0'><data key='entry'>true</data></node>
        <node id='n{}'><data key='violation'>true</data></node>{}</graph></graphml>",
        edges.len(),
        edges.iter().enumerate().map(edge).collect::<String>()
    )
}

/// Follows a witness for a program whose first line is line 2, and returns the answer in JSON.
fn follow(program: &str, witness: &str, seconds: &str) -> serde_json::Value {
    let head = "unsigned __VERIFIER_nondet_uint(void); ";
    let program = program.replace("INPUT", "__VERIFIER_nondet_int()");
    let fixture = Fixture::with(&format!("{head}{program}"), &[&[0]]);
    fixture.write("witness", witness);

    let command = format!("witness p.c witness --time {seconds} --backend gcc -o w.zip --json");
    fixture.suitecov(&command).exits(0).json()
}

/// Checks that all of a witness's values are used as these inputs, and that none is guessed.
fn assert_gives(program: &str, witness: &str, inputs: &[&str]) {
    let answer = follow(program, witness, "30");

    assert_eq!(answer["inputs"], serde_json::json!(inputs), "{witness}");
    assert_eq!(answer["guessed"], 0, "{witness}");
    assert_eq!(answer["values_used"], inputs.len(), "{witness}");
    assert_eq!(answer["values"], inputs.len(), "{witness}");
}

#[test]
fn values_are_taken_from_elements_members_pointers_and_temporaries() {
    let program = "struct box { int v; } s, t, *p = &t; int a[2], x, *q = &x; int main(void) {
        a[1] = INPUT;
        s.v = INPUT;
        p->v = INPUT;
        *q = INPUT;
        if (INPUT + a[1] + s.v + t.v + x == 11111) reach_error(); }";
    let witness = graphml(&[
        "startline=3|assumption=a[0] == 7; a[1] == 1;",
        "startline=4|assumption=s.v = 10;",
        "startline=5|assumption=(p->v) == (100);",
        "startline=6|assumption=*q == 1000",
        "startline=7|assumption=return_value___VERIFIER_nondet_int = 10000;",
    ]);

    assert_gives(program, &witness, &["1", "10", "100", "1000", "10000"]);
}

#[test]
fn a_value_may_stand_after_the_call_or_at_the_call_of_a_wrapper() {
    let program = "int next(void) { return INPUT; } int main(void) {
        int x = INPUT;
        int y = 5;
        int z = next();
        if (x + y + z == 3205) reach_error(); }";
    let witness = graphml(&[
        "startline=3",
        "startline=4|assumption=x == 3000; y == 5",
        "startline=5|assumption=z == 200",
    ]);

    assert_gives(program, &witness, &["3000", "200"]);
}

#[test]
fn constants_are_read_as_c_reads_them() {
    let program = "int main(void) {
        int a = INPUT;
        int b = INPUT;
        int c = INPUT;
        int d = INPUT;
        unsigned e = __VERIFIER_nondet_uint();
        if (a == -2147483647 - 1 && b == 8 && c == 59 && d == -1 && e == 4294967294u) reach_error(); }";
    let witness = graphml(&[
        "startline=3|assumption=a == -2147483647 - 1;",
        "startline=4|assumption=b == 010;",
        "startline=5|assumption=c == ';';",
        "startline=6|assumption=d == (signed char)255;",
        "startline=7|assumption=e == -2;",
    ]);

    let inputs = ["-2147483648", "8", "59", "-1", "4294967294"];
    assert_gives(program, &witness, &inputs);
}

#[test]
fn a_column_or_an_offset_tells_two_calls_on_a_line_apart() {
    let program = "int main(void) {\nint x = INPUT; int y = INPUT;
        if (x == 0 && y == 987654) reach_error(); }";
    let line = "int x = __VERIFIER_nondet_int(); int y = __VERIFIER_nondet_int();";
    let column = line.rfind(')').unwrap() + 1;
    let by_column = yaml(&[("function_return", 3, "\\result == 987654")])
        .replace("line: 3", &format!("line: 3, column: {column}"));

    let head = Fixture::with(
        "unsigned __VERIFIER_nondet_uint(void); int main(void) {\n",
        &[&[0]],
    );
    let before = head.read("p.c").trim_end().len() + 1;
    let (start, end) = (before + line.find("int y").unwrap(), before + column);
    let by_offset = graphml(&[&format!(
        "startoffset={start}|endoffset={end}|assumption=\\result == 987654"
    )]);

    for witness in [by_column, by_offset] {
        let answer = follow(program, &witness, "30");
        assert_eq!(
            answer["inputs"],
            serde_json::json!(["0", "987654"]),
            "{witness}"
        );
        assert_eq!(
            (&answer["values_used"], &answer["guessed"]),
            (&1.into(), &1.into())
        );
    }
}

#[test]
fn branchings_steer_the_inputs_that_have_no_value() {
    // Zeros reach the error too, but on another way than the witness's.
    let program = "int main(void) { int x = INPUT;
        if (x == 4711)
            x = 0;
        if (x == 0) reach_error(); }";
    let waypoint = |action: &str, value: &str| {
        format!(
            "- entry_type: violation_sequence\n  content:\n  - segment:\n    - waypoint: {{type: branching, \
            action: {action}, location: {{line: 3}}, constraint: {{value: '{value}'}}}}\n"
        )
    };

    for witness in [
        graphml(&["startline=3|control=condition-true"]),
        waypoint("follow", "true"),
        waypoint("avoid", "false"),
        waypoint("follow", "True").replace("line: 3", "line: '3'"),
    ] {
        let answer = follow(program, &witness, "30");
        assert_eq!(answer["inputs"], serde_json::json!(["4711"]), "{witness}");
    }
}

#[test]
fn a_conditional_operator_steers_apart_from_the_if_on_its_line() {
    let program = "int main(void) { int x = INPUT;
if (x) x = x == 4711 ? x + 1 : x - 1;
        reach_error(); }";
    let witness = "- entry_type: violation_sequence\n  content:\n  - segment:\n    - waypoint: {type: branching, \
        action: follow, location: {line: 3, column: 22}, constraint: {value: 'true'}}\n";

    let answer = follow(program, witness, "30");

    assert_eq!(answer["inputs"], serde_json::json!(["4711"]));
}

#[test]
fn the_outcome_of_a_switch_steers_too() {
    // Every input reaches the error, and the inner `switch` has one of the outer one's values.
    let program = "int main(void) { int x = INPUT;
        switch (x) { case 0: switch (x + 1) { case 97: x++; } break;
          case 1: case 'a': break;
          default: x = 0; }
        reach_error(); }";
    let input_for = |action: &str, value: &str| {
        let witness = format!(
            "- entry_type: violation_sequence\n  content:\n  - segment:\n    - waypoint: {{type: branching, \
            action: {action}, location: {{line: 3}}, constraint: {{value: {value}}}}}\n"
        );
        follow(program, &witness, "30")["inputs"][0].clone()
    };

    assert_eq!(input_for("follow", "97"), "97");
    assert_eq!(input_for("follow", "'1'"), "1");
    assert_eq!(input_for("follow", "default"), "2");
    assert_eq!(input_for("avoid", "0"), "1");
}

#[test]
fn a_witness_with_very_many_sinks_is_followed() {
    let sink = |number| {
        format!(
            "<node id='s{number}'><data key='sink'>true</data></node><edge source='a' target='s{number}'/>"
        )
    };
    let sinks: String = (0..30_000).map(sink).collect();
    let fixture = fixture("0");
    fixture.write(
        "w",
        GRAPHML.replace("</graph>", &format!("{sinks}</graph>")),
    );

    fixture
        .suitecov("witness p.c w --backend gcc -o w.zip")
        .exits(0)
        .says(&["Used 2 of the witness's 2 input values, and guessed 1 input"]);
}

#[test]
fn the_error_of_an_older_task_needs_no_name() {
    let fixture = Fixture::new();
    fixture.write(
        "p.c",
        "void __VERIFIER_error(void); int __VERIFIER_nondet_int(void);
        int main(void) { if (__VERIFIER_nondet_int() == 7) __VERIFIER_error(); }",
    );
    fixture.write("w", graphml(&["startline=2|assumption=\\result == 7"]));

    fixture
        .suitecov("witness p.c w --backend gcc -o w.zip")
        .exits(0)
        .says(&["__VERIFIER_error"]);
}
