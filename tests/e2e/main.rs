//! End-to-end tests, through the binaries and with the real compilers. `make test` installs the
//! tools that they need. They are one crate so that they are linked once.

mod fixture;
mod programs;

mod batch;
mod benchexec;
mod cache;
mod check;
mod compilers;
mod cond;
mod conformance;
mod diagnosis;
mod forgery;
mod generate;
mod instrumenting;
mod language;
mod manual;
mod mutation;
mod prioritize;
mod reduction;
mod reports;
mod run;
mod sandbox;
mod scheduling;
mod scratch;
mod suites;
mod testcov;
mod witness;
