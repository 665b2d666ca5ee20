//! Follows every selector through its types, and records where it may find nothing.

use crate::Map;
use crate::analysis::reads::{Form, Read};
use crate::analysis::types::{AccessError, Lookup, Type};
use crate::checks::context::CheckContext;
use crate::display::phrase::Written;
use crate::ir::{Access, Spanned};

/// A message quotes at most this many accesses of a selector, which may have thousands.
const MAX_QUOTED_ACCESSES: usize = 32;

pub struct PathErrors {
    pub errors: Vec<PathError>,
    /// The type of the elements that each filter tests, by the indices of its read and its access.
    filtered_types: Map<(usize, usize), Type>,
}

pub struct PathError {
    /// An index into the plan's reads.
    pub read: usize,
    /// An index into the read's path. `None` is the root of a selector in a filter, which is a field of the element.
    pub access: Option<usize>,
    /// Whether a filter comes earlier in the path.
    pub follows_filter: bool,
    pub error: AccessError,
}

impl PathErrors {
    pub fn new(cx: &CheckContext<'_>) -> Self {
        let mut paths = Self { errors: Vec::new(), filtered_types: Map::default() };
        for (index, read) in cx.reads.iter().enumerate() {
            let element = paths.element_type(read).cloned();
            if let Some(element) = element.as_ref().filter(|_| read.resolution.is_none()) {
                let error = AccessError::Field(element.clone(), element.field(&read.name.value));
                paths.add(PathError { read: index, access: None, follows_filter: false, error });
            }
            if read.path.is_empty() {
                continue;
            }
            let mut cursor = cx.types.start_of(cx.id, read, element.as_ref());
            let mut follows_filter = false;
            for (position, access) in read.path.iter().enumerate() {
                if let Some(error) = cursor.advance(&access.value) {
                    paths.add(PathError { read: index, access: Some(position), follows_filter, error });
                }
                if let Access::Filter(_) = access.value {
                    follows_filter = true;
                    paths.filtered_types.insert((index, position), cursor.at.clone());
                }
            }
        }
        paths
    }

    fn add(&mut self, found: PathError) {
        if !matches!(found.error, AccessError::Field(_, Lookup::Required(_)) | AccessError::Field(Type::Unknown, _)) {
            self.errors.push(found);
        }
    }

    /// Returns the type of the elements that the filter around a read tests.
    fn element_type(&self, read: &Read<'_>) -> Option<&Type> {
        let Form::Filter { read, access } = read.form else { return None };
        self.filtered_types.get(&(read, access))
    }

    /// Returns each filter as the index of its read, the index of its access, and the type of its elements.
    pub fn filters(&self) -> impl Iterator<Item = (usize, usize, &Type)> {
        self.filtered_types.iter().map(|(&(read, access), element)| (read, access, element))
    }

    /// Returns whether a read's root may be a field of a filter's element, and not the step of the same name.
    pub fn may_be_element_field(&self, read: &Read<'_>) -> bool {
        self.element_type(read).is_some_and(|element| element.field(&read.name.value).value().is_some())
    }
}

impl PathError {
    /// Returns the field that is read, if the access is a field.
    pub fn field<'a>(&self, cx: &CheckContext<'a>) -> Option<Spanned<&'a str>> {
        let read = &cx.reads[self.read];
        match self.access.map(|access| &read.path[access]) {
            None => Some(Spanned::new(&read.name.value, read.name.span)),
            Some(Spanned { value: Access::Field(name), span }) => Some(Spanned::new(name, *span)),
            Some(_) => None,
        }
    }

    /// Returns the text of the selector up to the access. For the root of a filter, it selects the filtered elements.
    pub fn base(&self, cx: &CheckContext<'_>) -> String {
        let prefix = |read: usize, length: usize| {
            let Read { name, path, .. } = cx.reads[read];
            let mut text = name.value.to_string();
            let quoted = &path[length.saturating_sub(MAX_QUOTED_ACCESSES)..length];
            text.extend((quoted.len() < length).then_some('…'));
            text.extend(quoted.iter().map(|access| Written(&access.value).to_string()));
            text
        };
        match (self.access, cx.reads[self.read].form) {
            (None, Form::Filter { read, access }) => prefix(read, access) + "[*]",
            (access, _) => prefix(self.read, access.unwrap_or(0)),
        }
    }
}
