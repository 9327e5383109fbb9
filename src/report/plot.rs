//! Plots as SVG, for files and for pages.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;

use model::coverage::{Matrix, Scoring};
use model::support::xml::{self, Attribute, XmlWriter};

/// The width of a plot, and the side of the area within its axes, that suit a paper's column. The text
/// then has about 9 pt.
const COLUMN_WIDTH: f64 = 360.0;
const COLUMN_SIDE: f64 = COLUMN_WIDTH - LEFT - RIGHT_MARGIN;
/// The left and the upper edge of the area within the axes, and the room beyond the other two.
const LEFT: f64 = 56.0;
const TOP: f64 = 24.0;
const RIGHT_MARGIN: f64 = 24.0;
const BOTTOM_MARGIN: f64 = 56.0;
/// More bars than this would be narrower than a pixel.
const MAX_BARS: usize = 600;
const COLOURS: [&str; 7] = [
    "#2f7ed8", "#e8590c", "#1a9e6f", "#c645a8", "#b58a00", "#7d62e0", "#7a8691",
];
/// The lengths of dashes and gaps. With the colours they tell 35 lines apart, and a line shows
/// through the gaps of one that lies on it.
const DASHES: [&str; 5] = ["none", "9 4", "2 3", "11 3 2 3", "5 6"];
const MOST_LEGEND_COLUMNS: usize = 3;
/// The room for an entry's sample and the gap after it, and for one character of its name.
const LEGEND_SAMPLE_WIDTH: f64 = 46.0;
const CHARACTER_WIDTH: f64 = 8.0;
const LEGEND_ROW_HEIGHT: f64 = 20.0;

/// Plots the accumulated coverage as a line, and each test's own coverage as bars if `has_bars`.
pub fn coverage(matrix: &Matrix, scoring: Scoring, y_label: &str, has_bars: bool) -> String {
    let mut individual = Vec::new();
    let mut accumulated = Vec::new();
    for step in matrix.accumulated(scoring) {
        individual.push(matrix.score_of(step.row, scoring).percent);
        accumulated.push(step.score.percent);
    }

    let tests = matrix.rows.len();
    let mut plot = Plot::new(("# Test Executed", tests as f64 + 0.5), (y_label, 100.0));
    if has_bars {
        plot.bars("Individual coverage", "#4c8ed9", &individual);
    }
    if !has_bars || tests > 1 {
        let path = plot.staircase(&accumulated, 0.0, 1, 1.0);
        let line = Paint::Stroke(DASHES[0]);
        plot.add("Accumulated coverage", "#b04fd6", line, path);
    }
    plot.finish("Coverage by test")
}

/// Returns the colour of the n-th line. All show on light and on dark, and are spelled so that any
/// program for SVG reads them.
fn colour(nth: usize) -> &'static str {
    COLOURS[nth % COLOURS.len()]
}

/// A plot whose axes start at zero. Text and axes take the colour of their surroundings.
pub struct Plot {
    x_axis: Axis,
    y_axis: Axis,
    shapes: Vec<Shape>,
    has_diagonal: bool,
    /// The right and the lower edge of the area within the axes.
    right: f64,
    bottom: f64,
    /// The number of points at each pixel that has several.
    crowds: Vec<((i32, i32), usize)>,
}

struct Axis {
    label: String,
    end: f64,
}

/// One series of values, as it is drawn.
struct Shape {
    name: String,
    colour: &'static str,
    paint: Paint,
    /// The outline, in the syntax of SVG's paths.
    path: String,
}

enum Paint {
    Fill,
    /// A line with these dashes.
    Stroke(&'static str),
    /// A dot at each point of the path.
    Dots,
}

impl Axis {
    fn new((label, end): (&str, f64)) -> Axis {
        Axis {
            label: label.to_owned(),
            end: end.max(1.0),
        }
    }

    /// Returns about five round values, from zero.
    fn ticks(&self) -> impl Iterator<Item = f64> {
        let magnitude = 10f64.powf((self.end / 5.0).log10().floor());
        let round_steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * magnitude);
        let step = round_steps.into_iter().find(|step| self.end / step <= 6.0);
        let step = step.unwrap_or(self.end).max(1.0);

        let values = (0..).map(move |nth| f64::from(nth) * step);
        values.take_while(|&value| value <= self.end)
    }
}

impl Plot {
    /// Starts a plot. Each axis is given by its label and its largest value.
    pub fn new(x_axis: (&str, f64), y_axis: (&str, f64)) -> Plot {
        Plot {
            x_axis: Axis::new(x_axis),
            y_axis: Axis::new(y_axis),
            shapes: Vec::new(),
            has_diagonal: false,
            right: 696.0,
            bottom: 368.0,
            crowds: Vec::new(),
        }
    }

    /// Starts a square plot for a paper's column. Only a legend makes it higher than it is wide.
    pub fn square(x_axis: (&str, f64), y_axis: (&str, f64)) -> Plot {
        Plot {
            right: LEFT + COLUMN_SIDE,
            bottom: TOP + COLUMN_SIDE,
            ..Plot::new(x_axis, y_axis)
        }
    }

