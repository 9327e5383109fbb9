//! Small crates that show what the rules catch, and what they allow.

use crate::rules::{breaches_of_acyclicity, breaches_of_layers, parse_layers};
use crate::sources::Files;

const TABLE: &str = "| Modules | Job |
| --- | --- |
| `high` | uses `low` |
| `low`, `peer` | use nothing |
";

fn files(texts: &[(&str, &str)]) -> Files {
    let owned = |(name, text): &(&str, &str)| (name.to_string(), text.to_string());
    texts.iter().map(owned).collect()
}

/// The breaches in a crate of three modules, where `low/inner.rs` has this text.
fn layers_with(inner: &str) -> Vec<String> {
    let root =
        "mod high; mod low; mod peer; pub use high::Top; pub use std::fs::File; fn lock() {}";
    let files = files(&[
        ("lib.rs", root),
        ("high/mod.rs", "mod deep; pub use deep::Top;"),
        ("high/deep.rs", "use crate::low::Base; pub struct Top;"),
        ("low/mod.rs", "mod inner; pub struct Base;"),
        ("low/inner.rs", inner),
        ("peer.rs", "pub struct Peer;"),
    ]);
    breaches_of_layers(&files, &parse_layers(TABLE, "| Modules"))
}

/// The breaches in a crate with a folder of two files.
fn cycles_with(parent: &str, a: &str, b: &str) -> Vec<String> {
    breaches_of_acyclicity(&files(&[
        ("lib.rs", "mod m; pub use m::*;"),
        ("m/mod.rs", &format!("mod a; mod b; struct M; {parent}")),
        ("m/a.rs", &format!("pub struct A; {a}")),
        ("m/b.rs", &format!("pub struct B; {b}")),
    ]))
}

#[test]
fn a_use_of_a_higher_row_is_found_however_it_is_written() {
    for text in [
        "use crate::high::Top;",
        "use crate::{low::Base, high::{deep::{Top as Renamed}}};",
        "use super::super::high::*;",
        "use crate::Top;",
        "pub use crate::high::Top;",
        "use crate::high::{self as up}; fn f(_: up::Top) {}",
        "fn f() { use crate::Top; }",
        "fn f() { let _ = crate::high::Top::new(); }",
        "fn f(_: Vec<Option<crate::Top>>) {}",
        "fn f() { println!(\"{:?}\", [crate::high::Top]); }",
        "mod tests { use super::super::super::Top; }",
    ] {
        let breaches = layers_with(text);
        assert_eq!(breaches.len(), 1, "{text}: {breaches:?}");
        assert!(breaches[0].starts_with("low/inner.rs uses high"), "{text}");
    }
}

#[test]
fn the_same_row_and_the_root_are_out_of_bounds() {
    assert_eq!(
        layers_with("use crate::{lock, peer::Peer};"),
        [
            "low/inner.rs uses lib (crate::lock)",
            "low/inner.rs uses peer (crate::peer::Peer)"
        ]
    );
}

#[test]
fn comments_strings_and_other_crates_are_no_dependencies() {
    let text = r#"
        use super::Base;
        use crate::File;
        /// See [`crate::high::Top`].
        fn f(high: u8) -> &'static str { "crate::high::Top" }"#;
    assert_eq!(layers_with(text), [""; 0]);
}

#[test]
fn the_table_names_exactly_the_modules() {
    let files = files(&[
        ("lib.rs", "mod high; mod low; mod new;"),
        ("high.rs", ""),
        ("low.rs", ""),
        ("new.rs", ""),
    ]);
    assert_eq!(
        breaches_of_layers(&files, &parse_layers(TABLE, "| Modules")),
        [
            "the table lacks new",
            "the table names peer, which does not exist"
        ]
    );
}

#[test]
fn two_files_that_import_each_other_are_found_through_re_exports() {
    assert_eq!(
        cycles_with(
            "pub use a::*; pub use b::B;",
            "use super::B;",
            "use crate::A;"
        ),
        ["m/a.rs -> m/b.rs (super::B)", "m/b.rs -> m/a.rs (crate::A)"]
    );
}

#[test]
fn a_longer_cycle_is_found() {
    assert_eq!(
        cycles_with("use self::a::A;", "use super::b::B;", "use super::M;"),
        [
            "m/a.rs -> m/b.rs (super::b::B)",
            "m/b.rs -> m/mod.rs (super::M)",
            "m/mod.rs -> m/a.rs (self::a::A)"
        ]
    );
}

#[test]
fn a_parent_may_re_export_a_child_that_uses_it_but_not_use_that_child() {
    let child = "use super::M;";
    assert_eq!(cycles_with("pub use a::A;", child, ""), [""; 0]);

    for parent in ["pub use a::A; fn f(_: A) {}", "fn f() { a::A::new(); }"] {
        assert_eq!(cycles_with(parent, child, "").len(), 2, "{parent}");
    }
}
