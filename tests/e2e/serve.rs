//! `suitecov serve`, as a generator talks to it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::fixture::{
    Fixture, Ran, SIGN, SUITECOV, column, eventually, finish, project, python_tool, score, signal,
};

/// A running server for `p.c`.
struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
}

impl Client {
    fn start(fixture: &Fixture, flags: &str) -> Client {
        let mut server = fixture
            .command(SUITECOV, &format!("serve p.c {flags}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();

        let answers = BufReader::new(server.stdout.take().unwrap());
        Client { server, answers }
    }

    fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"))
    }

    #[track_caller]
    fn ask(&mut self, request: Value) -> Value {
        self.send(format!("{request}\n"));
        self.receive()
    }

    /// Ends the input. The server must then end well, and print nothing more.
    #[track_caller]
    fn close(mut self) -> Ran {
        drop(self.server.stdin.take());
        assert_eq!(std::io::read_to_string(self.answers).unwrap(), "");
        Ran::from(self.server.wait_with_output().unwrap()).exits(0)
    }
}

/// A program that ends in the way that its input chooses. It has seven goals.
const ENDINGS: &str = r#"int puts(const char *); int getchar(void); int creat(const char *, int);
volatile unsigned long long counter;
int main(void) {
  int way = __VERIFIER_nondet_int();
  if (way == 1) *(volatile int *)0 = 1;
  else if (way == 2) endless: { counter++; goto endless; }
  else if (way == 3) { puts("{\"fake\": 1}"); return getchar(); }
  else if (way == 4) creat("litter", 0600);
  else if (way == 5) reach_error();
  else if (way == 6) missing();
  return 0;
}"#;

#[test]
fn each_answer_says_what_its_test_gained() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let mut client = Client::start(&fixture, "");

    let first = client.ask(json!({"run": ["-0x10", "9"]}));
    for (key, value) in [
        ("ending", json!("returned")),
        ("exit_status", json!(1)),
        ("new", json!(["4:3:then"])),
        ("covered", json!(1)),
        ("total", json!(4)),
        ("error_hit", json!(false)),
        ("inputs_used", json!(1)),
    ] {
        assert_eq!(first[key], value, "{first}");
    }

    let again = client.ask(json!({"run": [-5], "goals": true}));
    assert_eq!(again["new"], json!([]));
    assert_eq!(again["goals"], first["new"]);
    assert_eq!(again["index"], 1);

    let error = client.ask(json!({"run": [7]}));
    assert_eq!(error["error_hit"], true);
    assert_eq!(error["covered"], 2);

    let goals = &client.ask(json!({"goals": true}))["goals"];
    let listed = &fixture.suitecov("goals p.c --json").json()["goals"];
    assert_eq!(column(goals, "id"), column(listed, "id"));
    assert_eq!(column(goals, "covered"), ["true", "false", "true", "false"]);

    let info = client.ask(json!({"info": true, "protocol": 1}));
    assert_eq!(
        (&info["protocol"], &info["tests_run"]),
        (&json!(1), &json!(3))
    );
    assert_eq!(client.close().stderr, "");
}

#[test]
fn every_ending_is_an_answer_and_counts_as_in_a_run() {
    let tests: [&[&str]; 9] = [
        &["1"],
        &["2"],
        &["3"],
        &["4"],
        &["5"],
        &["6"],
        &["five"],
        &[],
        &["3"],
    ];
    let fixture = Fixture::with(ENDINGS, &tests);

    for (scoring, covered) in [("reached", 6), ("testcov", 3)] {
        let flags = format!("--scoring {scoring} --timeout 0.2");
        let report = fixture.run(&flags);
        assert_eq!(score(&report), (covered, 7));

        let mut client = Client::start(&fixture, &flags);
        let answers = Value::from_iter(tests.map(|test| client.ask(json!({"run": test}))));
        assert_eq!(
            column(&answers, "ending"),
            column(&report["tests"], "ending")
        );
        assert_eq!(answers[8]["covered"], covered);
        assert_eq!(answers[0]["new"] == json!([]), scoring == "testcov");
        assert!(answers[0]["warnings"].to_string().contains("missing"));
        assert_eq!(answers[1].get("warnings"), None);

        let frontier = client.ask(json!({"frontier": true}));
        assert_eq!(frontier["frontier"], report["frontier"]);

        let written = client.ask(json!({"write": "gained.zip"}));
        assert_eq!(written["tests"], 6, "the tests that gain under either rule");
        let gained = fixture.run(&format!("{flags} --suite gained.zip"));
        assert_eq!(score(&gained), (covered, 7));
        client.close().says(&["nothing defines missing"]);
    }
}

