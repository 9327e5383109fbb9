//! Small definitions and witnesses that would cost a parser minutes or gigabytes.

use crate::fixture::{Fixture, SIGN};

#[test]
fn yaml_past_a_limit_is_refused_by_every_reader() {
    let aliases = format!(
        "a: &a [{}]\nformat_version: [{}]",
        "word, ".repeat(1000),
        "*a, ".repeat(2000)
    );
    let brackets = |count| format!("format_version: {}", "[".repeat(count));
    let fixture = Fixture::with(SIGN, &[&[1]]);

    // Only a definition has a limit on all its brackets, which is checked first.
    let (grown, open) = ("aliases, the limit", "brackets open at once");
    for (text, of_definition, of_witness) in [
        (aliases, grown, grown),
        (brackets(300), open, open),
        (brackets(60_000), "1000 opening brackets", open),
    ] {
        fixture.write("t.yml", format!("input_files: p.c\n{text}"));
        for (command, status, cause) in [
            ("goals t.yml", 2, of_definition),
            ("check t.yml", 1, of_definition),
            ("witness p.c t.yml -o w.zip", 2, of_witness),
        ] {
            fixture
                .suitecov(command)
                .exits(status)
                .says(&["t.yml", cause]);
        }
    }

    for (text, cause) in [
        ("# word\n".repeat(50_000), "256 KiB"),
        ("[".repeat(300), "brackets open at once"),
        ("[']',".repeat(40_000), "opening brackets"),
    ] {
        fixture.write("t.yml", format!("input_files: p.c\nother: {text}"));
        fixture
            .suitecov("goals t.yml")
            .exits(2)
            .says(&["t.yml", cause]);
    }
}

#[test]
fn an_ordinary_alias_is_read() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write(
        "t.yml",
        "name: &name !tag p.c\nother: &file p.c\ninput_files: [*file]",
    );

    fixture.suitecov("goals t.yml --backend gcc").exits(0);
}

#[test]
fn xml_past_a_limit_is_refused_by_every_reader() {
    let deep = format!("<benchmark>{}", "<a>".repeat(60_000));
    let entities = format!(
        "<!DOCTYPE benchmark [<!ENTITY e '{}'>]><benchmark>{}</benchmark>",
        "x".repeat(10_000),
        "&e;".repeat(10_000)
    );
    let fixture = Fixture::with(SIGN, &[&[1]]);

    for (text, cause) in [(deep, "200 deep"), (entities, "declares entities")] {
        fixture.write("b.xml", text);
        for command in ["check b.xml", "witness p.c b.xml -o w.zip"] {
            fixture.suitecov(command).exits(2).says(&["b.xml", cause]);
        }
    }
}
