//! Suites as generators write them, damaged ones and hostile ones.

use std::io::Write;

use crate::fixture::{Fixture, PROLOG, SIGN, SUITECOV, column, metadata, score, test_file};

fn fixture() -> Fixture {
    Fixture::with(SIGN, &[&[1]])
}

#[test]
fn a_folder_is_read_in_natural_order_without_following_links() {
    let fixture = fixture();
    fixture.write("s/deep/er/t10.xml", test_file(&[-1]).replace('\n', "\r\n"));
    fixture.write("s/deep/er/t9.XML", test_file(&[0]));
    fixture.write("s/no-ending", test_file(&[1]));
    fixture.write("s/notes.txt", "not a test");
    fixture.write("outside.xml", test_file(&[7]));
    std::os::unix::fs::symlink(fixture.path("outside.xml"), fixture.path("s/link.xml")).unwrap();
    std::os::unix::fs::symlink(fixture.path("s"), fixture.path("s/loop")).unwrap();
    let ran = fixture
        .suitecov("run p.c --suite s --json --backend gcc")
        .exits(0)
        .says(&["link.xml: it is a link", "no metadata.xml"]);
    assert_eq!(
        column(&ran.json()["tests"], "name"),
        ["deep/er/t9.XML", "deep/er/t10.xml", "no-ending"]
    );
    assert_eq!(score(&ran.json()), (3, 4));
}

#[test]
fn hostile_files_are_skipped_with_their_cause() {
    let fixture = fixture();
    let laughs: String = (1..10)
        .map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10)))
        .collect();
    fixture.write("secret", "7");
    let body = |text: &str| format!("{PROLOG}<testcase>{text}</testcase>");
    let members = [
        (
            "laughs.xml",
            format!(
                "<!DOCTYPE testcase [<!ENTITY e0 \"7\">{laughs}]><testcase><input>&e9;</input></testcase>"
            ),
            "entity &e9;",
        ),
        (
            "external.xml",
            format!(
                "<!DOCTYPE testcase [<!ENTITY x SYSTEM \"{}\">]><testcase><input>&x;</input></testcase>",
                fixture.path("secret").display()
            ),
            "entity &x;",
        ),
        ("../up.xml", test_file(&[7]), "leads outside"),
        ("/absolute.xml", test_file(&[7]), "leads outside"),
        (
            "deep.xml",
            body(&"<a>".repeat(1_000_000)),
            "nested more than 64",
        ),
        (
            "huge.xml",
            test_file(&["7".repeat(2 << 20)]),
            "longer than the limit",
        ),
        (
            "many.xml",
            body(&"<input/>".repeat(2_000_001)),
            "more than 2000000 inputs",
        ),
        ("empty.xml", String::new(), "is empty"),
    ];
    fixture.zip(
        "s.zip",
        members
            .iter()
            .map(|(name, text, _)| (*name, text.clone()))
            .chain([("good.xml", test_file(&[0]))]),
    );
    let report = fixture.run("");
    assert_eq!(column(&report["tests"], "name"), ["good.xml"]);
    let skipped = &report["suite"]["skipped"];
    assert_eq!(
        column(skipped, "name"),
        members.each_ref().map(|member| member.0)
    );
    for (cause, (name, _, expected)) in column(skipped, "cause").iter().zip(members) {
        assert!(cause.contains(expected), "{name}: {cause}");
    }
}

/// Sets the unpacked size that the directory of a zip states for each member.
fn claim_size(fixture: &Fixture, size: u32) {
    let mut bytes = std::fs::read(fixture.path("s.zip")).unwrap();
    for at in 0..bytes.len() - 28 {
        if bytes[at..].starts_with(b"PK\x01\x02") {
            bytes[at + 24..at + 28].copy_from_slice(&size.to_le_bytes());
        }
    }
    fixture.write("s.zip", bytes);
}

