//! Reads the parts of a JSON Schema that are needed to generate a value. A validator checks the result.

use percent_encoding::percent_decode_str;
use planc_vm::{Fields, Value};

use super::constraint::as_f64;

/// The largest number of subschemas that are merged for one value.
const MAX_PARTS: usize = 64;

/// The subschemas that one value must satisfy together. References are resolved, and one alternative is chosen from
/// each `anyOf`, `oneOf` and `if`.
#[derive(Clone, Default)]
pub struct FlatSchema<'a>(Vec<&'a Fields>);

impl<'a> FlatSchema<'a> {
    /// `choose` receives the number of alternatives and returns the index of the one to take.
    pub fn new(mut pending: Vec<&'a Value>, root: &'a Value, choose: impl Fn(usize) -> usize) -> Self {
        let mut parts = Vec::new();
        while let Some(schema) = pending.pop().filter(|_| parts.len() < MAX_PARTS) {
            let Some(keywords) = schema.as_record() else { continue };
            let list = |name: &str| keywords.get(name).and_then(Value::as_list).unwrap_or_default();
            parts.push(keywords);
            let references = ["$ref", "$dynamicRef", "$recursiveRef"].iter().filter_map(|name| keywords.get(*name));
            pending.extend(references.filter_map(|target| resolve(root, target.as_text()?)));
            pending.extend(list("allOf"));
            let alternatives = [list("anyOf"), list("oneOf")].into_iter().filter(|options| !options.is_empty());
            pending.extend(alternatives.map(|options| &options[choose(options.len())]));
            if keywords.contains_key("if") {
                let sides: &[&str] = if choose(2) == 0 { &["if", "then"] } else { &["else"] };
                pending.extend(sides.iter().filter_map(|side| keywords.get(*side)));
            }
        }
        Self(parts)
    }

    /// Adds what the presence of these fields requires. Returns the further fields that must be present.
    pub fn add_dependencies(&mut self, names: &[&str], root: &'a Value) -> Vec<&'a str> {
        let tables =
            ["dependentRequired", "dependentSchemas", "dependencies"].into_iter().flat_map(|key| self.all(key));
        let mut unused: Vec<_> = tables.filter_map(Value::as_record).flatten().collect();
        let mut required: Vec<&'a str> = Vec::new();
        let is_present = |name: &str, required: &[&str]| names.contains(&name) || required.contains(&name);
        while let Some(index) = unused.iter().position(|(name, _)| is_present(name, &required)) {
            let (_, dependency) = unused.swap_remove(index);
            let schema = Self::new(vec![dependency], root, |_| 0);
            let listed = dependency.as_list().unwrap_or_default().iter().filter_map(Value::as_text);
            required.extend(listed.map(|name| &**name).chain(schema.required()));
            self.0.extend(schema.0);
        }
        required
    }

    pub fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> + '_ {
        self.0.iter().filter_map(move |part| part.get(keyword))
    }

