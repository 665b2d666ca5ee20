//! Generates a value that is valid for a JSON Schema and satisfies constraints, by generate and test.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use planc_vm::reply::SchemaValidator;
use planc_vm::{Pattern, Value};

use super::constraint::{ConstraintRef, PathPart, Predicate, best, boundary_values, number, score};
use super::formats;
use super::regex_samples::samples;
use super::rng::Rng;
use super::schema::FlatSchema;
use super::text::{generate_text, splices};
use crate::witness::budget::Budget;

/// The number of attempts to satisfy both the schema and the constraints.
const ATTEMPTS: u64 = 12;
/// The number of further attempts that ignore the constraints.
const UNCONSTRAINED_ATTEMPTS: u64 = 96;
/// From this depth on, optional parts are left out, so that generation ends for a recursive schema.
const MINIMAL_DEPTH: usize = 5;
const MAX_DEPTH: usize = 48;
const MAX_VALUES: usize = 20_000;
const MAX_PADDING: usize = 1 << 20;
const MAX_PADDED_POSITIONS: usize = 8;

#[derive(Clone, Copy)]
pub struct ValueGenerator<'a> {
    pub patterns: &'a [Pattern],
    pub validator: &'a SchemaValidator,
    pub budget: &'a Budget,
    /// Any seed other than 0 makes the choices at random that no constraint decides.
    pub seed: u64,
    /// Different serial numbers give different values, as far as the schema allows.
    pub serial: usize,
}

impl ValueGenerator<'_> {
    /// Returns the valid value that best satisfies the constraints, or `None` if no attempt gives a valid value.
    ///
    /// `name` appears in generated texts.
    pub fn generate(self, name: &str, schema: &Value, constraints: &[ConstraintRef]) -> Option<Value> {
        let total = Cell::new(0);
        let is_valid = |value: &Value| self.validator.is_valid(schema, value);
        let attempt = |number, constraints: &[ConstraintRef]| {
            let rng = Rng::new(self.seed.wrapping_add(number));
            let attempt = Attempt { generator: self, root: schema, number, rng, values_left: Cell::new(MAX_VALUES) };
            let value = attempt.value(vec![schema], constraints, Position { name, depth: 0, serial: self.serial });
            total.set(total.get() + 1 + MAX_VALUES - attempt.values_left.get());
            Some(value).filter(is_valid)
        };
        let numbers = |count, limit| {
            (0..count).take_while({
                let total = &total;
                move |_| total.get() < limit
            })
        };
        let examples = schema.field("examples").and_then(Value::as_list).unwrap_or_default();
        let candidates = numbers(ATTEMPTS, 2 * MAX_VALUES).filter_map(|number| attempt(number, constraints));
        let value = best(candidates, |value| score(value, constraints, self.patterns))
            .or_else(|| examples.iter().chain(schema.field("default")).find(|example| is_valid(example)).cloned())
            .or_else(|| numbers(UNCONSTRAINED_ATTEMPTS, 4 * MAX_VALUES).find_map(|number| attempt(number, &[])));
        self.budget.charge(total.get());
        value
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        self.fits(&Value::record([("pattern", pattern.into())]), &text.into())
    }

    /// Validates against a part of a schema. Its references may not resolve, in which case no value fits.
    fn fits(&self, schema: &Value, value: &Value) -> bool {
        self.budget.charge(1);
        self.validator.is_valid(schema, value)
    }
}

/// Returns the suffix that distinguishes generated texts: nothing for serial number 0, then " 2", " 3" and so on.
pub fn serial_suffix(serial: usize) -> String {
    if serial == 0 { String::new() } else { format!(" {}", serial + 1) }
}

struct Attempt<'a> {
    generator: ValueGenerator<'a>,
    root: &'a Value,
    /// Attempt 0 makes no random choices unless there is a seed. Odd attempts leave out optional fields.
    number: u64,
    rng: Rng,
    values_left: Cell<usize>,
}

/// Describes where a part lies within the value being generated.
#[derive(Clone, Copy)]
struct Position<'a> {
    /// The name of the nearest enclosing field.
    name: &'a str,
    depth: usize,
    serial: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonType {
    String,
    Object,
    Array,
    Boolean,
    Number,
    Null,
}

impl JsonType {
    const ALL: [Self; 6] = [Self::String, Self::Object, Self::Array, Self::Boolean, Self::Number, Self::Null];

    /// Returns the narrowest `type` keyword for this type. A schema that allows `number` also allows `integer`.
    fn keyword(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Object => "object",
            Self::Array => "array",
            Self::Boolean => "boolean",
            Self::Number => "integer",
            Self::Null => "null",
        }
    }
}