#[test]
fn zip_bombs_are_refused() {
    let fixture = fixture();
    let run = || fixture.suitecov("run p.c --suite s.zip --backend gcc");
    fixture.zip("s.zip", (0..50).map(|n| (format!("{n}.xml"), " ")));
    claim_size(&fixture, 100 << 20);
    run().exits(2).says(&["s.zip", "limit of 4 GiB"]);
    fixture.zip("s.zip", [("t.xml", " ".repeat(1 << 20))]);
    claim_size(&fixture, 1 << 30);
    run().exits(0).says(&["t.xml", "limit of 128 MiB"]);
    claim_size(&fixture, 10);
    run().exits(2).says(&["s.zip", "t.xml"]);
}

#[test]
fn millions_of_members_are_refused_before_they_are_read() {
    let fixture = fixture();
    let mut bytes = b"PK\x06\x06".to_vec();
    for field in [44, 0, 0] {
        bytes
            .write_all(&u64::to_le_bytes(field)[..if field == 0 { 6 } else { 8 }])
            .unwrap();
    }
    [5_000_000u64, 5_000_000, 0, 0]
        .iter()
        .for_each(|field| bytes.extend(field.to_le_bytes()));
    bytes.extend(
        [
            &b"PK\x06\x07"[..],
            &[0; 12],
            &[1, 0, 0, 0],
            b"PK\x05\x06",
            &[0; 18],
        ]
        .concat(),
    );
    fixture.write("s.zip", bytes);
    fixture
        .suitecov("run p.c --suite s.zip")
        .exits(2)
        .says(&["s.zip", "more than 1000000 members"]);
}

#[test]
fn a_damaged_zip_is_an_error() {
    let fixture = fixture();
    let bytes = std::fs::read(fixture.path("s.zip")).unwrap();
    let mut flipped = bytes.clone();
    flipped[bytes.windows(6).position(|name| name == b"t1.xml").unwrap() + 20] ^= 0x55;
    for damaged in [&bytes[..bytes.len() / 2], &flipped, b""] {
        fixture.write("s.zip", damaged);
        fixture
            .suitecov("run p.c --suite s.zip --backend gcc")
            .exits(2)
            .says(&["s.zip"]);
        fixture
            .testcov("--test-suite s.zip p.c")
            .exits(1)
            .says(&["Result: ERROR"]);
    }
}

#[test]
fn either_kind_of_hash_is_checked() {
    let fixture = fixture();
    for (tool, name) in [("sha1sum", "SHA-1"), ("sha256sum", "SHA-256")] {
        let right = fixture
            .tool(tool, "p.c")
            .stdout
            .split(' ')
            .next()
            .unwrap()
            .to_owned();
        for (hash, warns) in [("0".repeat(right.len()), true), (right, false)] {
            fixture.zip(
                "s.zip",
                [
                    ("metadata.xml", metadata(32).replace("null", &hash)),
                    ("t.xml", test_file(&[1])),
                ],
            );
            assert_eq!(
                fixture.run("")["warnings"].to_string().contains(name),
                warns
            );
        }
    }
}

#[test]
fn a_utf16_program_is_known_by_the_hash_of_its_file() {
    let fixture = fixture();
    let marked = format!("\u{feff}{SIGN}");
    let program: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fixture.write("p.c", program);
    let hash_by = |tool: &str| {
        let printed = fixture.tool(tool, "p.c").exits(0).stdout;
        printed.split(' ').next().unwrap().to_owned()
    };

    let report = fixture.run("--backend gcc");
    assert_eq!(report["program"]["sha256"], hash_by("sha256sum"));
    let of_suite = fixture.tool("sha256sum", report["suite"]["path"].as_str().unwrap());
    assert_eq!(report["suite"]["sha256"], of_suite.stdout[..64]);

    fixture
        .suitecov("reduce p.c --suite s.zip --backend gcc --output small")
        .exits(0);
    let written = fixture.read("small/metadata.xml");
    assert!(written.contains(&hash_by("sha1sum")), "{written}");
}

