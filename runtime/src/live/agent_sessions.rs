//! Tracks agent sessions across forks. No back end can rewind a session, so if an ancestor has continued one, the fork
//! starts a new session and repeats the reused turns in its first prompt.

use std::cell::RefCell;

use planc_vm::{Action, Call, Outcome, Request, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::journal::{Finish, PromptEncoder, SentPrompt};

/// A position in a session: the back end's token for it, and the digest of its turns so far.
type Position = (Text, Text);

#[derive(Debug, Default)]
pub(super) struct AgentSessions {
    /// The positions from which the run being replayed continued.
    continued: FxHashSet<Position>,
    /// The positions from which an ancestor continued.
    continued_by_ancestors: FxHashSet<Position>,
    /// The digests of the sessions that any call has continued, also in a copy. No recap needs any other turn.
    continued_histories: FxHashSet<Text>,
    /// The reused turns, by the digest of their session after them.
    turns: RefCell<FxHashMap<Text, Reused>>,
    /// Lets the turns share the text that their messages have in common.
    encoder: RefCell<PromptEncoder>,
}

#[derive(Debug)]
struct Reused {
    /// The digest of the session before this turn.
    history: Option<Text>,
    message: SentPrompt,
    reply: Text,
}

fn in_session(request: &Request) -> Option<&Call> {
    let Action::Call(call) = &request.action else { return None };
    call.session.is_some().then_some(call)
}

fn position(call: &Call) -> Option<Position> {
    call.session.as_ref().and_then(|session| session.token.clone().zip(session.history.clone()))
}

fn history(call: &Call) -> Option<Text> {
    call.session.as_ref()?.history.clone()
}

impl AgentSessions {
    /// Records an outcome from the journal of this run or of an ancestor.
    pub fn on_event(&mut self, request: &Request, finish: &Finish) {
        let in_place = |call: &&Call| call.session.as_ref().is_some_and(|session| !session.branches);
        if matches!(finish.outcome, Outcome::Reply(_)) {
            self.continued.extend(in_session(request).filter(in_place).and_then(position));
            self.continued_histories.extend(in_session(request).and_then(history));
        }
    }

    /// Attributes everything recorded so far to ancestors.
    pub fn fork(&mut self) {
        self.continued_by_ancestors.extend(self.continued.drain());
    }

    pub fn on_reused(&self, request: &Request, finish: &Finish) {
        let (Some(call), Outcome::Reply(reply)) = (in_session(request), &finish.outcome) else { return };
        let history_after = request.history(&reply.text);
        if self.continued_histories.contains(&history_after) {
            let message = finish.sent().map_or_else(|| planc_vm::reply::message(call), |sent| sent.text(request));
            let message = self.encoder.borrow_mut().encode(&message, "");
            let turn = Reused { history: history(call), message, reply: reply.text.clone() };
            self.turns.borrow_mut().insert(history_after, turn);
        }
    }

    /// Returns a recap of the earlier turns of a call's session, if the back end's session has moved past them.
    pub fn session_recap(&self, call: &Call) -> Option<Text> {
        let (_, history) = position(call).filter(|position| self.continued_by_ancestors.contains(position))?;
        let turns = self.turns.borrow();
        let (mut earlier, mut history) = (Vec::new(), Some(&history));
        while let Some(turn) = history.and_then(|history| turns.get(history)) {
            earlier.push((turn.message.text_around(""), &*turn.reply));
            history = turn.history.as_ref();
        }
        Some(planc_vm::reply::session_recap(earlier.iter().rev().map(|(sent, reply)| (&**sent, *reply))).into())
    }
}
