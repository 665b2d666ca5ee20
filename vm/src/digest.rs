//! The digest of a request. Journals store it, so what is hashed here is part of their format.

use crate::{Action, Call, Command, CommandLine, Question, Request, Text, Turn, Value};

#[derive(Default)]
struct Digest(blake3::Hasher);

impl Digest {
    /// An absent part adds nothing to the hash, so a new optional part does not change existing digests.
    fn part(&mut self, tag: u8, text: Option<&str>) -> &mut Self {
        if let Some(text) = text {
            self.0.update(&[tag]).update(&(text.len() as u32).to_le_bytes()).update(text.as_bytes());
        }
        self
    }

    fn parts<'a>(&mut self, tag: u8, texts: impl IntoIterator<Item = &'a Text>) -> &mut Self {
        texts.into_iter().fold(self, |digest, text| digest.part(tag, Some(text)))
    }

    fn finish(&self) -> Text {
        self.0.finalize().to_hex()[..16].into()
    }

    fn call(&mut self, call: &Call) -> &mut Self {
        let (settings, agent) = (&call.settings, &call.settings.agent);
        match &call.turn {
            Turn::Prompt => self.part(b'p', Some(&call.prompt)),
            Turn::Forward(text) => self.part(b'f', Some(text)),
            Turn::Repair(_) => self.part(b'r', Some("")),
            Turn::Remind => self.part(b'n', Some("")),
        }
        .part(b'a', Some(&agent.name))
        .part(b'W', (!agent.tools.read_only()).then_some(""))
        .part(b'b', agent.backend.as_deref())
        .part(b'm', call.model.as_deref().or(agent.model.as_deref()))
        .part(b'e', agent.effort.as_deref())
        .part(b'y', agent.system.as_deref())
        .part(b's', settings.schema.as_ref().map(Value::json).as_deref())
        .part(b'w', settings.workdir.as_deref())
        .part(b'h', call.session.as_ref().and_then(|session| session.history.as_deref()))
        .parts(b'k', &settings.skills)
        .parts(b'x', &agent.mcp)
        .parts(b'c', &settings.capabilities)
        .parts(b't', call.todo.iter().map(|(_, row)| row))
    }

    fn command(&mut self, command: &Command) -> &mut Self {
        match &command.line {
            CommandLine::Shell(line) => self.part(b'$', Some(line)),
            CommandLine::Argv(words) => self.parts(b'v', words),
            CommandLine::Tests => self.part(b'T', Some("")),
        }
        .part(b'i', command.stdin.as_deref())
        .part(b's', command.settings.schema.as_ref().map(Value::json).as_deref())
        .part(b'w', command.settings.workdir.as_deref())
        .parts(b'E', command.env.iter().flat_map(|(name, value)| [name, value]))
    }

    fn question(&mut self, question: &Question) -> &mut Self {
        self.part(b'?', Some(&question.prompt));
        for choice in &question.choices {
            self.part(b'l', Some(&choice.label)).part(b'd', choice.detail.as_deref());
        }
        for field in &question.settings.fields {
            self.part(b'F', Some(&field.name)).parts(b'o', &field.options);
        }
        self
    }
}

impl Request {
    /// Returns sixteen hex digits that cover what the plan says in this request, but none of planc's own wording.
    pub fn digest(&self) -> Text {
        let mut digest = Digest::default();
        match &self.action {
            Action::Call(call) => digest.call(call),
            Action::Command(command) => digest.command(command),
            Action::Ask(question) => digest.question(question),
            Action::Facts { names, role } => digest.parts(b'H', names.iter()).part(b'a', Some(role)),
            Action::Open => digest.part(b'O', Some("")),
            Action::Diff => digest.part(b'D', Some("")),
            Action::Merge { from } => digest.part(b'M', Some(from.as_str())),
            Action::Keep => digest.part(b'K', Some("")),
            Action::Save { stem, text, .. } => digest.parts(b'S', [stem, text]),
            Action::Write(write) => digest.parts(b'W', [&write.path, &write.text]),
            Action::Wait(time) => digest.part(b'Z', Some(&time.as_millis().to_string())),
            Action::Rows { text } => digest.part(b'R', Some(text)),
        }
        .part(b'@', self.worktree_name())
        .finish()
    }

    /// Returns the digest of the agent session after this request has received `reply`.
    pub fn history(&self, reply: &str) -> Text {
        Digest::default().part(b'q', Some(&self.digest())).part(b'A', Some(reply)).finish()
    }
}
