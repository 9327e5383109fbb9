//! Joins a page's markup, scripts and data into one file that needs no network and no server.
//!
//! The scripts are ES modules as they stand in the source tree. An import map gives each one a
//! `data:` address, so they import each other by name, and no bundler is needed.

use std::collections::BTreeMap;
use std::io::{self, Write};

use model::support::text::markup;
use serde::Serialize;
use serde_json::json;

/// Nothing may be loaded from anywhere.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:";

/// An ES module, under the name by which others import it.
pub struct Module {
    pub name: &'static str,
    pub source: &'static str,
}

/// Embeds the scripts of a folder as modules. Their names start with `$prefix`, which
/// `tests/browser/jsconfig.json` maps to the same folder.
macro_rules! modules {
    ($prefix:literal in $folder:literal: $($file:literal),+ $(,)?) => {
        &[$($crate::report::html::Module {
            name: concat!($prefix, "/", $file, ".js"),
            source: include_str!(concat!($folder, "/", $file, ".js")),
        }),+]
    };
}
pub(crate) use modules;

const SHARED_STYLE: &str = include_str!("../assets/page/page.css");
const SHARED_MODULES: &[Module] = modules!("page" in "../assets/page":
    "address", "chart", "choices", "command", "dom", "goal_set", "table", "tabs",
);

/// The fixed parts of one kind of page.
pub struct Template {
    pub body: &'static str,
    pub style: &'static str,
    /// Classic scripts, which run before the modules.
    pub libraries: &'static str,
    /// Its own modules. The first starts the page.
    pub modules: &'static [Module],
}

impl Template {
    /// Writes the page. Its scripts find `data` in the element `#data`.
    pub fn write(&self, title: &str, data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        let Template {
            body,
            style,
            libraries,
            modules,
        } = self;

        let (data, imports) = (script_json(data)?, script_json(&self.import_map())?);
        let (title, main) = (markup(title), modules[0].name);

        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{SHARED_STYLE}{style}</style>
</head>
<body>
{body}<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{libraries}</script>
<script type="importmap">{imports}</script>
<script type="module">import "{main}";</script>
</body>
</html>
"#
        )
    }

    fn import_map(&self) -> serde_json::Value {
        let modules = SHARED_MODULES.iter().chain(self.modules);
        let entries = modules.map(|module| (module.name, module.address()));

        json!({ "imports": BTreeMap::from_iter(entries) })
    }
}

impl Module {
    /// Returns a `data:` address with the whole source.
    fn address(&self) -> String {
        // The comment makes a browser's debugger show the name in place of the address.
        let source = format!("{}//# sourceURL={}", self.source, self.name);

        // Browsers keep every other character of the scripts as it is.
        let escaped = source
            .replace('%', "%25")
            .replace('#', "%23")
            .replace('\n', "%0A");
        format!("data:text/javascript;charset=utf-8,{escaped}")
    }
}

/// Returns JSON for a script element, within which only `<` can end it early.
fn script_json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}
