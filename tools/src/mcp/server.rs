//! Implements the protocol. Each tool call gets a thread, and this module relays between that thread and the client.
//!
//! A form reaches the user in one of two ways. Up to protocol version 2025-11-25, the server sends a request of its
//! own. From 2026-07-28, it ends the call as "input required" and the client calls again while the thread waits.
//!
//! Clients limit the duration of a tool call, so a call that has started a run returns in time and leaves it running.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use planc_runtime::{RunId, Session};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientResult, ContentBlock, ElicitRequest,
    ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, InputRequest, InputRequiredResult,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
    ServerCapabilities, ServerConfig, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use crate::mcp::background::BackgroundRuns;
use crate::mcp::client::{Client, Event, Form, FormValues, OpenForm};
use crate::mcp::error::{ToolError, ToolResult};
use crate::mcp::{runs, tool, workflow};

/// The key of the one form in an "input required" result.
const FORM: &str = "form";

/// How long a call waits for the client to return with a form. An abandoned run stops, and can be resumed.
const FORM_TIMEOUT: Duration = Duration::from_secs(60 * 60);

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
struct Server {
    session: Arc<Session>,
    threads: Arc<Mutex<Vec<JoinHandle<()>>>>,
    /// The calls that wait for a form, by the ticket that the client sends back.
    parked: Arc<Mutex<HashMap<String, Parked>>>,
    background: BackgroundRuns,
}

struct Call {
    arguments: JsonObject,
    events: UnboundedReceiver<Event>,
    /// The run that the call has started, and how long one request may wait for it.
    run: Option<(RunId, Duration)>,
}

struct Parked {
    call: Call,
    answer: oneshot::Sender<FormValues>,
}

/// Serves on stdin and stdout until the client disconnects or `interrupted` completes, and then stops the live runs.
pub fn serve(session: Session, interrupted: impl Future<Output = ()>) -> io::Result<()> {
    let server = Server {
        session: Arc::new(session),
        threads: Arc::default(),
        parked: Arc::default(),
        background: BackgroundRuns::default(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let connection = async {
        match server.clone().serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    };
    let ended = runtime.block_on(async {
        tokio::select! {
            ended = connection => ended,
            () = interrupted => Ok(()),
        }
    });
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    lock(&server.parked).clear();
    for thread in std::mem::take(&mut *lock(&server.threads)) {
        thread.join().map_err(|_| io::Error::other("a tool call panicked"))?;
    }
    ended
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planc", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![tool::definition()]))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME {
            return Err(ErrorData::invalid_params(format!("the only tool is `{}`", tool::NAME), None));
        }
        let call = match self.unpark(&request) {
            Some(call) => call,
            None => self.start(request.arguments.unwrap_or_default(), &context)?,
        };
        let relayed = context.ct.run_until_cancelled(self.relay(call, &context)).await;
        relayed.unwrap_or_else(|| Ok(response(Err(ToolError::Cancelled))))
    }
}

