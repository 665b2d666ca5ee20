//! Adds the edges that follow from what each kind of step does with text.

use planc_vm::QuestionKind;

use super::graph::{Graph, MAX_PATH, Read};
use super::index::Index;
use super::place::{Key, Place, follow, in_element, selected};
use crate::analysis::PlanAnalysis;
use crate::analysis::reads::Moment;
use crate::analysis::types::{Kinds, Type};
use crate::ir::{
    Call, Command, CommandLine, Each, Join, LatestEffect, Part, Session, StepId, StepKind, Template, Todo,
    contains_break,
};

/// A reply is split into the fields of its schema down to this depth, because a question may show them one by one.
const MAX_SPLIT_DEPTH: usize = 4;

impl Graph<'_> {
    /// Follows the input or the arguments of a used plan to its `use` step. Nothing validates them on the way.
    pub(super) fn passed_by_caller(&mut self, read: Read, place: Place, path: &[Key]) {
        let Some((instance, id)) = self.instances[read.instance].caller else { return };
        let read = Read { instance, moment: Moment::Start(id), ..read };
        let Some(used) = self.analysis(read).plan[id].kind.as_use() else { return };
        match (place, &used.input) {
            (Place::Input, Some(input)) => self.template(read, input, &[]),
            (Place::Input, None) => self.edge(read, Place::Input, &[]),
            _ => self.record(read, &used.args, path),
        }
    }

    pub(super) fn value(&mut self, read: Read, id: StepId, path: &[Key]) {
        let PlanAnalysis { plan, references, .. } = self.analysis(read);
        let (step, finished) = (&plan[id], read.at(Moment::Finish(id)));
        let read = read.whole_if(step.guard.is_none());
        let last = |steps| Vec::from_iter(plan.last_with_value(steps));
        match &step.kind {
            StepKind::Call(call) if call.save.is_some() && path.first().is_some_and(|key| key.is_field("file")) => {
                if path.last() == Some(&Key::Contents) {
                    self.edge(read.partial(), Place::Step(id), &[]);
                }
            }
            StepKind::Call(_) | StepKind::Command(_) => self.reply(read, id, path),
            StepKind::Write(write) => {
                self.template(read, &write.path, &[]);
                if path.last() == Some(&Key::Contents) {
                    self.edge(read.partial(), Place::Edits(id), &[]);
                }
            }
            StepKind::Value(data) => self.data(read, data, path),
            StepKind::Use(_) => {
                if let Some(&used) = self.instances[read.instance].callees.get(&id) {
                    self.edge_into(used, read, Place::Result, path);
                }
            }
            StepKind::Sequence(steps) => self.edges(finished, Place::Step, &last(steps), path),
            // A `break` leaves a loop without finishing an iteration.
            StepKind::Loop(block) => self.edges(read, Place::Step, &last(&block.body), path),
            StepKind::Conditional(_) => {
                for steps in references.branches.get(&id).into_iter().flat_map(|of| [&of.on_match, &of.on_no_match]) {
                    self.latest_of_sequence(finished.partial(), steps, path);
                }
            }
            StepKind::Parallel(block) if block.fan.join == Join::List => {
                self.edges(finished, Place::Step, selected(&block.members, path), in_element(path));
            }
            StepKind::Parallel(block) => self.edges(finished, Place::Step, &block.members, path),
            StepKind::Each(each) => self.items(finished, id, each, path),
            StepKind::UntilQuiet(block) => {
                // A member gives one element or a list of them.
                let in_list = [&[Key::Every], in_element(path)].concat();
                let types = self.types;
                for &member in &block.members {
                    let is_list = types.step(self.analysis(read).id, member).elements().is_some();
                    let path = if is_list { &in_list } else { in_element(path) };
                    self.edge(finished.partial(), Place::Step(member), path);
                }
            }
            StepKind::Ask(_)
            | StepKind::Pick(_)
            | StepKind::Break(_)
            | StepKind::Stop(_)
            | StepKind::Wait(_)
            | StepKind::Hole(_) => {}
        }
    }

    fn items(&mut self, read: Read, id: StepId, each: &Each, path: &[Key]) {
        let PlanAnalysis { plan, scopes, .. } = self.analysis(read);
        let read = read.whole_if(path.first().is_none_or(|key| *key == Key::Every));
        let mut path = in_element(path);
        if let Some(commands) = self.indexes[read.instance].across.get(&scopes.variable(id)).cloned() {
            match path {
                [first, ..] if first.is_field("pass") => return,
                [first, rest @ ..] if first.is_field("reply") => path = rest,
                [Key::Field(name), ..] if &**name != "output" => {}
                _ => self.edges(read.partial(), Place::Seen, &commands, &[]),
            }
        }
        self.edges(read, Place::Step, plan.last_with_value(&each.body).as_slice(), path);
    }

    /// Adds the part of a reply or an output at a path, unless its schema allows no text there.
    fn reply(&mut self, read: Read, id: StepId, path: &[Key]) {
        let analysis = self.analysis(read);
        let Some(part) = follow(self.types.step(analysis.id, id), path).filter(Type::allows_free_text) else { return };
        let is_command = analysis.plan[id].kind.command().is_some();
        let can_split = path.len() < MAX_SPLIT_DEPTH
            && !(is_command && path.is_empty())
            && !path.contains(&Key::Contents)
            && self.edges_left > MAX_PATH;
        let inner = |key| [path, &[key]].concat();
        let element = part.elements().filter(|_| part.kinds().present() == Kinds::LIST);
        match (part.closed_fields(), element.and_then(|element| element.closed_fields())) {
            (Some(fields), _) if can_split => {
                fields.into_iter().for_each(|name| self.edge(read, Place::Step(id), &inner(Key::Field(name))));
            }
            (None, Some(_)) if can_split => self.edge(read, Place::Step(id), &inner(Key::Every)),
            _ => {}
        }
        let current = self.current;
        // A path that was cut leads back to a part that is being split.
        if self.nodes[current].edges.is_empty() || self.edges_left == 0 {
            self.edge(read.partial(), Place::Seen(id), &[]);
        }
    }

    pub(super) fn latest(&mut self, read: Read, candidates: &[StepId], path: &[Key]) {
        self.edges(read.whole_if(candidates.len() == 1), Place::Latest, candidates, path);
    }

    pub(super) fn latest_after(&mut self, read: Read, id: StepId, path: &[Key]) {
        let PlanAnalysis { plan, references, .. } = self.analysis(read);
        match references.branches.get(&id) {
            Some(branches) => {
                self.latest_of_sequence(read.partial(), &branches.on_match, path);
                self.latest_of_sequence(read.partial(), &branches.on_no_match, path);
            }
            None if plan[id].kind.properties().latest == LatestEffect::FromBody => {
                self.latest_of_sequence(read, plan[id].kind.steps(), path);
            }
            None => self.edge(read, Place::Step(id), path),
        }
    }

    /// Adds each step that can be the last to run in a sequence.
    fn latest_of_sequence(&mut self, read: Read, steps: &[StepId], path: &[Key]) {
        let plan = self.analysis(read).plan;
        let (mut candidates, mut can_be_last) = (Vec::new(), true);
        for &id in steps.iter().rev() {
            let effect = plan[id].kind.properties().latest;
            can_be_last |= contains_break(&plan.steps, &[id]);
            if can_be_last && effect != LatestEffect::Keeps {
                candidates.push(id);
                can_be_last = plan[id].guard.is_some() || effect == LatestEffect::FromBody;
            }
        }
        self.latest(read, &candidates, path);
    }

    pub(super) fn given(&mut self, read: Read, id: StepId) {
        let PlanAnalysis { plan, flow, .. } = self.analysis(read);
        match &plan[id].kind {
            StepKind::Call(call) => self.call(read, id, call),
            StepKind::Ask(ask) if ask.kind == QuestionKind::Approve && ask.prompt.parts.is_empty() => {
                let latest = flow.latest(read.moment);
                self.latest(read.whole_if(!latest.is_incomplete), &latest.steps, &[]);
            }
            StepKind::Ask(ask) => self.template(read, &ask.prompt, &[]),
            StepKind::Command(command) => self.command(read, command),
            kind => kind.command().into_iter().for_each(|setup| self.command(read.at(Moment::Setup(id)), setup)),
        }
    }

    fn command(&mut self, read: Read, command: &Command) {
        let arguments = if let CommandLine::Argv { arguments, .. } = &command.line { &arguments[..] } else { &[] };
        for template in arguments.iter().chain(command.env.iter().map(|(_, value)| value)) {
            self.template(read, template, &[Key::Contents]);
        }
        command.stdin.iter().for_each(|stdin| self.template(read, stdin, &[]));
    }

    fn call(&mut self, read: Read, id: StepId, call: &Call) {
        let (instance, analysis) = (&self.instances[read.instance], self.analysis(read));
        self.template(read, &call.prompt, &[]);
        if analysis.plan.rules.expands_context {
            self.context_blocks(read, &call.prompt);
        }
        match call.todo.as_ref().map(|todo| &todo.value) {
            Some(Todo::From(rows)) => self.expr(read, rows, &[]),
            Some(Todo::Rows(rows)) => rows.iter().for_each(|row| self.template(read, row, &[])),
            None => {}
        }
        let (Index { owners, guests, .. }, read) = (&self.indexes[read.instance], read.partial());
        match (&call.session, owners.get(&id)) {
            (_, Some(&owner)) if instance.is_repeated(id) || analysis.is_routed() => {
                self.edge(read, Place::Session(owner), &[]);
            }
            (_, Some(&owner)) => {
                let earlier = &guests[&owner][..guests[&owner].partition_point(|&guest| guest < id)];
                self.edge(read, Place::Seen(earlier.last().copied().unwrap_or(owner)), &[]);
            }
            (Session::Continue, None) if instance.is_repeated(id) => {
                if guests.contains_key(&id) {
                    self.edge(read, Place::Session(id), &[]);
                }
                // Only a later visit sends the most recent step.
                let mut latest = analysis.flow.latest(read.moment).steps;
                latest.retain(|&other| other != id && instance.share_cycle(id, other));
                self.latest(read, &latest, &[]);
            }
            _ => {}
        }
    }

    /// Adds the files that a prompt includes with `<context>`, where a step of the plan has written them.
    fn context_blocks(&mut self, read: Read, prompt: &Template) {
        let (mut is_open, read) = (false, read.partial());
        for part in &prompt.parts {
            match part {
                Part::Text(text) => {
                    for (index, piece) in text.value.split("<context>").enumerate() {
                        let (inside, end) = piece.split_once("</context>").map_or((piece, false), |(a, _)| (a, true));
                        is_open |= index > 0;
                        for line in inside.lines().filter(|_| is_open) {
                            let file = line.trim().split(':').next().unwrap_or_default().trim_start_matches("./");
                            let writers = self.indexes[read.instance].files.get(file).cloned().unwrap_or_default();
                            self.edges(Read { span: Some(text.span), ..read }, Place::Edits, &writers, &[]);
                        }
                        is_open &= !end;
                    }
                }
                Part::Placeholder(found) if is_open => self.expr(read, &found.expr, &[Key::Contents]),
                Part::Placeholder(_) | Part::Tag(_) => {}
            }
        }
    }

    pub(super) fn messages(&mut self, read: Read, id: StepId) {
        let kind = &self.analysis(read).plan[id].kind;
        if kind.as_call().is_some() || kind.command().is_some() {
            self.edge(read, Place::Seen(id), &[]);
        }
        match kind {
            StepKind::Stop(stop) => self.template(read, &stop.message, &[]),
            StepKind::Write(write) => self.template(read, &write.path, &[]),
            StepKind::Each(each) => {
                let read = read.at(Moment::Item(id));
                each.items.label.iter().for_each(|label| self.template(read, label, &[]));
                each.items.id.iter().chain(&each.items.after).for_each(|ids| self.expr(read, ids, &[]));
            }
            _ => {}
        }
        self.inner_failures(read, id, Place::Messages, &[]);
    }

    pub(super) fn inner_failures(&mut self, read: Read, id: StepId, place: fn(Option<StepId>) -> Place, path: &[Key]) {
        for &inner in self.analysis(read).plan[id].kind.steps() {
            self.edge(read, place(Some(inner)), path);
        }
        if let Some(&used) = self.instances[read.instance].callees.get(&id) {
            self.edge_into(used, read, place(None), &[]);
        }
    }
}
