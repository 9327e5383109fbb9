//! A C file that holds the program and one test, and runs without suitecov.

use std::fmt::Write;

use instrument::{Criterion, INPUT_PREFIX};

use crate::build::{Build, link};
use crate::protocol::*;
use crate::suite::Inputs;
use crate::suite::value::{InputFunction, Value};
use crate::support::text;
use crate::task::{DataModel, Task};

/// The functions get their public names from `asm` labels, so they clash with no prototype of the
/// program's, however wrong.
const SUPPORT: &str = r#"extern int suitecov_print(int, const char *, ...) __asm__("dprintf");
static unsigned long suitecov_used;
static __attribute__((unused)) void suitecov_stop(const char *why) {
  suitecov_print(2, "%s\n", why);
  __builtin_abort();
}
static __attribute__((unused)) unsigned long suitecov_next(const char *readable) {
  unsigned long number = __sync_fetch_and_add(&suitecov_used, 1);
  if (number >= SUITECOV_INPUTS) {
    suitecov_print(2, "No more test inputs\n");
    __builtin_exit(1);
  }
  if (readable[number] != '1') suitecov_stop("Unreadable test input");
  return number;
}
"#;

fn c_string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' ' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'-' => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn literal(value: &Value, function: &InputFunction) -> String {
    let integer = |bits: u128| match function.class {
        CLASS_INT128 | CLASS_UINT128 => format!(
            "(unsigned __int128){:#x}ull << 64 | {:#x}ull",
            (bits >> 64) as u64,
            bits as u64
        ),
        _ if function.c_type.ends_with('*') => format!("(void *){bits}ul"),
        _ if bits as i64 == i64::MIN || (bits as i64) < 0 && !function.is_signed() => {
            format!("{}ull", bits as u64)
        }
        _ => (bits as i64).to_string(),
    };
    let real = |number: f64| {
        let sign = if number.is_sign_negative() { "-" } else { "" };
        match number.classify() {
            std::num::FpCategory::Nan => format!("{sign}__builtin_nan(\"\")"),
            std::num::FpCategory::Infinite => format!("{sign}__builtin_inf()"),
            _ => format!("{number:e}"),
        }
    };
    match value {
        Value::Signed(number) => integer(*number as u128),
        Value::Unsigned(number) => integer(*number),
        Value::Float(number) => real(f64::from(*number)),
        Value::Double(number) => real(*number),
        Value::String(text) => format!("(char[]){{{}}}", c_string(text)),
    }
}

fn define(out: &mut String, result: &str, name: &str, parameters: &str, body: &str) {
    let _ = writeln!(
        out,
        "{result} suitecov_{name}({parameters}) __asm__(\"{name}\");"
    );
    let _ = writeln!(out, "{result} suitecov_{name}({parameters}) {{ {body} }}");
}

/// Which call reads which input is not known, so each function has its own reading of them all.
fn input_function(out: &mut String, function: &InputFunction, inputs: &[&str], model: DataModel) {
    let values: Vec<Option<Value>> = inputs
        .iter()
        .map(|text| Some(function.value(text, model)?.0))
        .collect();
    let literals: Vec<String> = values
        .iter()
        .map(|value| {
            value
                .as_ref()
                .map_or("0".to_owned(), |value| literal(value, function))
        })
        .collect();
    let rows: String = literals
        .chunks(12)
        .map(|row| format!("  {},\n", row.join(", ")))
        .collect();
    let readable: String = values
        .iter()
        .map(|value| if value.is_some() { '1' } else { '0' })
        .collect();
    let (c_type, table) = (
        function.c_type,
        format!("suitecov_values_{}", function.name),
    );
    let _ = writeln!(
        out,
        "static {c_type} {table}[SUITECOV_INPUTS + 1] = {{\n{rows}  0}};"
    );
    let (name, next) = (
        format!("{INPUT_PREFIX}{}", function.name),
        format!("{table}[suitecov_next(\"{readable}\")]"),
    );
    match function.form {
        "BYTES" => define(
            out,
            "void",
            &name,
            "unsigned char *block, unsigned long size",
            &format!("while (size--) *block++ = {next};"),
        ),
        "INTEGER" => define(out, "long long", &name, "void", &format!("return {next};")),
        _ => define(out, c_type, &name, "void", &format!("return {next};")),
    }
}

/// The program, followed by input functions that give the first `used` of `inputs`.
pub fn write(
    task: &Task,
    build: &Build,
    criterion: &Criterion,
    name: &str,
    inputs: &Inputs,
    used: usize,
) -> Vec<u8> {
    let (model, facts) = (task.model(), &build.executable.facts);
    let inputs: Vec<&str> = inputs.iter().take(used).collect();
    let (name, compiler) = (
        text::quoted(name).replace("*/", "* /"),
        build.backend.plain(),
    );
    let mut tail = format!(
        "\n\n/* The test {name}.\n * Build with: {compiler} -std=gnu11 -m{} -w FILE.c -lm */\n",
        model.bits()
    );
    let _ = write!(tail, "#define SUITECOV_INPUTS {}\n{SUPPORT}", inputs.len());
    build
        .executable
        .input_functions()
        .for_each(|function| input_function(&mut tail, function, &inputs, model));

    let stop = |why: String| format!("suitecov_stop({});", c_string(&why));
    let target = criterion.error_function();
    for name in &facts.references {
        let undefined = facts.undefined.iter().find(|symbol| symbol.name == *name);
        match (name.as_str(), undefined) {
            ("__VERIFIER_assume", _) => define(
                &mut tail,
                "void",
                name,
                "int holds",
                "if (!holds) __builtin_abort();",
            ),
            ("__VERIFIER_atomic_begin" | "__VERIFIER_atomic_end", _) => {
                define(&mut tail, "void", name, "void", "")
            }
            // A target in the C library needs no stand-in.
            _ if name == target
                && (undefined.is_some()
                    || criterion.is_call() && !["abort", "exit"].contains(&target)) =>
            {
                define(
                    &mut tail,
                    "void",
                    name,
                    "void",
                    &stop(format!("{name} reached")),
                );
            }
            (_, Some(symbol)) if symbol.is_function => define(
                &mut tail,
                "void",
                name,
                "void",
                &stop(format!("{name} is not defined")),
            ),
            (_, Some(symbol)) => {
                let (class, bytes) = if symbol.is_thread_local {
                    ("__thread ", 4096)
                } else {
                    ("", link::variable_bytes(&facts.undefined))
                };
                let _ = writeln!(
                    tail,
                    "{class}char suitecov_{name}[{bytes}] __asm__(\"{name}\") __attribute__((aligned(64)));"
                );
            }
            _ => {}
        }
    }
    // The task's own headers would be missing elsewhere.
    let has_own_headers = crate::task::includes::names(&task.source).next().is_some();
    [
        if has_own_headers {
            build.program.text()
        } else {
            &task.source
        },
        tail.as_bytes(),
    ]
    .concat()
}
