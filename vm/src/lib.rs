//! The bytecode of planc and the virtual machine that runs it.
//!
//! The [`Machine`] is a deterministic state machine that does no I/O. Its driver passes it one [`Event`] at a time and
//! gets back [`Effect`]s. The main effect is a [`Request`]: call an agent, run a command, ask a person or work on a
//! worktree. The driver performs the request and reports the [`Outcome`] as another event. The same events always give
//! the same effects, so a journal of the events is enough to replay or resume a run.
//!
//! ```text
//! Program ──verify──▶ Verified ──▶ Machine ──Effect──▶ driver
//!                                     ▲                  │
//!                                     └───────Event──────┘
//! ```
//!
//! A run is a tree of *fibers*. A fiber is a lightweight thread with a program counter and its own variables, which are
//! called *slots*. It runs until it makes a request, forks or ends. The *scheduler* holds each request back until the
//! concurrency limit, the lock on its tree and the budget allow it. Every request has an [`Address`], which identifies
//! it across replays, resumes and edits of the plan.
//!
//! The machine cannot panic or hang, whatever the program. The verifier checks every index before a run starts, and all
//! work between two events is paid for from a fixed amount of *fuel*.
//!
//! The modules are best read in this order:
//!
//! 1. The data: `value`, `address`, `ids`, `agent`, `folder`, `usage` and `property_order`.
//! 2. The protocol with the driver: `request`, `file_write`, `event` and `effect`. `digest` fingerprints a request,
//!    and `results` turns an outcome into the value that a plan sees. `absorbed` lists what went wrong without ending
//!    the run.
//! 3. The bytecode: `expr`, `pattern`, `instruction` and `program`. `operands` lists what each instruction refers to,
//!    and `verify` checks those references.
//! 4. `eval` evaluates expressions. Its errors are in `error`, and `fuel` limits its work. `detached` evaluates
//!    them outside a run.
//! 5. `machine` executes instructions. Start at [`Machine::step`].
//!
//! [`reply`] is for drivers. It words the messages for agents, validates replies and arguments against their schemas,
//! and parses to-do lists. The machine uses it only for to-do text that comes without a parsed result, as in format 1.

mod absorbed;
mod address;
mod agent;
mod detached;
mod digest;
mod effect;
mod error;
mod eval;
mod event;
mod expr;
mod file_write;
mod folder;
mod fuel;
mod ids;
mod instruction;
mod json_schema;
mod machine;
mod operands;
mod pattern;
mod printable;
mod program;
mod property_order;
pub mod reply;
mod request;
mod results;
mod usage;
mod value;
mod verify;

pub use absorbed::*;
pub use address::{Address, Operation, ParseAddressError, Part};
pub use agent::*;
pub use detached::DetachedEvaluator;
pub use effect::*;
pub use error::{EvalError, PathError};
pub use eval::votes::majority;
pub use event::*;
pub use expr::*;
pub use file_write::{FileWrite, PathRefusal};
pub use folder::Folder;
pub use ids::*;
pub use instruction::*;
pub use json_schema::compile_schema;
pub use machine::{Debugger, Frame, ItemState, ItemTry, Machine, StepError};
pub use operands::Operand;
pub use pattern::Pattern;
pub use printable::{printable, visible_char, with_visible_controls};
pub use program::*;
pub use property_order::PropertyOrder;
pub use request::*;
pub use results::CommandField;
pub use usage::*;
pub use value::*;
pub use verify::{Verified, VerifyError};

/// Returns an identifier that changes whenever the bytecode's types do, so that no build decodes another's bytecode.
pub fn bytecode_id() -> String {
    let definitions = [
        include_str!("agent.rs"),
        include_str!("effect.rs"),
        include_str!("expr.rs"),
        include_str!("folder.rs"),
        include_str!("ids.rs"),
        include_str!("instruction.rs"),
        include_str!("pattern.rs"),
        include_str!("program.rs"),
        include_str!("property_order.rs"),
        include_str!("request.rs"),
        include_str!("usage.rs"),
        include_str!("value.rs"),
    ];
    format!("{}+{}", env!("CARGO_PKG_VERSION"), &blake3::hash(definitions.concat().as_bytes()).to_hex()[..12])
}
