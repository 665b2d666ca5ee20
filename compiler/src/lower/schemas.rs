//! Lowers JSON Schemas, inline or named. Each distinct schema is validated once, and nothing is ever fetched for it.

use planc_grammar::{Node, Value as Written, nearest_keyword};
use planc_vm::{PropertyOrder, Text, Value, compile_schema};
use serde_json::json;

use super::lowerer::Lowerer;
use crate::ir::{Argument, Name, Schema, Span};
use crate::keys::{Item, Table, one_of};
use crate::{Code, Finding, Map, nearest};

const BUILT_IN_SCHEMAS: [&str; 3] = ["verdict", "ranking", "deliverables"];

/// Returns the built-in schema with this name.
pub fn named_schema(name: &str) -> Option<Value> {
    let list = |description: &str| json!({"type": "array", "description": description});
    let (required, properties): (&[&str], _) = match name {
        "verdict" => (
            &["pass", "findings"],
            json!({"pass": {"type": "boolean"}, "findings": list("What is wrong, worst first")}),
        ),
        "ranking" => (
            &["order", "reasons"],
            json!({
                "order": {
                    "type": "array",
                    "items": {"type": "integer"},
                    "description": "Attempt numbers from 1, best first",
                },
                "reasons": {"type": "array", "items": {"type": "string"}, "description": "One for each entry of order"},
            }),
        ),
        "deliverables" => (&["deliverables"], json!({"deliverables": list("What was produced")})),
        _ => return None,
    };
    Some(Value::from(&json!({"type": "object", "required": required, "properties": properties})))
}

/// Replaces an invalid schema. It accepts every value, so it causes no follow-on errors.
const INVALID_SCHEMA: Value = Value::Bool(true);

impl Lowerer<'_, '_> {
    /// Lowers the plan's `schemas` table.
    pub fn define_schemas(&mut self, plan: &Table<'_>) {
        for (name, item) in plan.map("schemas") {
            let Schema { json, property_order, .. } = self.schema(item);
            self.schemas.insert(name.value.clone(), (json, property_order));
        }
    }

    pub fn schema_of(&mut self, table: &Table<'_>) -> Option<Schema> {
        table.get("schema").map(|item| self.schema(item))
    }

    fn schema(&mut self, item: &Item<'_>) -> Schema {
        match item.name() {
            Some(name) => {
                let (json, property_order) = self.look_up(&name);
                Schema { json, property_order, span: name.span, name: Some(name.value) }
            }
            None => {
                let inline = item.node().and_then(|node| self.inline(node));
                let (json, property_order) = inline.unwrap_or_else(|| (INVALID_SCHEMA, PropertyOrder::default()));
                Schema { json, property_order, name: None, span: item.span() }
            }
        }
    }

    fn look_up(&mut self, name: &Name) -> (Value, PropertyOrder) {
        if let Some(known) = self.schemas.get(&name.value) {
            return known.clone();
        }
        if let Some(json) = named_schema(&name.value) {
            return self.schemas.entry(name.value.clone()).or_insert((json, PropertyOrder::default())).clone();
        }
        let mut finding =
            Finding::error(Code::InvalidValue, name.span, format!("there is no schema called `{}`", name.value));
        if self.context.budgets.schemas.spend_one() {
            let known = || BUILT_IN_SCHEMAS.into_iter().chain(self.schemas.keys().map(Text::as_ref));
            let help = format!("write {}, or a JSON Schema as a table", one_of(known().take(8)));
            finding = finding.help(help).suggest(nearest(&name.value, known()));
        }
        self.report(finding);
        (INVALID_SCHEMA, PropertyOrder::default())
    }

    fn inline(&mut self, node: &Node<'_>) -> Option<(Value, PropertyOrder)> {
        let mut key = Vec::with_capacity(128);
        encode(node, &mut key);
        if let Some(known) = self.context.schemas.get(&key) {
            return Some(known.clone());
        }
        let json = self.json(node)?;
        let mut typos = Vec::new();
        find_typos(node, &mut typos);
        typos.into_iter().for_each(|typo| self.report(typo));

        if let Err(error) = compile_schema(&json) {
            self.report(invalid(node, &error));
            return None;
        }
        let mut order = PropertyOrder::default();
        record_order(node, "", &mut order);
        Some(self.context.schemas.entry(key).or_insert((Value::from(&json), order)).clone())
    }

    /// Lowers the plan's `args` table.
    pub fn arguments(&mut self, plan: &Table<'_>) -> Option<Vec<Argument>> {
        let declared = plan.get("args")?.map()?;
        Some(declared.iter().map(|(name, item)| self.argument(name, item)).collect())
    }

