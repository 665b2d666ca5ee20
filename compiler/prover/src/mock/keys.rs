//! The keys by which a test file refers to requests.

use std::borrow::Cow;

use planc_vm::{Action, Address, Operation, Part, Program, Request, Text};

pub fn step_name<'a>(program: &'a Program, request: &Request) -> &'a Text {
    &program.steps[request.step.index()].name
}

/// Returns whether an `assert` or an `ensures` makes this request, to read host facts or a diff.
pub fn is_for_statement(request: &Request) -> bool {
    request.action.operation().is_some() && request.address.checked_step().is_some()
}

/// Returns the address by which a test file knows a request. What a statement reads counts as an operation of the step
/// that has the `assert`, or of the plan that has the `ensures`.
pub fn address_in_tests(program: &Program, request: &Request) -> Address {
    let statement = request.action.operation().and_then(|operation| Some((request.address.checked_step()?, operation)));
    let Some((checked_step, operation)) = statement else { return request.address.clone() };
    let name = step_name(program, request);
    let owner = std::iter::successors(Some(checked_step), Address::parent)
        .find(|address| address.last_name().is_some_and(|last| *last == **name));
    owner.unwrap_or_else(|| Address::of_step(name)).join([Part::Operation(operation)])
}

/// Returns every key of a request, the most specific first. For `files[2]/test@2~2` they are that address,
/// `files[2]/test@2`, `files[2]/test`, `files/test` and `test`. The keys of an operation end in it: `files:merge`.
/// A later try of an item, such as `files[2]@2/test`, also has the keys of the first.
pub fn keys_of<'a>(program: &'a Program, request: &'a Request) -> impl Iterator<Item = Cow<'a, str>> {
    let step = step_name(program, request);
    let address = address_in_tests(program, request);
    let visit = address.first_attempt().strip_last(|part| matches!(part, Part::Operation(_)));
    let any_visit = visit.strip_last(|part| matches!(part, Part::Visit(_)));
    let any_copy = any_visit.strip_last(|part| matches!(part, Part::Copy(_)));
    let label = match &request.action {
        Action::Call(call) => Some(format!("{step}/{}", call.label)),
        _ => None,
    };
    let in_this_try = [visit, any_visit, any_copy];
    let in_any_try = (address.without_tries() != address).then(|| {
        let attempt = request.action.operation().is_none().then(|| address.clone());
        attempt.into_iter().chain(in_this_try.clone()).map(|address| address.without_tries())
    });
    let specific = in_this_try.into_iter().chain(in_any_try.into_iter().flatten());
    let specific = specific.map(|address| address.to_string()).chain(label);
    let exact = address.to_string();
    let general = std::iter::once_with(move || [address.path(), Address::of_step(step)]).flatten();
    let keys = specific.chain(general.map(|address| address.to_string())).chain([step.to_string()]);
    let keys = keys.map(|key| match request.action.operation() {
        Some(operation) => operation_key(&key, operation).into(),
        None => key.into(),
    });
    std::iter::once(exact.into()).chain(keys)
}

/// Returns the key of an operation on whatever `key` refers to.
pub fn operation_key(key: &str, operation: Operation) -> String {
    format!("{key}{}", Part::Operation(operation))
}

/// Returns the address of the step, item or copy that opened a worktree.
pub fn worktree_owner(opened: &Request) -> Address {
    opened.address.first_attempt().without_operation()
}

/// Returns the key that refers to every request of a step. A name that reads as another address is quoted.
pub fn step_key(name: &Text) -> Text {
    if name.parse::<Address>().is_ok() { Address::of_step(name).into() } else { name.clone() }
}

/// Returns the name of the step, if the key is an address that consists of names only.
pub fn whole_step(key: &str) -> Option<String> {
    let address = key.parse::<Address>().ok().filter(|address| address.path() == *address)?;
    address.last_name().map(Cow::into_owned)
}

/// Returns whether a key ends in the name of a step, as an address, a bare name or a `Title/label` does.
pub fn ends_in_step(key: &str, is_step: impl Fn(&str) -> bool) -> bool {
    let suffixes = Operation::ALL.map(|operation| operation_key("", operation));
    let key = suffixes.iter().find_map(|suffix| key.strip_suffix(suffix).filter(|_| !is_step(key))).unwrap_or(key);
    let mut tails = std::iter::once(key).chain(key.match_indices('/').map(|(slash, _)| &key[slash + 1..]));
    tails.any(|tail| {
        // The label of a copy, such as `review #2`, has a space before its number.
        let last_name_is_step =
            |address: Address| address.last_name().is_some_and(|name| is_step(&name) || is_step(name.trim_end()));
        is_step(tail) || tail.parse().is_ok_and(last_name_is_step)
    })
}

pub fn is_key_of(key: &str, program: &Program, request: &Request) -> bool {
    keys_of(program, request).any(|own| own == key)
}
