//! Remembers digests of the credentials that a run had, so that a later process without them can still keep them out
//! of a report.
//!
//! The digests are keyed with a secret that stays in the store. Otherwise, anyone who is given a copy of a run's
//! directory could test guesses of a password against them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use planc_backends::{Draft, Redactor, replace_through_escapes};
use serde::{Deserialize, Serialize};

use super::error::{StoreError, cannot};
use super::run::Run;
use super::runs::Store;
use crate::git::files::if_present;
use crate::private::{private_folder, private_permissions};

const FILE: &str = "fingerprints.json";

pub(crate) struct Fingerprints {
    key: Key,
    /// The longest comes first, because one credential may contain another.
    all: BTreeSet<Fingerprint>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    length: Reverse<usize>,
    variable: String,
    /// A rolling checksum, which saves computing the digest at most positions of a text.
    checksum: u8,
    digest: String,
}

struct Key {
    secret: [u8; 32],
    /// What each byte adds to a checksum.
    weights: [u8; 256],
}

impl Fingerprints {
    pub fn read(store: &Store, run: &Run) -> Result<Self, StoreError> {
        let path = store.fingerprint_key();
        let secret = if_present(fs::read(&path)).map_err(cannot("read", &path))?;
        Ok(Self { key: Key::new(&secret.unwrap_or_default()), all: saved_in(run)? })
    }

    /// Saves the fingerprints of the redactor's credentials, and those of the run that is being resumed or forked.
    pub fn save(store: &Store, run: &Run, redactor: &Redactor, earlier: Option<&Run>) -> Result<(), StoreError> {
        let mut all = earlier.map(saved_in).transpose()?.unwrap_or_default();
        if !redactor.is_empty() {
            let path = store.fingerprint_key();
            let key = Key::read_or_create(&path).map_err(cannot("write", &path))?;
            all.extend(redactor.spellings().map(|(variable, value)| key.fingerprint(variable, value)));
        }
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
        replace_through_escapes(text, |text| self.replace(text)).into_owned()
    }

    /// Returns `None` if the text has no credential.
    fn replace(&self, original: &str) -> Option<String> {
        self.all.iter().fold(None, |replaced, fingerprint| {
            let text = replaced.as_deref().unwrap_or(original);
            let value = self.key.find(fingerprint, text);
            value.map(|value| text.replace(value, &format!("[{}]", fingerprint.variable))).or(replaced)
        })
    }
}

fn saved_in(run: &Run) -> Result<BTreeSet<Fingerprint>, StoreError> {
    let path = run.folder.join(FILE);
    let saved = fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    Ok(if_present(saved).map_err(cannot("read", &path))?.unwrap_or_default())
}

impl Key {
    fn new(material: &[u8]) -> Self {
        let mut weights = [0; 256];
        blake3::Hasher::new_derive_key("planc credential checksum").update(material).finalize_xof().fill(&mut weights);
        Self { secret: blake3::derive_key("planc credential fingerprint", material), weights }
    }

    fn read_or_create(path: &Path) -> io::Result<Self> {
        if !path.exists() {
            let mut material = [0; 32];
            getrandom::fill(&mut material)?;
            let folder = path.parent().unwrap_or(path);
            private_folder().recursive(true).create(folder)?;
            crate::git::hide_from_git(folder)?;
            match Draft::beside(path, &material, private_permissions())?.synced()?.create(path) {
                // Another run has created it in the meantime.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => created?,
            }
        }
        fs::read(path).map(|material| Self::new(&material))
    }

    fn fingerprint(&self, variable: &str, value: &str) -> Fingerprint {
        let checksum = value.bytes().map(|byte| self.weight(byte)).fold(0, u8::wrapping_add);
        Fingerprint { length: Reverse(value.len()), variable: variable.into(), checksum, digest: self.digest(value) }
    }

    fn find<'a>(&self, fingerprint: &Fingerprint, text: &'a str) -> Option<&'a str> {
        let (bytes, Reverse(length)) = (text.as_bytes(), fingerprint.length);
        let mut checksum = 0u8;
        bytes.iter().enumerate().find_map(|(last, &byte)| {
            let dropped = last.checked_sub(length).map_or(0, |before| self.weight(bytes[before]));
            checksum = checksum.wrapping_add(self.weight(byte)).wrapping_sub(dropped);
            let start = (last + 1).checked_sub(length).filter(|_| checksum == fingerprint.checksum)?;
            text.get(start..=last).filter(|window| self.digest(window) == fingerprint.digest)
        })
    }

    fn weight(&self, byte: u8) -> u8 {
        self.weights[usize::from(byte)]
    }

    fn digest(&self, value: &str) -> String {
        blake3::keyed_hash(&self.secret, value.as_bytes()).to_hex().to_string()
    }
}

#[test]
fn a_credential_is_found_at_every_position_and_nothing_else_is() {
    let values = [("SHORT", "é123456789abcdef"), ("LONG", "é123456789abcdef-more")];
    let key = Key::new(b"secret");
    let fingerprints = Fingerprints { all: values.map(|(name, value)| key.fingerprint(name, value)).into(), key };
    for (before, after) in [("", ""), ("é", ""), ("", "é"), ("é213456789abcdef ", "\n")] {
        for (name, value) in values {
            assert_eq!(fingerprints.redact(&[before, value, after].concat()), format!("{before}[{name}]{after}"));
        }
    }
}
