//! The files of a batch that other tools read, and those that a rerun must not leave.

use super::{batch, competition};
use crate::fixture::{Fixture, project, python_tool};

#[test]
fn the_result_files_are_valid_against_benchexecs_dtd() {
    let fixture = competition();
    batch(&fixture, "--goal error --goal branches -o out").exits(0);
    let stored = project("tests/data/stored/batch-1.jsonl");
    fixture.suitecov(&format!("merge {stored} -o old")).exits(0);

    let files = "out/one.error.results.xml out/two.branches.results.xml old/samples.results.xml";
    let dtd = project("target/tools/benchexec/result.dtd");
    fixture
        .tool(
            "xmllint",
            &format!("--noout --nonet --dtdvalid {dtd} {files}"),
        )
        .exits(0);

    let arguments = format!("{files} --all-columns --no-diff --name t -o tables");
    let ran = fixture
        .tool(python_tool("table-generator"), &arguments)
        .exits(0);
    assert!(!ran.has_said("Traceback"), "{ran:?}");
    assert!(fixture.read("tables/t.table.csv").contains("score_testcov"));
}

#[test]
fn a_paper_gets_its_table_and_its_plots() {
    let fixture = competition();
    let command =
        "batch --tasks tasks/A.set tasks/B.set --suites my_tool=one <b>&|=two --backend gcc -o out";
    fixture.suitecov(command).exits(0);

    let markdown = "\
| Category | Tasks | my\\_tool | \\<b\\>\\&\\| |
| --- | ---: | ---: | ---: |
| A | 3 | 0.50 | **1.00** |
| B | 1 | **1.00** | 0.00 |
| **Overall** | 4 | **2.33** | 0.67 |
";
    assert_eq!(fixture.read("out/scores.md"), markdown);

    let latex = r"\begin{tabular}{lrrr}
\hline
Category & Tasks & my\_tool & \textless{}b\textgreater{}\&\textbar{} \\
\hline
A & 3 & 0.50 & \textbf{1.00} \\
B & 1 & \textbf{1.00} & 0.00 \\
\hline
\textbf{Overall} & 4 & \textbf{2.33} & 0.67 \\
\hline
\end{tabular}
";
    assert_eq!(fixture.read("out/scores.tex"), latex);

    let plots = fixture.list("out/plots");
    assert_eq!(
        plots,
        [
            "quantile-A.svg",
            "quantile-B.svg",
            "quantile-Overall.svg",
            "scatter-my-tool-b.svg"
        ]
    );
    for name in plots {
        let svg = fixture.read(&format!("out/plots/{name}"));
        let document = roxmltree::Document::parse(&svg).unwrap();
        let mut texts = document.descendants().filter_map(|node| node.text());
        assert!(texts.any(|text| text.contains("<b>&|")), "{name}");
    }

    // The four tasks lie at (75, 50), (25, 0), (0, 0) and (0, 100).
    assert_eq!(
        fixture
            .read("out/plots/scatter-my-tool-b.svg")
            .matches("h.01")
            .count(),
        4
    );
}

#[test]
fn each_track_has_a_square_scatter_plot_that_counts_the_tasks_on_a_point() {
    let fixture = competition();
    batch(&fixture, "--goal error --goal branches -o out").exits(0);
    assert!(
        fixture
            .path("out/plots/scatter-one-two-Cover-Branches.svg")
            .exists()
    );

    let svg = fixture.read("out/plots/scatter-one-two-Cover-Error.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let attribute = |name| document.root_element().attribute(name).unwrap();

    // In a column of 240 pt, the text has 8.7 pt.
    assert_eq!(
        [attribute("viewBox"), attribute("font-size")],
        ["0 0 360 360", "13"]
    );

    // Neither tool hits the error of `q` or of `r`.
    assert_eq!(svg.matches("h.01").count(), 3);
    assert!(document.descendants().any(|node| node.text() == Some("2")));
}

pub fn files_below(fixture: &Fixture, folder: &str) -> Vec<String> {
    let found = fixture
        .tool("find", &format!("{folder} -printf %P\\n"))
        .exits(0);
    let mut names: Vec<String> = found.stdout.lines().map(str::to_owned).collect();
    names.sort();
    names
}

#[test]
fn a_rerun_with_less_leaves_no_stale_file_and_spares_the_users() {
    let fixture = competition();
    batch(&fixture, "--goal error --goal branches --reports -o out").exits(0);
    fixture
        .suitecov("merge out -o merged --against out/one.error.results.xml")
        .exits(0);
    assert!(fixture.path("merged/against.csv").exists());

    let own_files = [
        "mine.results.xml",
        "plots/mine.svg",
        "reports/mine/report.json",
    ];
    for folder in ["out", "merged", "fresh"] {
        own_files
            .iter()
            .for_each(|name| fixture.write(&format!("{folder}/{name}"), ""));
    }

    let less = "batch --tasks tasks/A.set --suites one=one --backend gcc --reports";
    fixture.suitecov(&format!("{less} -o fresh")).exits(0);
    fixture.suitecov(&format!("{less} -o out")).exits(0);
    fixture.suitecov("merge fresh -o merged").exits(0);

    let expected = files_below(&fixture, "fresh");
    assert_eq!(files_below(&fixture, "out"), expected);
    assert_eq!(files_below(&fixture, "merged"), expected);
}