#[test]
fn a_single_test_file_is_a_suite_with_the_metadata_beside_it() {
    let program = "int main(void) { if (__VERIFIER_nondet_int() == sizeof(long)) return 1; }";
    let fixture = Fixture::with(program, &[&[1]]);
    fixture.write("alone/t.xml", test_file(&[8]));
    fixture.write("wide/t.xml", test_file(&[8]));
    fixture.write("wide/other.xml", test_file(&[0]));
    fixture.write("wide/metadata.xml", metadata(64));
    std::os::unix::fs::symlink("t.xml", fixture.path("wide/link")).unwrap();

    for (file, name, status) in [
        ("alone/t.xml", "t.xml", "0"),
        ("wide/t.xml", "t.xml", "1"),
        ("wide/link", "link", "1"),
    ] {
        let report = fixture.run(&format!("--suite {file}"));
        assert_eq!(column(&report["tests"], "name"), [name]);
        assert_eq!(column(&report["tests"], "exit_status"), [status], "{file}");
        assert_eq!(report["warnings"].to_string(), "[]");
    }

    fixture
        .suitecov("reduce p.c --suite alone/t.xml --backend gcc --output small")
        .exits(0);
    assert_eq!(fixture.read("small/t.xml"), test_file(&[8]));
}

#[test]
fn a_file_that_is_no_suite_is_named_with_its_cause() {
    let fixture = fixture();
    fixture.write("s/t.xml", test_file(&[1]));
    fixture.write("cut.xml", "<testcase><input>");
    fixture.write("metadata.xml", metadata(32));
    fixture.tool("tar", "-czf s.tar.gz s").exits(0);
    fixture.tool("tar", "-cf s.tar s").exits(0);

    let bytes = |name| std::fs::read(fixture.path(name)).unwrap();
    fixture.zip("outer.zip", [("out/test-suite.zip", bytes("s.zip"))]);
    fixture.zip("mixed.zip", [("s.tar.gz", bytes("s.tar.gz"))]);
    fixture.write("output/test-suite.zip", bytes("s.zip"));

    for (suite, cause) in [
        ("cut.xml", "cannot be read as a test: is cut off"),
        ("metadata.xml", "is no test"),
        ("s.tar.gz", "not a zip file, but another archive: gzip"),
        ("s.tar", "not a zip file, but another archive: tar"),
        (
            "outer.zip",
            "holds no test, but the nested archive out/test-suite.zip",
        ),
        (
            "mixed.zip",
            "holds no test, but the nested archive s.tar.gz",
        ),
    ] {
        fixture
            .suitecov(&format!("run p.c --suite {suite} --backend gcc"))
            .exits(2)
            .says(&[&format!("{suite}: {cause}")]);
    }

    let ran = fixture.suitecov("run p.c --suite output --backend gcc");
    ran.exits(0)
        .says(&["output: skipped test-suite.zip: it is an archive"]);
}

#[test]
fn a_zip_that_is_packed_with_lzma_is_read() {
    // Python's `zipfile` wrote it, with the tests -1 and 0.
    let fixture = fixture();
    fixture.write("s.zip", include_bytes!("../data/lzma.zip"));

    let report = fixture.run("");
    assert_eq!(column(&report["tests"], "exit_status"), ["1", "2"]);
}

#[test]
fn a_suite_from_a_pipe_has_the_hash_of_its_file() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let hash = fixture.tool("sha256sum", "s.zip").stdout[..64].to_owned();

    let run = format!("{SUITECOV} run p.c --backend gcc --suite /dev/stdin --json");
    fixture.script("piped", &format!("cat s.zip | {run}"));
    let report = fixture.tool(fixture.path("piped"), "").exits(0).json();
    assert_eq!(report["suite"]["sha256"], hash);
}

#[test]
fn damaged_metadata_is_said_to_cost_the_data_model() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write(
        "m/metadata.xml",
        metadata(64).replace("<architecture>", "R&D <architecture>"),
    );
    fixture.write("m/t.xml", test_file(&[1]));

    for (flag, warns) in [("", true), ("-64", false)] {
        let ran = fixture.suitecov(&format!("run p.c --backend gcc --suite m {flag}"));
        assert_eq!(ran.exits(0).has_said("ILP32 is taken unless"), warns);
    }
}
