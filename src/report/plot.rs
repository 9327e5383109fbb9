//! Plots as SVG, for files and for pages.

use std::fmt::Write;

use crate::coverage::{Matrix, Scoring};
use crate::support::text::markup;

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 420.0;
/// The edges of the area within the axes.
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = HEIGHT - 52.0;

/// Both axes start at zero. Text and axes take the colour of their surroundings.
pub struct Plot {
    x_end: f64,
    y_end: f64,
    body: String,
    legend: Vec<(String, String)>,
}

/// The colour of the n-th line. Successive hues lie far apart, and all show on light and dark.
pub fn colour(nth: usize) -> String {
    format!(
        "hsl({} 70% {}%)",
        (210 + nth * 137) % 360,
        [48, 60, 40][nth / 8 % 3]
    )
}

/// A round distance between about five ticks.
fn tick(end: f64) -> f64 {
    let magnitude = 10f64.powf((end / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0]
        .into_iter()
        .map(|factor| factor * magnitude)
        .find(|step| end / step <= 6.0);
    step.unwrap_or(end).max(1.0)
}

impl Plot {
    pub fn new((x_label, x_end): (&str, f64), (y_label, y_end): (&str, f64)) -> Plot {
        let mut plot = Plot {
            x_end: x_end.max(1.0),
            y_end: y_end.max(1.0),
            body: String::new(),
            legend: Vec::new(),
        };
        let ticks = |end: f64| {
            (0..)
                .map(move |nth| f64::from(nth) * tick(end))
                .take_while(move |&value| value <= end)
        };
        for value in ticks(plot.y_end) {
            let y = plot.y(value);
            let _ = write!(
                plot.body,
                r#"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="currentColor" opacity=".15"/>"#
            );
            plot.text(LEFT - 8.0, y + 4.0, "end", &value.to_string());
        }
        for value in ticks(plot.x_end) {
            plot.text(plot.x(value), BOTTOM + 18.0, "middle", &value.to_string());
        }
        plot.text((LEFT + RIGHT) / 2.0, HEIGHT - 10.0, "middle", x_label);
        let _ = write!(
            plot.body,
            r#"<text transform="translate(18 {}) rotate(-90)" text-anchor="middle">{}</text><path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="currentColor"/>"#,
            (TOP + BOTTOM) / 2.0,
            markup(y_label)
        );
        plot
    }

    fn x(&self, value: f64) -> f64 {
        LEFT + value / self.x_end * (RIGHT - LEFT)
    }

    fn y(&self, value: f64) -> f64 {
        BOTTOM - value / self.y_end * (BOTTOM - TOP)
    }

    fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        let _ = write!(
            self.body,
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#,
            markup(text)
        );
    }

    /// The n-th value stands at n, from 1. Where they are denser than pixels, the highest shows.
    pub fn bars(&mut self, name: &str, colour: &str, values: &[f64]) {
        let per_bar = values.len().div_ceil(600).max(1);
        let width = (self.x(per_bar as f64) - LEFT) * if per_bar == 1 { 0.7 } else { 1.0 };
        let mut path = String::new();
        for (nth, group) in values.chunks(per_bar).enumerate() {
            let left = self.x((nth * per_bar) as f64 + (per_bar + 1) as f64 / 2.0) - width / 2.0;
            let _ = write!(
                path,
                "M{left:.1} {BOTTOM}V{:.1}h{width:.2}V{BOTTOM}z",
                self.y(group.iter().copied().fold(0.0, f64::max))
            );
        }
        let _ = write!(self.body, r#"<path d="{path}" fill="{colour}"/>"#);
        self.legend.push((name.to_owned(), colour.to_owned()));
    }

    /// A line through the n-th value at n, from 1, that keeps its height until the next.
    pub fn steps(&mut self, name: &str, colour: &str, values: &[f64]) {
        self.staircase(name, colour, values, 0.0, 1.0);
    }

    /// A line that has the n-th largest value between n - 1 and n.
    pub fn quantiles(&mut self, name: &str, colour: &str, mut values: Vec<f64>) {
        values.sort_by(|one, other| other.total_cmp(one));
        self.staircase(
            name,
            colour,
            &values,
            values.first().copied().unwrap_or(0.0),
            0.0,
        );
    }

    fn staircase(&mut self, name: &str, colour: &str, values: &[f64], start: f64, shift: f64) {
        let mut height = self.y(start);
        let mut path = format!("M{LEFT} {height:.1}");
        for (nth, &value) in values.iter().enumerate() {
            if (self.y(value) - height).abs() >= 0.1 {
                height = self.y(value);
                let _ = write!(path, "H{:.1}V{height:.1}", self.x(nth as f64 + shift));
            }
        }
        let _ = write!(
            self.body,
            r#"<path d="{path}H{:.1}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            self.x(values.len() as f64)
        );
        self.legend.push((name.to_owned(), colour.to_owned()));
    }

    pub fn finish(mut self, title: &str) -> String {
        let legend = std::mem::take(&mut self.legend);
        let rows = if legend.len() > 1 {
            legend.len().div_ceil(3)
        } else {
            0
        };
        for (nth, (name, colour)) in legend.iter().enumerate().filter(|_| rows > 0) {
            let (x, y) = (
                LEFT + (nth % 3) as f64 * 215.0,
                HEIGHT + 14.0 + (nth / 3) as f64 * 20.0,
            );
            let _ = write!(
                self.body,
                r#"<rect x="{x}" y="{}" width="14" height="10" fill="{colour}"/>"#,
                y - 10.0
            );
            self.text(x + 20.0, y, "start", name);
        }
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {}" role="img" font-family="sans-serif" font-size="13" fill="currentColor"><title>{}</title>{}</svg>"#,
            HEIGHT + rows as f64 * 20.0 + 4.0,
            markup(title),
            self.body
        )
    }
}

/// What a plot of coverage shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Series {
    Accumulated,
    IndividualAndAccumulated,
}

/// Each test's own coverage as bars, and the accumulated coverage as a line.
pub fn coverage(matrix: &Matrix, scoring: Scoring, y_label: &str, series: Series) -> String {
    let with_bars = series == Series::IndividualAndAccumulated;
    let scores = matrix
        .accumulated(scoring)
        .map(|(row, _, so_far)| (matrix.score_of(row, scoring).percent, so_far.percent));
    let (own, accumulated): (Vec<f64>, Vec<f64>) = scores.unzip();
    let mut plot = Plot::new(
        ("# Test Executed", own.len() as f64 + 0.5),
        (y_label, 100.0),
    );
    if with_bars {
        plot.bars("Individual coverage", "#4c8ed9", &own);
    }
    if own.len() > 1 || !with_bars {
        plot.steps("Accumulated coverage", "#b04fd6", &accumulated);
    }
    plot.finish("Coverage by test")
}
