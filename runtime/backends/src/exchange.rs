//! Makes one call on one back end: it continues the session, computes the cost and redacts the result.

use std::borrow::Cow;
use std::path::Path;

use planc_vm::{Address, Agent, Session, Usage};

use crate::adapter::{DeniedToolUse, Turn, TurnReport};
use crate::interruption::{CONTINUATION, InterruptedSession};
use crate::mcp::GrantedServer;
use crate::price::ReportedUsage;
use crate::session::{SessionToken, system_digest};
use crate::{Activity, AgentReply, Call, CallContext, Denial, Failure, Response, SessionSupport, schema};
use crate::{Backend, Registry, UsageFile};

/// The maximum length of a failure message and of the description of a tool use, in characters.
const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_TOOL_USE_CHARS: usize = 160;

impl Registry {
    /// Makes one attempt at a call. The attempt ends by itself when it times out or is cancelled.
    pub async fn call(&self, call: &Call, context: CallContext<'_>) -> Response {
        try_call(self, call, context).await.unwrap_or_else(Response::from)
    }

    /// Returns the usage that a call had reported when the process that made it died.
    pub fn recover_usage(&self, folder: &Path, call: &Address, agent: &Agent, requested: Option<&str>) -> Usage {
        let model = self.backend_for(agent).ok().and_then(|backend| backend.model(requested).ok()?);
        let price = [requested, model.as_deref()].into_iter().flatten().find_map(|name| self.price(name));
        let mut usage = UsageFile::of_earlier_attempts(folder, call).recover(price);
        usage += UsageFile::of_attempt(folder, call).recover(price);
        usage
    }
}

async fn try_call(registry: &Registry, call: &Call, context: CallContext<'_>) -> Result<Response, Failure> {
    let backend = registry.backend_for(call.agent())?;
    backend.check_tools(call.agent())?;
    backend.check_call(&call.settings, false)?;
    let servers = registry.servers_for(call.agent(), backend)?;
    backend.check_hooks(&call.directory, call.trusted)?;
    backend.check_rules(call.agent(), &call.directory, call.trusted)?;
    let model = backend.model(call.model.as_deref())?;
    if call.budget.is_some() {
        registry.check_price(backend, call.model.as_deref(), model.as_deref())?;
    }
    // The response is redacted here because a worker sends it to another machine, which does not know its credentials.
    let redactor = registry.redactor();
    let sanitize = |text: &str, longest| shortened(redactor.redact(text).into(), longest);
    let on_activity = |activity| {
        (context.on_activity)(match activity {
            Activity::Tool(text) => Activity::Tool(sanitize(&text, MAX_TOOL_USE_CHARS)),
            Activity::Note(text) => Activity::Note(sanitize(&text, MAX_MESSAGE_CHARS)),
            Activity::Answering => Activity::Answering,
        });
    };
    let exchange = Exchange {
        backend,
        call,
        context: CallContext { on_activity: &on_activity, ..context },
        model: model.as_deref(),
        run_directory: &registry.directory,
        servers: &servers,
    };
    let usage_file = UsageFile::of_attempt(context.folder, &call.address);
    // A file that a crash left behind has been counted already.
    usage_file.remove();
    let (report, spent) = exchange.run().await;
    usage_file.remove();
    if report.failure.is_some() && report.is_total {
        let kept = exchange.interrupted_session().and_then(|file| file.read());
        if let Some(token) = kept.filter(|token| report.session.as_ref() == Some(&token.id)) {
            exchange.keep_work(&token.id, report.spent);
        }
    }

    let names = [call.model.as_deref(), model.as_deref(), report.model.as_deref()];
    let usage = spent.usage(names.into_iter().flatten().find_map(|name| registry.price(name)));
    if report.failure.is_none() && usage.cost.is_none() && usage.tokens() > 0 {
        backend.record_no_cost(model.as_deref());
    }
    let denial = |denied: &DeniedToolUse| Denial {
        tool: sanitize(&denied.tool, MAX_TOOL_USE_CHARS),
        remedy: exchange.remedy(denied),
    };
    let mut denied: Vec<_> = report.denied.iter().map(denial).collect();
    denied.dedup();
    let result = match (&report.failure, report.text.trim()) {
        (Some(failure), _) => Err(failure.clone().map_message(|message| sanitize(message, MAX_MESSAGE_CHARS))),
        (None, "") => Err(Failure::Step("the reply was empty".into())),
        (None, text) => Ok(AgentReply { text: redactor.redact(text).into(), session: exchange.token(&report) }),
    };
    for notice in redactor.take_notices() {
        (context.on_activity)(Activity::Note(notice));
    }
    Ok(Response { result, usage, denied })
}

struct Exchange<'a> {
    backend: &'a Backend,
    call: &'a Call,
    context: CallContext<'a>,
    model: Option<&'a str>,
    run_directory: &'a Path,
    servers: &'a [GrantedServer<'a>],
}

