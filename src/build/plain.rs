//! Finds the parts of a program that must stay plain for a rewriting of it to compile.

use instrument::{Plain, Program};
use model::error::Result;
use sandbox::process::ChildEnding;

use super::compiler::Compiler;
use super::diagnostics;
use super::unit::assembly_flag;

/// After so many rounds every function stays plain. Each round deals with all errors of one stage of
/// the compiler, or with one that has no line.
const MOST_ROUNDS: usize = 12;

/// Gives `None` if leaving functions plain does not help. `rewrite` gives the text to compile.
pub(super) fn find(
    compiler: &Compiler,
    program: &Program,
    rewrite: &dyn Fn(&Plain) -> Vec<u8>,
) -> Result<Option<Plain>> {
    let flags = flags(compiler, program);
    let compile = |plain: &Plain| compiler.compile(&rewrite(plain), &flags);
    let count = program.function_count();

    let mut plain = Plain::default();
    for round in 0..MOST_ROUNDS {
        let finished = compile(&plain)?;
        match finished.ending {
            ChildEnding::Exited(0) => return Ok((round > 0).then_some(plain)),
            ChildEnding::Exited(_) => {}
            _ => return Ok(None),
        }
        if plain.add_lines(program, &diagnostics::rejected_lines(&finished.stderr)) {
            continue;
        }

        // The text compiles if the functions from `good` on are plain, and not if those from `bad` on are.
        let compiles_up_to =
            |first| compile(&plain.with_functions(program, first..count)).map(|it| it.success());
        if !compiles_up_to(0)? {
            return Ok(None);
        }
        let (mut good, mut bad) = (0, count);
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            if compiles_up_to(middle)? {
                good = middle;
            } else {
                bad = middle;
            }
        }
        plain = plain.with_functions(program, good..bad);
    }
    Ok(Some(plain.with_functions(program, 0..count)))
}

/// The flags under which a compiler names every error, each at its line in the program.
fn flags(compiler: &Compiler, program: &Program) -> Vec<String> {
    let flags = if compiler.backend.is_clang() {
        ["-ferror-limit=0", "-fno-caret-diagnostics"]
    } else {
        ["-ftrack-macro-expansion=0", "-fno-diagnostics-show-caret"]
    };

    // A build falls back on the flag for assembly, so what needs that flag is no error.
    let all = flags.into_iter().chain(assembly_flag(program));
    all.map(str::to_owned).collect()
}
