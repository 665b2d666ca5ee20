//! Names what a run absorbed, without the messages, which may quote an agent.

use planc_compiler::display::phrase::{counted, first_few, one_line};
use planc_vm::Absorbed;

use super::label::Labelled;

/// Returns a phrase for the absorbed failures and one for the exhausted loops, each with at most `most` addresses.
/// A label may quote an agent, so `with_labels` must be false for text that another agent trusts.
pub fn absorbed_phrases(absorbed: &Absorbed, most: usize, with_labels: bool) -> impl Iterator<Item = String> {
    let failures =
        absorbed.failures.iter().map(|it| Labelled(&it.address, if with_labels { &it.label } else { &None }));
    let exhausted = absorbed.exhausted.iter().map(|exhausted| Labelled(&exhausted.address, &None));
    phrase("absorbed failure", failures, most).into_iter().chain(phrase("exhausted loop", exhausted, most))
}

fn phrase<'a>(noun: &str, addresses: impl ExactSizeIterator<Item = Labelled<'a>>, most: usize) -> Option<String> {
    let count = addresses.len();
    (count > 0).then(|| format!("{}: {}", counted(count as u64, noun), one_line(&first_few(addresses, most))))
}
