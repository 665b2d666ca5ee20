//! All I/O of a run: the journal, the run store, the driver that acts on requests, replay and resume.

pub mod address;
mod drive;
mod history;
pub mod journal;
mod live;
mod observer;
mod replay;
mod reuse;
mod stand_in;
mod store;
mod time;

pub use drive::{Beginning, Driven, Driver, Performed, Remote, World};
pub use history::{Entry, History};
pub use live::{AnswerError, Answers, Errand, Live, Nobody, Past, Person, Setup, Workers, question_of};
pub use observer::{Aside, Happening, Observer};
pub use replay::{Replay, ReplayError};
pub use reuse::{Again, Difference, Fate, Forecast, NoSuchStep, Reuse, first_difference, went_wrong};
pub use stand_in::{StandIn, WithStandIn};
pub use store::{Glance, Lock, Run, RunId, RunResult, StopRequest, Store, StoreError};
pub use time::Time;
