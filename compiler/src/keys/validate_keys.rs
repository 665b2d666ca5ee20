//! Validates the keys of one table, and recovers so that one mistake produces one finding.

use planc_grammar::{Entry, Span, Value};

use super::declaration::{Key, Keys, SCHEMA_KEY, Type, in_a_row, one_of};
use super::inference;
use super::validate_values::Validator;
use super::validated::{Field, Table};
use crate::ir::UnknownKey;
use crate::{Code, Finding, NearestMatch};

impl<'a> Validator<'a, '_> {
    pub fn table(&mut self, entries: &'a [Entry<'a>], span: Span, keys: &'static Keys) -> Table<'a> {
        let shape = inference::shape(keys, entries, self.searches_for_typos());
        let mut table = Table { keys, shape, is_shape_known: true, fields: Vec::with_capacity(entries.len()), span };
        let mut unknown = Vec::new();
        let misplaced_block_keys = shape.map_or(Vec::new(), |shape| inference::misplaced_block_keys(shape, entries));
        self.adopted_keys.extend(misplaced_block_keys.iter().map(|(_, entry)| entry.key.span));
        for entry in entries {
            match keys.of(shape).find(|key| key.has_name(&entry.key.text)) {
                Some(key) if key.is_added && self.ignores_added_keys => {}
                None if self.ignores_added_keys
                    && keys.all().any(|key| key.is_added && key.has_name(&entry.key.text)) => {}
                Some(key) if !key.required && is_unset(key, entry) => {}
                Some(key) => self.add(&mut table, key, entry),
                None if keys.all().any(|key| key.has_name(&entry.key.text) && is_unset(key, entry)) => {}
                None if entry.key.text == SCHEMA_KEY && std::ptr::eq(keys, self.root_keys) => {}
                None if self.adopted_keys.contains(&entry.key.span) => {}
                None => unknown.push(entry),
            }
        }
        for (key, entry) in misplaced_block_keys {
            self.unknown_keys.push(UnknownKey { span: entry.key.span, is_typo: false });
            let message = format!("`{}` belongs to {}, not to its last step", entry.key.text, table.noun());
            let help = "move it up to the block's other keys; in TOML, a key belongs to the nearest header above it";
            self.report.add(Finding::error(Code::UnknownKey, entry.key.span, message).help(help));
            self.add(&mut table, key, entry);
        }
        // Misspelled keys are handled first, because they determine which keys are really missing.
        unknown.retain(|entry| !self.recover_typo(&mut table, entry));
        for entry in unknown {
            self.unknown_keys.push(UnknownKey { span: entry.key.span, is_typo: false });
            self.report_unknown_key(&mut table, entry);
        }
        if std::ptr::eq(keys, self.root_keys) {
            for (key, entry) in std::mem::take(&mut self.misplaced_root_keys) {
                self.add(&mut table, key, entry);
            }
        }
        if table.is_shape_known {
            self.require(&mut table);
        }
        table
    }

    /// Returns whether to keep searching for typos. Each typo has a fix for `--fix`, so the search stops only after
    /// very many unknown keys that are not typos.
    fn searches_for_typos(&self) -> bool {
        self.unmatched_keys < 10 * crate::Report::SHOWN
    }

    fn add(&mut self, table: &mut Table<'a>, key: &'static Key, entry: &'a Entry<'a>) {
        let (word, key_span) = (&entry.key.text, entry.key.span);

        if let Some(first) = table.field(key.name) {
            let other = key.words().find(|other| other != word).unwrap_or(key.name);
            let message = format!("`{word}` and `{other}` are two names for the same key");
            let finding = Finding::error(Code::AliasConflict, key_span, message).help("remove one of them");
            self.report.add(finding.related(first.key_span, "first defined here"));
        } else if let Some(first) = table.fields.iter().find(|field| field.key.excludes(key)) {
            self.report.add(conflict(first, entry).help("remove one of them"));
        } else {
            let item = self.value(entry, key, table.keys);
            table.is_shape_known &= !(key.is_discriminant && item.is_hole() && matches!(key.kind, Type::Word(_)));
            if key.is_discriminant && matches!(key.kind, Type::Flag) && item.flag() == Some(false) {
                table.is_shape_known = false;
                let message =
                    format!("`{word}` must be `true` here, because the other keys belong to {}", table.noun());
                self.report.add(Finding::error(Code::InvalidValue, item.span(), message));
            }
            table.fields.push(Field { key, key_span, is_alias: key.aliases.contains(&&**word), item });
        }
    }

    /// Treats an unknown key as the absent key that it misspells, or that another format calls by this name. Returns
    /// whether it found one.
    fn recover_typo(&mut self, table: &mut Table<'a>, entry: &'a Entry<'a>) -> bool {
        let word = &*entry.key.text;
        let own = table.keys.of(table.shape);
        // If two keys are equally close, the first wins, so the shape's own keys come first.
        let absent = table
            .shape
            .map_or(&[][..], |shape| shape.keys)
            .iter()
            .chain(table.keys.common)
            .filter(|key| !table.has(key.name));
        let takes = |key: &'static Key| key.kind.accepting(&entry.node.value).is_some();
        let translated =
            own.clone().find(|key| key.foreign_names.contains(&word) && !table.has(key.name) && takes(key));
        let (key, near) = match translated {
            Some(key) => (key, NearestMatch { word: key.name, is_unique: true, is_typo: false }),
            None if table.keys.all().any(|key| key.has_name(word)) => return false,
            None if !self.searches_for_typos() || self.root_key(table, entry).is_some() => return false,
            None => match inference::nearest_key(word, absent) {
                Some(found) => found,
                None => {
                    self.unmatched_keys += 1;
                    return false;
                }
            },
        };
        self.unknown_keys.push(UnknownKey { span: entry.key.span, is_typo: near.is_unique });
        self.report.add(no_such_key(table, entry).suggest(Some(near)));
        // Nothing depends on an optional key that all shapes share, such as a condition, so its value is not validated.
        let is_extra =
            !key.required && table.shape.is_some_and(|shape| shape.keys.iter().all(|own| own.name != key.name));
        if !is_extra && !table.fields.iter().any(|field| field.key.excludes(key)) {
            self.add(table, key, entry);
        }
        true
    }

    /// Reports a key that this table does not accept.
    fn report_unknown_key(&mut self, table: &mut Table<'a>, entry: &'a Entry<'a>) {
        let (word, keys) = (&*entry.key.text, table.keys);
        let owners =
            keys.shapes.iter().filter_map(|shape| Some((shape, shape.keys.iter().find(|key| key.has_name(word))?)));
        let is_discriminant = owners.clone().any(|(_, key)| key.is_discriminant);
        let (value, is_in_no_shape) = (&entry.node.value, owners.clone().next().is_none());
        let wanted = missing(table).find(|key| {
            let may_select_shape =
                is_in_no_shape && !matches!(key.kind, Type::Flag) && inference::selects_shape(keys, key, value);
            !is_discriminant && (!key.is_discriminant || may_select_shape) && key.kind.accepting(value).is_some()
        });
        let named = missing(table).find(|key| {
            matches!(key.kind, Type::Flag) && entry.node.text().is_some_and(|text| text.as_str() == key.name)
        });
        let discriminant = table.fields.iter().rfind(|field| field.key.is_discriminant);

        if !table.is_shape_known {
            // The shape is a guess, and the key may be valid in the intended shape.
        } else if let Some(key) = self.root_key(table, entry) {
            let message = format!("`{word}` belongs to {}, not to {}", self.root_keys.noun, keys.noun);
            let help = "move it to the top level; in TOML, that is above the first `[header]`";
            self.report.add(Finding::error(Code::UnknownKey, entry.key.span, message).help(help));
            self.misplaced_root_keys.push((key, entry));
        } else if let Some(key) = wanted {
            self.report.add(
                no_such_key(table, entry)
                    .help(format!("the required key `{}` is missing; did you mean that?", key.name)),
            );
            self.add(table, key, entry);
        } else if let Some(key) = named {
            self.report.add(no_such_key(table, entry).help(format!("write `{} = true`", key.name)));
            table.is_shape_known = false;
        } else if is_in_no_shape {
            self.report.add(self.with_key_help(no_such_key(table, entry), table, word));
        } else {
            let nouns = in_a_row(owners.clone().map(|(shape, _)| shape.noun.to_owned()).collect(), "or");
            let conflicting =
                discriminant.filter(|_| owners.clone().any(|(_, key)| key.is_discriminant || key.required));
            let is_shape_known = conflicting.is_none();
            let finding =
                conflicting.map_or_else(|| no_such_key(table, entry), |discriminant| conflict(discriminant, entry));
            self.report.add(finding.help(format!("this is {}, and `{word}` belongs to {nouns}", table.noun())));
            table.is_shape_known = is_shape_known;
        }
    }

    fn with_key_help(&self, finding: Finding, table: &Table<'a>, word: &str) -> Finding {
        let own = table.keys.of(table.shape);
        if !self.searches_for_typos() {
            finding
        } else if let Some((_, near)) = inference::nearest_key(word, own.clone()) {
            finding.help(format!("it is similar to `{}`, which is already present", near.word))
        } else {
            finding.help(format!("expected {}", one_of(own.map(|key| key.name))))
        }
    }

    /// Returns the top-level key that this nested entry is meant as, if the top level lacks it.
    fn root_key(&self, table: &Table<'a>, entry: &Entry<'_>) -> Option<&'static Key> {
        let word = &*entry.key.text;
        let key = self.root_keys.common.iter().find(|key| key.name == word)?;
        let taken = key.words().any(|word| self.root.get(word).is_some())
            || self.misplaced_root_keys.iter().any(|(misplaced, _)| misplaced.name == word);
        let own = std::ptr::eq(table.keys, self.root_keys) || table.keys.all().any(|key| key.has_name(word));
        (!taken && !own && key.kind.accepting(&entry.node.value).is_some()).then_some(key)
    }

    fn require(&mut self, table: &mut Table<'a>) {
        let span = table.fields.first().map_or(table.span, |field| field.key_span);
        let mut missing_keys: Vec<_> = missing(table).collect();
        if let Some(&discriminant) = missing_keys.iter().find(|key| key.is_discriminant) {
            table.is_shape_known = false;
            missing_keys.retain(|key| {
                key.name == discriminant.name || table.keys.common.iter().any(|own| own.name == key.name)
            });
        }
        let Some(first) = missing_keys.first() else { return self.require_dependencies(table) };
        let noun = if table.is_shape_known { table.noun() } else { table.keys.noun };
        let words = |key: &&Key| {
            let alternatives = table.keys.of(table.shape).filter(|other| other.instead_of == Some(key.name));
            match key.kind {
                Type::Flag if key.is_discriminant => format!("`{} = true` to be {}", key.name, table.noun()),
                _ => one_of(std::iter::once(key.name).chain(alternatives.map(|other| other.name))),
            }
        };
        let message = format!("{noun} needs {}", in_a_row(missing_keys.iter().map(words).collect(), "and"));
        self.report.add(with_purpose(Finding::error(Code::MissingKey, span, message), table, first));
    }

    fn require_dependencies(&mut self, table: &Table<'a>) {
        let mut named = Vec::new();
        for field in &table.fields {
            let missing_keys: Vec<_> =
                field.key.needs.iter().filter(|need| !table.has(need) && !named.contains(need)).collect();
            let Some(first) = table.keys.of(table.shape).find(|key| missing_keys.first() == Some(&&key.name)) else {
                continue;
            };
            let list = in_a_row(missing_keys.iter().map(|need| format!("`{need}`")).collect(), "and");
            let finding =
                Finding::error(Code::MissingKey, field.key_span, format!("`{}` needs {list}", field.key.name));
            self.report.add(with_purpose(finding, table, first));
            named.extend(missing_keys);
        }
    }
}

