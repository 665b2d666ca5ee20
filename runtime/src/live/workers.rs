//! The way out for calls that other machines answer.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use planc_backends::{Call, Context, Response};
use planc_vm::{Request, Usage};
use planc_workspace::Workspace;

use crate::Remote;

pub trait Workers {
    /// Makes one attempt at a call, as `Roster::call` does, and merges what the agent changed into the request's tree.
    fn call<'a>(&'a self, errand: Errand<'a>) -> LocalBoxFuture<'a, Response>;
}

#[derive(Clone, Copy)]
pub struct Errand<'a> {
    pub call: &'a Call,
    pub context: Context<'a>,
    pub request: &'a Request,
    pub workspace: &'a Arc<Workspace>,
    pub remote: &'a Remote,
    /// What the run knows that earlier tries of this call used. More may have ended while it was dead.
    pub counted: Usage,
}