    fn argument(&mut self, name: &Name, item: &Item<'_>) -> Argument {
        if !planc_grammar::is_identifier(&name.value) {
            self.report(super::question::not_a_name("an argument", name));
        }
        let table = item.table();
        let word = table.map_or(item.str(), |table| table.str("type"));
        // Any text but the empty one counts as true, so `no` must not reach an argument that is meant as a flag.
        let is_flag = table.is_some_and(|table| !table.has("type") && table.flag("default").is_some());
        let word = word.or((is_flag && self.rules().infers_boolean_arguments).then_some("boolean"));
        let typed = Value::record(word.map(|word| ("type", word.into())));
        let schema = table.and_then(|table| self.schema_of(table));
        let schema = schema.unwrap_or(Schema {
            json: typed,
            property_order: PropertyOrder::default(),
            name: None,
            span: item.span(),
        });
        let default = table.and_then(|table| table.get("default")).map(|default| self.default(default, &schema));
        Argument {
            name: name.clone(),
            schema,
            default,
            description: table.and_then(|table| table.shared("description")),
        }
    }

    fn default(&mut self, item: &Item<'_>, schema: &Schema) -> Value {
        let Some(json) = item.node().and_then(|node| self.json(node)) else { return Value::Null };
        // A null default makes the argument optional, whatever its type.
        if !json.is_null()
            && let Ok(validator) = compile_schema(&(&schema.json).into())
            && let Err(error) = validator.validate(&json)
        {
            let message = format!("this default does not match the argument's schema: {}", error.masked_with("it"));
            self.report(Finding::error(Code::InvalidValue, item.span(), message));
        }
        Value::from(&json)
    }
}

/// Appends bytes that are equal only for nodes with equal values and the same order of keys. Each value is a tag and a
/// number, which is a length if more follows.
fn encode(node: &Node<'_>, bytes: &mut Vec<u8>) {
    fn head(tag: u8, number: u64, bytes: &mut Vec<u8>) {
        bytes.push(tag);
        bytes.extend(number.to_le_bytes());
    }
    fn text(text: &str, bytes: &mut Vec<u8>) {
        head(b's', text.len() as u64, bytes);
        bytes.extend(text.as_bytes());
    }
    match &node.value {
        Written::Null => head(b'n', 0, bytes),
        Written::Hole => head(b'?', 0, bytes),
        Written::Bool(flag) => head(b'b', (*flag).into(), bytes),
        Written::Integer(number) => head(b'i', number.cast_unsigned(), bytes),
        Written::Float(number) => head(b'f', number.to_bits(), bytes),
        Written::Text(value) => text(value, bytes),
        Written::List(items) => {
            head(b'[', items.len() as u64, bytes);
            items.iter().for_each(|item| encode(item, bytes));
        }
        Written::Table(entries) => {
            head(b'{', entries.len() as u64, bytes);
            for entry in entries.iter() {
                text(&entry.key.text, bytes);
                encode(&entry.node, bytes);
            }
        }
    }
}

/// Records the order of every `properties` table in a part of a schema.
fn record_order(node: &Node<'_>, path: &str, order: &mut PropertyOrder) {
    let entries = node.table().map_or(&[][..], |entries| entries);
    if path.ends_with("/properties") {
        order.insert(path, &Vec::from_iter(entries.iter().map(|entry| &*entry.key.text)));
    }
    for entry in entries.iter().filter(|entry| entry.node.text().is_none()) {
        record_order(&entry.node, &format!("{path}/{}", entry.key.text), order);
    }
    let items = node.list().map_or(&[][..], |items| items);
    for (index, item) in items.iter().enumerate().filter(|(_, item)| item.table().is_some()) {
        record_order(item, &format!("{path}/{index}"), order);
    }
}

fn invalid(schema: &Node<'_>, error: &jsonschema::ValidationError<'_>) -> Finding {
    let mut references = Vec::new();
    visit_subschemas(schema, &mut |part| {
        references.extend(part.get("$ref").and_then(Node::text).map(|text| text.name()))
    });
    if let jsonschema::error::ValidationErrorKind::Referencing(reason) = error.kind() {
        let outside = references.iter().find(|target| !target.value.starts_with('#'));
        let dangling = references
            .iter()
            .find(|target| target.value.starts_with("#/") && resolve_pointer(schema, &target.value[1..]).is_err());
        return match (outside, dangling) {
            (_, Some(target)) => {
                Finding::error(Code::InvalidSchema, target.span, "this `$ref` does not refer to anything in its schema")
            }
            (Some(target), _) => Finding::error(
                Code::InvalidSchema,
                target.span,
                "a `$ref` must stay inside its schema, because planc does not fetch URLs or files",
            )
            .help("copy its target under `$defs`, and write `#/$defs/NAME`"),
            _ if let Some(draft) = schema.get("$schema") => {
                Finding::error(Code::InvalidSchema, draft.span, "planc does not know this draft of JSON Schema")
                    .help("remove `$schema`")
            }
            _ => Finding::error(Code::InvalidSchema, schema.span, format!("this schema cannot be resolved: {reason}")),
        };
    }
    let pointer = error.instance_path().as_str();
    let (Ok(node) | Err(node)) = resolve_pointer(schema, pointer);
    let keyword = pointer.rsplit('/').find(|word| word.parse::<usize>().is_err()).unwrap_or_default();
    let words = node.list().map_or(std::slice::from_ref(node), |items| items).iter().filter_map(Node::text);
    match words.into_iter().find(|word| keyword == "type" && !TYPES.contains(&word.as_str())) {
        Some(word) => {
            Finding::error(Code::InvalidSchema, word.span(), format!("a schema's `type` must be {}", one_of(TYPES)))
                .suggest(nearest_keyword(word, TYPES))
        }
        None => {
            let reason = error.masked_with(if keyword.is_empty() { "it".into() } else { format!("`{keyword}`") });
            Finding::error(Code::InvalidSchema, node.span, format!("this is not a valid JSON Schema: {reason}"))
        }
    }
}

