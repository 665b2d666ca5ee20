//! What an address tells about the place of a request in the plan.

use planc_vm::{Program, Request, StepId};

/// The characters with which a part of an address can end.
const JOINTS: [char; 6] = ['/', '[', '#', '@', '~', ':'];

/// The address of the first attempt.
pub fn first_attempt(address: &str) -> &str {
    let numbered = address.rsplit_once('~').filter(|(_, attempt)| attempt.parse::<u32>().is_ok());
    numbered.map_or(address, |(stem, _)| stem)
}

/// Whether `address` is `outer`, or lies in the block, visit or step that `outer` is the address of.
pub fn within(address: &str, outer: &str) -> bool {
    address.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(JOINTS))
}

/// Whether a user who says `name` means this request: by its address, its step, or a block around it.
pub fn is_meant(name: &str, request: &Request, program: &Program) -> bool {
    let steps = std::iter::successors(Some(request.step), |step| program.steps.get(step.index())?.parent);
    let mut names = steps.take_while(|&step| step != StepId(0)).filter_map(|step| program.steps.get(step.index()));
    within(&request.address, name) || names.any(|step| *step.name == *name)
}

/// For each item or copy that an address lies in, the address up to its number, and that with the number.
pub(crate) fn lanes(address: &str) -> impl Iterator<Item = (&str, &str)> {
    address.match_indices(['[', '#']).map(|(mark, _)| {
        let digits = address[mark + 1..].bytes().take_while(u8::is_ascii_digit).count();
        (&address[..=mark], &address[..=mark + digits])
    })
}

/// Whether two addresses lie in different items or copies of one block, so that neither waits for the other.
pub(crate) fn side_by_side(one: &str, other: &str) -> bool {
    lanes(one)
        .zip(lanes(other))
        .any(|((block, lane), (other_block, other_lane))| block == other_block && lane != other_lane)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_and_copies_are_side_by_side() {
        for (one, other) in [("f[1]/a", "f[2]/b"), ("f[1]/a", "f[12]/a"), ("p/v#1", "p/v#10"), ("v#2~2", "v#3")] {
            assert!(side_by_side(one, other) && side_by_side(other, one), "{one} {other}");
        }
        for (one, other) in [("f[1]/a", "f[1]/b"), ("v#1", "v#1~2"), ("a@2", "a@3"), ("s1", "s2"), ("f[1]", "f@2[2]")] {
            assert!(!side_by_side(one, other) && !side_by_side(other, one), "{one} {other}");
        }
    }

    #[test]
    fn an_address_is_within_whole_parts_only() {
        assert!(within("files[2]/test~2", "files[2]/test") && within("files[2]/test", "files"));
        assert!(!within("files[21]/test", "files[2") && !within("tests", "test"));
    }
}
