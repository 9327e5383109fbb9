//! The list of commands, grouped by who needs them, and the manual page.

use std::fmt::Write as _;
use std::io::{self, Write};

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("To validate a suite", &["run", "reduce"]),
    (
        "For developers of test generators",
        &["goals", "lint", "replay", "diff", "report"],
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

/// Clap has only one list of commands.
pub fn grouped(command: Command) -> Command {
    let (mut groups, header) = (String::new(), *command.get_styles().get_header());
    for (title, names) in GROUPS {
        let _ = writeln!(groups, "{header}{title}:{header:#}");
        for own in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            let _ = writeln!(
                groups,
                "  {:<13}{}",
                own.get_name(),
                own.get_about().unwrap_or_default()
            );
        }
        groups.push('\n');
    }
    command.help_template(format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}{header}Options:{header:#}\n{{options}}{{after-help}}"))
}

/// One page, with a section for each command.
pub fn manual(root: Command, out: &mut dyn Write) -> io::Result<()> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    clap_mangen::Man::new(root.clone()).render(out)?;
    for command in root
        .get_subcommands()
        .flat_map(|command| [command].into_iter().chain(command.get_subcommands()))
    {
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

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap};

    use clap::CommandFactory;

    use super::*;
    use crate::cli::Arguments;

    #[test]
    fn every_command_is_in_a_group() {
        let root = Arguments::command();
        let grouped: BTreeSet<&str> = GROUPS
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .collect();
        assert_eq!(
            root.get_subcommands()
                .map(Command::get_name)
                .collect::<BTreeSet<_>>(),
            grouped
        );
        root.debug_assert();
    }

    #[test]
    fn a_flag_has_the_same_short_form_everywhere() {
        let (root, mut shorts) = (Arguments::command(), HashMap::new());
        let commands = root
            .get_subcommands()
            .flat_map(|command| [command].into_iter().chain(command.get_subcommands()));
        for flag in commands
            .flat_map(Command::get_arguments)
            .filter(|flag| flag.get_long().is_some())
        {
            assert_eq!(
                *shorts.entry(flag.get_long()).or_insert(flag.get_short()),
                flag.get_short(),
                "{flag}"
            );
        }
    }
}
