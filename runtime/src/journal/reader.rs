//! Reads a journal line by line, so that memory use does not grow with its size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{EarlierTexts, EndRecord, FORMAT, Header, Record, Settings, line};

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a planc journal", .0.display())]
    Foreign(PathBuf),
    #[error("{} has format {format}, and this planc reads up to format {FORMAT}: upgrade planc", path.display())]
    Newer { path: PathBuf, format: u32 },
    #[error("{} is damaged at line {line}: {why}", path.display())]
    Damaged { path: PathBuf, line: u64, why: String },
}

/// The position at which the valid part of a journal ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tail {
    pub bytes: u64,
    pub lines: u64,
    /// Whether an incompletely written line follows.
    pub torn: bool,
    /// Whether the last valid line lacks only its newline.
    pub unterminated: bool,
}

/// A journal that is being read. It may still be growing.
pub struct Journal {
    pub header: Header,
    lines: Lines,
    pub(crate) earlier_texts: EarlierTexts,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let file = File::open(path).map_err(|source| JournalError::Unreadable { path: path.into(), source })?;
        let input = BufReader::with_capacity(64 << 10, file);
        let mut lines = Lines { path: path.into(), input, line: Vec::new(), tail: Tail::default() };
        let header = lines.header()?;
        // Buffered data may be stale by the time the caller holds the run's lock.
        lines.rewind()?;
        Ok(Self { header, lines, earlier_texts: EarlierTexts::default() })
    }

    /// Returns the next record, or `None` at the end of the valid part. A later call finds what was appended since.
    pub fn next_record(&mut self) -> Result<Option<Record>, JournalError> {
        let Some(json) = self.lines.next_json()? else { return Ok(None) };
        match serde_json::from_slice(json) {
            Ok(Record::Run(_)) => Err(self.lines.damaged(0, "a second run begins here")),
            Ok(Record::Finish(mut finish)) => {
                if let Some(sent) = finish.sent_mut() {
                    let missing =
                        |number| self.lines.damaged(0, format!("its prompt refers to the missing text {number}"));
                    self.earlier_texts.resolve(sent).map_err(missing)?;
                    self.earlier_texts.add(sent);
                }
                Ok(Some(Record::Finish(finish)))
            }
            Ok(record) => Ok(Some(record)),
            Err(error) => Err(self.lines.damaged(0, error)),
        }
    }

    /// Returns the settings of the last resume, or else of the header. It parses no other line.
    pub fn latest_settings(mut self) -> Result<Settings, JournalError> {
        while let Some(json) = self.lines.next_json()? {
            if let Some(Ok(Record::Resume { settings, .. })) =
                json.starts_with(b"{\"resume\"").then(|| serde_json::from_slice(json))
            {
                self.header.settings = *settings;
            }
        }
        Ok(self.header.settings)
    }

    pub fn path(&self) -> &Path {
        &self.lines.path
    }

    /// Returns how far the journal has been read.
    pub fn tail(&self) -> Tail {
        self.lines.tail
    }
}

struct Lines {
    path: PathBuf,
    input: BufReader<File>,
    line: Vec<u8>,
    tail: Tail,
}

/// The part of the first line that no format will change.
#[derive(Deserialize)]
struct Versioned {
    run: Version,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Lines {
    fn header(&mut self) -> Result<Header, JournalError> {
        let path = self.path.clone();
        let begun = self.input.fill_buf().map_err(|source| JournalError::Unreadable { path: path.clone(), source })?;
        if !begun.strip_prefix(line::BOM).unwrap_or(begun).starts_with(b"{\"run\":") {
            return Err(JournalError::Foreign(path));
        }
        let Some(json) = self.next_json()? else { return Err(self.damaged(1, "the first line is incomplete")) };
        match serde_json::from_slice(json) {
            Ok(Record::Run(header)) if header.format <= FORMAT => Ok(*header),
            read => match (serde_json::from_slice(json), read) {
                (Ok(Versioned { run: Version { format } }), _) if format > FORMAT => {
                    Err(JournalError::Newer { path, format })
                }
                (_, Err(error)) => Err(self.damaged(0, error)),
                (_, Ok(_)) => Err(JournalError::Foreign(path)),
            },
        }
    }

    fn next_json(&mut self) -> Result<Option<&[u8]>, JournalError> {
        self.tail.torn = false;
        loop {
            self.line.clear();
            if self.input.read_until(b'\n', &mut self.line).map_err(|error| self.unreadable(error))? == 0 {
                return Ok(None);
            }
            if !self.line.trim_ascii().is_empty() {
                break;
            }
            self.consume_line();
        }
        let Some(json) = line::check(&mut self.line) else { return self.bad_line() };
        self.consume_line();
        Ok(Some(&self.line[json]))
    }

    fn consume_line(&mut self) {
        self.tail.bytes += self.line.len() as u64;
        self.tail.lines += u64::from(!self.tail.unterminated);
        self.tail.unterminated = !self.line.ends_with(b"\n");
    }

    /// Handles a line with a wrong checksum, which only the last line may have. That line is read again next time,
    /// because its writer may be about to finish it.
    fn bad_line(&mut self) -> Result<Option<&[u8]>, JournalError> {
        let at_end = self.input.fill_buf().map(<[u8]>::is_empty).map_err(|error| self.unreadable(error))?;
        if self.line.ends_with(b"\n") && !at_end {
            return Err(self.damaged(1, "its checksum does not match"));
        }
        self.tail.torn = true;
        self.rewind().map(|()| None)
    }

    /// Seeks back to the end of the last valid line.
    fn rewind(&mut self) -> Result<(), JournalError> {
        self.input.seek(SeekFrom::Start(self.tail.bytes)).map(drop).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, source: io::Error) -> JournalError {
        JournalError::Unreadable { path: self.path.clone(), source }
    }

    fn damaged(&self, lines_ahead: u64, why: impl ToString) -> JournalError {
        JournalError::Damaged { path: self.path.clone(), line: self.tail.lines + lines_ahead, why: why.to_string() }
    }
}

/// Returns the journal's last line if it is an end record, without reading the rest of the file.
pub fn last_end_record(path: &Path) -> Option<EndRecord> {
    const ENOUGH: u64 = 1024;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::End(-(ENOUGH as i64))).or_else(|_| file.rewind().map(|()| 0)).ok()?;
    let mut bytes = [0; ENOUGH as usize];
    let read = file.read(&mut bytes).ok()?;
    let last = bytes[..read].rsplit_mut(|&byte| byte == b'\n').find(|line| !line.is_empty())?;
    let json = line::check(last)?;
    match serde_json::from_slice(&last[json]) {
        Ok(Record::End(ending)) => Some(*ending),
        _ => None,
    }
}
