//! Answers a call with `cache` from an earlier run, or keeps its reply for a later one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_backends::{CallBackend, Fingerprint};
use planc_vm::{Call, CallSettings, Money, Outcome, Reply, Request, Turn, Usage, Validation};

use super::executor::LiveExecutor;
use crate::cache::{CachedReply, FileScope, FilesState, Miss, Unwatchable};
use crate::journal::CallDetails;
use crate::{Completion, LiveMessage, RunHandle};

/// Why a reply is not kept.
#[derive(Debug, thiserror::Error)]
enum NotCached {
    #[error(transparent)]
    Files(#[from] Unwatchable),
    #[error(transparent)]
    Setup(#[from] planc_backends::SetupError),
    #[error(transparent)]
    Worktree(#[from] crate::git::Error),
    #[error(transparent)]
    Thread(#[from] tokio::task::JoinError),
    #[error("a worker chooses its own back end and model")]
    Remote,
    #[error("its back end applies a pipe to the prompt")]
    PipedByBackend,
    #[error("its prompt names a `PLAN_DIR` that contains the working directory, and not a path in it")]
    WholePlanDir,
    #[error("its files changed during the call")]
    FilesChanged,
    #[error("`{}`, which its back end may read, changed during the call", .0.display())]
    BackendChanged(PathBuf),
    #[error("its reply names a folder that only this run has")]
    NamesOwnFolder,
    #[error("its reply cannot be stored: {0}")]
    Unstored(std::io::Error),
}

impl LiveExecutor<'_> {
    /// Returns how many identical calls came before this one in the run, or `None` if the cache does not apply to it.
    pub(super) fn occurrence(&self, request: &Request, call: &Call) -> Option<usize> {
        let settings = &self.config.settings;
        if call.cache.is_none() || call.turn != Turn::Prompt || settings.no_cache || settings.is_mocked() {
            return None;
        }
        self.state.occurrences.borrow().number(request)
    }

    /// Returns the cached completion of a call. On a miss, it notes what [`Self::keep_reply`] needs.
    pub(super) async fn cached_reply(&self, ready: &ReadyCall<'_>, occurrence: usize) -> Option<Completion> {
        let (store, address) = (self.cache.store.clone()?, ready.request.address.first_attempt());
        self.cache.misses.borrow_mut().remove(&address);
        let miss = self.derive_key(ready, occurrence).await.map_err(|why| self.warn_uncached(ready, &why)).ok()?;
        let key = miss.key;
        let cached = tokio::task::spawn_blocking(move || store.get(&key)).await.ok().flatten();
        let hit = cached.and_then(|cached| self.hit(ready, cached));
        // An attempt that continues earlier work may have read the files as they were then.
        if hit.is_none() && !ready.continues {
            self.cache.misses.borrow_mut().insert(address, miss);
        }
        hit
    }

    fn hit(&self, ready: &ReadyCall<'_>, CachedReply { run, text }: CachedReply) -> Option<Completion> {
        let validation = ready.call.settings.schema.as_ref().map(|schema| self.validator.validate(schema, &text));
        if matches!(validation, Some(Validation::Invalid(_))) {
            return None;
        }
        Some(Completion {
            outcome: Outcome::Reply(Reply { text, validation, ..Reply::default() }),
            usage: Usage { cost: Some(Money(0)), cached: 1, ..Usage::default() },
            call: Some(Box::new(CallDetails { cached_from: Some(run), ..ready.details.clone() })),
        })
    }

    async fn derive_key(&self, ready: &ReadyCall<'_>, occurrence: usize) -> Result<Miss, NotCached> {
        let (config, sent) = (&self.config, ready.sent);
        if config.workers.is_some() {
            return Err(NotCached::Remote);
        }
        if !sent.piped && config.pipes.iter().any(|pipe| pipe.from_octomind && pipe.applies_to(&sent.agent().name)) {
            return Err(NotCached::PipedByBackend);
        }
        let root = match ready.request.worktree_name() {
            Some(tree) => self.workspace.dir(Some(tree))?,
            None => config.directory.clone(),
        };
        let scope = Arc::new(FileScope {
            root,
            directory: sent.directory.clone(),
            globs: ready.call.cache.clone().unwrap_or_default(),
            provided: self.provided_paths(ready)?,
        });
        let backend = Arc::new(config.registry.call_backend(sent)?);
        let (files, fingerprint) = self.read_files(&scope, &backend).await?;
        // These settings never reach the agent.
        let settings =
            CallSettings { timeout_secs: None, idle_timeout: None, takes_turns: false, ..(*sent.settings).clone() };
        let asked = (&sent.step, &sent.label, &sent.message, settings, occurrence);
        let place = (&self.folders.directory, sent.trusted, &scope.globs, files.content);
        let key = blake3::hash(format!("{:?}", (env!("CARGO_PKG_VERSION"), asked, place, &fingerprint)).as_bytes());
        Ok(Miss { key, scope, backend, files, fingerprint })
    }

    /// Returns the folders of the call's skills and plans. The folder of a plan may be the whole project, in which case
    /// only the paths in it that the prompt names are returned.
    fn provided_paths(&self, ready: &ReadyCall<'_>) -> Result<Vec<PathBuf>, NotCached> {
        let mut paths = ready.sent.read_only_folders.clone();
        for folder in self.plan_dirs_named_by(ready.request) {
            if !ready.sent.read_only_folders.contains(&folder) {
                paths.extend(paths_named_in(&ready.call.prompt, &folder).ok_or(NotCached::WholePlanDir)?);
            }
        }
        Ok(paths)
    }

    /// Returns the current state of the call's files and of its back end's.
    async fn read_files(
        &self,
        scope: &Arc<FileScope>,
        backend: &Arc<CallBackend>,
    ) -> Result<(FilesState, Fingerprint), NotCached> {
        let (digests, scope, backend) = (self.cache.digests.clone(), scope.clone(), backend.clone());
        let read = move || {
            let files = digests.state(&scope)?;
            let fingerprint = backend.fingerprint(&files.folders);
            Ok((files, fingerprint))
        };
        tokio::task::spawn_blocking(read).await?
    }

    /// Stores the reply of a call that missed the cache. If the reply does not match its schema, the correction that
    /// follows takes its place.
    pub(super) async fn keep_reply(&self, ready: &ReadyCall<'_>, completion: &Completion) {
        let address = ready.request.address.first_attempt();
        let Some(miss) = self.cache.misses.borrow_mut().remove(&address) else { return };
        let (Outcome::Reply(reply), Some(details)) = (&completion.outcome, &completion.call) else { return };
        // A fallback model has answered, or the agent could not do all that it meant to.
        if details.model != ready.sent.model || !details.denied.is_empty() {
            return;
        }
        if matches!(reply.validation, Some(Validation::Invalid(_))) {
            self.cache.misses.borrow_mut().insert(address, miss);
        } else if let Err(why) = self.store_reply(miss, reply).await {
            self.warn_uncached(ready, &why);
        }
    }

    async fn store_reply(&self, miss: Miss, reply: &Reply) -> Result<(), NotCached> {
        let Some(store) = self.cache.store.clone() else { return Ok(()) };
        let current = self.read_files(&miss.scope, &miss.backend).await.ok();
        let (_, fingerprint) = current.filter(|(files, _)| *files == miss.files).ok_or(NotCached::FilesChanged)?;
        if let Some(file) = fingerprint.changed_file(&miss.fingerprint) {
            return Err(NotCached::BackendChanged(file.into()));
        }
        let own_folders =
            [&self.folder, &miss.scope.root].into_iter().filter(|folder| **folder != self.folders.directory);
        if own_folders.filter_map(|folder| folder.to_str()).any(|folder| reply.text.contains(folder)) {
            return Err(NotCached::NamesOwnFolder);
        }
        let cached = CachedReply { run: self.id.clone(), text: reply.text.clone() };
        tokio::task::spawn_blocking(move || store.put(&miss.key, &cached)).await?.map_err(NotCached::Unstored)
    }

    /// Gives each reason once for a step, however many calls the step makes.
    fn warn_uncached(&self, ready: &ReadyCall<'_>, why: &NotCached) {
        if self.cache.warned.borrow_mut().insert((ready.request.step, why.to_string())) {
            ready.handle.notify(LiveMessage::Warning(format!("{} is not cached: {why}", ready.request.address)));
        }
    }
}

/// Returns the paths below `folder` that a prompt names, or `None` if it also names the folder itself.
fn paths_named_in(prompt: &str, folder: &Path) -> Option<Vec<PathBuf>> {
    let path_in = |text_after: &str| {
        let word = text_after.strip_prefix('/')?.split(char::is_whitespace).next()?;
        let name = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '\'', '`']).trim_matches('/');
        (!name.is_empty()).then(|| folder.join(name))
    };
    prompt.split(folder.to_str()?).skip(1).map(path_in).collect()
}

/// A call that is about to be sent.
pub(super) struct ReadyCall<'a> {
    pub request: &'a Request,
    pub call: &'a Call,
    pub sent: &'a planc_backends::Call,
    /// Whether the call continues an attempt that was cut off.
    pub continues: bool,
    /// The details that are known before the call.
    pub details: &'a CallDetails,
    pub handle: &'a RunHandle,
}
