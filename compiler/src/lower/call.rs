//! Lowers an agent call. Each dialect's declaration determines which of these keys it accepts.

use planc_grammar::{self as grammar, MAX_BYTES};

use super::lowerer::Lowerer;
use super::lowerer::{hole, key_span};
use crate::ir::*;
use crate::keys::{Item, Key, Keys, Table, Type};
use crate::{Code, Finding, HostError};

pub const SCHEMA: Key = Key::new(
    "schema",
    Type::Schema,
    "A JSON Schema that the reply must match, or one of the built-in schemas `verdict`, `ranking` \
     and `deliverables`. The step's value is then the parsed JSON.",
);
pub const MODEL: Key =
    Key::new("model", Type::Template, "The model for this call, as `provider/model` or `provider:model`.");
pub const SKILLS: Key =
    Key::new("skills", Type::List(&Type::Name), "Skills whose `SKILL.md` is put before the prompt.");
pub const VOTES: Key = Key::new(
    "votes",
    Type::POSITIVE,
    "The number of identical calls to make. With 2 or more, the value is `{accepted, votes}`, and a \
     majority decides `accepted`.",
)
.needs(&["accept", "schema"]);
pub const ACCEPT: Key =
    Key::new("accept", Type::Text, "The field of a reply that counts as a vote in favor, such as `pass`.");
pub const SAVE: Key = Key::new(
    "save",
    Type::Name,
    "Saves the reply to a new file whose name contains this word. The step's `.file` is the path.",
);
const ROWS: Type = Type::Either(&[Type::Table(&TODO_FROM), Type::List(&Type::Template)]);
pub const TODO: Key = Key::new(
    "todo",
    ROWS,
    "To-do items that the agent must finish. Its session is resumed while any are open, at most three times.",
);

static TODO_FROM: Keys = Keys::new(
    "`todo`",
    &[Key::new("from", Type::Selector, "A list of items, or a reply that contains a fenced `todo` block.").required()],
);

pub static UNTIL_QUIET: Keys = Keys::new(
    "`until_quiet`",
    &[
        Key::new(
            "key",
            Type::Name,
            "The comma-separated fields that identify an element, such as `file,line`. `.` means the whole element.",
        )
        .required(),
        Key::new("rounds", Type::POSITIVE, "The number of consecutive rounds that must add nothing. Default: 2."),
        Key::new("max_rounds", Type::POSITIVE, "The maximum number of rounds. Default: 10."),
    ],
);

#[derive(Debug, thiserror::Error)]
enum PromptFileError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("this plan and its prompt files are larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("`{0}` is empty")]
    Empty(planc_vm::Text),
}

impl PromptFileError {
    fn code(&self) -> Code {
        match self {
            Self::TooLarge => Code::TooLarge,
            Self::Host(_) | Self::Empty(_) => Code::InvalidValue,
        }
    }
}

impl Lowerer<'_, '_> {
    pub fn call(&mut self, table: &Table<'_>, agent: AgentUse) -> Call {
        let prompt = match table.name("prompt_file") {
            Some(path) => self.prompt_file(&path),
            None => self.required_template(table, "prompt"),
        };
        let skills = skills(table, &agent);
        Call {
            agent,
            prompt,
            label: self.template_of(table, "label"),
            model: table.get("model").map(|model| self.model(model)),
            schema: self.schema_of(table),
            votes: self.votes(table),
            session: table.get("session").map_or(Session::Fresh, session),
            retries: table.count("retries").unwrap_or(0),
            backoff_secs: self.backoff(table),
            timeout_secs: table.seconds("timeout"),
            idle_timeout_secs: table.seconds("idle_timeout"),
            workdir: table.shared("workdir"),
            skills,
            capabilities: table.texts("capabilities"),
            todo: table.field("todo").map(|todo| Box::new(Keyed { key: todo.key_span, value: self.todo(&todo.item) })),
            cache: table.field("cache").map(|cache| {
                let globs = table.list("cache").iter().map(|glob| self.cache_glob(glob)).collect();
                Box::new(Keyed { key: cache.key_span, value: globs })
            }),
            save: table
                .name("save")
                .map(|file_stem| Keyed { key: key_span(table, "save"), value: self.file_stem(file_stem) }),
        }
    }

    /// Returns the wait before the first retry of a call or a command.
    pub fn backoff(&mut self, table: &Table<'_>) -> Option<u64> {
        let backoff = table.seconds("backoff")?;
        if table.get("retries").is_none_or(|retries| retries.count() == Some(0)) {
            let message = "`backoff` has no effect without `retries`";
            let finding = Finding::warning(Code::NoEffect, key_span(table, "backoff"), message);
            self.report(finding.help("add `retries`, such as 3"));
        }
        Some(backoff)
    }

    fn model(&mut self, item: &Item<'_>) -> Template {
        if item.str().is_some_and(|model| model.trim().is_empty()) {
            self.report(Finding::error(Code::InvalidValue, item.span(), "`model` must not be empty"));
        }
        self.template(item)
    }

    fn cache_glob(&mut self, item: &Item<'_>) -> Template {
        let problem = match item.str().map(str::trim) {
            Some("") => Some("must not be empty"),
            Some(glob) if glob.starts_with('!') => Some("cannot exclude files"),
            Some(glob) if glob.starts_with('/') || glob.starts_with("~/") => Some("must be a relative path"),
            _ => None,
        };
        if let Some(problem) = problem {
            let finding = Finding::error(Code::InvalidValue, item.span(), format!("an entry of `cache` {problem}"));
            self.report(finding.help("name files of the project that the agent reads, such as `src/**/*.rs`"));
        }
        self.template(item)
    }

