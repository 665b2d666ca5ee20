//! Tests of templates, expressions and field paths.

use planc_grammar::{Access, Braces, Expr, ExprKind, Markup, Part, Problem, Selector, Shape, TagKind, Text};

use crate::{BASE, describe, written};

fn show(source: &str, expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Literal(value) => value.to_string(),
        ExprKind::Select(selector) => show_selector(source, selector),
        ExprKind::Path(base, selector) => show(source, base) + &show_path(source, selector),
        ExprKind::Not(inner) => format!("Not({})", show(source, inner)),
        ExprKind::Binary(operator, left, right) => {
            format!("{operator:?}({}, {})", show(source, left), show(source, right))
        }
        ExprKind::Apply(function, arguments) => {
            let arguments: Vec<_> = arguments.iter().map(|argument| show(source, argument)).collect();
            format!("{function:?}({})", arguments.join(", "))
        }
        ExprKind::Hole => "?".into(),
    }
}

/// Names are taken from the source, which checks their spans.
fn show_selector(source: &str, selector: &Selector) -> String {
    format!("${}{}", written(source, selector.root.span), show_path(source, selector))
}

fn show_path(source: &str, selector: &Selector) -> String {
    let path = selector.path.iter().map(|access| match &access.value {
        Access::Field(_) => format!(".{}", written(source, access.span)),
        Access::Index(index) => format!("[{index}]"),
        Access::FromEnd(position) => format!("[-{position}]"),
        Access::Every => written(source, access.span).into(),
        Access::Filter(filter) => format!("[?{}]", show(source, filter)),
    });
    path.collect()
}

