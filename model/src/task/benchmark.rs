//! BenchExec's benchmark definitions, whose `<tasks>` elements group tasks into categories.

use std::path::{Path, PathBuf};

use instrument::Criterion;
use roxmltree::Node;

use super::patterns::{self, Matches};
use super::property;
use super::variables::Variables;
use crate::context::Context;
use crate::diagnostic::Code;
use crate::error::{Blame, Error, Result};
use crate::support::{files, repository, text, xml_tree};

/// The elements that BenchExec allows in `<tasks>`.
const RULES: [&str; 9] = [
    "include",
    "includesfile",
    "exclude",
    "excludesfile",
    "withoutfile",
    "append",
    "option",
    "propertyfile",
    "requiredfiles",
];

/// One `<tasks>` element, with its patterns expanded.
#[derive(Default)]
pub struct Category {
    pub name: Option<String>,
    pub included: Matches,
    pub excluded: Matches,
}

/// Reads the categories of a definition, apart from those for another criterion than the given one.
pub fn categories(
    path: &Path,
    criterion: Option<&Criterion>,
    context: &Context,
) -> Result<Vec<Category>> {
    repository::check_link(path, &["xml"])?;
    let text = files::read_text(path)?;
    let document = xml_tree::parse(&text).about(path)?;
    if !document.root_element().has_tag_name("benchmark") {
        let cause = "is not a BenchExec benchmark definition";
        return Err(Error::input(path, cause));
    }

    let mut categories = Vec::new();
    for tasks in document
        .descendants()
        .filter(|node| node.has_tag_name("tasks"))
    {
        for run_set in run_sets(path, tasks, criterion) {
            run_set.warn_of_mistakes(context);
            categories.push(run_set.category(criterion)?);
        }
    }
    Ok(categories)
}

/// A `<tasks>` element as one run definition uses it.
struct TaskSet<'a> {
    path: &'a Path,
    tasks: Node<'a, 'a>,
    variables: Variables,
    /// The text of the `<propertyfile>` that holds for it.
    property: Option<&'a str>,
}

/// The uses of a `<tasks>` element that are for a criterion. One outside all run definitions belongs
/// to each of them.
fn run_sets<'a>(
    path: &'a Path,
    tasks: Node<'a, 'a>,
    criterion: Option<&Criterion>,
) -> Vec<TaskSet<'a>> {
    let is_run_definition = |node: &Node| node.has_tag_name("rundefinition");
    let run_set = |definition: Option<Node<'a, 'a>>| {
        let root = tasks.document().root_element();
        let scopes = [Some(tasks), definition, Some(root)];

        TaskSet {
            path,
            tasks,
            variables: Variables::of_run_set(
                path,
                definition.and_then(|node| node.attribute("name")),
            ),
            property: scopes.into_iter().flatten().find_map(property_pattern),
        }
    };
    let is_wanted = |run_set: &TaskSet| criterion.is_none_or(|wanted| run_set.may_be_for(wanted));

    let own = tasks.ancestors().find(is_run_definition);
    let definitions = tasks.document().descendants().filter(is_run_definition);
    let users = definitions.filter(|&definition| own.is_none_or(|own| own == definition));
    let run_sets: Vec<TaskSet> = users
        .map(|definition| run_set(Some(definition)))
        .filter(is_wanted)
        .collect();

    // Tasks that no run definition has for the criterion still serve as a list of tasks.
    if run_sets.is_empty() && own.is_none() {
        return Vec::from_iter(Some(run_set(None)).filter(is_wanted));
    }
    run_sets
}

fn property_pattern<'a>(element: Node<'a, 'a>) -> Option<&'a str> {
    let mut children = element.children();
    children
        .find(|child| child.has_tag_name("propertyfile"))?
        .text()
}

