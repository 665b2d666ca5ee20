//! Tests the parsers through their public interface.

#![allow(clippy::unwrap_used)]

macro_rules! snapshot {
    ($text:expr) => {
        insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!($text) })
    };
}

mod agreement;
mod documents;
mod errors;
mod inline;
mod limits;
mod source_map;
mod templates;

use std::fmt::Write;

use planc_grammar::{Problem, Span};

/// The base offset is not zero, so that a span that omits it fails the tests.
const BASE: u32 = 1000;

fn written(source: &str, span: Span) -> &str {
    &source[(span.start - BASE) as usize..(span.end - BASE) as usize]
}

fn describe(source: &str, problems: &[Problem]) -> String {
    let mut out = String::new();
    for problem in problems {
        writeln!(out, "  {:?} at ‹{}›: {}", problem.kind, written(source, problem.span), problem.message).unwrap();
        if let Some(related) = &problem.related {
            writeln!(out, "    ‹{}›: {}", written(source, related.span), related.value).unwrap();
        }
        if let Some(help) = &problem.help {
            writeln!(out, "    help: {help}").unwrap();
        }
        if let Some(fix) = &problem.fix {
            writeln!(out, "    fix: ‹{}› → ‹{}›", written(source, fix.span), fix.value).unwrap();
        }
    }
    out
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
