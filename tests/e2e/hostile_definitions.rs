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

    let long = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(100_000),
        "*a, ".repeat(20_000)
    );
    for text in [
        aliases,
        long,
        brackets(300),
        brackets(60_000),
        format!("a: {}", "[']',".repeat(40_000)),
    ] {
        fixture.write("t.yml", format!("input_files: p.c\n{text}"));
        for (command, status) in [
            ("goals t.yml", 2),
            ("check t.yml", 1),
            ("witness p.c t.yml -o w.zip", 2),
        ] {
            fixture
                .suitecov(command)
                .exits(status)
                .says(&["t.yml", "limit"]);
        }
    }

    fixture.write("t.yml", "# word\n".repeat(50_000));
    fixture
        .suitecov("goals t.yml")
        .exits(2)
        .says(&["t.yml", "256 KiB"]);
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
