//! What `--from STEP` runs again: the step, and all that came after it but the other items of its block.

use planc_vm::Program;

use super::writers::Writers;
use crate::History;
use crate::address::is_meant;

/// One answer for each entry.
pub fn redone(old: &History, program: &Program, step: &str) -> Vec<bool> {
    let mut redone: Vec<_> = old.entries.iter().map(|entry| is_meant(step, &entry.request, program)).collect();
    let mut named: Vec<_> =
        old.entries.iter().zip(&redone).filter_map(|(entry, &named)| named.then_some(entry)).collect();
    named.sort_by_key(|entry| entry.followed_from);
    let (mut named, mut finished) = (named.into_iter().peekable(), Writers::default());
    for (index, entry) in old.entries.iter().enumerate() {
        while let Some(before) = named.next_if(|named| named.followed_from <= index) {
            finished.insert(&(), &before.request.address);
        }
        redone[index] |= finished.first_in_line_with(&entry.request.address).is_some();
    }
    redone
}
