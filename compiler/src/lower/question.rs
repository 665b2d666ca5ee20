//! Lowers a question for a person.

use planc_vm::{Field, QuestionKind};

use super::lowerer::Lowerer;
use super::lowerer::key_span;
use crate::ir::{Action, AnswerEffect, Ask, Name, Span, Template};
use crate::keys::{Key, Keys, Table, Type};
use crate::{Code, Finding, Map};

pub const LABEL: Key =
    Key::new("label", Type::Name, "The text of the choice, which becomes the value of `action`.").required();
const FIELD_LIST: Type = Type::List(&Type::Table(&FIELD));
pub const FIELDS: Key = Key::new("fields", FIELD_LIST, "Fields that the person fills in before choosing an action.");
pub const TIMEOUT_SECS: Key =
    Key::new("timeout_secs", Type::POSITIVE_TIME, "How long to wait for an answer.").foreign_names(&["timeout"]);

static FIELD: Keys = Keys::new(
    "a field",
    &[
        Key::new("name", Type::Name, "The field's name under `fields` in the answer.").required(),
        Key::new(
            "kind",
            Type::Word(&["text", "choice"]),
            "The kind of input. Default: `choice` if the field has `options`, otherwise `text`.",
        )
        .foreign_names(&["type"]),
        Key::new("options", Type::List(&Type::Name), "The options of a `choice`. It needs at least two."),
    ],
);

/// Returns the default actions: Approve continues, and Stop ends the run as blocked.
pub fn approve_or_stop(span: Span) -> Vec<Action> {
    let action = |label: &str, then| Action { label: Name::new(label.into(), span), then };
    vec![action("Approve", AnswerEffect::Next), action("Stop", AnswerEffect::Block)]
}

pub fn not_a_name(owner: &str, name: &Name) -> Finding {
    let message = format!("`{}` is not a valid name for {owner}, because a selector could not refer to it", name.value);
    Finding::error(Code::InvalidValue, name.span, message)
        .help("begin with a letter or `_`, and use only letters, digits, `_` and `-`")
}

impl Lowerer<'_, '_> {
    pub fn question(
        &mut self,
        table: &Table<'_>,
        prompt: Template,
        actions: Vec<Action>,
        on_timeout: AnswerEffect,
    ) -> Ask {
        self.reject_duplicates("action", actions.iter().map(|action| action.label.clone()));
        self.reject_duplicates("field", table.tables("fields").filter_map(|field| field.name("name")));
        let fields = table.tables("fields").filter_map(|field| self.field(field)).collect();
        Ask {
            kind: QuestionKind::Ask,
            prompt,
            actions,
            fields,
            timeout_secs: table.seconds("timeout_secs"),
            on_timeout,
        }
    }

    fn field(&mut self, table: &Table<'_>) -> Option<Field> {
        let name = table.name("name")?;
        if !planc_grammar::is_identifier(&name.value) {
            self.report(not_a_name("a field", &name));
        }
        if !table.str("kind").map_or(table.has("options"), |kind| kind == "choice") {
            return Some(Field { name: name.value, options: Vec::new() });
        }
        let message = "a `choice` needs at least two `options`";
        match table.get("options") {
            None => self.report(Finding::error(Code::MissingKey, key_span(table, "kind"), message)),
            Some(options) if options.list().is_some_and(|options| options.len() < 2) => {
                self.report(Finding::error(Code::InvalidValue, options.span(), message));
            }
            _ => {}
        }
        Some(Field { name: name.value, options: table.texts("options") })
    }

    fn reject_duplicates(&mut self, what: &str, names: impl Iterator<Item = Name>) {
        let mut seen = Map::default();
        for name in names {
            let first = *seen.entry(name.value.clone()).or_insert(name.span);
            if first != name.span {
                let message = format!("this question already has the {what} `{}`", name.value);
                self.report(
                    Finding::error(Code::DuplicateName, name.span, message).related(first, "first defined here"),
                );
            }
        }
    }
}
