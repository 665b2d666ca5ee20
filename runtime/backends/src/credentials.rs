//! Decides which parts of an environment variable are credentials.

use std::path::Path;

/// A shorter value is too likely to be an ordinary word, such as `ollama`.
pub(crate) const MIN_CHARS: usize = 16;

/// A password can be this short, if it does not resemble a word.
const MIN_PASSWORD_CHARS: usize = 8;

/// A name with one of these words holds a credential if its value looks random, as that of `SECRET_KEY_BASE` does.
const NAME_WORDS: [&str; 8] = ["TOKEN", "KEY", "APIKEY", "SECRET", "PASSWORD", "PWD", "AUTH", "WEBHOOK"];

/// A name that ends in one of these words only refers to a credential.
const REFERENCE_WORDS: [&str; 9] = ["ID", "NAME", "ARN", "FILE", "PATH", "DIR", "SOCK", "DOMAIN", "FINGERPRINT"];

const NAME_SUFFIXES: [&str; 12] = [
    "TOKEN",
    "_KEY",
    "APIKEY",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "_PASS",
    "MYSQL_PWD",
    "_PAT",
    "CREDENTIALS",
    "TOKEN_BEDROCK",
];

/// The phrases that mark a value as a placeholder, if the value consists only of words.
const PLACEHOLDER_PHRASES: [&str; 15] = [
    "your",
    "key here",
    "token here",
    "goes here",
    "placeholder",
    "dummy",
    "example",
    "changeme",
    "change me",
    "replace me",
    "no key",
    "no api key",
    "not needed",
    "not required",
    "not used",
];

/// Returns the parts of a variable's value that are credentials.
pub(crate) fn credentials_in<'a>(name: &str, value: &'a str, is_key_env: bool) -> Vec<&'a str> {
    let value = value.trim();
    let is_named = is_key_env || is_credential_name(name);
    let whole = (is_named || suggests_credential(name, value)).then_some(value);
    let long = whole.into_iter().chain(embedded_credentials(value)).filter(|part| is_secret(name, part));
    let is_password = is_named && may_be_short(name);
    let settings = credential_settings(value).filter(|(key, _)| may_be_short(key)).map(|(_, part)| part);
    // A password that is also the name of the user or of the database appears in ordinary text, as `e2e_tests` does.
    let in_url = credential_in_url(value).filter(|password| !value.contains(&format!("/{password}")));
    let passwords = is_password.then_some(value).into_iter().chain(in_url).chain(settings);
    long.chain(passwords.filter(|part| is_short_password(part))).collect()
}

/// Many names that end in `_KEY` have short values that are no secret, such as the key of a cache.
fn may_be_short(name: &str) -> bool {
    !name.to_ascii_uppercase().ends_with("_KEY")
}

/// Returns whether a variable has, or may have, a credential in its value.
pub(crate) fn may_hold_credential(name: &str, value: &str) -> bool {
    is_credential_name(name) || suggests_credential(name, value) || embedded_credentials(value).next().is_some()
}

/// Returns whether a name mentions a credential anywhere, and the value looks like one.
fn suggests_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_address = value.starts_with('/') || (value.contains("://") && !name.contains("WEBHOOK"));
    name.split('_').any(|word| NAME_WORDS.contains(&word))
        && !name.rsplit('_').next().is_some_and(|last| REFERENCE_WORDS.contains(&last))
        && !is_address
        && looks_random(value)
}

/// Returns whether a text has a long run of characters in which letters and digits, or the two cases, alternate.
fn looks_random(text: &str) -> bool {
    let class = |c: char| (c.is_ascii_digit(), c.is_ascii_uppercase());
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|run| run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit()) && changes(run, class) >= 4)
}

/// A word with a number at its end, such as `password123`, is too likely to appear in other text.
fn is_short_password(value: &str) -> bool {
    let class = |c: char| (c.is_alphabetic() || "-_./ ".contains(c), c.is_ascii_digit());
    let is_placeholder = value.starts_with(['<', '$', '/']);
    (MIN_PASSWORD_CHARS..MIN_CHARS).contains(&value.chars().count())
        && value.contains(char::is_alphabetic)
        && changes(value, class) >= 2
        && !is_placeholder
}

/// Counts the neighbouring characters that belong to different classes.
fn changes<T: PartialEq>(text: &str, class: impl Fn(char) -> T) -> usize {
    text.chars().zip(text.chars().skip(1)).filter(|&(one, next)| class(one) != class(next)).count()
}

fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    NAME_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// Returns the credentials in a URL, and those in a connection string such as `Server=db;Password=secret`.
fn embedded_credentials(value: &str) -> impl Iterator<Item = &str> {
    credential_in_url(value).into_iter().chain(credential_settings(value).map(|(_, part)| part))
}

/// Returns the key and the value of each setting in a connection string that holds a credential.
fn credential_settings(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let settings = value.split([';', '&', '?', ' ']).filter_map(|setting| setting.split_once('='));
    // A value with several lines is a script or a message, such as an exported shell function.
    let is_one_line = !value.trim().contains('\n');
    let settings = settings.filter(move |(key, part)| {
        // ODBC calls the password `Pwd`, which is also the shell's name for the working directory.
        let is_pwd = key.eq_ignore_ascii_case("Pwd") && !part.starts_with('/');
        is_one_line && (is_credential_name(key) || key.eq_ignore_ascii_case("AccountKey") || is_pwd)
    });
    settings.map(|(key, part)| (key, part.trim_matches(['"', '\'']))).filter(|(_, part)| !part.starts_with('$'))
}

