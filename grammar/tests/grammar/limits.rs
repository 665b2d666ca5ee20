//! Tests that input which exceeds a limit gets one short error.

use planc_grammar::{Braces, Format, MAX_BYTES, MAX_NODES, ProblemKind, Span, Text, expression, parse, template};

#[track_caller]
fn assert_too_large(text: &str, format: Format) {
    let document = parse(text, format, 0);
    assert_eq!(document.problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(), [ProblemKind::TooLarge]);
    assert!(document.root.is_hole());
}

#[test]
fn nesting() {
    for (format, before, after) in
        [(Format::Toml, "a = ", ""), (Format::Yaml, "a: ", ""), (Format::Json, "{\"a\":", "}")]
    {
        let nested = |depth: usize| format!("{before}{}{}{after}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(parse(&nested(63), format, 0).problems, []);
        assert_too_large(&nested(64), format);
        assert_too_large(&format!("{before}{}", "[".repeat(200_000)), format);
    }
    assert_too_large(&format!("{}a = 1", "a.".repeat(100_000)), Format::Toml);
    assert_too_large(&format!("[{}a]", "a.".repeat(100_000)), Format::Toml);
    assert_too_large(&"- ".repeat(200_000), Format::Yaml);
}

#[test]
fn aliases() {
    let doubling = |first: &str, levels: usize, shape: &str| {
        let lines = (1..levels)
            .map(|level| format!("a{level}: &a{level} {}\n", shape.replace('*', &format!("*a{}", level - 1))));
        format!("a0: &a0 {first}\n{}", lines.collect::<String>())
    };
    assert_too_large(&doubling("x", 12, "[*, *, *, *, *, *, *, *, *]"), Format::Yaml);
    assert_too_large(&doubling(&"x".repeat(40_000), 12, "[*, *]"), Format::Yaml);
    assert_too_large(&doubling("x", 100, "[*]"), Format::Yaml);
}

#[test]
fn size() {
    assert_too_large(&" ".repeat(MAX_BYTES + 1), Format::Toml);
}

#[test]
fn lists_in_lists_count_as_values() {
    let items = format!("{}1{},", "[".repeat(49), "]".repeat(49)).repeat(100);
    let rows = |row: &dyn Fn(usize) -> String| (0..=MAX_NODES / 5000).map(row).collect::<String>();
    assert_too_large(&rows(&|n| format!("k{n} = [{items}]\n")), Format::Toml);
    assert_too_large(&format!("[{}]", rows(&|_| items.clone())), Format::Json);
}

#[test]
fn a_text_that_is_counted_first_is_still_read_whole() {
    let text = ",".repeat(MAX_NODES);
    for (format, document) in [
        (Format::Toml, format!("a = ['{text}', 2]")),
        (Format::Yaml, format!("b: &b 2\na: ['{text}', *b]")),
        (Format::Json, format!("{{\"a\": [\"{text}\", 2]}}")),
    ] {
        let document = parse(&document, format, 0);
        assert_eq!(document.problems, []);
        assert_eq!(document.root.to_json().unwrap()["a"][1], 2);
    }
}

#[test]
fn expressions() {
    let kinds = |text: String| {
        let mut problems = Vec::new();
        expression(&Text::supplied(text, Span::default()), &mut problems);
        problems.iter().map(|problem| problem.kind).collect::<Vec<_>>()
    };
    for opener in ["(", "!", "a[?", "len(", "a.", "a || ", "a + "] {
        assert_eq!(kinds(format!("{}a", opener.repeat(200_000))), [ProblemKind::TooLarge], "{opener}");
    }
    assert_eq!(kinds(format!("{}a{}", "a[?".repeat(64), "]".repeat(64))), []);
    assert_eq!(kinds(format!("{}a b{}", "(".repeat(64), ")".repeat(64))), [ProblemKind::Expression]);
    assert_eq!(kinds(format!("{}a", "a - ".repeat(9000))), [ProblemKind::TooLarge]);
    assert_eq!(kinds(format!("{}a", "a == 1 || ".repeat(1000))), []);
}

#[test]
fn placeholders_are_limited_by_their_terms() {
    let (placeholder, mut problems) = (format!("{{{{a{}}}}}", ".a".repeat(49)), Vec::new());
    template(&Text::supplied(placeholder.repeat(10_002), Span::default()), Braces::Double, &mut problems);
    let messages: Vec<_> = problems.iter().map(|problem| &problem.message).collect();
    assert_eq!(messages, ["this text has more than 500,000 terms in its placeholders"]);
}

#[test]
fn braces_that_never_close_are_text() {
    for unit in ["{", "{{a[", "{{a['", "{{\"", "{{a[\\\"", "{{ "] {
        let (text, mut problems) = (Text::supplied(unit.repeat(50_000), Span::default()), Vec::new());
        assert_eq!(template(&text, Braces::Double, &mut problems).parts.len(), 1);
        assert_eq!(problems, []);
    }
}

#[test]
fn unfinished_expressions_and_tags_take_linear_time() {
    let units = ["{", "{{a[", "{{ a ", "{{\"", "{%", "{% raw %}", "{% if a %}{% endfor %}", "{% for a"];
    let texts = units.map(|unit| unit.repeat(20_000));
    for text in
        texts.into_iter().chain(["\\\"", " ", "(", "a | d(1) "].map(|unit| format!("{{{{{}}}}}", unit.repeat(50_000))))
    {
        let mut problems = Vec::new();
        let parts = template(&Text::file(&text, 0), Braces::Extended, &mut problems).parts;
        assert_eq!(problems, []);
        assert!(parts.iter().map(|part| part.as_text().len()).sum::<usize>() <= text.len());
    }
}

#[test]
fn recovery_is_bounded_and_marks_the_tree_as_unreliable() {
    let text: String = (0..200).map(|index| format!("k{index}: a: b\n")).collect();
    let problems = parse(&text, Format::Yaml, 0).problems;
    assert_eq!(
        (problems.len(), problems[99].kind, problems[100].kind),
        (101, ProblemKind::Syntax, ProblemKind::Malformed)
    );
}

#[test]
fn the_error_for_a_long_expression_names_the_limit() {
    let mut problems = Vec::new();
    expression(&Text::supplied("a || ".repeat(20_000), Span::default()), &mut problems);
    assert_eq!(problems[0].message, "this expression has more than 20,000 tokens");
}
