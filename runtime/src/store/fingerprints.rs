//! Remembers digests of the credentials that a run had, so that a later process without them can still keep them out
//! of a report.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::{fs, io};

use planc_backends::{Draft, Redactor};
use serde::{Deserialize, Serialize};

use super::error::{StoreError, cannot};
use super::run::Run;
use crate::private::private_permissions;

const FILE: &str = "fingerprints.json";

/// A shorter value could be guessed from its digest.
const MIN_BYTES: usize = 16;

/// The longest comes first, because one credential may contain another.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Fingerprints(BTreeSet<Fingerprint>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    length: Reverse<usize>,
    variable: String,
    /// A rolling checksum, which spares the digest at most positions of a text.
    checksum: u8,
    digest: String,
}

impl Fingerprints {
    pub fn read(run: &Run) -> Result<Self, StoreError> {
        let path = run.folder.join(FILE);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            json => json.and_then(|json| Ok(serde_json::from_slice(&json)?)).map_err(cannot("read", &path)),
        }
    }

    /// Saves the fingerprints of the redactor's credentials, and those of the run that is being resumed or forked.
    pub fn save(run: &Run, redactor: &Redactor, earlier: Option<&Run>) -> Result<(), StoreError> {
        let Self(mut all) = earlier.map(Self::read).transpose()?.unwrap_or_default();
        let long = redactor.spellings().filter(|(_, value)| value.len() >= MIN_BYTES);
        all.extend(long.map(|(variable, value)| Fingerprint::of(variable, value)));
        if all.is_empty() {
            return Ok(());
        }
        // A resume fails if it cannot read the file, so the file must survive a power failure.
        let path = run.folder.join(FILE);
        let draft = Draft::beside(&path, &serde_json::to_vec(&all).unwrap_or_default(), private_permissions());
        draft.and_then(Draft::synced).and_then(|draft| draft.replace(&path)).map_err(cannot("write", &path))
    }

    /// Replaces each credential with `[NAME]`.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, fingerprint| match fingerprint.find_in(&text) {
            Some(value) => text.replace(value, &format!("[{}]", fingerprint.variable)),
            None => text,
        })
    }
}

impl Fingerprint {
    fn of(variable: &str, value: &str) -> Self {
        let (length, checksum) = (Reverse(value.len()), value.bytes().fold(0, u8::wrapping_add));
        Self { length, variable: variable.into(), checksum, digest: digest(value) }
    }

    fn find_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        let (bytes, Reverse(length)) = (text.as_bytes(), self.length);
        let mut checksum = 0u8;
        bytes.iter().enumerate().find_map(|(last, &byte)| {
            let dropped = last.checked_sub(length).map_or(0, |before| bytes[before]);
            checksum = checksum.wrapping_add(byte).wrapping_sub(dropped);
            let start = (last + 1).checked_sub(length).filter(|_| checksum == self.checksum)?;
            text.get(start..=last).filter(|window| digest(window) == self.digest)
        })
    }
}

fn digest(value: &str) -> String {
    blake3::Hash::from(blake3::derive_key("planc credential fingerprint", value.as_bytes())).to_hex().to_string()
}

#[test]
fn a_credential_is_found_at_every_position_and_nothing_else_is() {
    let values = [("SHORT", "é123456789abcdef"), ("LONG", "é123456789abcdef-more")];
    let fingerprints = Fingerprints(values.map(|(name, value)| Fingerprint::of(name, value)).into());
    for (before, after) in [("", ""), ("é", ""), ("", "é"), ("é213456789abcdef ", "\n")] {
        for (name, value) in values {
            assert_eq!(fingerprints.redact(&[before, value, after].concat()), format!("{before}[{name}]{after}"));
        }
    }
}