impl<'a> Attempt<'a> {
    fn value(&self, schemas: Vec<&'a Value>, constraints: &[ConstraintRef], at: Position) -> Value {
        if self.values_left.replace(self.values_left.get().saturating_sub(1)) == 0 || at.depth > MAX_DEPTH {
            return Value::Null;
        }
        let schema = FlatSchema::new(schemas, self.root, |count| self.choose(count));
        // What the schema excludes ranks below everything else.
        let score = |value: &Value| {
            let is_allowed = schema.all("not").all(|excluded| !self.generator.fits(excluded, value));
            [vec![is_allowed], score(value, constraints, self.generator.patterns)].concat()
        };
        if let Some(mut values) = schema.enumerated().filter(|values| !values.is_empty()) {
            let first = (self.choose(values.len()) + at.serial) % values.len();
            values.rotate_left(first);
            return best(values, score).unwrap_or_default();
        }
        // Odd attempts do without examples and required values, which the rest of the schema may reject.
        let required = constraints.iter().filter_map(|one| match (one.path, one.predicate) {
            ([], Predicate::Equal(value @ (Value::List(_) | Value::Record(_)), true)) => Some(value.clone()),
            _ => None,
        });
        let examples = schema.all("examples").filter_map(Value::as_list).flatten().chain(schema.all("default"));
        let given = required.chain(examples.filter(|_| self.number > 0).cloned());
        let given = given.filter(|_| self.number.is_multiple_of(2));
        let mut types = likely_types(&schema, constraints);
        if schema.has_any(&["type"]) && !types.is_empty() {
            let first = self.choose(types.len());
            types.rotate_left(first);
        }
        let candidates = types.into_iter().flat_map(|json_type| match json_type {
            JsonType::Object => vec![self.record(&schema, constraints, at)],
            JsonType::Array => vec![self.list(&schema, constraints, at)],
            JsonType::String => self.texts(&schema, constraints, at),
            JsonType::Number => self.numbers(&schema, constraints, at),
            JsonType::Boolean => [self.choose(2) == 0, true, false].map(Value::from).to_vec(),
            JsonType::Null => vec![Value::Null],
        });
        best(given.chain(candidates), score).unwrap_or_default()
    }

    /// Returns the index of one of `count` options.
    fn choose(&self, count: usize) -> usize {
        if self.number == 0 && self.generator.seed == 0 { 0 } else { self.rng.below(count) }
    }

    /// Returns `default`, or a random number below `bound` if there is a seed.
    fn default_or_random(&self, default: usize, bound: usize) -> usize {
        if self.generator.seed == 0 { default } else { self.rng.below(bound) }
    }

    fn record(&self, schema: &FlatSchema<'a>, constraints: &[ConstraintRef], at: Position) -> Value {
        let with_optional = at.depth < MINIMAL_DEPTH && self.number.is_multiple_of(2);
        let mut on_fields = BTreeMap::<&str, Vec<ConstraintRef>>::new();
        let mut excluded = BTreeSet::new();
        for one in constraints.iter().map(|one| one.for_non_list()) {
            match (one.path, one.predicate) {
                ([PathPart::Field(name)], Predicate::Absent) | ([], Predicate::Contains(Value::Text(name), false)) => {
                    excluded.extend((!on_fields.contains_key(&**name)).then_some(&**name));
                }
                ([PathPart::Field(name), ..], _) => on_fields.entry(name).or_default().push(one.descend()),
                ([], Predicate::Contains(Value::Text(name), true)) => drop(on_fields.entry(name).or_default()),
                _ => {}
            }
        }
        let (min, max) = schema.count_range("minProperties", "maxProperties");
        let mut names: BTreeSet<&str> = schema.required().collect();
        for name in on_fields.keys().copied().chain(schema.properties().filter(|_| with_optional)) {
            names.extend((names.len() < max && !excluded.contains(name)).then_some(name));
        }
        let further = if names.len() < min { self.further_names(schema, min.min(MAX_VALUES), at) } else { Vec::new() };
        let mut schema = schema.clone();
        let matches = |name| move |pattern: &str| self.generator.matches(pattern, name);
        for name in further.iter().map(String::as_str).filter(|name| schema.field(name, matches(*name)).is_some()) {
            names.extend((names.len() < min).then_some(name));
        }
        let dependents = schema.add_dependencies(&Vec::from_iter(names.iter().copied()), self.root);
        names.extend(dependents);
        Value::record(names.into_iter().filter_map(|name| {
            let constraints = on_fields.get(name).map_or(&[][..], Vec::as_slice);
            let at = Position { name, depth: at.depth + 1, ..at };
            Some((name, self.value(schema.field(name, matches(name))?, constraints, at)))
        }))
    }

