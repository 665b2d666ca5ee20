//! Recognizes text that looks like a credential.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

/// The least number of key characters that must follow a prefix.
const MIN_KEY_LENGTH: usize = 16;
/// In a text of more bytes than this, searching for every prefix is faster than measuring every word.
const LONG_TEXT: usize = 1024;
/// The least length of a line of a private key, except for its last.
const MIN_PEM_LINE_LENGTH: usize = 40;
/// How far a private key may reach from its header or its footer, if a text has only one of them.
const MAX_PEM_LENGTH: usize = 8192;

const PREFIXES: [(&str, &[&str]); 10] = [
    ("an API key", &["sk-", "sk_live_", "rk_live_", "xai-", "gsk_"]),
    ("an AWS access key", &["AKIA", "ASIA"]),
    ("a bearer token", &["Bearer "]),
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"]),
    ("a GitLab token", &["glpat-"]),
    ("a Google API key", &["AIza"]),
    ("a Hugging Face token", &["hf_"]),
    ("an npm token", &["npm_"]),
    ("a PyPI token", &["pypi-AgE"]),
    ("a Slack token", &["xoxb-", "xoxp-", "xapp-"]),
];

/// These also begin names such as `npm_package_devDependencies`, but their keys have only letters and digits.
const PREFIXES_OF_NAMES: [&str; 3] = ["ASIA", "hf_", "npm_"];

/// Returns a text with a `*` for each byte of a secret.
///
/// Of a private key, only the lines of Base64 are masked. Otherwise, a header and a footer could hide whatever an agent
/// puts between them, such as the other files of a diff.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    if text.len() < MIN_KEY_LENGTH {
        return masked;
    }
    for (start, end) in all_keys(text).map(|(range, _)| range).chain(private_key_lines(text)) {
        masked.to_mut().replace_range(start..end, &"*".repeat(end - start));
    }
    masked
}

/// Returns the secrets in a text, sorted and without overlaps, each with a description.
pub(crate) fn find_secrets(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let mut found: Vec<_> = all_keys(text).chain(private_keys(text).map(|range| (range, "a private key"))).collect();
    found.sort_unstable();
    found.dedup_by(|((start, end), _), ((_, kept), _)| {
        let overlaps = start < kept;
        *kept = if overlaps { *end.max(kept) } else { *kept };
        overlaps
    });
    found.into_iter().map(|((start, end), description)| (start..end, description)).collect()
}

fn all_keys(text: &str) -> impl Iterator<Item = ((usize, usize), &'static str)> {
    // Most short texts have no word as long as a key, which spares them a search for each prefix.
    let mut words = text.as_bytes().split(|&byte| !is_token_char(byte.into()));
    let may_have_key = text.len() > LONG_TEXT || words.any(|word| word.len() >= MIN_KEY_LENGTH);
    let kinds: &[_] = if may_have_key { &PREFIXES } else { &[] };
    kinds.iter().flat_map(move |&(description, prefixes)| {
        prefixes.iter().flat_map(move |prefix| keys(text, prefix)).map(move |range| (range, description))
    })
}

fn is_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_token_char(c: char) -> bool {
    is_key_char(c) || matches!(c, '.' | '/' | '+' | '=' | '~')
}

/// Returns whether a new word begins after a text. It does so after an escape such as `\n` or `%3D`, after a colour
/// code, and after the `-` with which a diff marks a removed line.
fn is_word_boundary(before: &str) -> bool {
    let is_line_start = |text: &str| text.is_empty() || text.ends_with('\n') || text.ends_with("\\n");
    let colour = before.strip_suffix(['m', 'K']).map(|rest| rest.trim_end_matches(|c| matches!(c, '0'..='9' | ';')));
    !before.ends_with(|c: char| c.is_alphanumeric() || is_key_char(c))
        || ["\\n", "\\t", "\\r", "%20", "%3A", "%3D"].iter().any(|escape| before.ends_with(escape))
        || colour.is_some_and(|rest| rest.ends_with('['))
        || before.strip_suffix('-').is_some_and(is_line_start)
}

fn keys<'a>(text: &'a str, prefix: &'static str) -> impl Iterator<Item = (usize, usize)> + 'a {
    let mut covered = 0;
    memmem::find_iter(text.as_bytes(), prefix).filter_map(move |start| {
        let (before, rest) = (&text[..start], &text[start + prefix.len()..]);
        if start < covered || !is_word_boundary(before) {
            return None;
        }
        let run = |allowed: &dyn Fn(char) -> bool| {
            rest[..rest.find(|c| !allowed(c)).unwrap_or(rest.len())].trim_end_matches('.')
        };
        // A token may contain dots and slashes, but so may "Bearer authentication/authorization", so it needs a digit.
        let (plain, wide) = (run(&is_key_char), run(&is_token_char));
        let is_token = prefix.ends_with(' ') && wide.contains(|c: char| c.is_ascii_digit());
        let key = match PREFIXES_OF_NAMES.contains(&prefix) {
            true => run(&|c| c.is_ascii_alphanumeric()),
            false if is_token => wide,
            false => plain,
        };
        covered = start + prefix.len() + wide.len();
        let first = if prefix.ends_with(' ') { start + prefix.len() } else { start };
        (key.len() >= MIN_KEY_LENGTH && !is_placeholder(key)).then_some((first, covered))
    })
}

