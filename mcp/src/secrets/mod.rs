//! Recognising keys, tokens and passwords, so that they can be replaced before they reach the log.
//!
//! The patterns are not relive's. `secrets_scanner` bundles those of gitleaks, and `leakguard`
//! knows the commonest secrets by their prefixes alone.

mod gitleaks;
mod private;

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};
use regex::Regex;
use serde_json::Value;

pub(crate) use private::{hide_private, hide_private_within};

/// What stands in a secret's place.
pub(crate) const REPLACED: &str = "[secret]";

/// No pattern matches a shorter text.
const LEAST_BYTES: usize = 12;

/// Loads the patterns on another core, for a process that is about to need them.
pub(crate) fn load_ahead() {
    let load = || find("a text with no secret in it");
    std::thread::Builder::new().spawn(load).ok();
}

/// Replaces each secret in `text`, and says how many there were.
pub(crate) fn replace(text: &mut String) -> usize {
    let secrets = find(text);
    cut(text, &secrets);
    secrets.len()
}

/// Replaces each secret in the texts of `value`, and says how many there were.
pub(crate) fn replace_within(value: &mut Value) -> usize {
    match value {
        Value::String(text) => replace(text),
        Value::Array(items) => items.iter_mut().map(replace_within).sum(),
        Value::Object(fields) => fields
            .iter_mut()
            .map(|(name, value)| replace_in_field(name, value))
            .sum(),
        _ => 0,
    }
}

/// Some secrets are known by the name before them, as in `api_key=…`.
fn replace_in_field(name: &str, value: &mut Value) -> usize {
    let Value::String(text) = value else {
        return replace_within(value);
    };
    let start = name.len() + 1;
    let mut secrets = Vec::new();
    for found in find(&format!("{name}={text}")) {
        if found.end > start {
            secrets.push(found.start.saturating_sub(start)..found.end - start);
        }
    }
    cut(text, &secrets);
    secrets.len()
}

fn cut(text: &mut String, secrets: &[Range<usize>]) {
    if secrets.is_empty() {
        return;
    }
    let mut kept = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in secrets {
        kept.push_str(&text[copied..secret.start]);
        kept.push_str(REPLACED);
        copied = secret.end;
    }
    kept.push_str(&text[copied..]);
    *text = kept;
}

/// The places of the secrets, in order, and with none that overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    // A hook has many short texts, and need not load the patterns for them.
    if text.len() < LEAST_BYTES {
        return Vec::new();
    }
    let mut found = by_prefix(text);
    found.extend(gitleaks::find(text));
    found.extend(OTHERS.find_iter(text).map(|other| other.range()));
    found.extend(private::closed(text));
    found.sort_by_key(|secret| secret.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for secret in found {
        let secret = text.floor_char_boundary(secret.start)..text.ceil_char_boundary(secret.end);
        if secret.is_empty() || text[secret.clone()] == *REPLACED {
            continue;
        }
        match merged.last_mut() {
            Some(last) if secret.start <= last.end => last.end = last.end.max(secret.end),
            _ => merged.push(secret),
        }
    }
    merged
}

/// What neither set has: relive's own tokens, and a private key whose end was cut off.
static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
    let token = r"rlv_[0-9a-f]{64}";
    let key = r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\\n|[ \t\r\n])+[A-Za-z0-9+/=]{40,})+";
    Regex::new(&format!("{token}|{key}")).expect("the pattern is sound")
});

fn by_prefix(text: &str) -> Vec<Range<usize>> {
    static DETECTORS: LazyLock<Redactor> = LazyLock::new(|| {
        Redactor::only(&[
            Kind::AwsAccessKey,
            Kind::AzureConnectionString,
            Kind::DiscordToken,
            Kind::GitHubToken,
            Kind::GoogleApiKey,
            Kind::Jwt,
            Kind::OpenAiKey,
            Kind::SlackToken,
            Kind::StripeKey,
            Kind::TelegramToken,
            Kind::UrlCredentials,
        ])
    });
    let mut secrets = Vec::new();
    for found in DETECTORS.find(text) {
        match found.text(text).split_once(':') {
            // The user's name stays, and so does a variable that stands for the password.
            Some((user, password)) if found.kind == Kind::UrlCredentials => {
                if !password.starts_with(['$', '{', '<']) {
                    secrets.push(found.start + user.len() + 1..found.end);
                }
            }
            _ => secrets.push(found.start..found.end),
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Letters and digits that look random. No key is written out here, since scanners would take
    /// it for a leak.
    fn noise(length: usize) -> String {
        let mut random = fastrand::Rng::with_seed(length as u64);
        std::iter::repeat_with(|| random.alphanumeric())
            .take(length)
            .collect()
    }

    fn replaced(text: &str) -> String {
        let mut text = text.to_owned();
        replace(&mut text);
        text
    }

    #[test]
    fn a_key_is_replaced_and_the_text_around_it_stays() {
        let pem = format!(
            "-----BEGIN RSA PRIVATE KEY-----\n{}\n{}",
            noise(64),
            noise(60)
        );
        for key in [
            format!("ghp_{}", noise(36)),
            format!("glpat-{}", noise(20)),
            format!("npm_{}", noise(36)),
            format!("sk-ant-api03-{}AA", noise(93)),
            format!("sk-proj-{}", noise(48)),
            format!("AKIA{}", noise(16).to_uppercase()),
            format!("xoxb-1234567890-1234567890123-{}", noise(24)),
            format!("{pem}\n-----END RSA PRIVATE KEY-----"),
            crate::names::fresh_token(),
        ] {
            assert_eq!(
                replaced(&format!("Größe: {key} é, {key}\n")),
                "Größe: [secret] é, [secret]\n"
            );
        }
        assert_eq!(
            replaced(&format!("cut off: {pem} é")),
            "cut off: [secret] é"
        );
        for name in [
            "DB_PASSWORD",
            "GITHUB_CLIENT_SECRET",
            "admin_token",
            "service.api_key",
        ] {
            let line = format!("export {name}={}", noise(24));
            assert_eq!(replaced(&line), format!("export {name}=[secret]"));
        }
        assert_eq!(
            replaced("psql postgresql://app:hunter2@db/shop"),
            "psql postgresql://app:[secret]@db/shop"
        );

        let mut input = json!({"headers": [{"api_key": noise(32)}], "path": "src/main.rs"});
        assert_eq!(replace_within(&mut input), 1);
        assert_eq!(
            input,
            json!({"headers": [{"api_key": "[secret]"}], "path": "src/main.rs"})
        );
    }

    #[test]
    fn what_only_looks_like_a_key_stays() {
        for text in [
            "commit 3f786850e387550fdab836ed7e6dc881de23001b (HEAD -> main)",
            "session 0f8fad5b-d9cb-469f-a165-70867728950e, toolu_01A09q90qw90lq917835lq9",
            "let token = request.headers().get(\"authorization\");",
            "DB_PASSWORD=example-password-1234",
            "git switch task-management-overview-for-the-second-quarter",
            "DATABASE_URL=postgresql://app:${DB_PASSWORD}@db/shop",
            "postgresql://app:[secret]@db/shop and API_KEY=[secret]",
        ] {
            assert_eq!(replace(&mut text.to_owned()), 0, "{}", replaced(text));
        }
    }
}
