//! The `suitecov` command.

fn main() -> std::process::ExitCode {
    suitecov::cli::main()
}
