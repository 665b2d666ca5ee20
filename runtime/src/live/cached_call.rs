//! Answers a call with `cache` from an earlier run, or keeps its reply for a later one.

use std::sync::Arc;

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
    #[error("its files or its back end changed during the call")]
    Changed,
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
            folders: sent.read_only_folders.clone(),
        });
        let (files, backend) = (self.files_state(&scope).await?, config.registry.fingerprint(sent)?);
        // These settings never reach the agent.
        let settings =
            CallSettings { timeout_secs: None, idle_timeout: None, takes_turns: false, ..(*sent.settings).clone() };
        let asked = (&sent.step, &sent.label, &sent.message, settings, occurrence);
        let place = (&self.folders.directory, sent.trusted, &scope.globs, files.content);
        let key = blake3::hash(format!("{:?}", (env!("CARGO_PKG_VERSION"), asked, place, backend)).as_bytes());
        Ok(Miss { key, scope, files, backend })
    }

    async fn files_state(&self, scope: &Arc<FileScope>) -> Result<FilesState, NotCached> {
        let (digests, scope) = (self.cache.digests.clone(), scope.clone());
        Ok(tokio::task::spawn_blocking(move || digests.state(&scope)).await??)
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
        } else if let Err(why) = self.store_reply(ready, miss, reply).await {
            self.warn_uncached(ready, &why);
        }
    }

    async fn store_reply(&self, ready: &ReadyCall<'_>, miss: Miss, reply: &Reply) -> Result<(), NotCached> {
        let Some(store) = self.cache.store.clone() else { return Ok(()) };
        let has_same_files = self.files_state(&miss.scope).await.is_ok_and(|files| files == miss.files);
        if !has_same_files || self.config.registry.fingerprint(ready.sent)? != miss.backend {
            return Err(NotCached::Changed);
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
