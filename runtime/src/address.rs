//! What an address tells about the place of a request in the plan.

use planc_vm::address::JOINTS;
pub use planc_vm::address::first_attempt;
use planc_vm::{Program, Request, StepId};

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_within_whole_parts_only() {
        assert!(within("files[2]/test~2", "files[2]/test") && within("files[2]/test", "files"));
        assert!(!within("files[21]/test", "files[2") && !within("tests", "test"));
    }
}
