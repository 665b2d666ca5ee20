//! Turns a JSON Schema into a formula that every valid value satisfies. A keyword that is not understood is left out,
//! and so is every part of the value that the question does not depend on.

use std::rc::Rc;

use planc_vm::Value;
use planc_vm::reply::with_implied_types;

use super::Theory;
use crate::Map;
use crate::logic::{Formula, Kinds, Limited, Node, Term, Test};

/// How deep schemas are followed into each other, which also ends a cycle of references.
const MAX_DEPTH: u32 = 12;

/// The most values of an enum that are told apart.
const MAX_ENUM: usize = 256;

/// Says that a part of an outcome exists and matches a schema.
#[derive(Clone)]
pub(crate) struct Described {
    pub place: Term,
    pub schema: Value,
}

#[derive(Clone)]
struct Context {
    root: Value,
    /// The fields and elements of each value that the question depends on.
    parts: Rc<Map<Term, Vec<Term>>>,
    depth: u32,
}

fn text_of<'v>(schema: &'v Value, keyword: &str) -> Option<&'v str> {
    schema.field(keyword)?.as_text().map(|text| &**text)
}

fn list_of<'v>(schema: &'v Value, keyword: &str) -> Option<&'v [Value]> {
    schema.field(keyword)?.as_list()
}

fn kinds_of_type(name: &str) -> Kinds {
    match name {
        "null" => Kinds::NULL,
        "boolean" => Kinds::BOOLEAN,
        "number" | "integer" => Kinds::NUMBER,
        "string" => Kinds::TEXT,
        "array" => Kinds::LIST,
        "object" => Kinds::RECORD,
        _ => Kinds::ALL,
    }
}