/// Returns the node that a JSON pointer refers to or, as the error, the last node on its path.
fn resolve_pointer<'n, 'a>(root: &'n Node<'a>, pointer: &str) -> Result<&'n Node<'a>, &'n Node<'a>> {
    pointer.split('/').skip(1).try_fold(root, |node, word| {
        let index = || node.list()?.get(word.parse::<usize>().ok()?);
        node.get(&word.replace("~1", "/").replace("~0", "~")).or_else(index).ok_or(node)
    })
}

pub const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

/// Keywords whose value is a schema or a list of them.
const APPLICATORS: &str = "items prefixItems additionalItems unevaluatedItems contains additionalProperties \
    unevaluatedProperties propertyNames allOf anyOf oneOf not if then else";
/// Keywords whose value is a table of schemas.
const TABLES: &str = "properties patternProperties dependentSchemas $defs definitions";
const ASSERTIONS: &str = "type enum const required dependentRequired dependencies minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains \
    minProperties maxProperties $ref";

fn visit_subschemas<'n, 'a>(node: &'n Node<'a>, visit: &mut dyn FnMut(&'n Node<'a>)) {
    let Some(entries) = node.table() else { return };
    visit(node);
    for entry in entries.iter() {
        let among = |keywords: &str| keywords.split(' ').any(|keyword| keyword == entry.key.text);
        match &entry.node.value {
            Written::Table(inner) if among(TABLES) => {
                inner.iter().for_each(|inner| visit_subschemas(&inner.node, visit))
            }
            Written::Table(_) if among(APPLICATORS) => visit_subschemas(&entry.node, visit),
            Written::List(items) if among(APPLICATORS) => items.iter().for_each(|item| visit_subschemas(item, visit)),
            _ => {}
        }
    }
}

/// Finds typos that leave a schema valid. JSON Schema ignores an unknown keyword such as `requierd`.
fn find_typos(schema: &Node<'_>, typos: &mut Vec<Finding>) {
    let keywords = || [APPLICATORS, TABLES, ASSERTIONS].into_iter().flat_map(|words| words.split(' '));
    visit_subschemas(schema, &mut |part| {
        let entries = part.table().map_or(&[][..], |entries| entries);
        for key in entries.iter().take(64).map(|entry| &entry.key) {
            if keywords().any(|keyword| keyword == key.text) || ["title", "description"].contains(&&*key.text) {
                continue;
            }
            let near = nearest_keyword(&key.text, keywords()).filter(|near| part.get(near.word).is_none());
            if near.is_some_and(|near| strsim::osa_distance(&key.text.to_lowercase(), &near.word.to_lowercase()) == 1) {
                let message = format!("JSON Schema has no keyword `{}`, so it would be ignored", key.text);
                typos.push(Finding::error(Code::UnknownKey, key.span, message).suggest(near));
            }
        }
        typos.extend(misspelled_requirement(part));
    });
}

/// Finds a required field whose name is nearly that of a property which is not required.
fn misspelled_requirement(schema: &Node<'_>) -> Option<Finding> {
    let (required, properties) = (schema.get("required")?.list()?, schema.get("properties")?.table()?);
    let required: Map<&str, Span> =
        required.iter().filter_map(Node::text).map(|text| (text.as_str(), text.span())).collect();
    let described: Map<&str, Span> = properties.iter().map(|entry| (&*entry.key.text, entry.key.span)).collect();
    let optional = || described.keys().copied().filter(|name| !required.contains_key(name));
    let undescribed = required.iter().filter(|(name, _)| !described.contains_key(*name));
    let (name, span, near) =
        undescribed.take(8).find_map(|(name, span)| Some((name, *span, nearest(name, optional())?)))?;
    let message = format!("the schema requires `{name}`, but its `properties` have `{}`", near.word);
    let finding = Finding::error(Code::UnknownField, span, message).suggest(Some(near));
    Some(finding.related(described[near.word], "this property has a similar name"))
}