fn each(sources: &[&str], read: impl Fn(&str, &Text<'_>, &mut Vec<Problem>) -> String) -> String {
    let one = |source: &&str| {
        let mut problems = Vec::new();
        let tree = read(source, &Text::file(source, BASE), &mut problems);
        format!("{source}   ⇒   {tree}\n{}", describe(source, &problems))
    };
    sources.iter().map(one).collect()
}

fn expressions(sources: &[&str]) -> String {
    each(sources, |source, text, problems| show(source, &planc_grammar::expression(text, problems)))
}

fn show_markup(source: &str, markup: &Markup) -> String {
    assert_eq!(&*markup.typed, written(source, markup.span));
    let name = markup.name.as_ref().filter(|_| markup.shape != Shape::Selector);
    let name = name.map(|name| format!(" [{:?} from {}]", markup.shape, written(source, name.span)));
    let problems = describe(source, &markup.problems);
    name.unwrap_or_default() + if problems.is_empty() { "" } else { "\n" } + &problems
}

fn templates(braces: Braces, sources: &[&str]) -> String {
    each(sources, |source, text, problems| {
        let parts = planc_grammar::template(text, braces, problems).parts.into_iter().map(|part| match part {
            Part::Text(text) => format!("‹{}›", text.value),
            Part::Placeholder(found) => {
                let marks =
                    [(found.spreads, " spread"), (found.optional, "?"), (found.markup.after_dollar, " after $")]
                        .map(|(on, mark)| if on { mark } else { "" });
                show(source, &found.expr) + &marks.concat() + &show_markup(source, &found.markup)
            }
            Part::Tag(tag) => {
                let kind = match &tag.kind {
                    TagKind::If(test) => format!("if {}", show(source, test)),
                    TagKind::Elif(test) => format!("elif {}", show(source, test)),
                    TagKind::For { variable, list } => {
                        format!("for {} in {}", written(source, variable.span), show(source, list))
                    }
                    plain => format!("{plain:?}"),
                };
                let opener = tag.opener.map(|opener| format!(" of {opener}")).unwrap_or_default();
                format!("<{kind}{opener}>{}", show_markup(source, &tag.markup))
            }
        });
        parts.collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn valid_expressions() {
    snapshot!(expressions(&[
        " my-step.pass ",
        "true",
        "!a.pass && b || !(c || d)",
        "len(a[*].b[ 0 ]) >= -1.5e3",
        "a.text contains 'C:\\x' && a.text matches \"^\\u00e9\"",
        "[1, \"x\"] contains a && b != {\"k\": null} && c == null",
        "all(checked[?accepted && votes[0].score > 3].pass)",
        "has(contains.matches[1]) && len.any && not",
        "vérifié.結果==1",
        "a - b - 1 + c * d % 2 / -3",
        "a-b -1 - len(c)-2",
        "a ?? b + 1 ?? [] == c ?? 'x'",
        "a[-1][\"line number\"]['x'][*]*2",
        "split(a, '/')[-1] + (b ?? c)[?d].e + errors(f)[0].message",
    ]));
}

#[test]
fn every_declared_function_and_operator_parses_as_itself() {
    let parse = |source: String| {
        let mut problems = Vec::new();
        let expr = planc_grammar::expression(&Text::file(&source, 0), &mut problems);
        (expr.kind, problems.into_iter().map(|problem| problem.fix.map(|fix| fix.value)).collect::<Vec<_>>())
    };
    for &function in planc_grammar::Function::ALL {
        let (kind, fixes) = parse(function.usage());
        assert!(matches!(kind, ExprKind::Apply(parsed, _) if parsed == function) && fixes.is_empty(), "{function}");
        for foreign in function.signature().foreign_names {
            assert_eq!(parse(format!("{foreign}(x)")).1, [Some(function.to_string())]);
        }
    }
    for &operator in planc_grammar::Operator::ALL {
        let signature = operator.signature();
        for spelling in [&signature.name].into_iter().chain(signature.foreign_names) {
            let (kind, fixes) = parse(format!("x {spelling} y"));
            assert!(matches!(kind, ExprKind::Binary(parsed, ..) if parsed == operator), "{spelling}");
            let fixes: Vec<_> = fixes.iter().map(|fix| fix.as_deref().map(str::trim)).collect();
            assert_eq!(fixes, Vec::from_iter((*spelling != signature.name).then_some(Some(signature.name))));
        }
    }
}

#[test]
fn invalid_expressions() {
    snapshot!(expressions(&[
        "",
        "a ==",
        "len(a, b)",
        "len(a,)",
        "(a, b)",
        "a[0, 1]",
        "a, b",
        "&& a",
        "a && && b",
        "(a ==) || b c",
        "a = 1",
        "a and not b",
        "a === 1 | b",
        "a == b == c",
        "a +",
        "-a",
        "errors(a.b)",
        "fresh('a')",
        "length(a)",
        "max(a)",
        "a.len()",
        "has(1)",
        "len()",
        "(a",
        "a]",
        "a[0",
        "a.",
        "a.0",
        "a[1.5]",
        "a[b]",
        "a[?]",
        "a?",
        "a == 'x",
        "a matches \"\\d\"",
        "a == ['x']",
        "{{a.pass}}",
        "!${{ a }}",
        "a == 5m",
        "the tests pass or not",
        "a; b",
    ]));
}

#[test]
fn placeholders() {
    let sources = [
        "a {{x}} b {{ y.z[0]? }}",
        "{{files[?name == '}}'].x}}",
        "{{\"{{text}}\"}}",
        "${{ github.sha }}",
        "{{{x}}}",
        "{{.Name}} style={{a: 1}}",
        "{x} {y.z} {\"a\": {b}}",
        "{{a[?x = 1]}}",
        "{{a[-1]}} {{a b}} {{}}",
        "{{x} y",
        "{{ a [ 0 ] }}",
    ];
    let all = [Braces::Double, Braces::Strict, Braces::Single]
        .map(|braces| format!("{braces:?}\n{}", templates(braces, &sources)));
    snapshot!(all.join("\n"));
}

#[test]
fn expressions_and_tags() {
    snapshot!(templates(
        Braces::Extended,
        &[
            "{{ len(a) + 1 }} {{a[-1]?}} {{...a ?? []}} {{ 'x' + a ?? '}}' }} {{ a ?? {\"b\": {}} }}",
            "{% if a %}1{% elif !b %}2{% else %}3{% endif %}",
            "{%for x in a.b%}{% if x %}{{x}}{% endif %}{%endfor%}",
            "{% raw %}{{a}} {% if b %}{% endraw %} {% raw %}{{c}}",
            "{{.Name}} {{a: 1}} {{\"a\": b}} {{ 'x' }} {{1}} {{}} ${{ a || b }} {% block a %} {%s} {{ f(a=b) }}",
            "{{ 7 * 7 }} {{ round(2.5) }} {{ range .Items }} {{first draft}}",
            "{{ a ?? '{{b}}' }}",
            "{% if a %}{% for x in b %}{% endif %}{% endfor %}",
            "{% if a %}{% else %}{% elif b %}{% end %}",
            "{% for k, v in a %}{% else %}{% endfor %}",
            "{% if a %}{% case b %}{% else %}{% endcase %}{% endif %}",
            "{% set x = a %} {{#each a}} {{ a | upper }} {{ a if b else c }} {{ a ? b : c }}",
        ]
    ));
}

#[test]
fn field_paths() {
    snapshot!(each(&["file, place.line,", "a..b", "a[0]", ""], |source, text, problems| {
        let paths = planc_grammar::field_paths(text, problems).unwrap_or_default();
        let names =
            |path: &Vec<planc_grammar::Name>| path.iter().map(|name| written(source, name.span)).collect::<Vec<_>>();
        format!("{:?}", paths.iter().map(names).collect::<Vec<_>>())
    }));
}