    /// Adds a bar for the n-th value at n, from 1. Where values are denser than pixels, one bar
    /// shows the highest of several.
    fn bars(&mut self, name: &str, colour: &'static str, values: &[f64]) {
        let per_bar = values.len().div_ceil(MAX_BARS).max(1);
        let filled_share = if per_bar == 1 { 0.7 } else { 1.0 };
        let width = (self.x(per_bar as f64) - LEFT) * filled_share;

        let (mut path, bottom) = (String::new(), self.bottom);
        for (nth, group) in values.chunks(per_bar).enumerate() {
            let middle = (nth * per_bar) as f64 + (per_bar + 1) as f64 / 2.0;
            let left = self.x(middle) - width / 2.0;
            let top = self.y(group.iter().copied().fold(0.0, f64::max));
            let _ = write!(path, "M{left:.1} {bottom}V{top:.1}h{width:.2}V{bottom}z");
        }
        self.add(name, colour, Paint::Fill, path);
    }

    /// Adds a line that has the n-th largest value between n - 1 and n.
    pub fn quantiles(&mut self, name: &str, mut values: Vec<f64>) {
        values.sort_by(|one, other| other.total_cmp(one));
        let largest = values.first().copied().unwrap_or(0.0);

        let path = self.staircase(&values, largest, 0, 1.0);
        let dashes = DASHES[self.shapes.len() % DASHES.len()];
        self.add(name, colour(self.shapes.len()), Paint::Stroke(dashes), path);
    }

    /// Adds a line that has the n-th value from n times `width` on, from 0.
    pub fn growth(&mut self, name: &str, nth_colour: usize, values: &[f64], width: f64) {
        let path = self.staircase(values, 0.0, 0, width);
        let dashes = DASHES[self.shapes.len() % DASHES.len()];
        self.add(name, colour(nth_colour), Paint::Stroke(dashes), path);
    }

    /// Adds a dot for each point, and the diagonal. Points on one pixel share a dot with their number.
    pub fn scatter(&mut self, name: &str, points: impl Iterator<Item = (f64, f64)>) {
        let pixel = |(x, y)| (self.x(x).round() as i32, self.y(y).round() as i32);
        let mut pixels: BTreeMap<(i32, i32), usize> = BTreeMap::new();
        for point in points {
            *pixels.entry(pixel(point)).or_default() += 1;
        }

        let dots = pixels.keys().map(|(x, y)| format!("M{x} {y}h.01"));
        self.add(name, colour(0), Paint::Dots, dots.collect());
        self.has_diagonal = true;
        self.crowds = Vec::from_iter(pixels.into_iter().filter(|&(_, points)| points > 1));
        self.crowds.sort_by_key(|&(_, points)| Reverse(points));
    }

    /// Returns the plot as an `<svg>` element.
    pub fn finish(self, title: &str) -> String {
        let legend_rows = self.legend().len().div_ceil(self.legend_columns());
        let width = self.right + RIGHT_MARGIN;
        let height = self.bottom + BOTTOM_MARGIN + legend_rows as f64 * LEGEND_ROW_HEIGHT;
        let attributes: &[Attribute] = &[
            ("xmlns", &"http://www.w3.org/2000/svg"),
            ("viewBox", &format!("0 0 {width} {height}")),
            ("role", &"img"),
            ("font-family", &"sans-serif"),
            ("font-size", &13),
            ("fill", &"currentColor"),
        ];

        xml::fragment(|svg| {
            svg.element("svg", attributes, |svg| {
                svg.text("title", &[], title)?;
                self.write_ticks(svg)?;
                self.write_axes(svg)?;
                self.shapes
                    .iter()
                    .try_for_each(|shape| shape.write(&shape.path, svg))?;
                self.write_crowds(svg)?;
                self.write_legend(svg)
            })
        })
    }

    fn x(&self, value: f64) -> f64 {
        LEFT + value / self.x_axis.end * (self.right - LEFT)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom - value / self.y_axis.end * (self.bottom - TOP)
    }

    fn add(&mut self, name: &str, colour: &'static str, paint: Paint, path: String) {
        self.shapes.push(Shape {
            name: name.to_owned(),
            colour,
            paint,
            path,
        });
    }

    /// Returns a path that starts at the height of `start`, and has its first step at `first_x`. Both that and
    /// the end count in steps of this `width`.
    fn staircase(&self, values: &[f64], start: f64, first_x: u32, width: f64) -> String {
        let mut height = self.y(start);
        let mut path = format!("M{LEFT} {height:.1}");

        for (&value, x) in values.iter().zip(first_x..) {
            let is_visible = (self.y(value) - height).abs() >= 0.1;
            if is_visible {
                height = self.y(value);
                let _ = write!(path, "H{:.1}V{height:.1}", self.x(f64::from(x) * width));
            }
        }

        let end = self.x(values.len() as f64 * width).min(self.right);
        format!("{path}H{end:.1}")
    }