#[test]
fn many_tests_at_once_gain_what_they_would_one_by_one() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let tests: Vec<[i32; 1]> = (-600..600).map(|value| [value]).collect();

    for jobs in ["--jobs 1", "--jobs 3"] {
        let mut client = Client::start(&fixture, jobs);
        let answer = client.ask(json!({"run_many": tests}));
        let gains = column(&answer["results"], "new");

        let gainers = (0..tests.len()).filter(|&test| gains[test] != "[]");
        assert_eq!(Vec::from_iter(gainers), [0, 600, 601, 607]);
        assert_eq!(answer["results"][600]["covered"], 2);
        assert_eq!(answer["covered"], 4);

        assert_eq!(client.ask(json!({"run_many": []}))["results"], json!([]));
        assert_eq!(client.ask(json!({"run": [0]}))["index"], 1200);
        client.close();
    }
}

#[test]
fn a_trace_is_that_of_replay() {
    let program = r#"int puts(const char *); char __VERIFIER_nondet_char(void);
        int main(void) { if (__VERIFIER_nondet_char() == 'a') puts("a"); return __VERIFIER_nondet_int(); }"#;
    let fixture = Fixture::with(program, &[&[1]]);
    let mut client = Client::start(&fixture, "");

    for (first, output) in [("'a'", "a\n"), ("0", ""), ("97", "a\n")] {
        let answer = client.ask(json!({"run": [first, "5"], "trace": true}));
        let replayed = fixture.suitecov(&format!("replay p.c --json --inputs {first},5"));

        assert_eq!(answer["trace"], replayed.json()["trace"]);
        assert_eq!(answer["trace"][0]["input"]["type"], "char");
        assert_eq!(answer["trace"][2]["input"]["type"], "int");
        assert_eq!(answer["output"], output);
    }
    assert_eq!(client.ask(json!({"info": true}))["tests_run"], 3);
}

#[test]
fn the_suite_of_an_error_goal_is_the_test_that_hits_it() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let mut client = Client::start(&fixture, "--goal error -64");

    let answer = client.ask(json!({"run_many": [[1], [7], [7]]}));
    assert_eq!(
        column(&answer["results"], "ending"),
        ["returned", "error_reached", "error_reached"]
    );
    assert_eq!(column(&answer["results"], "covered"), ["0", "1", "1"]);

    client.ask(json!({"write": "found"}));
    assert_eq!(fixture.list("found"), ["metadata.xml", "test-1.xml"]);
    assert!(fixture.read("found/test-1.xml").contains("coversError"));
    assert!(fixture.read("found/metadata.xml").contains("64bit"));
}