impl TaskSet<'_> {
    /// Whether the property states the criterion, or is not known without a task.
    fn may_be_for(&self, wanted: &Criterion) -> bool {
        self.has_property(&self.variables, wanted)
    }

    /// BenchExec takes the property as a pattern from the definition's folder, and only if that
    /// matches nothing as a path with variables from the working folder.
    fn property_file(&self, variables: &Variables) -> Option<PathBuf> {
        let pattern = self.property?;

        let as_pattern = patterns::expand_in(self.path, pattern).into_iter().next();
        let as_path = || PathBuf::from(variables.substitute(pattern.trim()));
        Some(as_pattern.unwrap_or_else(as_path)).filter(|file| file.is_file())
    }

    fn has_property(&self, variables: &Variables, wanted: &Criterion) -> bool {
        let file = self.property_file(variables);
        file.is_none_or(|file| property::load(&file).is_ok_and(|own| own == *wanted))
    }

    /// A property such as `${taskdef_path}/goal.prp` is another file for each task.
    fn property_depends_on_task(&self) -> bool {
        self.property
            .is_some_and(|pattern| pattern.contains("${taskdef_"))
    }

    /// Names the mistakes that would change the choice of tasks without a word.
    fn warn_of_mistakes(&self, context: &Context) {
        let path = files::shown(self.path);

        for rule in self.tasks.children().filter(Node::is_element) {
            let name = rule.tag_name().name();
            if !RULES.contains(&name) {
                let (line, nearest) = (line_of(rule), text::nearest(name, &RULES));
                let name = text::quoted(name);
                context.warn(Code::Set, format!(
                    "{path}:{line}: <{name}> is unknown, and is ignored; the nearest is <{nearest}>"
                ));
            }
        }

        if let Some(pattern) = self.property
            && !self.property_depends_on_task()
            && self.property_file(&self.variables).is_none()
        {
            let pattern = text::quoted(pattern.trim());
            context.warn(Code::Set, format!(
                "{path}: <propertyfile> names `{pattern}`, which does not exist, so its tasks are taken for any goal"
            ));
        }
    }

    fn category(&self, criterion: Option<&Criterion>) -> Result<Category> {
        let (path, variables) = (self.path, &self.variables);
        let mut category = Category {
            name: self.tasks.attribute("name").map(str::to_owned),
            ..Category::default()
        };
        let Category {
            included, excluded, ..
        } = &mut category;

        for rule in self.tasks.children() {
            let pattern = variables.substitute(rule.text().unwrap_or(""));
            match rule.tag_name().name() {
                "include" => included.add_pattern(path, line_of(rule), &pattern),
                "exclude" => excluded.add_pattern(path, line_of(rule), &pattern),
                "includesfile" => {
                    for set in set_files(path, rule, &pattern, included)? {
                        included.extend(patterns::read_included_set(&set, variables)?);
                    }
                }
                "excludesfile" => {
                    for set in set_files(path, rule, &pattern, excluded)? {
                        excluded.extend(patterns::read_set(&set, variables)?);
                    }
                }
                _ => {}
            }
        }

        if let Some(wanted) = criterion.filter(|_| self.property_depends_on_task()) {
            (included.files).retain(|task| self.has_property(&variables.with_task(task), wanted));
        }
        Ok(category)
    }
}

fn line_of(element: Node) -> u32 {
    element.document().text_pos_at(element.range().start).row
}

/// Returns the `.set` files that the pattern of an `<includesfile>` or an `<excludesfile>` names.
/// As in BenchExec, it is no error if there are none; `tasks` then gets the pattern as unmatched.
fn set_files(path: &Path, rule: Node, pattern: &str, tasks: &mut Matches) -> Result<Vec<PathBuf>> {
    let mut found = Matches::default();
    found.add_pattern(path, line_of(rule), pattern);
    tasks.unmatched.extend(found.unmatched);
    let sets = found.files;

    // A definition may take its sets from another repository, but no other file.
    for set in sets
        .iter()
        .filter(|set| set.extension() != Some("set".as_ref()))
    {
        repository::check_reference(path, set, &[])?;
    }
    Ok(sets)
}
