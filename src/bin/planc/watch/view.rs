//! Combines the progress lines, the dashboard and the JSON events into one observer.

use std::io::IsTerminal;
use std::rc::Rc;

use planc_runtime::{Observer, RunEvent, RunId, Time, WaitingQuestions};
use planc_tools::display::envelope;
use planc_vm::{Limits, Totals, Verified};

use super::dashboard::Dashboard;
use super::events::Events;
use super::final_report::FinalReport;
use super::progress::Progress;
use super::screen::Screen;
use super::terminal::Terminal;
use crate::exit::{CliError, Exit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Only the result: text as it is, and other values as JSON
    #[default]
    Human,
    /// One JSON event per line, ending with the result and the cost
    Jsonl,
    /// A summary line, and the result in a `<workflow-result>` block
    Envelope,
}

// These flags choose what is shown of a run.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct OutputFlags {
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Hide progress, and show only warnings and what needs your attention
    #[arg(short, long)]
    pub quiet: bool,
    /// Show every step of a used plan, and the scripts of a built-in plan
    #[arg(short, long, conflicts_with = "quiet")]
    pub verbose: bool,
}

/// Shows a run's progress, and then its final report.
pub struct RunView {
    view: OutputFlags,
    screen: Rc<Screen>,
    progress: Progress,
    dashboard: Option<Dashboard>,
    events: Option<Events>,
    waiting: WaitingQuestions,
    /// Whether the events come from the journal of a run being resumed, in which case they are not shown as progress.
    catching_up: bool,
}

impl RunView {
    /// Creates a view. `live` says whether requests take real time, so that there is something to show while they run.
    pub fn new(view: OutputFlags, program: &Verified, limits: Limits, live: bool) -> Self {
        let screen = Rc::new(Screen::new(live && !view.quiet));
        let dashboard = screen.has_board().then(|| Dashboard::new(program, limits, view.verbose));
        let progress = Progress::new(program, view, live && dashboard.is_none());
        let events = (view.format == Format::Jsonl).then(|| Events::new(program));
        Self { view, screen, progress, dashboard, events, waiting: WaitingQuestions::default(), catching_up: false }
    }

    /// While this is set, events for stdout are held back and no progress is shown.
    pub fn set_catching_up(&mut self, catching_up: bool) {
        self.catching_up = catching_up;
    }

    pub fn set_run_id(&mut self, id: &RunId) {
        self.progress.set_run_id(id);
    }

    /// Adds whole lines to the progress.
    pub fn say(&mut self, lines: &str) {
        self.progress.lines().push_str(&planc_compiler::printable(lines));
    }

    /// Returns the handler that asks questions on the terminal. Progress pauses while it asks.
    pub fn terminal(&self) -> Terminal {
        Terminal::new(self.screen.clone())
    }

    /// Writes the pending lines and events, and redraws the dashboard.
    fn flush(&mut self) {
        self.screen.show(self.progress.lines(), |size| self.dashboard.as_ref().map(|dashboard| dashboard.draw(size)));
        let would_garble_prompt = || self.screen.is_asking() && std::io::stdout().is_terminal();
        if let Some(events) = self.events.as_mut().filter(|_| !would_garble_prompt()) {
            self.screen.above(|| events.flush());
        }
    }

    pub fn finish(mut self, report: &FinalReport<'_>) -> Result<Exit, CliError> {
        self.flush();
        self.screen.close();
        let printed = match (self.events, self.view.format) {
            (Some(events), _) => events.finish(report),
            (None, Format::Envelope) => crate::output::json(&envelope(report.outcome)),
            (None, _) => report.print_result(),
        };
        let is_result_seen = self.view.format == Format::Human && !crate::output::is_stdout_redirected();
        report.explain(&self.waiting, self.view.quiet, is_result_seen);
        printed.map(|()| report.exit())
    }
}

impl Observer for RunView {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        self.waiting.on_event(at, event);
        self.dashboard.on_event(at, event);
        self.events.on_event(at, event);
        if !self.catching_up {
            self.progress.on_event(at, event);
        }
    }

    fn on_idle(&mut self, totals: &Totals) {
        self.dashboard.on_idle(totals);
        if !self.catching_up {
            self.flush();
        }
    }
}
