//! Answers a question from the answers given in advance, or else asks a person until the question times out.

use planc_vm::{Answer, Outcome, Question, Request};

use super::executor::{LiveExecutor, setup_failure};
use crate::{LiveMessage, RunHandle, Time};

impl LiveExecutor<'_> {
    pub(super) async fn ask(&self, request: &Request, question: &Question, handle: &RunHandle) -> Outcome {
        let (now, timed_out) = (Time::now(), Outcome::Answer(Answer::default()));
        let asked = self.state.first_started(request).unwrap_or(now);
        let left = question.settings.timeout_secs.map(|secs| asked.after_secs(secs).since(now));
        let given = self.answers.take(&self.program, request, question);
        if left.is_some_and(|left| left.is_zero()) && asked < now {
            if matches!(given, Ok(Some(_))) {
                handle.notify(LiveMessage::Warning(format!(
                    "the answer to `{}` came after its timeout",
                    request.address
                )));
            }
            return timed_out;
        }
        match given {
            Ok(Some(answer)) => return Outcome::Answer(answer),
            Ok(None) => {}
            Err(error) => return setup_failure(error),
        }
        tokio::select! {
            biased;
            answer = self.questions.ask(request, question) => answer.map_or(Outcome::Deferred, Outcome::Answer),
            () = handle.halted() => Outcome::Deferred,
            () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => timed_out,
        }
    }
}