#[test]
fn a_bad_line_gets_an_error_and_the_server_goes_on() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write("notes/keep.txt", "mine");
    let mut client = Client::start(&fixture, "");

    let lines: [(&[u8], &str); 6] = [
        (b"\n", "one JSON object"),
        (b"run 5\n", "one JSON object"),
        (b"{\"run\": [\"\xff\"]}\n", "not UTF-8"),
        (b"{\"run_many\": [[7], [{}]]}\n", "test 2: input 1"),
        (b"{\"write\": \"notes\"}\n", "notes: exists"),
        (b"{\"write\": \"p.c\"}\n", "p.c: "),
    ];
    for (line, cause) in lines {
        client.send(line);
        let answer = client.receive();
        assert!(answer["error"].to_string().contains(cause), "{answer}");
    }
    assert_eq!(fixture.list("notes"), ["keep.txt"]);

    // The refusal comes before the line has ended.
    client.send(vec![b' '; (16 << 20) + 1]);
    assert!(client.receive()["error"].to_string().contains("16 MiB"));
    client.send("{\"run\": [7]}\n");

    // The last line needs no line end.
    client.send("{\"run\": [0]}");
    drop(client.server.stdin.take());
    let answer = client.receive();
    assert_eq!(
        (&answer["index"], &answer["covered"]),
        (&json!(0), &json!(1))
    );
    client.close();
}

#[test]
fn a_program_that_does_not_build_ends_the_server_without_an_answer() {
    let fixture = Fixture::with("int main(void) { return missing; }", &[&[1]]);

    let ran = fixture.suitecov("serve p.c").exits(2).says(&["p.c:2"]);
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_signal_ends_the_server_whatever_it_waits_for() {
    let fixture = Fixture::with(ENDINGS, &[&[1]]);
    let unread = format!("{}\n", json!({"run_many": vec![[0]; 2000]}));

    for pending in ["", "{\"run\": [2]}\n", &unread] {
        let mut client = Client::start(&fixture, "--timeout 1000");
        client.ask(json!({"run": [0]}));
        client.send(pending);
        if pending == unread {
            client.answers.fill_buf().unwrap();
        }

        signal(&client.server, Signal::TERM);
        eventually("the server ends", || {
            client.server.try_wait().unwrap().is_some()
        });
        assert_eq!(client.server.wait().unwrap().code(), Some(143));
        assert_eq!(fixture.list("tmp"), [""; 0]);
    }
}

#[test]
fn the_server_ends_when_nobody_reads_its_answers() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let Client {
        mut server,
        answers,
    } = Client::start(&fixture, "");
    drop(answers);

    let input = server.stdin.as_mut().unwrap();
    input.write_all(b"{\"run\": [1]}\n").unwrap();
    eventually("the server ends", || server.try_wait().unwrap().is_some());
    Ran::from(server.wait_with_output().unwrap()).exits(0);
}

/// Whether `answer` has all that `stored` has, apart from what depends on the machine or the release.
fn still_has(answer: &Value, stored: &Value) -> bool {
    const VARYING: [&str; 4] = ["cpu_seconds", "wall_seconds", "memory_bytes", "version"];

    match (answer, stored) {
        (Value::Object(answer), Value::Object(stored)) => stored.iter().all(|(key, stored)| {
            let may_vary = VARYING.contains(&key.as_str()) || key == "error";
            let found = answer.get(key);
            found.is_some_and(|found| may_vary || still_has(found, stored))
        }),
        (Value::Array(answer), Value::Array(stored)) => {
            let mut pairs = answer.iter().zip(stored);
            answer.len() == stored.len() && pairs.all(|(found, stored)| still_has(found, stored))
        }
        _ => answer == stored,
    }
}

/// Each request of the stored conversation, its stored answer, and the answer of today.
fn repeat_stored_conversation(fixture: &Fixture) -> Vec<[Value; 3]> {
    let text = fixture.read(&project("tests/data/stored/serve-1.jsonl"));
    let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
    let lines: Vec<Value> = lines.collect();
    assert!(lines.len() > 10);

    let mut client = Client::start(fixture, "");
    let repeat = |pair: &[Value]| {
        [
            pair[0].clone(),
            pair[1].clone(),
            client.ask(pair[0].clone()),
        ]
    };
    lines.chunks(2).map(repeat).collect()
}

#[test]
fn a_client_of_protocol_1_gets_the_answers_that_it_got() {
    for [request, stored, answer] in repeat_stored_conversation(&Fixture::with(SIGN, &[&[1]])) {
        assert!(still_has(&answer, &stored), "{request}\n{stored}\n{answer}");
    }
}

