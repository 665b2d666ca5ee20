//! Replaces the values of the environment's credentials in text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use crate::credentials::{MIN_CHARS, credentials_in};
use crate::escaped_text::{json_escaped, replace_through_escapes};
use crate::{BackendSettings, McpServer};

/// Replaces the value of each credential with `[NAME]`, and remembers which variables it has replaced. The default
/// knows no credentials.
#[derive(Default)]
pub struct Redactor {
    /// The longest comes first, because one may contain another.
    spellings: Vec<Spelling>,
    /// The variables that have been replaced, and whether a notice has said so.
    replaced: Mutex<BTreeMap<String, bool>>,
}

/// One of the forms in which the value of a variable can appear.
struct Spelling {
    variable: String,
    text: String,
}

impl Redactor {
    /// Collects the credentials from the environment of this process and from the `env` of the back ends and the MCP
    /// servers.
    pub fn of_environment<'a>(
        backends: impl Iterator<Item = &'a BackendSettings>,
        servers: impl Iterator<Item = &'a McpServer>,
    ) -> Self {
        let backends = backends.map(|settings| (&settings.key_env, &settings.env));
        let configured = Vec::from_iter(backends.chain(servers.map(|server| (&server.key_env, &server.env))));
        let is_key_env = |name: &str| configured.iter().any(|(key_env, _)| key_env.as_deref() == Some(name));
        let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let all = own.chain(configured.iter().flat_map(|&(_, env)| env.clone()));
        Self::new(all.flat_map(|(name, value)| {
            let credentials = credentials_in(&name, &value, is_key_env(&name));
            Vec::from_iter(credentials.into_iter().map(|credential| (name.clone(), credential.to_owned())))
        }))
    }

    fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut all = Vec::new();
        for (name, value) in variables {
            all.extend(spellings(value.trim()).into_iter().map(|text| Spelling { variable: name.clone(), text }));
        }
        all.sort_by_cached_key(|spelling| (Reverse(spelling.text.len()), spelling.variable.clone()));
        Self { spellings: all, replaced: Mutex::default() }
    }

    /// Returns whether there is no credential to replace.
    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// Returns each form of each credential, with the name of its variable.
    pub fn spellings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spellings.iter().map(|spelling| (&*spelling.variable, &*spelling.text))
    }

    /// Returns the name of a variable whose value the text contains.
    pub fn variable_in(&self, text: &str) -> Option<&str> {
        self.spellings.iter().find(|spelling| text.contains(&spelling.text)).map(|spelling| &*spelling.variable)
    }

    /// Replaces each credential. Do this before a text is shortened, because part of a value is not recognized.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_empty() { text.into() } else { replace_through_escapes(text, |text| self.replace(text)) }
    }

    /// Returns `None` if the text has none of the spellings.
    fn replace(&self, text: &str) -> Option<String> {
        self.variable_in(text)?;
        let mut text = text.to_owned();
        for Spelling { variable, text: secret } in &self.spellings {
            if text.contains(secret) {
                text = text.replace(secret, &format!("[{variable}]"));
                self.replaced.lock().unwrap_or_else(PoisonError::into_inner).entry(variable.clone()).or_default();
            }
        }
        Some(text)
    }

    /// Returns the names of the variables that have been replaced.
    pub fn replaced_variables(&self) -> Vec<String> {
        self.replaced.lock().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    /// Returns a sentence for each variable that has been replaced and that no earlier call has returned one for.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for (name, is_reported) in self.replaced.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            if !std::mem::replace(is_reported, true) {
                notices.push(format!("the value of `{name}` is a credential, so planc replaces it with `[{name}]`"));
            }
        }
        notices
    }
}

/// Returns the value as it is and as JSON writes it. A diff puts a mark before each line, so the long words of a value
/// with several lines are returned too.
fn spellings(value: &str) -> BTreeSet<String> {
    let escaped = json_escaped(value);
    let mut all = BTreeSet::from([value.to_owned(), escaped.replace('/', "\\/"), escaped]);
    if value.contains('\n') {
        all.extend(value.split_whitespace().filter(|word| word.chars().count() >= MIN_CHARS).map(String::from));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(variables: &[(&str, &str)]) -> Redactor {
        Redactor::new(variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn each_replaced_variable_gets_one_notice() {
        let redactor =
            redactor(&[("A", "0123456789abcdef"), ("B", "0123456789abcdef-long\n"), ("C", "fedcba9876543210")]);
        assert_eq!(redactor.redact("0123456789abcdef-long, 0123456789abcdef"), "[B], [A]");
        assert_eq!(redactor.take_notices().len(), 2);
        assert_eq!(redactor.redact("0123456789abcdef"), "[A]");
        assert_eq!(redactor.take_notices(), [""; 0]);
    }

    #[test]
    fn a_value_is_recognized_in_json_and_in_a_diff() {
        let redactor = redactor(&[("A", r#"01234"567/89abc\def"#), ("B", "begin\n0123456789ABCDEF\nend")]);
        assert_eq!(redactor.redact(r#"["01234\"567/89abc\\def", "01234\"567\/89abc\\def"]"#), r#"["[A]", "[A]"]"#);
        assert_eq!(redactor.redact("+begin\r\n+0123456789ABCDEF\r\n+end"), "+begin\r\n+[B]\r\n+end");
    }

    #[test]
    fn a_value_is_recognized_through_colours_and_unicode_escapes() {
        let redactor = redactor(&[("A", "acme_01+23&45\"é😀6789")]);
        let coloured = "\x1b[1mother\x1b[m\r\na=\x1b[1;31macme_\x1b[m\x1b[K01+23&45\"é😀6789\r\n";
        assert_eq!(redactor.redact(coloured), "\x1b[1mother\x1b[m\r\na=[A]\r\n");
        let json = r#"["acme_\u001b[m01\u002B23\u002645\u0022\u00e9\ud83d\ude006789", "\u0022\\u0026\ud83d"]"#;
        assert_eq!(redactor.redact(json), r#"["[A]", "\"\\u0026\ud83d"]"#);
        let harmless = "\x1b[1m\\u0026\x1b[m\r\n";
        assert_eq!(redactor.redact(harmless), harmless);
    }

    #[test]
    fn the_password_of_a_url_is_a_credential_under_any_name() {
        let urls =
            [("DB", "postgres://app:8f3a91c0d2e7b645@db:5432/x"), ("WEB", "https://host:80/a:0123456789abcdef@b")];
        let settings =
            BackendSettings { env: urls.map(|(name, url)| (name.into(), url.into())).into(), ..Default::default() };
        let redactor = Redactor::of_environment([&settings].into_iter(), [].into_iter());
        assert_eq!(urls.map(|(_, url)| redactor.redact(url)), ["postgres://app:[DB]@db:5432/x", urls[1].1]);
    }
}
