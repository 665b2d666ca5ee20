//! Sets up one back end in a temporary directory.

use std::sync::{Arc, Mutex};

use planc_backends::process::CancelToken;
use planc_backends::{
    Activity, BackendKind, BackendSettings, Call, CallContext, Price, Registry, RegistryConfig, Response,
};
use planc_vm::{Agent, CallSettings, Session, Tools};

pub struct Fixture {
    pub folder: tempfile::TempDir,
    pub cancel: CancelToken,
    registry: Registry,
    activities: Mutex<Vec<Activity>>,
}

impl Fixture {
    /// Creates a fixture in which the model `priced` costs $1 per million input tokens and $10 per million output
    /// tokens.
    pub fn new(settings: BackendSettings) -> Self {
        let prices = [("priced".into(), Price { input: 1.0, output: 10.0, cached_input: None })].into();
        let backends = [("tested".into(), settings)].into();
        let registry =
            Registry::new(RegistryConfig { agent_command: None, backend: Some("tested".into()), backends, prices });
        Self {
            folder: tempfile::tempdir().unwrap(),
            cancel: CancelToken::new(),
            registry,
            activities: Mutex::default(),
        }
    }

    /// Creates a back end of this kind whose program is a shell script.
    pub fn scripted(kind: BackendKind, script: &str) -> Self {
        let wrapped = || format!("sh -c {} stand-in", shlex::try_quote(script).unwrap());
        let command = Some(if kind == BackendKind::Command { script.into() } else { wrapped() });
        // The adapters read the user's settings for their programs.
        let env = [("SOME_API_KEY", "sk-mock-0123456789abcdef"), ("HOME", "/nonexistent")];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        Self::new(BackendSettings {
            kind: Some(kind),
            command,
            env,
            accept_unenforced: true,
            ..BackendSettings::default()
        })
    }

    /// Returns the first turn of a read-only agent.
    pub fn call(&self, message: &str) -> Call {
        let settings =
            CallSettings { subagents: true, ..CallSettings::new(Arc::new(Agent::new("explore", Tools::READER))) };
        let call = Call::new(Arc::new(settings), message.into(), self.folder.path().into());
        Call {
            run: "run".into(),
            address: "step@2".parse().unwrap(),
            step: "step".into(),
            label: "label".into(),
            ..call
        }
    }

    /// Returns the first turn of a session, or the turn that follows `earlier`.
    pub fn turn(&self, message: &str, earlier: Option<&Response>) -> Call {
        let token = earlier.and_then(|response| response.result.clone().unwrap().session);
        let session = Some(Session { id: "step".parse().unwrap(), history: None, token, branches: false });
        Call { session, opening: earlier.map(|_| "The opening".into()), ..self.call(message) }
    }

    pub async fn ask(&self, call: &Call) -> Response {
        let on_activity = |activity| self.activities.lock().unwrap().push(activity);
        self.registry
            .call(call, CallContext { folder: self.folder.path(), cancel: &self.cancel, on_activity: &on_activity })
            .await
    }

    pub async fn text(&self, call: &Call) -> String {
        self.ask(call).await.result.unwrap().text.to_string()
    }

    pub fn activities(&self) -> Vec<Activity> {
        std::mem::take(&mut self.activities.lock().unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }
}

pub fn settings(call: &mut Call) -> &mut CallSettings {
    Arc::make_mut(&mut call.settings)
}

pub fn agent(call: &mut Call) -> &mut Agent {
    Arc::make_mut(&mut settings(call).agent)
}