impl Exchange<'_> {
    /// Runs the turn, starting a new session if the old one cannot continue. Returns the report and the usage of this
    /// call alone.
    async fn run(&self) -> (TurnReport, ReportedUsage) {
        let earlier = self.call.session.as_ref().and_then(|session| session.token.as_deref());
        let mut abandoned_usage = ReportedUsage::default();
        if let Some(file) = self.interrupted_session()
            && let Some(token) = file.read()
        {
            if let Some((report, spent)) = self.continue_work(&token).await {
                if !report.lost_session {
                    return (report, spent);
                }
                abandoned_usage = spent;
            }
            file.remove();
            let note =
                format!("`{}` cannot continue the work that was cut off: the call starts again", self.backend.name);
            (self.context.on_activity)(Activity::Note(note));
        }
        if let Some(token) = earlier.and_then(SessionToken::read).filter(|token| self.can_continue(token)) {
            let resend_opening =
                self.backend.capabilities().sessions == SessionSupport::NamedOnly && self.call.follows_up;
            let report = self.run_turn(Some(&token), resend_opening).await;
            abandoned_usage = abandoned_usage.plus(self.spent_since(&token, &report)).plus(report.spent_besides);
            if !report.lost_session {
                return (report, abandoned_usage);
            }
        }
        if earlier.is_some() {
            let note = format!(
                "`{}` cannot continue this agent session: it starts a new one with the full prompt",
                self.backend.name
            );
            (self.context.on_activity)(Activity::Note(note));
        }
        let report = self.run_turn(None, true).await;
        let spent = report.spent.plus(report.spent_besides).plus(abandoned_usage);
        (report, spent)
    }

    fn interrupted_session(&self) -> Option<InterruptedSession> {
        self.call.keeps_work.then(|| InterruptedSession::of(self.context.folder, &self.call.address))
    }

    /// Continues the session of an attempt that was cut off. Returns `None` if it is on another back end or directory.
    async fn continue_work(&self, token: &SessionToken) -> Option<(TurnReport, ReportedUsage)> {
        // If the call takes a copy of a session, this is that copy.
        let session = self.call.session.clone().map(|session| Session { branches: false, ..session });
        let call = Call { message: CONTINUATION.into(), session, ..self.call.clone() };
        let exchange = Exchange { call: &call, ..*self };
        if !exchange.can_continue(token) {
            return None;
        }
        let report = exchange.run_turn(Some(token), false).await;
        let spent = self.spent_since(token, &report).plus(report.spent_besides);
        Some((report, spent))
    }

    /// Notes the session in which the agent is working, and how much of its running total has been counted.
    fn keep_work(&self, id: &str, totals: ReportedUsage) {
        let Some(file) = self.interrupted_session() else { return };
        let (backend, directory) = (self.backend.name.clone(), Some(self.call.directory.clone()));
        file.write(&SessionToken { backend, id: id.into(), directory, totals, system: None });
    }

    fn can_continue(&self, token: &SessionToken) -> bool {
        let branches = self.call.session.as_ref().is_some_and(|session| session.branches);
        token.backend == self.backend.name
            && token.directory.as_ref().is_none_or(|directory| *directory == self.call.directory)
            && (!branches || self.backend.capabilities().branches)
    }

    async fn run_turn(&self, session: Option<&SessionToken>, with_opening: bool) -> TurnReport {
        let Self { backend, call, context, model, run_directory, servers } = *self;
        let message = match call.opening.as_ref().filter(|_| with_opening) {
            Some(opening) => Cow::from(format!("{}\n\n{}", opening.trim_end(), call.message)),
            None => Cow::from(&*call.message),
        };
        let schema = call.settings.schema.as_ref().filter(|_| backend.capabilities().schema && !call.has_todo);
        let schema = schema.map(planc_vm::reply::with_implied_types);
        let on_work = |id: &str| {
            self.keep_work(id, session.map(|token| token.latest_totals(context.folder)).unwrap_or_default());
        };
        let turn = Turn {
            call,
            context,
            settings: &backend.settings,
            message: &message,
            model,
            session: session.map(|token| token.id.as_str()),
            changes_system: session.is_some_and(|token| token.differs_in_system(call)),
            run_directory,
            notes: &backend.notes,
            schema: schema.as_ref(),
            servers,
            on_work: &on_work,
        };
        let mut report = backend.adapter.answer(&turn).await;
        if schema.is_some() && report.spent.input == 0 && report.failure.as_ref().is_some_and(schema::was_refused) {
            // The prompt asks for the JSON too, and the caller checks it.
            report = backend.adapter.answer(&Turn { schema: None, ..turn }).await;
        }
        report
    }

    fn spent_since(&self, token: &SessionToken, report: &TurnReport) -> ReportedUsage {
        if !report.is_total {
            return report.spent;
        }
        let earlier = token.latest_totals(self.context.folder);
        if report.session.as_ref() == Some(&token.id) {
            token.record_totals(self.context.folder, report.spent);
        }
        report.spent.since(earlier)
    }

    fn token(&self, report: &TurnReport) -> Option<planc_vm::Text> {
        let earlier = self.call.session.as_ref()?.token.as_deref().and_then(SessionToken::read);
        let is_mixed = earlier.is_some_and(|token| token.differs_in_system(self.call));
        let in_place = self.backend.capabilities().sessions == SessionSupport::InPlace;
        let token = SessionToken {
            backend: self.backend.name.clone(),
            id: report.session.clone()?,
            directory: in_place.then(|| self.call.directory.clone()),
            totals: if report.is_total { report.spent } else { ReportedUsage::default() },
            system: Some(if is_mixed { String::new() } else { system_digest(self.call) }),
        };
        token.write()
    }

    fn remedy(&self, denied: &DeniedToolUse) -> String {
        let agent = self.call.agent();
        match denied.needs {
            Some(needed) if needed.is_granted_by(agent.tools) => format!(
                "agent `{}` has `{}`, but your settings, the project's or a safeguard of `{}` forbid this use",
                agent.name,
                needed.name(),
                self.backend.name
            ),
            Some(needed) => format!("add `{}` to the `tools` of agent `{}` to allow it", needed.name(), agent.name),
            None => "no entry of `tools` allows it".into(),
        }
    }
}

/// Shortens a text by removing its middle. Redact it first, because a partial key would not be recognized.
fn shortened(text: String, longest: usize) -> String {
    let count = text.chars().count();
    if count <= longest {
        return text;
    }
    let part = |skip, take| text.chars().skip(skip).take(take).collect::<String>();
    format!("{} … {}", part(0, longest / 2), part(count - longest / 2, longest))
}
