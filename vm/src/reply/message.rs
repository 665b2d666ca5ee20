//! Builds the message that a call sends. Digests leave out planc's own wording, so it can change between versions.

use std::borrow::Cow;

use super::schema::schema_text;
use crate::{Call, Text, Turn};

/// Returns the plan's own text for this turn. A request for a correction and a reminder have none.
pub fn plan_text(call: &Call) -> Option<&Text> {
    match &call.turn {
        Turn::Prompt => Some(&call.prompt),
        Turn::Forward(text) => Some(text),
        Turn::Repair(_) | Turn::Remind => None,
    }
}

/// Returns the whole message for an agent that remembers the earlier turns of its session.
pub fn message(call: &Call) -> Cow<'_, str> {
    message_around(call, plan_text(call).map_or("", |text| text))
}

/// Returns `text` followed by planc's instructions for this turn.
///
/// `text` is the [`plan_text`] after skills, pipes and excerpts. For a correction or a reminder it is empty, or the
/// prompt once more if the agent may not remember it.
pub fn message_around<'a>(call: &Call, text: &'a str) -> Cow<'a, str> {
    let added = [violations(call), todo(call), json_request(call)];
    if added.iter().all(Option::is_none) {
        return text.into();
    }
    let mut message = text.to_owned();
    for paragraph in added.into_iter().flatten() {
        if !message.is_empty() {
            message.push_str(if message.ends_with('\n') { "\n" } else { "\n\n" });
        }
        message.push_str(&paragraph);
    }
    message.into()
}

/// Returns a preamble for an agent that has not seen the earlier turns, each of which is a message and its reply.
pub fn session_recap<'a>(turns: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let turn = |(sent, reply): (&str, &str)| {
        format!("<message>\n{}\n</message>\n<your-reply>\n{reply}\n</your-reply>\n", sent.trim())
    };
    format!("This conversation has begun already:\n{}Its next message follows.", turns.map(turn).collect::<String>())
}

fn violations(call: &Call) -> Option<String> {
    let Turn::Repair(violations) = &call.turn else { return None };
    let list: String = violations.iter().map(|violation| format!("\n- {violation}")).collect();
    Some(format!("Your last reply could not be used:{list}\n\nGive the whole answer again, corrected."))
}

fn todo(call: &Call) -> Option<String> {
    let (first, _) = call.todo.first()?;
    let heading = match call.turn {
        Turn::Remind => "These to-dos are still open. Go on with them, in order:",
        _ => "Your to-dos, in order:",
    };
    let rows: String = call.todo.iter().map(|(number, row)| format!("\n{number}. {row}")).collect();
    let example = call.todo.get(2).map_or_else(|| first.to_string(), |(third, _)| format!("{first}, {third}"));
    Some(format!(
        "{heading}{rows}\n\nEnd your reply with a line such as `DONE: {example}` that has the number of every to-do \
         you have finished, and of no other."
    ))
}

fn json_request(call: &Call) -> Option<String> {
    let schema = schema_text(&call.settings)?;
    let rest = if call.todo.is_empty() { "and nothing else" } else { "followed only by that line" };
    Some(format!("Reply with one JSON value that fits this JSON Schema, {rest}:\n{schema}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::{Agent, CallSettings, Value};

    use super::*;

    fn call(turn: Turn, todo: &[(u64, &str)], typed: bool) -> Call {
        let schema = typed.then(|| Value::record([("type", "object".into())]));
        let settings = CallSettings { schema, subagents: true, ..CallSettings::new(Arc::new(Agent::undefined("any"))) };
        Call {
            settings: Arc::new(settings),
            label: "build".into(),
            model: None,
            prompt: " Build it.\n".into(),
            verbatim_blocks: Vec::new(),
            turn,
            todo: todo.iter().map(|(number, row)| (*number, (*row).into())).collect(),
            session: None,
            budget: None,
            cache: None,
        }
    }

    #[test]
    fn a_plain_turn_is_sent_as_it_is() {
        assert_eq!(message(&call(Turn::Prompt, &[], false)), " Build it.\n");
        assert_eq!(message(&call(Turn::Forward("it failed".into()), &[], false)), "it failed");
    }

    #[test]
    fn each_turn_has_its_wording() {
        let calls = [
            call(Turn::Prompt, &[(1, "parse"), (2, "check"), (3, "emit")], true),
            call(Turn::Repair(vec!["\"pass\" is a required property".into()]), &[], true),
            call(Turn::Remind, &[(2, "check")], false),
        ];
        insta::assert_snapshot!(calls.iter().map(message).collect::<Vec<_>>().join("\n\n========\n\n"));
    }
}
