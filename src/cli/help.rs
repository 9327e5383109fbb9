//! The list of commands, grouped by who needs them, and the manual page.

use std::fmt::Write as _;
use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;

pub(super) const GROUPS: [(&str, &[&str]); 6] = [
    ("To validate a suite", &["run", "reduce"]),
    (
        "For developers of test generators",
        &["goals", "lint", "replay", "serve", "diff", "report"],
    ),
    (
        "For organisers and benchmark maintainers",
        &["batch", "merge", "check"],
    ),
    (
        "To cover the goals that are left",
        &["generate", "cond", "witness"],
    ),
    (
        "To judge and order suites",
        &["mutate", "prioritize", "evaluate"],
    ),
    ("To set up", &["doctor", "completions", "man"]),
];

/// Replaces the list of commands in the help by one with groups, which clap cannot make itself.
pub fn grouped(command: Command) -> Command {
    let header = *command.get_styles().get_header();

    let mut groups = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(groups, "{header}{title}:{header:#}");
        for own in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            let (name, about) = (own.get_name(), own.get_about().unwrap_or_default());
            let _ = writeln!(groups, "  {name:<13}{about}");
        }
        groups.push('\n');
    }

    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n\
             {groups}{header}Options:{header:#}\n{{options}}{{after-help}}"
    ))
}

pub fn completions(mut root: Command, shell: Shell, out: &mut dyn Write) -> io::Result<()> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "suitecov", &mut script);
    out.write_all(&script)
}

/// Every command, each followed by its own subcommands.
pub(super) fn all_commands(root: &Command) -> impl Iterator<Item = &Command> {
    root.get_subcommands()
        .flat_map(|command| [command].into_iter().chain(command.get_subcommands()))
}

/// Writes the manual page, with a section for each command.
pub fn manual(root: Command, out: &mut dyn Write) -> io::Result<()> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    clap_mangen::Man::new(root.clone()).render(out)?;

    for command in all_commands(&root) {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut text)?;
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;

        let sections = String::from_utf8_lossy(&text).replace(".SH ", ".SS ");
        writeln!(
            out,
            ".SH \"{}\"\n{sections}",
            command.get_bin_name().unwrap_or_default().to_uppercase()
        )?;
    }
    Ok(())
}
