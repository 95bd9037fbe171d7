//! A PostgreSQL URL, with its password kept apart.

use std::path::PathBuf;
use std::{env, fs};

use percent_encoding::percent_decode_str;
use relive_projections::{Error, Result};
use sha2::{Digest, Sha256};
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};

use crate::limits::CONNECT_PATIENCE;
use crate::tls::Trust;

#[derive(Clone)]
pub(super) struct Address {
    /// The URL without its password.
    pub(super) public: String,
    password: Option<String>,
    config: Config,
    pub(super) trust: Trust,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    /// No error quotes the URL, since a part of it that is misread may be the password.
    pub(super) fn parse(url: &str) -> Result<Self> {
        let wrong = |cause: &str| {
            let hint = "give postgresql://USER@HOST:PORT,HOST:PORT/DATABASE?sslmode=verify-full, with special characters percent-encoded";
            Error::invalid(format!("the PostgreSQL URL cannot be used: {cause}"), hint)
        };
        let rest = ["postgresql://", "postgres://"].iter().find_map(|scheme| url.trim().strip_prefix(scheme));
        let rest = rest.ok_or_else(|| wrong("it does not start with postgresql://"))?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, place) = place.rsplit_once('@').unwrap_or(("", place));
        let (user, mut password) = login.split_once(':').map_or((login, None), |(user, it)| (user, Some(decoded(it))));
        let (mut kept, mut passed, mut mode, mut roots) = (Vec::new(), Vec::new(), "prefer", None);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').ok_or_else(|| wrong("a parameter has no value"))? {
                ("password", value) => password = Some(decoded(value)),
                ("sslmode", value) => mode = value,
                ("sslrootcert", value) => roots = Some(decoded(value)),
                _ => passed.push(pair),
            }
            kept.extend((pair.starts_with("sslmode=") || passed.last() == Some(&pair)).then(|| pair.to_owned()));
        }
        let verifies = mode.starts_with("verify-") || (roots.is_some() && mode != "prefer");
        let roots = roots
            .filter(|it| it != "system")
            .map(std::path::absolute)
            .transpose()
            .map_err(|_| wrong("sslrootcert is empty"))?;
        kept.extend(
            roots
                .iter()
                .map(|path| format!("sslrootcert={}", path.to_string_lossy().replace('%', "%25").replace('&', "%26"))),
        );
        kept.extend((verifies && roots.is_none() && !mode.starts_with("verify-")).then(|| "sslrootcert=system".into()));
        let with = |query: String| {
            format!(
                "postgresql://{user}{}{place}{}{query}",
                if user.is_empty() { "" } else { "@" },
                if query.is_empty() { "" } else { "?" }
            )
        };
        let mut config: Config =
            with(passed.join("&")).parse().map_err(|_| wrong("a host, a port or a parameter is not understood"))?;
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err(wrong("sslmode is none of disable, prefer, require, verify-ca and verify-full")),
        });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).application_name("relive");
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_PATIENCE / 2);
        }
        // As PostgreSQL's own clients read it: `prefer` and `require` encrypt, and the others also check who answers.
        let trust = match roots {
            _ if !verifies => Trust::Anyone,
            Some(file) => Trust::File { file, checks_name: mode == "verify-full" },
            None => Trust::System,
        };
        Ok(Self { public: with(kept.join("&")), password, config, trust })
    }

    fn password_file(&self) -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("relive/postgresql").join(hex::encode(&Sha256::digest(&self.public)[..8])))
    }

    /// Saves a password that the URL had, for this user alone, outside every store.
    pub(super) fn keep_password(&self) -> Result<()> {
        let Some(password) = &self.password else { return Ok(()) };
        let path = self
            .password_file()
            .ok_or_else(|| Error::not_found("there is no folder for settings", "set HOME, or use PGPASSWORD"))?;
        crate::place::save_privately(&path, password.as_bytes())
    }

    /// With the URL's password, else `PGPASSWORD`, else the one that was saved.
    pub(super) fn config(&self) -> Config {
        let saved = || fs::read_to_string(self.password_file()?).ok();
        let (mut config, password) =
            (self.config.clone(), self.password.clone().or_else(|| env::var("PGPASSWORD").ok()).or_else(saved));
        password.map(|password| config.password(password));
        config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_out_wherever_it_stands() {
        for (url, password) in
            [("u:p@ss%2F@a:1,b/db?sslmode=require", "p@ss/"), ("u@a:1,b/db?password=x%26y&sslmode=require", "x&y")]
        {
            let address = Address::parse(&format!("postgres://{url}")).unwrap();
            assert_eq!(
                (&*address.public, address.password.as_deref()),
                ("postgresql://u@a:1,b/db?sslmode=require", Some(password))
            );
        }
        assert!(!Address::parse("postgres://u:hun?ter@a/db").err().unwrap().to_string().contains("hun"));
    }
}
