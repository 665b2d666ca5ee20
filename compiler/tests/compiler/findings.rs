//! Compiles the fixtures of each topic. The snapshot of a topic has every message in full.

use planc_compiler::Options;

use crate::check::{check, check_with, codes, rendered};
use crate::fixtures::{Case, cases};

fn check_topic(name: &str) {
    let (mut messages, mut wrong) = (String::new(), String::new());
    for Case { path, expected, text } in cases(name) {
        let compilation = check(path, text);
        let found = codes(&compilation).join(", ");
        if found != expected {
            wrong += &format!("{path} should give [{expected}] but gives [{found}]\n{}", rendered(&compilation));
        }
        messages += &rendered(&compilation);
        // A plan that compiles with lints off must give valid bytecode.
        let lenient = check_with(path, text, &Options { lints_off: true, ..Options::default() });
        assert!(lenient.program().is_none_or(|program| program.verify().is_ok()), "{path}");
    }
    assert!(wrong.is_empty(), "{wrong}");
    insta::assert_snapshot!(name, messages);
}

macro_rules! topics {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_topic(stringify!($name));
        }
    )*};
}

topics!(names targets availability routes types conditions blocks safety templates gates values);