/// Returns the password of `postgres://user:password@host/name`, or the token of `https://token@host`.
fn credential_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split(['/', '?', '#', ' ']).next()?;
    let user = authority.rsplit_once('@')?.0;
    user.split_once(':').map(|(_, password)| password).or(looks_random(user).then_some(user))
}

fn is_secret(name: &str, value: &str) -> bool {
    // A variable such as `SSH_KEY` often holds the path of the key and not the key.
    let is_path = || Path::new(value).is_absolute() && Path::new(value).exists();
    value.chars().count() >= MIN_CHARS && !name.contains(value) && !is_placeholder(value) && !is_path()
}

/// Returns whether a value only stands in for a credential, as `your-api-key-here` and `sk-xxxxxxxxxxxxxxxx` do.
fn is_placeholder(value: &str) -> bool {
    let is_enclosed = |open: &str, close: &str| value.starts_with(open) && value.ends_with(close);
    let value = value.to_lowercase();
    let words: Vec<_> = value.split([' ', '-', '_', '.', '<', '>', '$', '{', '}']).collect();
    let is_filler = |word: &str| word.len() >= 4 && ['x', '0', '*'].iter().any(|&c| word.chars().all(|had| had == c));
    let is_plain = |word: &str| word.len() < MIN_CHARS && word.chars().all(|c| c.is_ascii_alphabetic());
    let sentence = format!(" {} ", words.join(" "));
    let is_marked = is_enclosed("<", ">")
        || is_enclosed("${", "}")
        || words.iter().any(|word| is_filler(word))
        || PLACEHOLDER_PHRASES.iter().any(|phrase| sentence.contains(&format!(" {phrase} ")));
    is_marked && words.iter().all(|word| is_plain(word) || is_filler(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_values_placeholders_and_paths_are_not_secrets() {
        let harmless = [
            "ollama",
            "0123456789abcde",
            "your-api-key-here",
            "YOUR_GITHUB_ACCESS_TOKEN",
            "sk-no-key-required",
            "sk-xxxxxxxxxxxxxxxxxxxxxxxx",
            "<paste the token>",
            "${SOME_OTHER_VARIABLE}",
            "SOME_SERVICE_API_KEY",
            env!("CARGO_MANIFEST_DIR"),
        ];
        for value in harmless {
            assert!(!is_secret("SOME_SERVICE_API_KEY", value), "{value}");
        }
        let secret = [
            "0123456789abcdef",
            "green-table-river-stone",
            "your-8f3a91c0d2e7b645",
            "xxxx-qzkvbnwerplmstuv",
            "/8f3a/91c0d2e7b645",
        ];
        for value in secret {
            assert!(is_secret("SOME_SERVICE_API_KEY", value), "{value}");
        }
    }

    #[test]
    fn short_passwords_and_random_values_under_other_names_are_credentials() {
        const RANDOM: &str = "8f3a91c0d2e7b6458f3a";
        let whole = [
            ("DB_PASSWORD", "Xk9#mq2Lp!7z"),
            ("SECRET_KEY_BASE", RANDOM),
            ("API_TOKEN_PROD", RANDOM),
            ("ORACLE_PWD", RANDOM),
            ("MYSQL_PWD", "Xk9#mq2Lp!7z"),
            ("SLACK_WEBHOOK_URL", "https://hooks.example.com/T1/8f3a91c0d2e7b645"),
        ];
        for (name, value) in whole {
            assert_eq!(credentials_in(name, value, false), [value]);
        }
        let parts = [
            ("postgres://app:s3cr3tPw9@db/x", "s3cr3tPw9"),
            ("https://8f3a91c0d2e7b6458f3a@example.com/x", RANDOM),
            ("Server=db;Password=8f3a91c0d2e7b6458f3a;", RANDOM),
            ("redis://:s3cr3tPw9@one,redis://:s3cr3tPw9@two", "s3cr3tPw9"),
            ("Server=db;Uid=sa;Pwd=s3cr3tPw9", "s3cr3tPw9"),
        ];
        for (value, part) in parts {
            assert_eq!(credentials_in("TARGET", value, false), [part]);
        }
        let harmless = [
            ("DB_PASSWORD", "password123"),
            ("DB", "postgres://postgres:postgres@db/x"),
            ("DB", "postgres://e2e_tests:e2e_tests@db/x"),
            ("CACHE_KEY", "v1-x64-gnu"),
            ("BUILD_FLAGS", "-q cache_key=v1-x64-gnu PWD=/builds/project/checkout"),
            ("AWS_ACCESS_KEY_ID", RANDOM),
            ("SSH_AUTH_SOCK", "/tmp/ssh-8f3a91c0d2e7b645/agent"),
            ("TOKEN_ENDPOINT", "https://example.com/8f3a91c0d2e7b645/token"),
            ("AUTH_METHOD", "client_credentials_with_jwt"),
            ("GIT_COMMIT", RANDOM),
            ("npm_lifecycle_script", "deploy --token=\"$DEPLOY_TOKEN_FOR_STAGING\""),
            ("PR_BODY", "Read it with\n token=request.headers.authorization"),
        ];
        for (name, value) in harmless {
            assert_eq!(credentials_in(name, value, false), [""; 0], "{name}");
        }
    }

    #[test]
    fn names_are_recognized_in_any_letter_case() {
        assert!(
            ["GH_TOKEN", "npm_token", "STRIPE_KEY", "JWT_SECRET", "PGPASSWORD"].into_iter().all(is_credential_name)
        );
        assert!(!["PATH", "MONKEY", "TOKEN_FILE", "MAX_TOKENS"].into_iter().any(is_credential_name));
    }
}