impl Theory<'_> {
    pub(super) fn describe(&mut self, question: Formula, described: &[Described]) -> Limited<Formula> {
        let mut parts: Map<Term, Vec<Term>> = Map::default();
        for term in self.terms_in(&self.logic.support(question), true)? {
            parts.entry(term).or_default();
            if let Some(whole) = self.parent(term) {
                parts.entry(whole).or_default().push(term);
            }
        }
        let (parts, mut allowed) = (Rc::new(parts), Formula::TRUE);
        for Described { place, schema } in described.iter().filter(|it| parts.contains_key(&it.place)) {
            let context = Context { root: Value::from(&with_implied_types(schema)), parts: parts.clone(), depth: 0 };
            let (exists, is_valid) =
                (self.logic.is_not(*place, Kinds::MISSING)?, self.valid(*place, &context.root, &context)?);
            allowed = self.logic.all([allowed, exists, is_valid])?;
        }
        Ok(allowed)
    }

    fn valid(&mut self, value: Term, schema: &Value, context: &Context) -> Limited<Formula> {
        self.logic.charge(8)?;
        let is_embedded = context.depth > 0 && ["$id", "id", "$schema"].iter().any(|key| schema.field(key).is_some());
        if schema.as_record().is_none() || context.depth > MAX_DEPTH || is_embedded {
            return Ok((*schema != Value::Bool(false)).into());
        }
        let context = &Context { depth: context.depth + 1, ..context.clone() };
        let mut rules = Vec::new();
        if let Some(reference) = text_of(schema, "$ref") {
            let target =
                reference.strip_prefix('#').filter(|it| !it.contains('%')).and_then(|it| context.root.pointer(it));
            rules.push(target.map_or(Ok(Formula::TRUE), |target| self.valid(value, target, context))?);
            // Older drafts ignore the keywords beside a reference.
            if context.root.field("$schema").is_some() {
                return Ok(rules[0]);
            }
        }
        for inner in list_of(schema, "allOf").unwrap_or_default() {
            rules.push(self.valid(value, inner, context)?);
        }
        for alternatives in ["anyOf", "oneOf"].into_iter().filter_map(|keyword| list_of(schema, keyword)) {
            let alternatives = alternatives.iter().map(|inner| self.valid(value, inner, context));
            let alternatives = alternatives.collect::<Limited<Vec<_>>>()?;
            rules.push(self.logic.any(alternatives)?);
        }
        rules.extend([self.valid_type(value, schema)?, self.valid_enum(value, schema, context)?]);
        rules.extend([self.valid_range(value, schema)?, self.valid_length(value, schema)?]);
        rules.push(self.valid_parts(value, schema, context)?);
        self.logic.all(rules)
    }

    fn valid_type(&mut self, value: Term, schema: &Value) -> Limited<Formula> {
        let Some(types) = schema.field("type") else { return Ok(Formula::TRUE) };
        let names = types.as_list().unwrap_or(std::slice::from_ref(types)).iter().filter_map(Value::as_text);
        let (integers, others): (Vec<_>, Vec<_>) = names.partition(|name| &***name == "integer");
        let has_kind = self.logic.is(value, others.iter().fold(Kinds::NONE, |all, name| all | kinds_of_type(name)))?;
        let is_integer = if integers.is_empty() { Formula::FALSE } else { self.logic.test(value, Test::Whole)? };
        self.logic.or(has_kind, is_integer)
    }

    fn valid_enum(&mut self, value: Term, schema: &Value, context: &Context) -> Limited<Formula> {
        let has_const = text_of(&context.root, "$schema").is_none_or(|draft| !draft.contains("draft-04"));
        let only = schema.field("const").filter(|_| has_const).map(std::slice::from_ref);
        let Some(members) = only.or(list_of(schema, "enum")).filter(|members| members.len() <= MAX_ENUM) else {
            return Ok(Formula::TRUE);
        };
        members.iter().try_fold(Formula::FALSE, |any, member| {
            let member = self.logic.constant(member)?;
            let is_member = self.logic.equal(value, member)?;
            self.logic.or(any, is_member)
        })
    }

    fn valid_range(&mut self, value: Term, schema: &Value) -> Limited<Formula> {
        let mut rules = Vec::new();
        for keyword in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"] {
            let Some(bound @ Value::Number(_)) = schema.field(keyword) else { continue };
            let bound = self.logic.scalar(bound.clone());
            let (low, high) = if keyword.ends_with("inimum") { (bound, value) } else { (value, bound) };
            rules.push(if keyword.starts_with("exclusive") {
                let (is_number, is_inside) = (self.logic.is(value, Kinds::NUMBER)?, self.logic.less(low, high)?);
                self.logic.implies(is_number, is_inside)?
            } else {
                let is_outside = self.logic.less(high, low)?;
                self.logic.not(is_outside)?
            });
        }
        self.logic.all(rules)
    }

    fn valid_length(&mut self, value: Term, schema: &Value) -> Limited<Formula> {
        let mut rules = Vec::new();
        for (kinds, least, most) in [(Kinds::TEXT, "minLength", "maxLength"), (Kinds::LIST, "minItems", "maxItems")] {
            let bound = |keyword| schema.field(keyword).and_then(Value::as_u64);
            for (length, holds) in [(bound(least), true), (bound(most).and_then(|most| most.checked_add(1)), false)] {
                let Some(length) = length else { continue };
                let test = if kinds == Kinds::TEXT { Test::Size(length) } else { Test::Count(Formula::TRUE, length) };
                let (applies, is_long) = (self.logic.is(value, kinds)?, self.logic.test(value, test)?);
                let fits = self.logic.signed(is_long, holds)?;
                rules.push(self.logic.implies(applies, fits)?);
            }
        }
        self.logic.all(rules)
    }

    fn valid_parts(&mut self, value: Term, schema: &Value, context: &Context) -> Limited<Formula> {
        let items = schema.field("items").filter(|_| schema.field("prefixItems").is_none());
        let mut rules = Vec::new();
        if let Some(items) = items.filter(|_| context.parts.contains_key(&Term::ELEMENT)) {
            let is_valid = self.valid(Term::ELEMENT, items, context)?;
            rules.push(self.logic.every(value, is_valid)?);
        }
        for &part in context.parts.get(&value).into_iter().flatten() {
            let exists = self.logic.is_not(part, Kinds::MISSING)?;
            let inner = match *self.logic.node(part) {
                Node::Field(_, ref name) => {
                    if list_of(schema, "required")
                        .is_some_and(|names| names.iter().any(|it| it.as_text() == Some(name)))
                    {
                        let is_record = self.logic.is(value, Kinds::RECORD)?;
                        rules.push(self.logic.implies(is_record, exists)?);
                    }
                    let others =
                        schema.field("additionalProperties").filter(|_| schema.field("patternProperties").is_none());
                    schema.field("properties").and_then(|all| all.field(name)).or(others)
                }
                _ => items,
            };
            if let Some(inner) = inner {
                let is_valid = self.valid(part, inner, context)?;
                rules.push(self.logic.implies(exists, is_valid)?);
            }
        }
        self.logic.all(rules)
    }
}