#[test]
fn requests_and_answers_follow_the_schema() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let conversation = repeat_stored_conversation(&fixture);
    let mut pairs: Vec<Value> = Vec::new();
    for [request, _, answer] in conversation {
        pairs.push(json!([request, answer]));
    }

    fixture.write(
        "p.c",
        format!("int __VERIFIER_nondet_int(void); void reach_error(void) {{}}\n{ENDINGS}"),
    );
    let mut client = Client::start(&fixture, "--timeout 0.1 --scoring testcov");
    let requests = (1..=6).map(|way| json!({"run": [way], "trace": true}));
    for request in requests.chain([json!({"frontier": true})]) {
        pairs.push(json!([request, client.ask(request.clone())]));
    }
    fixture.write("pairs.json", Value::from(pairs).to_string());

    let mut check = fixture.command(python_tool("python"), "");
    check.args([&project("tests/python/check_protocol.py"), "pairs.json"]);
    finish(&mut check).exits(0);
}

#[test]
fn a_server_whose_budget_is_spent_says_so() {
    let fixture = Fixture::with(SIGN, &[&[1]]);

    // The input stays open.
    let mut client = Client::start(&fixture, "--backend gcc --budget 0.5");
    let _input = client.server.stdin.take();

    Ran::from(client.server.wait_with_output().unwrap()).says(&["the --budget has run out"]);
}

#[test]
fn distances_to_the_open_goals_shrink_as_a_test_comes_nearer() {
    let program = "int main(void) { int x = __VERIFIER_nondet_int();
        if (x > 0 && 2 * x == 1000) return 1; return 0; }";
    let fixture = Fixture::with::<i32>(program, &[]);
    let mut client = Client::start(&fixture, "--backend gcc");

    let tests = json!([[-9], [0], [100], [499], [500], [499]]);
    let answer = client.ask(json!({"run_many": tests, "distances": true}));
    let of_goal = |key: &str| {
        let results = answer["results"].as_array().unwrap().iter();
        Vec::from_iter(results.filter_map(|result| result[key]["3:9:then"].as_f64()))
    };
    assert_eq!(of_goal("gaps"), [9.0, 0.0, 800.0, 2.0]);
    assert!(of_goal("distances").is_sorted_by(|far, near| far > near));
    assert_eq!(answer["results"][5]["distances"], json!({}));
    assert_eq!(client.ask(json!({"run": [1]})).get("distances"), None);
    client.close();
}

#[test]
fn gaps_are_true_for_unsigned_numbers_ranges_and_enumerators_and_pointers_have_none() {
    let program = "unsigned long long __VERIFIER_nondet_ulonglong(void); enum E { A = 20, B };
int main(void) { unsigned long long u = __VERIFIER_nondet_ulonglong(); char a[9];
if (u == 1ull << 63) return 1;
if (a + 1 == a + (u & 4)) return 2;
if (a == 0 || u == 7) return 3;
switch (__VERIFIER_nondet_int()) {
case 1 ... 9: { enum E e = B; return e; }
case A: return 4;
default: return 5; } }";

    for backend in ["gcc", "clang"] {
        let fixture = Fixture::with::<i32>(program, &[]);
        let mut client = Client::start(&fixture, &format!("--backend {backend}"));
        let mut ask = |test: Value| client.ask(json!({"run": test, "distances": true}));

        let answer = ask(json!([i64::MAX, 20]));
        assert_eq!(answer["gaps"]["4:1:then"], 1.0);
        assert_eq!(answer["gaps"].get("5:1:then"), None);
        assert_eq!(answer["gaps"]["8:1:case"], 11.0);

        let answer = ask(json!([10, 5]));
        assert_eq!(answer["gaps"]["6:1:then"], 3.0);
        assert!(answer["distances"]["10:1:default"].as_f64().unwrap() > 0.0);
        client.close();
    }
}
