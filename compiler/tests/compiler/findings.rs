//! Small plans and what they must give. In `findings/TOPIC.txt` a line `=== PATH: CODE, CODE` starts each plan, with
//! `clean` for no finding; the snapshot of the topic has every message in full.

use planc_compiler::Options;

use crate::check::{check, check_with, codes, rendered};

/// The path, the codes and the text of each plan.
fn cases(fixture: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    fixture.split("=== ").skip(1).map(|case| {
        let (head, text) = case.split_once('\n').unwrap();
        let (path, expected) = head.split_once(": ").unwrap();
        (path, if expected == "clean" { "" } else { expected }, text)
    })
}

fn topic(name: &str, fixture: &str) {
    let (mut messages, mut wrong) = (String::new(), String::new());
    for (path, expected, text) in cases(fixture) {
        let compilation = check(path, text);
        let found = codes(&compilation).join(", ");
        if found != expected {
            wrong += &format!("{path} should give [{expected}] but gives [{found}]\n{}", rendered(&compilation));
        }
        messages += &rendered(&compilation);
        // Whatever lints off lets through must be fit to run.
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
            topic(stringify!($name), include_str!(concat!("findings/", stringify!($name), ".txt")));
        }
    )*};
}

topics!(names targets availability routes types conditions safety);
