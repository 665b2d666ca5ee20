//! `planc list`: lists the plans that can be run by name.

use planc_runtime::backend_registry;
use planc_tools::display::plan_list;

use crate::exit::{CliError, Exit};
use crate::output::{self, Format};
use crate::project::ProjectFlags;

const EXAMPLES: &str = "\
Examples:
  planc list                             The built-in plans, the project's, your own and those of libraries
  planc list --format json               The same for a script
  planc compile review --emit summary    More about one of them";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let project = args.project.open()?;
    match args.format {
        Format::Human => output::human(&plan_list::text(&project))?,
        Format::Json => output::json(&plan_list::json_lines(&project))?,
    }
    // Nearly every plan needs a back end, so a missing one is reported once.
    if let Err(why) = backend_registry(&project, None, None).default_backend() {
        output::say(format_args!("note: {why}"));
    }
    Ok(Exit::Done)
}
