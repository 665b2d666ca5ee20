//! Checks that any string parses as an expression, a selector and a template, and that every span lies inside it.

#![no_main]

use planc_grammar::{Braces, ExprKind, Part, Span, Text};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let (text, mut problems) = (Text::file(source, 0), Vec::new());
    let written =
        |span: Span| source.get(span.start as usize..span.end as usize).expect("a span is a piece of the text");

    let expr = planc_grammar::expression(&text, &mut problems);
    assert!(expr.kind != ExprKind::Hole || !problems.is_empty(), "a hole was not reported");
    written(expr.span);
    planc_grammar::selector(&text, &mut problems);
    planc_grammar::field_paths(&text, &mut problems);

    for braces in [Braces::Double, Braces::Extended, Braces::Strict, Braces::Single] {
        let parts = planc_grammar::template(&text, braces, &mut problems).parts;
        for (index, part) in parts.iter().enumerate() {
            match part {
                Part::Text(text) => assert!(!written(text.span).is_empty() || source.contains('\r')),
                Part::Tag(tag) => assert!(tag.opener.is_none_or(|at| at < index && matches!(parts[at], Part::Tag(_)))),
                Part::Placeholder(_) => {}
            }
            let Some(markup) = part.markup() else { continue };
            written(markup.span);
            if let Some(name) = &markup.name {
                assert_eq!(written(name.span), &*name.value);
            }
            problems.extend(markup.problems.iter().cloned());
        }
        // Only a quoted string and a raw block give other text than they are written with.
        if !source.contains('"') && !source.contains("raw") {
            assert_eq!(parts.iter().map(|part| &**part.as_text()).collect::<String>(), text.as_str());
        }
    }
    for problem in problems {
        written(problem.span);
        problem.fix.map(|fix| written(fix.span));
    }
});
