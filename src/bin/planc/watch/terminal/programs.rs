//! Starts the user's own pager and editor.

use std::io::{self, Seek, Write};
use std::path::Path;

use console::{Term, measure_text_width};
use tokio::process::Command;

use super::foreground::Tty;

/// The rows that must stay free below a question for its actions and its prompt.
const PROMPT_ROWS: usize = 4;

/// Shows a text that is safe to print in the pager, if it does not fit on the screen. Returns whether it did.
pub async fn page_if_long(tty: &Tty, text: &str) -> bool {
    let size = Term::stderr().size_checked().or_else(|| Term::stdout().size_checked());
    let (rows, columns) = size.unwrap_or((24, 80));
    let needed: usize = text.lines().map(|line| measure_text_width(line).div_ceil(columns.into()).max(1)).sum();
    needed + PROMPT_ROWS > rows.into() && page(tty, text).await.unwrap_or(false)
}

async fn page(tty: &Tty, text: &str) -> io::Result<bool> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    let mut pager = command(&std::env::var("PAGER").unwrap_or_else(|_| "less".into()))?;
    Ok(tty.run(&mut pager, Some(file)).await?.success())
}

/// Lets the person edit a file. It is an error if the editor does not succeed, as after `:cq` in vi.
pub async fn edit(tty: &Tty, file: &Path) -> io::Result<()> {
    let chosen = ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|line| !line.is_empty()));
    let line = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let status = async { tty.run(command(&line)?.arg(file), None).await }.await;
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("`{line}` ended with {status}"))),
        Err(error) => Err(io::Error::other(format!("`{line}` cannot run: {error}"))),
    }
}

/// Splits a line such as `code --wait` into words. No shell stands in between, so a signal reaches the program itself.
fn command(line: &str) -> io::Result<Command> {
    let words = if Path::new(line).is_file() { vec![line.into()] } else { shlex::split(line).unwrap_or_default() };
    let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("it names no program"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}