    /// Returns the shapes that the legend names. A single one needs no legend.
    fn legend(&self) -> &[Shape] {
        match self.shapes.len() {
            1 => &[],
            _ => &self.shapes,
        }
    }

    /// Returns as many columns as the longest name leaves room for.
    fn legend_columns(&self) -> usize {
        let lengths = self.shapes.iter().map(|shape| shape.name.chars().count());
        let widest = LEGEND_SAMPLE_WIDTH + CHARACTER_WIDTH * lengths.max().unwrap_or(0) as f64;
        (((self.right - LEFT) / widest) as usize).clamp(1, MOST_LEGEND_COLUMNS)
    }

    fn write_ticks(&self, svg: &mut XmlWriter) -> io::Result<()> {
        let right = self.right;
        for value in self.y_axis.ticks() {
            let y = self.y(value);
            let grid_line: &[Attribute] = &[
                ("d", &format!("M{LEFT} {y:.1}H{right}")),
                ("stroke", &"currentColor"),
                ("opacity", &".15"),
            ];
            svg.empty("path", grid_line)?;
            write_text(svg, LEFT - 8.0, y + 4.0, "end", &value.to_string())?;
        }

        for value in self.x_axis.ticks() {
            let x = self.x(value);
            write_text(svg, x, self.bottom + 18.0, "middle", &value.to_string())?;
        }
        Ok(())
    }

    fn write_axes(&self, svg: &mut XmlWriter) -> io::Result<()> {
        let Plot { right, bottom, .. } = self;
        let centre = (LEFT + right) / 2.0;
        write_text(svg, centre, bottom + 42.0, "middle", &self.x_axis.label)?;

        let middle = (TOP + self.bottom) / 2.0;
        let upright: &[Attribute] = &[
            ("transform", &format!("translate(16 {middle}) rotate(-90)")),
            ("text-anchor", &"middle"),
        ];
        svg.text("text", upright, &self.y_axis.label)?;

        let mut outline = format!("M{LEFT} {TOP}V{bottom}H{right}");
        if self.has_diagonal {
            outline += &format!("M{LEFT} {bottom}L{right} {TOP}");
        }
        let lines: &[Attribute] = &[
            ("d", &outline),
            ("fill", &"none"),
            ("stroke", &"currentColor"),
        ];
        svg.empty("path", lines)
    }

    /// Writes the number of points beside each dot that has several. Where numbers would overlap, the
    /// largest stays.
    fn write_crowds(&self, svg: &mut XmlWriter) -> io::Result<()> {
        let mut taken: Vec<(i32, i32)> = Vec::new();

        for &((x, y), points) in &self.crowds {
            let overlaps =
                |other: &(i32, i32)| x.abs_diff(other.0) < 36 && y.abs_diff(other.1) < 14;
            if !taken.iter().any(overlaps) {
                taken.push((x, y));
                let anchor = if f64::from(x) < LEFT + 16.0 {
                    "start"
                } else {
                    "middle"
                };
                let x = f64::from(x).max(LEFT + 4.0);
                write_text(svg, x, f64::from(y) - 7.0, anchor, &points.to_string())?;
            }
        }
        Ok(())
    }

    fn write_legend(&self, svg: &mut XmlWriter) -> io::Result<()> {
        let columns = self.legend_columns();

        for (nth, shape) in self.legend().iter().enumerate() {
            let x = LEFT + (nth % columns) as f64 * (self.right - LEFT) / columns as f64;
            let y = self.bottom + BOTTOM_MARGIN + 10.0 + (nth / columns) as f64 * LEGEND_ROW_HEIGHT;

            let sample = match shape.paint {
                Paint::Fill => format!("M{x} {y}v-10h28v10z"),
                Paint::Stroke(_) => format!("M{x} {}h28", y - 4.0),
                Paint::Dots => format!("M{} {}h.01", x + 14.0, y - 4.0),
            };
            shape.write(&sample, svg)?;
            write_text(svg, x + 34.0, y, "start", &shape.name)?;
        }
        Ok(())
    }
}

impl Shape {
    /// Draws a path as this shape is drawn.
    fn write(&self, path: &str, svg: &mut XmlWriter) -> io::Result<()> {
        let attributes: &[Attribute] = match &self.paint {
            Paint::Fill => &[("d", &path), ("fill", &self.colour)],
            Paint::Stroke(dashes) => &[
                ("d", &path),
                ("fill", &"none"),
                ("stroke", &self.colour),
                ("stroke-width", &2),
                ("stroke-dasharray", dashes),
            ],
            Paint::Dots => &[
                ("d", &path),
                ("stroke", &self.colour),
                ("stroke-width", &6),
                ("stroke-linecap", &"round"),
                ("stroke-opacity", &".7"),
            ],
        };
        svg.empty("path", attributes)
    }
}

fn write_text(svg: &mut XmlWriter, x: f64, y: f64, anchor: &str, text: &str) -> io::Result<()> {
    let attributes: &[Attribute] = &[
        ("x", &format!("{x:.1}")),
        ("y", &format!("{y:.1}")),
        ("text-anchor", &anchor),
    ];
    svg.text("text", attributes, text)
}
