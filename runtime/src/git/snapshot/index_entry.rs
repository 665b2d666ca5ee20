//! Parses the entries of a git index.

/// An entry as `git ls-files -s` prints it with `-t` or `-v`: `TAG MODE ID STAGE`, a tab and a path.
pub struct IndexEntry<'a> {
    pub tag: &'a str,
    pub mode: &'a str,
    pub id: &'a str,
    pub path: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    pub fn parse(entry: &'a [u8]) -> Option<Self> {
        let (head, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
        let mut words = str::from_utf8(head).ok()?.split(' ');
        Some(Self { tag: words.next()?, mode: words.next()?, id: words.next()?, path: &path[1..] })
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}