    /// Returns names for the fields that `minProperties` asks for, with the most likely to be allowed first.
    fn further_names(&self, schema: &FlatSchema<'a>, count: usize, at: Position) -> Vec<String> {
        let patterns = schema.all("patternProperties").filter_map(Value::as_record).flat_map(|all| all.keys());
        let rules: Vec<_> = schema.all("propertyNames").collect();
        let generated = (0..2 * count).map(|serial| match &rules[..] {
            [] => format!("field{serial}"),
            _ => self.value(rules.clone(), &[], Position { name: "field", serial, ..at }).to_string(),
        });
        schema.properties().map(String::from).chain(patterns.flat_map(|one| samples(one))).chain(generated).collect()
    }

    fn list(&self, schema: &FlatSchema<'a>, constraints: &[ConstraintRef], at: Position) -> Value {
        let length = self.list_length(schema, constraints, at);
        // Each value that the list must contain gets its own element, and every element avoids the excluded values.
        let memberships = constraints.iter().filter_map(|one| match (one.path, one.predicate) {
            ([], Predicate::Contains(value, expected)) => Some(Predicate::Equal(value.clone(), *expected)),
            _ => None,
        });
        let (included, excluded): (Vec<_>, Vec<_>) =
            memberships.partition(|one| matches!(one, Predicate::Equal(_, true)));
        // Odd attempts put those values after the elements that have constraints of their own.
        let first_member =
            if self.number % 2 == 1 && !included.is_empty() { indexed_length(constraints) } else { None };
        let first_member = first_member.unwrap_or(0).min(length);
        let element = |index: usize| {
            let inherited = constraints.iter().filter_map(|one| match one.path.first()? {
                // Without a limit, constraints that conflict would be tried in ever deeper lists.
                PathPart::Field(_) => (at.depth < MINIMAL_DEPTH || schema.has_any(&["type", "items"])).then_some(*one),
                PathPart::Every => Some(one.descend()),
                PathPart::Index(wanted) => (*wanted as usize == index).then(|| one.descend()),
                PathPart::Length => None,
            });
            let membership = index.checked_sub(first_member).and_then(|member| included.get(member));
            let membership = membership.into_iter().chain(&excluded).map(ConstraintRef::whole);
            let at = Position { depth: at.depth + 1, serial: (at.serial * length + index) % MAX_VALUES, ..at };
            Some(self.value(schema.element(index)?, &membership.chain(inherited).collect::<Vec<_>>(), at))
        };
        (0..length.max(first_member + included.len())).map_while(element).collect()
    }

    fn list_length(&self, schema: &FlatSchema, constraints: &[ConstraintRef], at: Position) -> usize {
        let (min, max) = schema.count_range("minItems", "maxItems");
        let min = min.max(schema.contained()).min(max);
        let is_iterated = constraints.iter().any(|one| one.path.first() == Some(&PathPart::Every));
        let preferred =
            if at.depth < MINIMAL_DEPTH { self.default_or_random(1 + usize::from(is_iterated), 4) } else { 0 };
        let on_length: Vec<_> = constraints.iter().copied().filter(|one| one.path == [PathPart::Length]).collect();
        let for_bounds = boundary_values(&on_length).map(|bound| bound as usize);
        let lengths = [preferred, 0, 1, 2].into_iter().chain(indexed_length(constraints)).chain(for_bounds);
        let permits = |one: &ConstraintRef, length: usize| match one.path.first() {
            Some(PathPart::Length) => one.descend().is_satisfied_by(&(length as u64).into(), self.generator.patterns),
            Some(PathPart::Index(index)) => length > *index as usize,
            Some(PathPart::Every | PathPart::Field(_)) => length > 0 || !one.restricts_value(),
            None => true,
        };
        let lengths = lengths.map(|length| length.clamp(min, max).min(MAX_VALUES));
        best(lengths, |length| constraints.iter().map(|one| permits(one, *length)).collect()).unwrap_or(min)
    }

    fn texts(&self, schema: &FlatSchema, constraints: &[ConstraintRef], at: Position) -> Vec<Value> {
        let (min, max) = schema.count_range("minLength", "maxLength");
        let required: Vec<_> = schema.all("pattern").filter_map(Value::as_text).collect();
        let fits = |text: &String| required.iter().all(|pattern| self.generator.matches(pattern, text));
        let example = formats::example(schema, at.serial).map(|text| resize(&text, min, max)).filter(fits);
        let filler = example.unwrap_or_else(|| {
            let plain = format!("simulated {}{}", at.name, serial_suffix(at.serial));
            let samples = required.iter().flat_map(|pattern| samples(pattern)).collect::<Vec<_>>();
            // Each of several patterns may describe one part of the text.
            let first = || required.iter().filter_map(|pattern| self::samples(pattern).into_iter().next());
            let joined =
                (required.len() > 1).then(|| [first().collect(), first().rev().collect()]).into_iter().flatten();
            let fitting =
                samples.into_iter().chain(joined).flat_map(|text| resizings(&text, min, max).into_iter().find(fits));
            let mut fitting: Vec<_> = fitting.collect();
            let index = (self.choose(fitting.len()) + at.serial).checked_rem(fitting.len());
            index.map_or(plain, |index| fitting.swap_remove(index))
        });
        let text = generate_text(&filler, constraints, self.generator.patterns);
        if text == filler {
            return vec![resize(&text, min, max).into()];
        }
        // Satisfying the constraints may have broken a pattern or a length, so other combinations are tried as well.
        let fragment = generate_text("", constraints, self.generator.patterns);
        let spliced = splices(&filler, &fragment).filter(|_| !required.is_empty());
        let texts = [text, fragment.clone()].into_iter().chain(spliced).map(|text| resize(&text, min, max));
        texts.filter(fits).chain([resize(&filler, min, max)]).map(Value::from).collect()
    }

