//! Implements `save`, which writes one new file. It never overwrites a file or writes outside its directory.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use planc_backends::Draft;

use crate::git::error::{Result, WithPath};
use crate::git::files::{self, name_for};

/// The saves of one run.
pub(super) struct Saves {
    /// The directory that records the file name assigned to each request, so that a repeated request writes no second
    /// file.
    records: PathBuf,
    run_id: String,
    /// For each base name, the highest numeric suffix that is known to be taken.
    taken: HashMap<String, u64>,
}

impl Saves {
    pub fn new(run_folder: &Path, run_id: &str) -> Self {
        Self { records: run_folder.join("saves"), run_id: run_id.into(), taken: HashMap::new() }
    }

    /// Writes `text` to a new file in `folder`, and returns the file's name.
    pub fn save(&mut self, address: &str, folder: &Path, stem: &str, text: &str) -> Result<String> {
        fs::create_dir_all(folder).at(folder)?;
        let record = self.records.join(name_for(address));
        let name = match files::read_record(&record)? {
            Some(name) => name,
            None => {
                let name = self.reserve(folder, stem)?;
                files::write_record(&record, &name)?;
                name
            }
        };
        let (path, temp_file) = (folder.join(&name), folder.join(format!(".{name}.part")));
        files::remove(&temp_file)?;
        if path.symlink_metadata().is_err() {
            let text = [text, if text.ends_with('\n') { "" } else { "\n" }].concat();
            Draft::named(&temp_file, text.as_bytes(), None).and_then(|draft| draft.create(&path)).at(&path)?;
        }
        Ok(name)
    }

    /// Reserves a name that is unused both in the directory and by the run's other saves. Saves from different
    /// worktrees end up in one directory after they are merged.
    fn reserve(&mut self, folder: &Path, stem: &str) -> Result<String> {
        let plain = |letter: char| if letter.is_alphanumeric() || letter == '_' { letter } else { '-' };
        let stem: String = stem.chars().take(48).map(plain).collect();
        let first = format!("{}-{}-{}", jiff::ZonedDateTime::now().date(), stem.trim_matches('-'), self.run_id);
        let number = self.taken.entry(first.clone()).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 { format!("{first}.md") } else { format!("{first}-{number}.md") };
            let reservation = self.records.join(&name);
            if !reservation.exists() && folder.join(&name).symlink_metadata().is_err() {
                return files::replace(&reservation, "").map(|()| name);
            }
        }
    }
}

/// Returns whether a relative path stays inside `dir`. In a cloned repository, any component may be a symlink.
pub fn stays_inside(dir: &Path, folder: &Path) -> bool {
    let full = dir.join(folder);
    let existing = full.ancestors().find(|path| path.symlink_metadata().is_ok());
    let resolved = existing.and_then(|path| path.canonicalize().ok()).zip(dir.canonicalize().ok());
    !folder.components().any(|part| part == Component::ParentDir)
        && resolved.is_some_and(|(folder, dir)| folder.starts_with(dir))
}