    fn prompt_file(&mut self, path: &Name) -> Template {
        self.include(path).unwrap_or_else(|error| {
            self.report(Finding::error(error.code(), path.span, error.to_string()));
            Template::empty(path.span)
        })
    }

    fn include(&mut self, path: &Name) -> Result<Template, PromptFileError> {
        if self.included > MAX_BYTES {
            return Ok(Template::empty(path.span));
        }
        let source = self.context.host.file(&self.path, &path.value)?;
        self.included += source.text.len();
        if self.included > MAX_BYTES {
            return Err(PromptFileError::TooLarge);
        }
        if let Some(span) = self.context.prompt_files.get(&source.path).map(|template| template.span) {
            let copy = self.counted(span, |this| this.context.prompt_files.get(&source.path).cloned());
            return Ok(copy.flatten().unwrap_or(Template::empty(span)));
        }
        let text = grammar::Text::file(&source.text, self.context.sources.add(source.clone()));
        if text.trim().is_empty() {
            return Err(PromptFileError::Empty(path.value.clone()));
        }
        let template = self.parse_template(&text);
        Ok(self.context.prompt_files.entry(source.path.clone()).or_insert(template).clone())
    }

    fn votes(&mut self, table: &Table<'_>) -> Option<Box<Votes>> {
        if let Some(accept) = table.field("accept").filter(|_| !table.has("votes")) {
            let finding = Finding::warning(Code::NoEffect, accept.key_span, "`accept` has no effect without `votes`");
            self.report(finding.help("add `votes`, such as 3"));
        }
        let accept = table.text("accept").and_then(|text| self.parse(|problems| grammar::field_path(text, problems)));
        // If `votes` or `accept` is invalid, the value keeps the type that later steps expect, to avoid follow-on
        // errors.
        let votes = table.get("votes")?;
        let count = Spanned::new(votes.count().unwrap_or(3), votes.span());
        let accept = accept.filter(|_| table.has("schema")).unwrap_or_default();
        (count.value > 1).then(|| Box::new(Votes { count, accept }))
    }

    fn todo(&mut self, item: &Item<'_>) -> Todo {
        match (item.list(), item.table().and_then(|table| table.get("from"))) {
            (Some([]), _) => {
                self.report(Finding::error(Code::InvalidValue, item.span(), "`todo` must not be empty"));
                Todo::From(hole(item.span()))
            }
            (Some(rows), _) => Todo::Rows(rows.iter().map(|row| self.template(row)).collect()),
            (None, Some(from)) => Todo::From(self.selector(from)),
            (None, None) => Todo::From(hole(item.span())),
        }
    }

    fn file_stem(&mut self, file_stem: Name) -> planc_vm::Text {
        if file_stem.value.len() > 100
            || !file_stem.value.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
        {
            let message =
                "`save` becomes part of a file name, so it must be at most 100 bytes of letters, digits, `-` and `_`";
            self.report(
                Finding::error(Code::InvalidValue, file_stem.span, message)
                    .help("to choose the folder, set `save_dir` in the configuration"),
            );
        }
        file_stem.value
    }

    /// Lowers the `until_quiet` table of a block that runs `members` in rounds.
    pub fn until_quiet(&mut self, block: &Table<'_>, members: Vec<StepId>) -> StepKind {
        let Some(table) = block.table("until_quiet") else { return StepKind::Hole(members) };
        let key = table.text("key").and_then(|text| match text.trim() {
            "." => Some(vec![FieldPath::new()]),
            _ => self.parse(|problems| grammar::field_paths(text, problems)),
        });
        let (rounds, max_rounds) = (table.spanned_count("rounds"), table.spanned_count("max_rounds"));
        let (quiet, limit) = (rounds.map_or(2, |rounds| rounds.value), max_rounds.map_or(10, |rounds| rounds.value));
        let known = |key| !table.get(key).is_some_and(Item::is_hole);
        if let Some(given) = max_rounds.or(rounds).filter(|_| limit < quiet && known("rounds") && known("max_rounds")) {
            let message = format!("`max_rounds` is {limit}, so {quiet} consecutive `rounds` can never add nothing");
            self.report(
                Finding::error(Code::InvalidValue, given.span, message).help("raise `max_rounds` or lower `rounds`"),
            );
        }
        StepKind::UntilQuiet(Box::new(UntilQuiet {
            members,
            rounds: quiet,
            max_rounds: limit,
            key: key.unwrap_or_default(),
            on_exhausted: on_exhausted(block).unwrap_or(OnExhausted::Continue),
        }))
    }
}

/// Returns the skills of the agent's file that the step does not name, followed by those of the step.
fn skills(table: &Table<'_>, agent: &AgentUse) -> Vec<Name> {
    let own = table.names("skills");
    let inherited = agent.agent.skills.iter().filter(|skill| own.iter().all(|name| name.value != **skill));
    let mut skills: Vec<_> = inherited.map(|skill| Name::new(skill.clone(), agent.span)).collect();
    skills.extend(own);
    skills
}

fn session(item: &Item<'_>) -> Session {
    match item.table().and_then(|table| table.name("of")) {
        Some(step) => Session::Of(step),
        None if item.str() == Some("continue") => Session::Continue,
        None => Session::Fresh,
    }
}

pub fn on_exhausted(block: &Table<'_>) -> Option<OnExhausted> {
    let word = block.get("on_exhausted")?.str();
    Some(if word == Some("continue") { OnExhausted::Continue } else { OnExhausted::Fail })
}