impl Server {
    fn start(&self, arguments: JsonObject, context: &Context) -> Result<Call, ErrorData> {
        let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        // A client that names no mode supports forms.
        let (client, events) =
            Client::new(elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()));
        let (session, given, background) = (self.session.clone(), arguments.clone(), self.background.clone());
        let work = move || client.send(Event::Finished(workflow::handle(&session, given, &client, &background)));
        // The compiler's nesting limit assumes as much stack as a main thread has.
        let thread = thread::Builder::new().stack_size(8 << 20).spawn(work).map_err(internal)?;
        let mut threads = lock(&self.threads);
        threads.retain(|thread| !thread.is_finished());
        threads.push(thread);
        Ok(Call { arguments, events, run: None })
    }

    /// Returns the parked call that a request continues. A ticket is valid once, and only with the same arguments.
    fn unpark(&self, request: &CallToolRequestParams) -> Option<Call> {
        let Parked { call, answer } = lock(&self.parked).remove(request.request_state.as_ref()?)?;
        if request.arguments.as_ref() != Some(&call.arguments) {
            return None;
        }
        let given = request.input_responses.as_ref().and_then(|responses| responses.get(FORM));
        deliver_answer(given.and_then(|given| serde_json::from_value(given.clone()).ok()), answer);
        Some(call)
    }

    async fn relay(&self, mut call: Call, context: &Context) -> Result<CallToolResponse, ErrorData> {
        let (mut progress, began) = (0.0, Instant::now());
        loop {
            let wait = call.run.as_ref().map(|(_, wait)| *wait);
            let event = tokio::select! {
                biased;
                event = call.events.recv() => event.ok_or_else(|| internal("the call ended without a result"))?,
                () = sleep_until(began + wait.unwrap_or_default()), if wait.is_some() => return self.detach(call, None),
            };
            match event {
                Event::Started { id, wait } => call.run = Some((id, wait)),
                Event::Finished(reply) => return Ok(response(reply)),
                Event::Progress(message) => {
                    let Some(token) = context.meta.get_progress_token() else { continue };
                    progress += 1.0;
                    let notice = ProgressNotificationParam::new(token, progress).with_message(message);
                    context.peer.notify_progress(notice).await.map_err(internal)?;
                }
                Event::Ask(open) if open.answer.is_closed() => {}
                Event::Ask(OpenForm { form, answer })
                    if context.protocol_version() >= Some(ProtocolVersion::V_2026_07_28) =>
                {
                    let forms = [(FORM.to_owned(), InputRequest::Elicitation(elicitation(&form)?))];
                    let ticket = self.park(Parked { call, answer })?;
                    return Ok(InputRequiredResult::new(Some(forms.into()), Some(ticket)).into());
                }
                Event::Ask(open) => {
                    // A form that the user may be reading stays open for as long as is safe.
                    if let Some(open) = elicit(open, wait.map(|_| began + tool::MAX_WAIT), context).await? {
                        return self.detach(call, Some(open));
                    }
                }
            }
        }
    }

    /// Ends a tool call and lets its run continue.
    fn detach(&self, call: Call, unanswered: Option<OpenForm>) -> Result<CallToolResponse, ErrorData> {
        let (id, _) = call.run.ok_or_else(|| internal("the call has no run"))?;
        let text = format!("Run {id} is still running, and continues in the background.\n{}", runs::how_to_follow(&id));
        self.background.adopt(id, call.events, unanswered);
        Ok(response(Ok(text)))
    }

    fn park(&self, call: Parked) -> Result<String, ErrorData> {
        // The ticket is random, so that one of an earlier process is not valid.
        let ticket = format!("{:016x}", getrandom::u64().map_err(internal)?);
        lock(&self.parked).insert(ticket.clone(), call);
        let (parked, expired) = (self.parked.clone(), ticket.clone());
        tokio::spawn(async move {
            tokio::time::sleep(FORM_TIMEOUT).await;
            lock(&parked).remove(&expired);
        });
        Ok(ticket)
    }
}

/// Asks with a request of the server's own, and withdraws it if the question times out first. Returns the form if it
/// was withdrawn at `deadline` and still needs an answer.
async fn elicit(
    mut open: OpenForm,
    deadline: Option<Instant>,
    context: &Context,
) -> Result<Option<OpenForm>, ErrorData> {
    let form = elicitation(&open.form)?;
    let sent =
        context.peer.send_cancellable_request(ServerRequest::ElicitRequest(form), PeerRequestOptions::no_options());
    let mut request = sent.await.map_err(internal)?;
    let is_still_needed = tokio::select! {
        given = &mut request.rx => {
            if let Ok(Ok(ClientResult::ElicitResult(given))) = given {
                deliver_answer(Some(given), open.answer);
            }
            return Ok(None);
        }
        () = open.answer.closed() => false,
        () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => true,
    };
    request.cancel(Some("the question is withdrawn".into())).await.map_err(internal)?;
    Ok(is_still_needed.then_some(open))
}

fn deliver_answer(given: Option<ElicitResult>, answer: oneshot::Sender<FormValues>) {
    if let Some(given) = given.filter(|given| given.action == ElicitationAction::Accept) {
        // The question may have timed out meanwhile.
        let _ = answer.send(given.content.and_then(|content| content.as_object().cloned()).unwrap_or_default());
    }
}

fn elicitation(Form { message, fields }: &Form) -> Result<ElicitRequest, ErrorData> {
    let schema = json!({"type": "object", "required": fields.keys().collect::<Vec<_>>(), "properties": fields});
    let requested_schema = serde_json::from_value(schema).map_err(internal)?;
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: message.clone(),
        requested_schema,
    }))
}

fn response(reply: ToolResult) -> CallToolResponse {
    let content = |text| vec![ContentBlock::text(text)];
    reply
        .map_or_else(
            |error| CallToolResult::error(content(error.to_string())),
            |text| CallToolResult::success(content(text)),
        )
        .into()
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