    fn numbers(&self, schema: &FlatSchema, constraints: &[ConstraintRef], at: Position) -> Vec<Value> {
        let preferred = self.default_or_random(at.serial + 1, 5) as f64;
        let keywords = ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"];
        let limits: Vec<f64> = keywords.into_iter().flat_map(|keyword| schema.numbers(keyword)).collect();
        let middle = limits.iter().sum::<f64>() / limits.len().max(1) as f64;
        let spread = limits.iter().map(|limit| limit + (middle - limit) / preferred);
        let near_limits = limits.iter().flat_map(|limit| [preferred - 1.0, 0.0, 1.0, -1.0].map(|step| limit + step));
        let numbers =
            [preferred].into_iter().chain(boundary_values(constraints)).chain(near_limits).chain([0.0]).chain(spread);
        let factor = schema.numbers("multipleOf").product::<f64>();
        let numbers = numbers.flat_map(|one| [one, (one / factor).ceil() * factor, (one / factor).floor() * factor]);
        // Multiplying by a fraction such as 0.1 leaves a rounding error, which a validator may not accept.
        let rounded = |one: f64| if factor.fract() == 0.0 { one } else { (one * 1e9).round() / 1e9 };
        numbers.map(rounded).filter(|one| schema.allows_number(*one)).filter_map(number).collect()
    }
}

/// Returns the length of the shortest list that has every element which a constraint names by its index.
fn indexed_length(constraints: &[ConstraintRef]) -> Option<usize> {
    let lengths = constraints.iter().filter_map(|one| match one.path.first() {
        Some(PathPart::Index(index)) => Some(*index as usize + 1),
        _ => None,
    });
    lengths.max()
}

/// Pads or shortens a text. Shortening keeps the end, because that is where generated texts differ.
fn resize(text: &str, min: usize, max: usize) -> String {
    let length = text.chars().count();
    let last = text.chars().next_back().unwrap_or('a');
    let padding = std::iter::repeat_n(last, min.saturating_sub(length).min(MAX_PADDING));
    text.chars().skip(length.saturating_sub(max)).chain(padding).collect()
}

/// Returns several ways to bring a text to a length, of which one may keep it matching a pattern.
fn resizings(text: &str, min: usize, max: usize) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let missing = min.saturating_sub(characters.len()).min(MAX_PADDING);
    let repeating = |index: usize| {
        let (before, after) = characters.split_at(index);
        before.iter().chain(std::iter::repeat_n(&characters[index], missing)).chain(after).collect()
    };
    let padded = (0..characters.len().min(MAX_PADDED_POSITIONS)).filter(|_| missing > 0).map(repeating);
    let shortened = (characters.len() > max).then(|| characters[..max].iter().collect());
    std::iter::once(resize(text, min, max)).chain(padded).chain(shortened).collect()
}

/// Returns the types that a schema allows, starting with those that its keywords or the constraints suggest.
fn likely_types(schema: &FlatSchema, constraints: &[ConstraintRef]) -> Vec<JsonType> {
    let by_keyword = [
        schema.has_any(&["properties", "required", "additionalProperties"]).then_some(JsonType::Object),
        schema.has_any(&["items", "prefixItems", "minItems"]).then_some(JsonType::Array),
        schema.has_any(&["minimum", "maximum", "exclusiveMinimum", "multipleOf"]).then_some(JsonType::Number),
    ];
    let by_constraint = constraints.iter().filter_map(|one| match (one.path.first(), one.predicate) {
        (Some(PathPart::Field(_)), _) => Some(JsonType::Object),
        (Some(_), _) => Some(JsonType::Array),
        (None, Predicate::Truthy(_)) => Some(JsonType::Boolean),
        _ => None,
    });
    let mut types = Vec::new();
    for json_type in by_keyword.into_iter().flatten().chain(by_constraint).chain(JsonType::ALL) {
        if schema.allows_type(json_type.keyword()) && !types.contains(&json_type) {
            types.push(json_type);
        }
    }
    types
}
