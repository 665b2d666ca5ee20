//! What a run remembers about its calls with `cache`.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use blake3::Hash;
use planc_backends::{CallBackend, Fingerprint};
use planc_vm::{Address, StepId};

use super::files::{FileDigests, FileScope, FilesState};
use super::store::ReplyStore;

#[derive(Debug, Default)]
pub struct ReplyCache {
    /// This is `None` if planc has no home directory.
    pub store: Option<Arc<ReplyStore>>,
    pub digests: Arc<FileDigests>,
    /// The calls whose reply is yet to be stored, by the address of their first attempt.
    pub misses: RefCell<HashMap<Address, Miss>>,
    /// The reasons for not caching that the user has been given for each step.
    pub warned: RefCell<BTreeSet<(StepId, String)>>,
}

/// The key of a call that the cache did not answer, with what must stay the same until its reply is stored.
#[derive(Debug)]
pub struct Miss {
    pub key: Hash,
    pub scope: Arc<FileScope>,
    pub backend: Arc<CallBackend>,
    pub files: FilesState,
    pub fingerprint: Fingerprint,
}

impl ReplyCache {
    pub fn new(store: Option<ReplyStore>) -> Self {
        Self { store: store.map(Arc::new), ..Self::default() }
    }
}