/// Returns whether an entry is equivalent to an absent key: a null, or a flag such as `parallel = false`.
fn is_unset(key: &Key, entry: &Entry<'_>) -> bool {
    match entry.node.value {
        Value::Null => !matches!(key.kind, Type::Any),
        Value::Bool(false) => key.is_discriminant && matches!(key.kind, Type::Flag),
        _ => false,
    }
}

fn missing<'t>(table: &'t Table<'_>) -> impl Iterator<Item = &'static Key> + 't {
    let given =
        |key: &Key| table.has(key.name) || table.fields.iter().any(|field| field.key.instead_of == Some(key.name));
    table.keys.of(table.shape).filter(move |key| key.is_required_in(table.shape) && !given(key))
}

fn no_such_key(table: &Table<'_>, entry: &Entry<'_>) -> Finding {
    let noun = if table.is_shape_known { table.noun() } else { table.keys.noun };
    Finding::error(Code::UnknownKey, entry.key.span, format!("{noun} has no key `{}`", entry.key.text))
}

/// Reports two keys that exclude each other, at the later one.
fn conflict(field: &Field<'_>, entry: &Entry<'_>) -> Finding {
    let mut keys = [(field.key_span, field.key.name), (entry.key.span, &*entry.key.text)];
    keys.sort();
    let [(first_span, first), (span, second)] = keys;
    let finding = Finding::error(Code::ConflictingKeys, span, format!("`{second}` cannot be used with `{first}`"));
    finding.related(first_span, format!("`{first}` is here"))
}

/// Adds help that explains the purpose of a missing key.
fn with_purpose(finding: Finding, table: &Table<'_>, key: &Key) -> Finding {
    match key.kind {
        Type::Flag => finding,
        Type::Word(_) => {
            finding.help(format!("add `{}`, which is {}", key.name, one_of(inference::words(table.keys, key))))
        }
        _ => {
            let mut doc = key.doc.trim_end_matches('.').chars();
            let first = doc.next().map(|first| first.to_ascii_lowercase()).unwrap_or_default();
            finding.help(format!("add `{}`: {first}{}", key.name, doc.as_str()))
        }
    }
}