/// Returns whether the text after a prefix is a name, a placeholder or an example, and not a random key.
fn is_placeholder(key: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_one_case = letters.bytes().all(|byte| byte.is_ascii_uppercase())
            || letters.bytes().enumerate().all(|(at, byte)| at == 0 || byte.is_ascii_lowercase());
        has_one_case && letters.len() < MIN_KEY_LENGTH && part.len() - letters.len() <= 4
    };
    let is_filler = |part: &str| part.as_bytes().windows(2).all(|pair| pair[0] == pair[1]);
    // The keys in the documentation of AWS end in `EXAMPLE`.
    key.ends_with("EXAMPLE")
        || key.to_ascii_lowercase().contains("xxxxxxxx")
        || key.split(['-', '_', '.', '/']).all(|part| is_word(part) || is_filler(part))
}

/// Returns each PEM header and footer of a private key: whether it is a header, its start and its end.
fn private_key_marks(text: &str) -> impl Iterator<Item = (bool, usize, usize)> {
    const TAIL: &str = "PRIVATE KEY";
    memmem::find_iter(text.as_bytes(), TAIL).filter_map(|at| {
        let end = at + TAIL.len() + text[at + TAIL.len()..].strip_prefix(" BLOCK").map_or(0, |_| 6);
        // The dashes are tested first, so that a long text in capitals is not searched backwards again and again.
        text[end..].strip_prefix("-----")?;
        let label = text[..at].trim_end_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
        let start = label.strip_suffix("-----")?.len();
        Some((text[label.len()..].starts_with("BEGIN"), start, end + 5))
    })
}

/// Returns the lines of Base64 after each header, and before each footer whose header has been cut off.
fn private_key_lines(text: &str) -> Vec<(usize, usize)> {
    let (mut marks, mut lines, mut previous_end) = (private_key_marks(text).peekable(), Vec::new(), 0);
    while let Some((is_header, start, end)) = marks.next() {
        let body = match (is_header, marks.next_if(|(begins, ..)| is_header && !begins)) {
            (_, Some((_, footer, _))) => end..footer,
            (true, None) => end..marks.peek().map_or(text.len(), |(_, next, _)| *next).min(end + MAX_PEM_LENGTH),
            (false, None) => start.saturating_sub(MAX_PEM_LENGTH).max(previous_end)..start,
        };
        previous_end = end.max(body.end);
        lines.extend(base64_lines(text.as_bytes(), body));
    }
    lines
}

/// Returns the long runs of Base64 in a part of a text, and the run after each, which is the last line of a key.
fn base64_lines(text: &[u8], part: Range<usize>) -> Vec<(usize, usize)> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let (mut lines, mut start, mut follows_long_line) = (Vec::new(), part.start, false);
    for run in text.get(part).unwrap_or_default().split(|byte| !is_base64(byte)) {
        // The `+` of an added line stays, and the letter of an escape such as `\r` is no line.
        let (marks, end) = (usize::from(run.starts_with(b"+")), start + run.len());
        if run.len() - marks > 1 {
            let is_long = run.len() >= MIN_PEM_LINE_LENGTH;
            lines.extend((is_long || follows_long_line).then_some((start + marks, end)));
            follows_long_line = is_long;
        }
        start = end + 1;
    }
    lines
}

/// Returns the range from each PEM header to its footer, or to the end of its Base64 text if it has no footer.
fn private_keys(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut marks = private_key_marks(text).peekable();
    std::iter::from_fn(move || {
        let (_, start, end) = marks.find(|(begins, ..)| *begins)?;
        let body = || {
            end + text[end..]
                .find(|c: char| !c.is_ascii_alphanumeric() && !"+/=\\\r\n".contains(c))
                .unwrap_or(text.len() - end)
        };
        Some((start, marks.next_if(|(begins, ..)| !begins).map_or_else(body, |(.., end)| end)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";

    #[test]
    fn a_key_is_masked_wherever_a_word_begins() {
        for prefix in PREFIXES.iter().flat_map(|(_, prefixes)| *prefixes) {
            for before in ["", "é=", "-", "a\n-", r"a\n-", r"a\n", "\x1b[1;32m", r"\u001b[0m", "token%3D", "//user:"] {
                let masked = mask_secrets(&format!("{before}{prefix}{KEY}@é")).into_owned();
                assert!(masked.starts_with(before) && masked.ends_with(&("*".repeat(KEY.len()) + "@é")), "{masked}");
            }
        }
    }

    #[test]
    fn names_are_not_masked() {
        let text = "npm_package_devDependencies_typescript hf_hub_downloadUrlTemplate ASIA_PACIFIC_SouthEast2 \
                    task-Ab3dE6gH9jK2mN5pQ8sT";
        assert_eq!(mask_secrets(text), text);
    }

    #[test]
    fn a_long_text_in_capitals_takes_linear_time() {
        let text = "PRIVATE KEY ".repeat(200_000);
        assert!(mask_secrets(&text) == text);
    }

    #[test]
    fn a_private_key_loses_its_lines_and_nothing_else() {
        let [header, footer] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        let (line, stars) = (KEY.repeat(2), "*".repeat(2 * KEY.len()));
        let texts = |line: &str, last: &str| {
            [
                format!("+{header}\r\n+{line}\r\n+{last}\r\n+{footer}\n+code()"),
                format!("  {header}\n  Proc-Type: 4,ENCRYPTED\n\n  {line}\n  {last}"),
                format!("é\n{line}\n{last}\n{footer}"),
                format!("+A = '{header}'\ndiff --git a/b.py b/b.py\n+code()\n+Z = '{footer}'"),
                format!("{header}{}", &footer[5..]),
            ]
        };
        assert_eq!(texts(&line, "Q7r8==").map(|text| mask_secrets(&text).into_owned()), texts(&stars, "******"));
    }
}
