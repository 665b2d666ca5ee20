//! Keeps the usage that a call in flight has reported in the run's directory, so that it survives a crash of planc.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use planc_vm::{Address, Money, Usage};
use serde::{Deserialize, Serialize};

use crate::atomic_file::Draft;
use crate::price::{Price, ReportedUsage};

/// A file in the format that a custom agent command writes to `PLANC_USAGE`. It exists only once it has been written.
pub struct UsageFile(PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WrittenUsage {
    cost: Option<f64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum UsageError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("`cost` is negative")]
    NegativeCost,
}

impl UsageFile {
    /// Returns the file for the attempt that a call is making.
    pub fn of_attempt(folder: &Path, call: &Address) -> Self {
        Self(file_for_call(folder, "usage", call))
    }

    /// Returns the file for the attempts of a call that ended with a transient failure.
    pub fn of_earlier_attempts(folder: &Path, call: &Address) -> Self {
        Self(file_for_call(folder, "earlier-usage", call))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Replaces the content in one step. An error is ignored, because the usage still counts once the call has ended.
    pub fn write(&self, usage: Usage) {
        let Usage { cost, input_tokens, output_tokens, .. } = usage;
        let written = WrittenUsage {
            cost: cost.map(Money::dollars),
            input_tokens: Some(input_tokens),
            output_tokens: Some(output_tokens),
        };
        let _ = replace(&self.0, &written);
    }

    pub(crate) fn read(&self) -> Result<ReportedUsage, UsageError> {
        let text = match std::fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(ReportedUsage::default()),
            read => read?,
        };
        let written: WrittenUsage = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let cost = written.cost.map(|cost| Money::from_dollars(cost).ok_or(UsageError::NegativeCost)).transpose()?;
        let (input, output) = (written.input_tokens.unwrap_or(0), written.output_tokens.unwrap_or(0));
        Ok(ReportedUsage { input, cached: 0, output, cost })
    }

    /// Returns what a crash left in the file. A file that is missing or incomplete has no usage.
    pub(crate) fn recover(&self, price: Option<&Price>) -> Usage {
        self.read().unwrap_or_default().usage(price)
    }

    pub fn remove(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

pub(crate) fn file_for_call(folder: &Path, stem: &str, call: &Address) -> PathBuf {
    folder.join(format!("{stem}-{}.json", &blake3::hash(call.as_str().as_bytes()).to_hex()[..24]))
}

/// Replaces a file with this value as JSON, in one step.
pub(crate) fn replace(path: &Path, content: &impl Serialize) -> std::io::Result<()> {
    Draft::beside(path, &serde_json::to_vec(content)?, None)?.replace(path)
}
