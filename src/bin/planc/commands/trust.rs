//! `planc trust`: approves the parts of a project that can run code.

use planc_runtime::config::{Grant, Project, TrustMode};

use crate::exit::{CliError, Exit};
use crate::output;
use crate::project::{self, ProjectFlags};

const EXAMPLES: &str = "\
Examples:
  planc trust --show      See what this project wants to run, without accepting it
  planc trust             Accept it as it is now; any change needs trust again
  planc trust --revoke    Withdraw trust";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only list what needs trust; exit with 1 if any of it has not been accepted
    #[arg(long)]
    show: bool,
    /// Withdraw trust from this project
    #[arg(long, conflicts_with = "show")]
    revoke: bool,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    if args.revoke {
        // A broken configuration must not keep a project trusted.
        let project = Project::unconfigured(project::directories()?, TrustMode::AsRecorded);
        let was_trusted = project.revoke_trust().map_err(CliError::usage)?;
        output::say(if was_trusted { "this project is no longer trusted" } else { "this project was not trusted" });
        return Ok(Exit::Done);
    }
    let project = ProjectFlags::default().open()?;
    project.pipes().map_err(|invalid| project::misconfigured(&invalid))?;
    let grants = project.grants();
    output::human(&grants.iter().map(listed).collect::<String>())?;
    if !args.show {
        project.trust(&grants).map_err(CliError::usage)?;
    }
    let (exit, verdict) = match (args.show, grants.iter().all(|grant| grant.accepted)) {
        _ if grants.is_empty() => (Exit::Done, "nothing in this project needs trust"),
        (true, false) => (Exit::Failed, "this project is not trusted as it is now; `planc trust` accepts all of this"),
        _ => (Exit::Done, "this project is trusted until any of this changes"),
    };
    output::say(verdict);
    Ok(exit)
}

fn listed(grant: &Grant) -> String {
    // Control characters are shown and not dropped, so that the user sees exactly what they accept.
    let visible = |c: char| {
        if c == '\n' {
            "\n          ".into()
        } else if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    let description: String = grant.description.chars().map(visible).collect();
    format!("{:<10}{}\n", if grant.accepted { "accepted" } else { "new" }, planc_compiler::printable(&description))
}
