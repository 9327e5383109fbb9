//! The `testcov` command, a drop-in replacement for TestCov.

fn main() -> std::process::ExitCode {
    suitecov::cli::testcov::main()
}
