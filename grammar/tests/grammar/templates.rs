//! Properties of templates that hold for any text.

use planc_grammar::{Braces, Part, Span, TagKind, Template, Text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PIECES: &str = "{{·}}·{%·%}·{% if a %}·{% elif b %}·{% else %}·{% endif %}·{% for x in a %}·{% endfor %}·{{ a·{% if ·\
    a·é·1·.·...·-· · ·\n·'·(·)·[·]·{·}·,·:·$·?·??·+·|· | join(·| default: ·| length· is defined· in · not ·len(·contains(";

fn parse(source: &str) -> Template {
    planc_grammar::template(&Text::file(source, 0), Braces::Extended, &mut Vec::new())
}

fn text() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = PIECES.split('·').collect();
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// A plan whose names are not in the text therefore sends it unchanged.
    #[test]
    fn the_parts_add_up_to_the_text(source in text()) {
        prop_assert_eq!(parse(&source).parts.iter().map(|part| &**part.as_text()).collect::<String>(), source);
    }

    #[test]
    fn every_span_is_exact_with_either_line_ending(source in text(), ending in prop::sample::select(&["\n", "\r\n"][..])) {
        let source = source.replace('\n', ending);
        let written = |span: Span| source[span.start as usize..span.end as usize].replace("\r\n", "\n");
        for markup in parse(&source).markup() {
            prop_assert_eq!(written(markup.span), &*markup.typed);
            prop_assert!(markup.name.iter().all(|name| written(name.span) == *name.value));
            for fix in markup.problems.iter().filter_map(|problem| problem.fix.as_ref()) {
                prop_assert!(markup.span.to(fix.span) == markup.span);
            }
        }
    }

    #[test]
    fn blocks_without_a_problem_nest(source in text()) {
        let mut open = Vec::new();
        let parts = parse(&source).parts;
        let is_sound = |index: usize| parts[index].markup().unwrap().problems.is_empty();
        for (index, part) in parts.iter().enumerate() {
            let Part::Tag(tag) = part else { continue };
            match (&tag.kind, tag.opener.filter(|&opener| is_sound(opener))) {
                (TagKind::If(_) | TagKind::For { .. }, _) if is_sound(index) => open.push(index),
                (TagKind::End, Some(opener)) => prop_assert_eq!(open.pop(), Some(opener)),
                (_, Some(opener)) => prop_assert_eq!(open.last(), Some(&opener)),
                _ => {}
            }
        }
        prop_assert!(open.is_empty());
    }

    #[test]
    fn raw_text_is_kept(source in text()) {
        let parts = parse(&format!("{{% raw %}}<{source}>{{% endraw %}}")).parts;
        let is_kept = matches!(&parts[..], [Part::Text(text)] if *text.value == format!("<{source}>"));
        prop_assert!(is_kept);
    }
}
