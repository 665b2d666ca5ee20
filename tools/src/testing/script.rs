//! Scripted replies, from the `replies` table of a case or the file given to `run --replies`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use planc_prover::mock::keys::{ends_in_step, is_for_statement, keys_of, operation_key, step_name, whole_step};
use planc_prover::mock::{MockReply, Response, ScriptError, is_scripted};
use planc_vm::reply::SchemaValidator;
use planc_vm::{Action, Address, Fields, Instruction, Operation, Program, Request, StepId, Text};

use super::stubs::{self, NamedUses};

/// The key that answers every request that no other key answers.
const WILDCARD: &str = "*";

/// Answers each request with the next reply under its most specific key. The last reply under a key repeats.
#[derive(Clone, Debug, Default)]
pub struct Script {
    queues: BTreeMap<Text, ReplyQueue>,
    /// Whether any key is more than a plain step name. If none is, a lookup can skip parsing the request's address.
    has_addresses: bool,
    /// The host facts that statements see. Each has the value that a step was given last, or else the script's first.
    facts: Fields,
}

#[derive(Clone, Debug)]
struct ReplyQueue {
    replies: Vec<MockReply>,
    used: usize,
    /// Statements keep their own place in the list, so that adding one changes no reply to a step.
    used_by_statements: usize,
}

impl ReplyQueue {
    fn next(&mut self, is_for_statement: bool) -> Option<&MockReply> {
        let used = if is_for_statement { &mut self.used_by_statements } else { &mut self.used };
        *used += 1;
        self.replies.get(*used - 1).or(self.replies.last())
    }
}

impl Script {
    pub fn new(replies: impl IntoIterator<Item = (Text, Vec<MockReply>)>) -> Self {
        let (mut queues, mut facts) = (BTreeMap::new(), Fields::new());
        let facts_suffix = operation_key("", Operation::Facts);
        for (key, replies) in replies {
            if key.contains(&facts_suffix) {
                for (name, value) in replies.iter().flat_map(|reply| &reply.fields) {
                    facts.entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
            queues.insert(key, ReplyQueue { replies, used: 0, used_by_statements: 0 });
        }
        Self { has_addresses: queues.keys().any(|key| Address::of_step(key).as_str() != &**key), queues, facts }
    }

    /// Returns the next response. Call it once for each request, in the order in which the requests start.
    pub fn respond(
        &mut self,
        program: &Program,
        request: &Request,
        validator: &SchemaValidator,
    ) -> Result<Response, ScriptError> {
        let to_response = |reply: &MockReply| {
            if stubs::is_stub(program, request) {
                stubs::response(reply, program, request, validator)
            } else {
                reply.to_response(request, validator)
            }
        };
        let is_statement = is_for_statement(request);
        let reply = self.key(program, request).and_then(|key| self.queues.get_mut(&*key)?.next(is_statement));
        if let Action::Facts { .. } = request.action {
            let mut reply = reply.cloned().unwrap_or_default();
            if is_statement {
                reply.fields = self.facts.clone().into_iter().chain(reply.fields).collect();
            } else {
                self.facts.extend(reply.fields.clone());
            }
            return reply.to_response(request, validator);
        }
        if let Some(reply) = reply {
            return to_response(reply);
        }
        if !is_scripted(&request.action) {
            return MockReply::default().to_response(request, validator);
        }
        let step = step_name(program, request);
        let no_reply = || ScriptError::NoReply { address: request.address.clone(), step: step.clone() };
        let reply = self.queues.get_mut(WILDCARD).and_then(|queue| queue.next(false)).ok_or_else(no_reply)?;
        match (to_response(reply), &request.action) {
            // A wildcard reply that was written for agents is not one of the question's options.
            (Err(_), Action::Ask(_)) => MockReply::default().to_response(request, validator),
            (response, _) => response,
        }
    }

    /// Returns whether a key other than `"*"` refers to this request.
    pub fn has_key_for(&self, program: &Program, request: &Request) -> bool {
        self.key(program, request).is_some()
    }

    /// Returns the `use` steps whose whole plan a reply stands for.
    pub(super) fn named_uses(&self, program: &Program) -> NamedUses<'_> {
        NamedUses::find(program, self.queues.keys().map(|key| &**key))
    }

    /// Returns whether no request has used a key. The wildcard never counts as unused.
    pub fn is_unused(&self, key: &str) -> bool {
        key != WILDCARD && self.queues.get(key).is_some_and(|queue| queue.used + queue.used_by_statements == 0)
    }

    /// Returns the names of the command steps that this script may not answer, except in the plans of `stubs`.
    pub fn unanswered_commands<'a>(&self, program: &'a Program, stubs: &BTreeSet<StepId>) -> BTreeSet<&'a str> {
        let named: BTreeSet<_> = self.queues.keys().filter_map(|key| whole_step(key)).collect();
        let code = program.code.iter().zip(&program.origins);
        let commands = code.filter(|(instruction, _)| matches!(instruction, Instruction::Command(_)));
        let commands = commands.filter(|(_, origin)| !program.ancestry(origin.step).any(|id| stubs.contains(&id)));
        let names = commands.map(|(_, origin)| &*program.steps[origin.step.index()].name);
        names
            .filter(|&name| !(named.contains(WILDCARD) || named.contains(name) || self.queues.contains_key(name)))
            .collect()
    }

    /// Returns the keys that refer to no step of the program.
    pub fn unknown_keys(&self, program: &Program) -> Vec<&str> {
        let names: BTreeSet<_> = program.steps.iter().map(|step| &*step.name).chain([WILDCARD]).collect();
        self.queues.keys().map(|key| &**key).filter(|key| !ends_in_step(key, |name| names.contains(name))).collect()
    }

    fn key<'a>(&self, program: &'a Program, request: &'a Request) -> Option<Cow<'a, str>> {
        let known = |key: &Cow<'_, str>| self.queues.contains_key(&**key);
        if self.has_addresses {
            return keys_of(program, request).find(known);
        }
        is_scripted(&request.action).then(|| Cow::from(&**step_name(program, request))).filter(known)
    }
}
