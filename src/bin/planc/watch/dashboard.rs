//! The live view on a terminal: what is running, how far each fan-out is, and what has been spent.

use std::collections::BTreeMap;

use console::{measure_text_width, truncate_str};
use planc_compiler::display::phrase::{counted, one_line};
use planc_runtime::{LiveMessage, Observer, RunEvent, Time};
use planc_vm::{Action, Address, Limits, Note, Request, Totals, Verified};

use super::screen::Size;
use super::used_plans::visit_of;
use planc_tools::display::{HumanDuration, Name, TokenCount, is_plumbing, used_by};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const MAX_FAN_OUTS: usize = 3;

pub struct Dashboard {
    program: Verified,
    verbose: bool,
    limits: Limits,
    /// The time at which the run started or was last resumed.
    since: Option<Time>,
    totals: Totals,
    running: BTreeMap<Address, Running>,
    /// How many fibers of each block have ended, and how many it has.
    fans: BTreeMap<Address, (u64, u64)>,
}

struct Running {
    /// The address, with the label of its item.
    name: String,
    since: Time,
    doing: String,
}

impl Dashboard {
    pub fn new(program: &Verified, limits: Limits, verbose: bool) -> Self {
        Self {
            program: program.clone(),
            verbose,
            limits,
            since: None,
            totals: Totals::default(),
            running: BTreeMap::new(),
            fans: BTreeMap::new(),
        }
    }

    /// Names a request. The plumbing of a used plan goes by the name of that plan.
    fn name<'a>(&'a self, request: &'a Request) -> Name<'a> {
        let program = &self.program;
        match used_by(program, request.step).filter(|_| !self.verbose && is_plumbing(program, request)) {
            Some(user) => Name::new(program, user, visit_of(program, user, &request.address), request.label.as_deref()),
            None => Name::of(program, request),
        }
    }

    /// Renders the dashboard. It is narrower than the terminal, and uses at most half of its rows.
    pub fn draw(&self, size: Size) -> String {
        let now = Time::now();
        let mut fans: Vec<_> = self.fans.iter().collect();
        fans.sort_by_key(|(address, _)| address.parts().count());
        let mut rows: Vec<_> =
            fans.into_iter().take(MAX_FAN_OUTS).map(|(address, fan)| fan_row(address.as_str(), *fan, size)).collect();
        let mut running: Vec<_> = self.running.values().collect();
        running.sort_by_key(|running| running.since);
        let room = (size.rows / 2).saturating_sub(rows.len() + 1).max(1);
        let shown = if running.len() > room { room - 1 } else { room };
        let widest = running.iter().take(shown).map(|running| measure_text_width(&running.name)).max();
        let width = widest.unwrap_or_default().min(size.columns.saturating_sub(12));
        let spinner = SPINNER[(now.0 / 100) as usize % SPINNER.len()];
        rows.extend(running.iter().take(shown).map(|running| {
            let name = console::pad_str(&running.name, width, console::Alignment::Left, Some("…"));
            format!("{spinner} {name} {:>6}  {}", HumanDuration(now.since(running.since)).to_string(), running.doing)
        }));
        rows.extend((running.len() > shown).then(|| format!("  and {} more", running.len() - shown)));
        rows.push(self.summary(now));
        let fitted = rows.iter().map(|row| truncate_str(row.trim_end(), size.columns.saturating_sub(1), "…"));
        fitted.collect::<Vec<_>>().join("\n")
    }

    /// Renders the last line. The most important parts come first, because a narrow terminal cuts off the rest.
    fn summary(&self, now: Time) -> String {
        let spent = match (self.totals.usage.cost, self.limits.max_cost) {
            (None, Some(limit)) if self.totals.calls > 0 => Some(format!("unknown of {limit}")),
            (spent, Some(limit)) => Some(format!("{} of {limit}", spent.unwrap_or_default())),
            (spent, None) => spent.map(|spent| spent.to_string()),
        };
        let tokens = Some(self.totals.usage.tokens()).filter(|&tokens| tokens > 0);
        let parts = [
            Some(HumanDuration(now.since(self.since.unwrap_or(now))).to_string()),
            spent,
            Some(counted(self.totals.calls, "call")),
            tokens.map(|tokens| format!("{} tokens", TokenCount(tokens))),
            Some(one_line(&self.program.name)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

fn fan_row(address: &str, (done, of): (u64, u64), size: Size) -> String {
    let text = format!("  {} {done} of {of} ", one_line(address));
    let cells = size.columns.saturating_sub(measure_text_width(&text) + 1).min(30);
    let full = (u128::from(done) * cells as u128 / u128::from(of.max(1))) as usize;
    format!("{text}{}{}", "█".repeat(full), "░".repeat(cells.saturating_sub(full)))
}

impl Observer for Dashboard {
    fn on_idle(&mut self, totals: &Totals) {
        self.totals = *totals;
    }

    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        self.since.get_or_insert(at);
        match event {
            RunEvent::Started(request) => {
                let doing = match &request.action {
                    Action::Call(call) => one_line(&call.settings.agent.name),
                    Action::Ask(_) => "waits for an answer".into(),
                    Action::Wait(time) => format!("waits for {}", humantime::format_duration(*time)),
                    _ => String::new(),
                };
                let name = one_line(&self.name(request).to_string());
                self.running.insert(request.address.clone(), Running { name, since: at, doing });
            }
            RunEvent::Finished(request, _) => drop(self.running.remove(&request.address)),
            RunEvent::Notice(notice) => match notice.note {
                Note::FanOut { done, of } if done < of => drop(self.fans.insert(notice.address.clone(), (done, of))),
                Note::FanOut { .. } => drop(self.fans.remove(&notice.address)),
                _ => {}
            },
            RunEvent::Live(LiveMessage::Tool { address, tool }) => {
                if let Some(running) = self.running.get_mut(address) {
                    running.doing = one_line(tool);
                }
            }
            RunEvent::Resumed(limits) => (self.limits, self.since, self.running) = (limits, Some(at), BTreeMap::new()),
            _ => {}
        }
    }
}