    pub fn has_any(&self, keywords: &[&'static str]) -> bool {
        keywords.iter().any(|keyword| self.all(keyword).next().is_some())
    }

    pub fn text(&self, keyword: &'static str) -> Option<&'a str> {
        self.all(keyword).find_map(Value::as_text).map(|text| &**text)
    }

    pub fn numbers(&self, keyword: &'static str) -> impl Iterator<Item = f64> + '_ {
        self.all(keyword).filter_map(as_f64)
    }

    /// Returns the tightest lower and upper bounds that a pair of keywords puts on a count.
    pub fn count_range(&self, min: &'static str, max: &'static str) -> (usize, usize) {
        let min = self.numbers(min).fold(0.0, f64::max) as usize;
        (min, (self.numbers(max).fold(f64::MAX, f64::min) as usize).max(min))
    }

    pub fn allows_type(&self, kind: &str) -> bool {
        let covers = |name: &Value| {
            name.as_text().is_some_and(|name| **name == *kind || (&**name, kind) == ("number", "integer"))
        };
        self.all("type").all(|types| types.as_list().map_or_else(|| covers(types), |types| types.iter().any(covers)))
    }

    /// Returns the allowed values if the schema lists them with `const` or `enum`.
    pub fn enumerated(&self) -> Option<Vec<Value>> {
        let constants = self.all("const").map(std::slice::from_ref);
        let lists: Vec<&[Value]> = constants.chain(self.all("enum").filter_map(Value::as_list)).collect();
        let (first, others) = lists.split_first()?;
        Some(first.iter().filter(|value| others.iter().all(|list| list.contains(value))).cloned().collect())
    }

    pub fn allows_number(&self, number: f64) -> bool {
        let is_multiple = |factor: f64| ((number / factor).round() * factor - number).abs() < 1e-9;
        self.numbers("minimum").all(|bound| number >= bound)
            && self.numbers("maximum").all(|bound| number <= bound)
            && self.numbers("exclusiveMinimum").all(|bound| number > bound)
            && self.numbers("exclusiveMaximum").all(|bound| number < bound)
            && self.numbers("multipleOf").all(is_multiple)
            && (self.allows_type("number") || number.fract() == 0.0)
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.all("required").filter_map(Value::as_list).flatten().filter_map(Value::as_text).map(|name| &**name)
    }

    pub fn properties(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.all("properties").filter_map(Value::as_record).flat_map(Fields::keys).map(|name| &**name)
    }

    /// Returns the schemas of a field, or `None` if the field is forbidden. `matches` tests its name against a pattern.
    pub fn field(&self, name: &str, matches: impl Fn(&str) -> bool) -> Option<Vec<&'a Value>> {
        let mut schemas = Vec::new();
        for part in &self.0 {
            let patterns = part.get("patternProperties").and_then(Value::as_record).into_iter().flatten();
            let by_pattern = patterns.filter(|(pattern, _)| matches(pattern)).map(|(_, schema)| schema);
            let before = schemas.len();
            schemas.extend(part.get("properties").and_then(|all| all.field(name)).into_iter().chain(by_pattern));
            schemas.extend(part.get("additionalProperties").filter(|_| schemas.len() == before));
        }
        unless_forbidden(if schemas.is_empty() { self.all("unevaluatedProperties").collect() } else { schemas })
    }

    /// Returns the schemas of a list element, or `None` if the element is forbidden.
    pub fn element(&self, index: usize) -> Option<Vec<&'a Value>> {
        let in_part = |part: &&'a Fields| {
            let by_position =
                ["prefixItems", "items"].iter().find_map(|keyword| part.get(*keyword)?.as_list()?.get(index));
            let rest = || part.get("items").filter(|items| items.as_list().is_none());
            by_position.or_else(rest).or_else(|| part.get("additionalItems"))
        };
        let declared: Vec<_> = self.0.iter().filter_map(in_part).collect();
        let contained = self.all("contains").filter(|_| index < self.contained());
        let schemas: Vec<_> = declared.into_iter().chain(contained).collect();
        unless_forbidden(if schemas.is_empty() { self.all("unevaluatedItems").collect() } else { schemas })
    }

    /// Returns the number of elements that must match `contains`.
    pub fn contained(&self) -> usize {
        let least = self.numbers("minContains").reduce(f64::max).map_or(1, |count| count as usize);
        if self.has_any(&["contains"]) { least } else { 0 }
    }
}

fn unless_forbidden(schemas: Vec<&Value>) -> Option<Vec<&Value>> {
    (!schemas.contains(&&Value::Bool(false))).then_some(schemas)
}

/// Resolves a JSON Pointer, an anchor, or the `$id` of a definition.
fn resolve<'a>(root: &'a Value, target: &str) -> Option<&'a Value> {
    let (id, fragment) = target.split_once('#').unwrap_or((target, ""));
    let find = |keywords: &[&str], is_wanted: &dyn Fn(&str) -> bool| {
        let tables = ["$defs", "definitions"].iter().filter_map(|name| root.field(name)?.as_record());
        std::iter::once(root).chain(tables.flat_map(Fields::values)).find(|schema| {
            keywords.iter().filter_map(|keyword| schema.field(keyword)?.as_text()).any(|name| is_wanted(name))
        })
    };
    if !fragment.is_empty() && !fragment.starts_with('/') {
        return find(&["$anchor", "$dynamicAnchor", "$id"], &|name| name.trim_start_matches('#') == fragment);
    }
    let base = if id.is_empty() { root } else { find(&["$id"], &|name| name.ends_with(id))? };
    base.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
}
