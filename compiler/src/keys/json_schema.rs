//! Generates a JSON Schema from a declaration. It uses draft 7, which editors support best.

use serde_json::{Map, Value, json};

use super::declaration::{Key, Keys, SCHEMA_KEY, Shape, Type, tables_within, without_article};
use super::time::MAX_SECS;

/// Returns the schema of a file that has the keys of any one of `roots`.
pub fn json_schema(roots: &[&'static Keys]) -> Value {
    let tables = tables_within(roots);
    let writer = Writer { tables: &tables };
    let definition = |keys: &&'static Keys| {
        (writer.name(keys), writer.table(keys, roots.iter().any(|root| std::ptr::eq(*root, *keys))))
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "anyOf": roots.iter().map(|root| writer.reference(root)).collect::<Vec<_>>(),
        "definitions": tables.iter().map(definition).collect::<Map<_, _>>(),
    })
}

struct Writer<'a> {
    tables: &'a [&'static Keys],
}

impl Writer<'_> {
    /// Returns the name of a table's definition, such as `step`, `action` or `action-2`.
    fn name(&self, keys: &Keys) -> String {
        let before = self.tables.iter().take_while(|other| !std::ptr::eq(**other, keys));
        let name = without_article(keys.noun).replace('`', "").replace(' ', "-");
        match before.filter(|other| other.noun == keys.noun).count() {
            0 => name,
            duplicates => format!("{name}-{}", duplicates + 1),
        }
    }

    fn reference(&self, keys: &Keys) -> Value {
        json!({"$ref": format!("#/definitions/{}", self.name(keys))})
    }

    fn table(&self, keys: &Keys, is_root: bool) -> Value {
        match keys.shapes {
            [] => self.shape(keys, None, is_root),
            shapes => {
                json!({"anyOf": shapes.iter().map(|shape| self.shape(keys, Some(shape), is_root)).collect::<Vec<_>>()})
            }
        }
    }

    fn shape(&self, keys: &Keys, shape: Option<&'static Shape>, is_root: bool) -> Value {
        let flag_discriminants = keys.all().filter(|key| key.is_discriminant && matches!(key.kind, Type::Flag));
        let mut properties: Map<_, _> =
            flag_discriminants.map(|key| (key.name.to_owned(), json!({"const": false}))).collect();
        properties.extend(is_root.then(|| (SCHEMA_KEY.to_owned(), json!({"type": "string"}))));
        let (mut required, mut rules, mut dependencies) = (Vec::new(), Vec::new(), Map::new());
        for key in keys.of(shape) {
            properties.extend(key.words().map(|word| (word.to_owned(), self.key(key))));
            dependencies.extend((!key.needs.is_empty()).then(|| (key.name.to_owned(), json!(key.needs))));
            let alternatives = keys.of(shape).filter(|other| other.instead_of == Some(key.name)).flat_map(Key::words);
            let words: Vec<_> = key.words().chain(alternatives).collect();
            let mut choices: Vec<_> = words.iter().map(|word| json!({"required": [word]})).collect();
            match (words.len(), key.is_required_in(shape)) {
                (1, true) => required.push(key.name),
                (1, false) => {}
                (_, is_required) => {
                    if !is_required {
                        choices.push(json!({"not": {"anyOf": choices}}));
                    }
                    rules.push(json!({"oneOf": choices}));
                }
            }
        }
        let title = without_article(shape.map_or(keys.noun, |shape| shape.noun));
        let mut schema =
            json!({"title": title, "type": "object", "properties": properties, "additionalProperties": false});
        for (keyword, value) in
            [("required", json!(required)), ("allOf", json!(rules)), ("dependencies", json!(dependencies))]
        {
            if value != json!([]) && value != json!({}) {
                schema[keyword] = value;
            }
        }
        schema
    }

    fn key(&self, key: &Key) -> Value {
        let mut schema = match key.kind {
            Type::Flag if key.is_discriminant => json!({"const": true}),
            // Draft 7 ignores the siblings of a `$ref`.
            Type::Table(keys) => json!({"allOf": [self.reference(keys)]}),
            _ => self.kind(&key.kind),
        };
        match key.kind {
            Type::List(_) if key.required => schema["minItems"] = json!(1),
            Type::Text | Type::Template if key.required => schema["minLength"] = json!(1),
            _ => {}
        }
        schema["description"] = json!(key.doc);
        schema
    }

    fn kind(&self, kind: &Type) -> Value {
        match kind {
            Type::Text | Type::Template | Type::Regex => json!({"type": "string"}),
            Type::Name | Type::Expression | Type::Selector => json!({"type": "string", "minLength": 1}),
            Type::Word(words) => json!({"enum": words}),
            Type::Flag => json!({"type": "boolean"}),
            Type::Count(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
            Type::Number => json!({"type": "number", "minimum": 0}),
            Type::Time { may_be_zero } => {
                let least = if *may_be_zero { "minimum" } else { "exclusiveMinimum" };
                json!({"type": ["number", "string"], least: 0, "maximum": MAX_SECS, "pattern": r"^\s*[0-9].*[^0-9.\s]"})
            }
            Type::Schema => json!({"type": ["object", "string", "boolean"]}),
            Type::Any => json!({}),
            Type::List(item) => json!({"type": "array", "items": self.kind(item)}),
            Type::Map(item) => json!({"type": "object", "additionalProperties": self.kind(item)}),
            Type::Table(keys) => self.reference(keys),
            Type::Either(kinds) => json!({"anyOf": kinds.iter().map(|kind| self.kind(kind)).collect::<Vec<_>>()}),
        }
    }
}
