//! Reads `HEAD` without starting git, in the common cases.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

/// Returns the commit, and the branch unless `HEAD` is detached. Returns `None` if only git can tell, because the
/// branch is not stored as gitrepository-layout(5) describes it.
pub fn head_from_files(git_dir: &Path) -> Option<(String, Option<String>)> {
    let head = read_line(&git_dir.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: refs/heads/") else {
        return is_object_id(&head).then_some((head, None));
    };
    let common = git_dir.join(read_line(&git_dir.join("commondir")).unwrap_or_default());
    let name = format!("refs/heads/{branch}");
    let commit = match fs::read_to_string(common.join(&name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => packed_ref(&common, &name)?,
        loose => loose.ok()?.trim_end().to_owned(),
    };
    is_object_id(&commit).then(|| (commit, Some(branch.into())))
}

/// Looks a reference up in `packed-refs`, where each has a line with its id, a space and its name.
fn packed_ref(common: &Path, name: &str) -> Option<String> {
    let packed = fs::read_to_string(common.join("packed-refs")).ok()?;
    let before = &packed[..packed.find(&format!(" {name}\n"))?];
    before.rsplit('\n').next().map(String::from)
}

/// Returns whether a text is a full SHA-1 or SHA-256 id.
pub fn is_object_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn read_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}
