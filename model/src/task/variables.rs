//! The `${...}` variables that BenchExec replaces in a benchmark definition and in the `.set` files
//! that it includes. Those of the date and of the logs are left out, as no task lies there.

use std::path::Path;

use crate::support::files;

/// Names with their values.
#[derive(Clone, Default)]
pub struct Variables(Vec<(&'static str, String)>);

impl Variables {
    /// The variables within a run definition of the benchmark definition at `path`.
    pub fn of_run_set(path: &Path, name: Option<&str>) -> Variables {
        let file_name = files::file_name(path);
        let stem = path.file_stem().unwrap_or_default();
        let folder = files::folder_of(path);
        let name = name.unwrap_or_default();

        Variables(vec![
            ("benchmark_name", stem.to_string_lossy().into_owned()),
            ("benchmark_path", folder.display().to_string()),
            ("benchmark_path_abs", absolute(folder)),
            // BenchExec puts the file's name after the working folder, wherever the file is.
            ("benchmark_file_abs", absolute(Path::new(&file_name))),
            ("benchmark_file", file_name),
            ("rundefinition_name", name.to_owned()),
            ("test_name", name.to_owned()),
        ])
    }

    /// The same variables, and those of one task definition.
    pub fn with_task(&self, task: &Path) -> Variables {
        let folder = files::folder_of(task);

        let mut variables = self.clone();
        variables.0.extend([
            ("taskdef_name", files::file_name(task)),
            ("taskdef_path", folder.display().to_string()),
            ("taskdef_path_abs", absolute(folder)),
        ]);
        variables
    }

    /// Replaces the variables in a text. Any other `${...}` stays, as it may be one of the environment.
    pub fn substitute(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, value) in &self.0 {
            text = text.replace(&format!("${{{name}}}"), value);
        }
        text
    }
}

fn absolute(path: &Path) -> String {
    let absolute = std::path::absolute(path);
    absolute.as_deref().unwrap_or(path).display().to_string()
}
