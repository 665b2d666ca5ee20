//! Executes one call to an agent, from the machine's request to its outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use planc_backends::process::CancelToken;
use planc_backends::{Activity, CallContext, Failure, InterruptedSession, Response, UsageFile};
use planc_vm::reply::claimed_rows;
use planc_vm::{Call, Halt, Money, Outcome, Reply, Request, Text, Turn, Usage};
use tokio::time::Instant;

use super::backoff::BackoffAction;
use super::cached_call::ReadyCall;
use super::config::LiveConfig;
use super::executor::{LiveExecutor, setup_failure};
use super::prefix_hold::{PrefixUse, prefix_of};
use super::prompt::PromptBuilder;
use super::workers::RemoteCall;
use crate::journal::{CallDetails, SentPrompt};
use crate::{Completion, LiveMessage, RunHandle};

impl LiveExecutor<'_> {
    /// Builds the prompt, makes the call and validates the reply. An error is the outcome of a call that was not made.
    pub(super) async fn call(
        &self,
        request: &Arc<Request>,
        call: &Call,
        handle: &RunHandle,
    ) -> Result<Completion, Outcome> {
        let LiveConfig { registry, workers, .. } = &self.config;
        let chosen =
            workers.is_none().then(|| registry.backend_for(&call.settings.agent)).transpose().map_err(setup_failure)?;
        let backend = chosen.map_or("temporal", |backend| &backend.name);
        let on_octomind = chosen.is_some_and(|backend| backend.capabilities().applies_skills_and_pipes);
        let occurrence = self.occurrence(request, call);
        let interrupted = InterruptedSession::of(&self.folder, &request.address);
        let continues = request.restarts > 0 && workers.is_none() && interrupted.exists();
        if continues {
            handle.notify(LiveMessage::Info(format!("{} continues the work that was cut off", request.address)));
        }
        let location = self.enter(request, call.settings.workdir.as_deref(), continues).await?;
        let prompt =
            PromptBuilder { live: self, step: request.step, call, on_octomind, directory: &location.directory, handle }
                .prompt()
                .await?;
        let (mut session_recap, mut session) = (self.state.sessions.session_recap(call), call.session.clone());
        self.folders.expand(&mut session_recap);
        if let Some(session) = session.as_mut().filter(|_| session_recap.is_some()) {
            session.token = None;
            let why = "gets a new agent session with the earlier turns, because the old run continued the original";
            handle.notify(LiveMessage::Info(format!("{} {why}", request.address)));
        }
        let mut read_only_folders = self.config.skill_folders(request.step, &call.settings.skills);
        read_only_folders.extend(self.plan_dirs_for(request, &location.directory));
        let ready = planc_backends::Call {
            run: self.id.as_str().into(),
            address: request.address.clone(),
            step: self.program.steps[request.step.index()].name.clone(),
            label: call.label.clone(),
            model: self.config.model_for(&call.settings.agent, call.model.as_ref()).cloned(),
            opening: session_recap.or(prompt.opening),
            follows_up: matches!(call.turn, Turn::Repair(_) | Turn::Remind),
            has_todo: !call.todo.is_empty(),
            session,
            unset: location.unset.iter().map(|&name| name.into()).collect(),
            budget: call.budget,
            read_only_folders,
            run_dir: self.run_dir_for(call)?,
            trusted: self.config.trusted,
            keeps_work: true,
            piped: !on_octomind
                && self
                    .config
                    .pipes
                    .iter()
                    .any(|pipe| pipe.from_octomind && pipe.applies_to(&call.settings.agent.name)),
            ..planc_backends::Call::new(call.settings.clone(), prompt.message, location.directory.clone())
        };
        if workers.is_some() && self.folders.run_dir.to_str().is_some_and(|path| ready.message.contains(path)) {
            let why = "names a path in `RUN_DIR`, which a worker on another machine cannot read";
            handle.notify(LiveMessage::Warning(format!("the prompt of {} {why}", request.address)));
        }
        let details = CallDetails {
            backend: backend.into(),
            model: ready.model.clone(),
            sent: prompt.altered.then(|| SentPrompt::Whole(ready.message.clone())),
            ..CallDetails::default()
        };
        let cacheable = ReadyCall { request, call, sent: &ready, continues, details: &details, handle };
        // These futures are boxed, so that a call without `cache` does not carry them.
        if let Some(occurrence) = occurrence
            && let Some(hit) = Box::pin(self.cached_reply(&cacheable, occurrence)).await
        {
            interrupted.remove();
            return Ok(hit);
        }
        let tools = AtomicU64::new(0);
        let prefix = match chosen.filter(|backend| backend.capabilities().caches_prefix) {
            Some(_) => Some(self.prefixes.enter(prefix_of(&ready), handle.cancel()).await),
            None => None,
        };
        let release = prefix.as_ref().and_then(PrefixUse::release_token);
        let on_activity = |activity| report(activity, request, &tools, release.as_ref(), handle);
        let context = CallContext { folder: &self.folder, cancel: handle.cancel(), on_activity: &on_activity };
        let fallback =
            self.config.fallback_for(&call.settings.agent).filter(|model| ready.model.as_ref() != Some(model));
        let models = Vec::from_iter([ready.model.clone()].into_iter().chain(fallback.cloned().map(Some)));
        let attempt = async |mut counted: Usage, choice: usize| {
            let spent = counted.cost.unwrap_or_default();
            let budget = call.budget.map(|budget| Money(budget.0.saturating_sub(spent.0)));
            if budget == Some(Money(0)) && spent > Money(0) {
                return Failure::Budget.into();
            }
            let (model, has_fallback) = (models[choice].clone(), choice + 1 < models.len());
            let call = &planc_backends::Call {
                model,
                has_fallback,
                budget,
                announces_answer: release.is_some(),
                ..ready.clone()
            };
            let Some(workers) = workers else { return registry.call(call, context).await };
            counted += self.state.spent_on(request);
            workers.call(RemoteCall { call, context, request, workspace: &self.workspace, handle, counted }).await
        };
        let earlier_attempts = UsageFile::of_earlier_attempts(&self.folder, &request.address);
        if request.restarts > 0 {
            earlier_attempts.remove();
        }
        let (response, model) =
            self.with_retries(backend, (request, &models), handle, &earlier_attempts, attempt).await;
        earlier_attempts.remove();
        // A failure during a stop is recorded as cut off.
        if response.result.is_ok()
            || (matches!(response.result, Err(Failure::Step(_))) && !handle.cancel().is_cancelled())
        {
            interrupted.remove();
        }
        let details = CallDetails {
            tools: tools.load(Ordering::Relaxed),
            denied: response.denied.iter().map(|denial| denial.to_string().into()).collect(),
            model: model.clone(),
            ..details.clone()
        };
        let usage = response.usage;
        let completion = Completion { outcome: self.outcome(call, response), usage, call: Some(Box::new(details)) };
        if call.cache.is_some() {
            Box::pin(self.keep_reply(&cacheable, &completion)).await;
        }
        Ok(completion)
    }

    /// Returns the usage that a call had reported when the process that made it died.
    pub(super) fn recover_usage(&self, request: &Request, call: &Call) -> Usage {
        let agent = &call.settings.agent;
        let model = self.config.model_for(agent, call.model.as_ref()).map(|model| &**model);
        self.config.registry.recover_usage(&self.folder, &request.address, agent, model)
    }

    /// Retries after each transient failure until the run's patience runs out. It tries each of the `models` before
    /// it pauses, and returns the response with the model that gave it.
    async fn with_retries<'m>(
        &self,
        backend: &str,
        (request, models): (&Request, &'m [Option<Text>]),
        handle: &RunHandle,
        earlier_attempts: &UsageFile,
        attempt: impl AsyncFn(Usage, usize) -> Response,
    ) -> (Response, &'m Option<Text>) {
        let (mut usage, mut denied, mut first_refused) = (Usage::default(), Vec::new(), None);
        let (address, mut choice, mut shortest_wait) = (&request.address, 0, None);
        let result = 'attempts: loop {
            while let Some(until) = self.backoff.paused_until(backend) {
                let pause = tokio::time::timeout_at(until, handle.halted());
                if Box::pin(self.unwatched(request, handle, pause)).await.is_ok() {
                    break 'attempts Err(Failure::Cancelled);
                }
            }
            let response = attempt(usage, choice).await;
            usage += response.usage;
            denied.extend(response.denied);
            let Err(Failure::Transient { message, retry_after }) = response.result else {
                self.backoff.record_response(backend);
                break response.result;
            };
            if !usage.is_empty() {
                earlier_attempts.write(usage);
            }
            shortest_wait = if choice == 0 { retry_after } else { shortest_wait.min(retry_after) };
            if let Some(Some(fallback)) = models.get(choice + 1) {
                handle.notify(LiveMessage::Info(format!("{address} falls back to `{fallback}`: {message}")));
                choice += 1;
                continue;
            }
            match self.backoff.record_failure(backend, *first_refused.get_or_insert_with(Instant::now), shortest_wait) {
                BackoffAction::Join => {}
                BackoffAction::Pause(pause) => {
                    let pause = pause.as_secs_f64();
                    handle.notify(LiveMessage::Info(format!("waiting {pause:.0}s for `{backend}`: {message}")));
                }
                BackoffAction::GiveUp => {
                    let message =
                        format!("`{backend}` stayed unavailable for longer than `--patience` allows: {message}");
                    break Err(Failure::Transient { message, retry_after });
                }
            }
            choice = 0;
        };
        (Response { result, usage, denied }, &models[choice])
    }

    fn outcome(&self, call: &Call, response: Response) -> Outcome {
        match response.result {
            Ok(reply) => {
                let validation =
                    call.settings.schema.as_ref().map(|schema| self.validator.validate(schema, &reply.text));
                let claimed = claimed_rows(call, &reply.text);
                Outcome::Reply(Reply { text: reply.text, validation, session: reply.session, claimed })
            }
            Err(Failure::Step(message)) => Outcome::Failed(message.into()),
            Err(Failure::Setup(message)) => setup_failure(message),
            Err(Failure::Transient { message, .. }) => Outcome::Cut(Halt::Unavailable(message.into())),
            Err(Failure::Cancelled) => Outcome::Cut(Halt::Requested),
            Err(Failure::Budget) => {
                // A machine that gives out shares replaces these amounts with its own totals.
                let limit = self.config.limits.max_cost.unwrap_or_default();
                let before = limit.0.saturating_sub(call.budget.unwrap_or_default().0);
                let spent = Money(before.saturating_add(response.usage.cost.unwrap_or_default().0));
                Outcome::Cut(Halt::Budget { spent, limit })
            }
        }
    }
}

/// `release` lets the calls start that wait for this one to begin its answer.
fn report(activity: Activity, request: &Request, tools: &AtomicU64, release: Option<&CancelToken>, handle: &RunHandle) {
    match (activity, release) {
        (Activity::Tool(tool), _) => {
            tools.fetch_add(1, Ordering::Relaxed);
            handle.notify(LiveMessage::Tool { address: request.address.clone(), tool });
        }
        (Activity::Note(note), _) => handle.notify(LiveMessage::Warning(format!("{}: {note}", request.address))),
        (Activity::Answering, Some(release)) => release.cancel(),
        (Activity::Answering, None) => {}
    }
}
