//! Describes a type as a JSON Schema.

use planc_vm::Value;

use super::{Kinds, Lookup, Type};

const KINDS: [(Kinds, &str); 5] = [
    (Kinds::RECORD, "object"),
    (Kinds::LIST, "array"),
    (Kinds::TEXT, "string"),
    (Kinds::NUMBER, "number"),
    (Kinds::BOOL, "boolean"),
];

/// The number of fields and elements that an outline describes. A recursive type has no end of them.
const MAX_PARTS: usize = 200;
const MAX_DEPTH: usize = 4;

impl Type {
    /// Returns a schema that accepts every value of this type. Any part of the value may also be null or missing.
    pub(crate) fn outline(&self) -> Value {
        let mut parts_left = MAX_PARTS;
        self.outline_within(MAX_DEPTH, &mut parts_left)
    }

    fn outline_within(&self, depth: usize, parts_left: &mut usize) -> Value {
        let kinds = self.kinds().present();
        if kinds == Kinds::ANY.present() || kinds == Kinds::NONE || depth == 0 || *parts_left == 0 {
            return true.into();
        }
        *parts_left -= 1;
        let names = KINDS.iter().filter(|(kind, _)| kinds.overlap(*kind)).map(|(_, name)| *name).chain(["null"]);
        let mut keywords = vec![("type", names.map(Value::from).collect())];
        if let Some(values) = self.values() {
            keywords.push(("enum", values.into_iter().chain([Value::Null]).collect()));
        }
        if let Some(element) = self.elements() {
            keywords.push(("items", element.outline_within(depth - 1, parts_left)));
        }
        if kinds.overlap(Kinds::RECORD) {
            let fields = self.fields().into_iter();
            let fields = fields.map(|field| (field.name, field.value.outline_within(depth - 1, parts_left)));
            keywords.push(("properties", Value::record(fields)));
            keywords.push(("additionalProperties", (!matches!(self.field(""), Lookup::Forbidden)).into()));
        }
        Value::record(keywords)
    }
}
