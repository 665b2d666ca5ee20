//! Sends calls to the programs and servers that run agents.
//!
//! [`Registry`] is the only entry point. It selects the back end for an agent, checks a plan's requirements before the
//! run, and makes calls. It also handles what is the same for every back end: sessions, prices and the redaction of API
//! keys. An adapter only implements its program's protocol. The caller composes prompts, validates replies against
//! schemas and waits out rate limits.

mod adapter;
mod adapters;
mod atomic_file;
mod backend;
mod call;
mod capabilities;
mod checkout;
mod classify;
mod credentials;
mod error;
mod escape;
mod escaped_text;
mod exchange;
mod fingerprint;
mod interruption;
mod mcp;
mod model;
mod preflight;
mod price;
mod probe;
pub mod process;
mod redact;
mod registry;
mod schema;
mod session;
mod settings;
mod tools;
mod usage_file;

pub use adapters::hook_files;
pub use atomic_file::Draft;
pub use backend::Backend;
pub use call::{Activity, AgentReply, Call, CallContext, Denial, Failure, Response};
pub use capabilities::{Capabilities, CostReporting, SessionSupport};
pub use checkout::is_checkout_root;
pub use error::{MissingRequirement, ModelError, SetupError};
pub use escaped_text::replace_through_escapes;
pub use fingerprint::{CallBackend, Fingerprint};
pub use interruption::InterruptedSession;
pub use mcp::McpServer;
pub use preflight::CallSite;
pub use price::Price;
pub use probe::{Installation, ProbeError};
pub use redact::Redactor;
pub use registry::{Registry, RegistryConfig};
pub use settings::{BackendKind, BackendSettings};
pub use usage_file::UsageFile;
