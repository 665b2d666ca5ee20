//! Shows a live or replayed run to a person or a program.

mod dashboard;
mod events;
mod final_report;
pub mod format;
mod lines;
mod next_steps;
mod progress;
mod screen;
mod terminal;
mod used_plans;
mod view;

pub use final_report::{FinalReport, answer_command, at_place, describe_questions};
pub use terminal::run_if_line_editor;
pub use view::{OutputFlags, RunView};
