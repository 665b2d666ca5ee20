//! Names the texts that a plan handles: a place that holds a value, and a path to a part of that value.

use planc_vm::{CommandField, Text};

use crate::Sources;
use crate::analysis::template_blocks::LoopId;
use crate::analysis::types::{Lookup, Type};
use crate::ir::{Access, Command, Spanned, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Input,
    Args,
    /// The value of a step.
    Step(StepId),
    /// The current item of a block.
    Item(StepId),
    /// The current element of a loop in a template.
    Element(LoopId),
    /// The most recent step's value, once this step or block has run.
    Latest(StepId),
    /// The plan's result.
    Result,
    /// What a call, a command or a question is given.
    Given(StepId),
    /// What a call or a command has seen by its end. Any of that can be in its reply or its output.
    Seen(StepId),
    /// What any of the calls has seen that use this step's agent session.
    Session(StepId),
    /// The messages with which a step or the steps inside it can fail. `None` stands for the whole plan.
    Messages(Option<StepId>),
    /// The items for which a step or the steps inside it can fail. `None` stands for the whole plan.
    FailedItems(Option<StepId>),
    /// What a step or the steps inside it write to files.
    Edits(StepId),
}

/// One step of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Field(Text),
    /// An element, counted from the end if it is negative.
    Index(i64),
    /// The elements that pass the filter with this source text.
    Filter(Text),
    Every,
    /// This ends a path whose value names a file, and stands for the name together with the file's text.
    Contents,
}

impl Key {
    pub fn is_field(&self, name: &str) -> bool {
        matches!(self, Self::Field(field) if **field == *name)
    }

    pub fn is_element(&self) -> bool {
        matches!(self, Self::Index(_) | Self::Filter(_) | Self::Every)
    }
}

pub fn keys(accesses: &[Spanned<Access>], sources: &Sources) -> Vec<Key> {
    let key = |access: &Spanned<Access>| match &access.value {
        Access::Field(name) => Key::Field(name.clone()),
        Access::Index(index) => Key::Index((*index).into()),
        Access::FromEnd(position) => Key::Index(-i64::from(*position)),
        Access::Every => Key::Every,
        Access::Filter(test) => Key::Filter(sources.text(test.span).unwrap_or_default().into()),
    };
    accesses.iter().map(key).collect()
}

/// Returns the rest of a path after the element of a list.
pub fn in_element(path: &[Key]) -> &[Key] {
    match path {
        [first, rest @ ..] if first.is_element() => rest,
        _ => path,
    }
}

/// Returns the empty path for the fields that hold all of a command's output in another form.
pub fn in_command<'p>(command: &Command, path: &'p [Key]) -> &'p [Key] {
    use CommandField::{Json, Lines, Output, Stdout};
    let is_output = |key: &Key| [Stdout, Output, Lines, Json].iter().any(|field| key.is_field(field.name()));
    match path {
        [first, ..] if command.schema.is_some() && first.is_field(Json.name()) => path,
        [first] | [first, Key::Every] if is_output(first) => &[],
        _ => path,
    }
}

/// Returns whether all that `part` selects is within what `whole` selects.
pub fn includes(whole: &[Key], part: &[Key]) -> bool {
    whole.iter().enumerate().all(|(index, key)| match part.get(index) {
        None | Some(Key::Contents) => *key == Key::Every,
        Some(other) => key == other || (*key == Key::Every && other.is_element()),
    })
}

/// Returns whether two paths can select some of the same text.
pub fn overlap(one: &[Key], two: &[Key]) -> bool {
    let fields = |path| <[Key]>::iter(path).filter(|key| matches!(key, Key::Field(_)));
    fields(one).zip(fields(two)).all(|(first, second)| first == second)
}

/// Returns the type at the end of a path, or `None` if no value can be there.
pub fn follow(root: Type, path: &[Key]) -> Option<Type> {
    path.iter().try_fold(root, |from, key| match key {
        Key::Field(name) => match from.field(name) {
            // In `tasks`, a field of a list is that field of each element.
            Lookup::NoFields => Some(from.elements()?.field(name).value().cloned().unwrap_or_default()),
            Lookup::Forbidden => None,
            found => Some(found.value().cloned().unwrap_or_default()),
        },
        Key::Index(_) | Key::Filter(_) | Key::Every => Some(from.elements().unwrap_or(from)),
        Key::Contents => Some(from),
    })
}

/// Returns the elements of a fixed list that a path leads into.
pub fn selected<'l, T>(list: &'l [T], path: &[Key]) -> &'l [T] {
    let Some(&Key::Index(index)) = path.first() else { return list };
    let index = usize::try_from(if index < 0 { index + list.len() as i64 } else { index });
    index.ok().and_then(|index| list.get(index..=index)).unwrap_or_default()
}
