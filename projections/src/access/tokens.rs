//! Named tokens. The log holds a hash of each, and never the token.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::check_name;
use crate::event::{Kind, Stored};
use crate::limits::MAX_NAME_BYTES;
use crate::store::{Projection, Slot, Slots};
use crate::text::{did_you_mean, quote};
use crate::{Error, Result, Seq, View};

/// A token as it stands after one event. This is format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// The user in the audit of whoever holds it.
    pub name: String,
    /// Its SHA-256, in hex. A token is too long to guess, so this needs no salt.
    hash: String,
    /// Whether its writes are refused.
    pub read_only: bool,
    /// Whether it has ceased to work.
    pub revoked: bool,
}

/// Each token by its hash, with the events that made and revoked it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tokens(IndexMap<String, (Token, Seq, Option<Seq>)>);

impl Projection for Tokens {
    const NAME: &str = "tokens";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        if event.kind == Some(Kind::Token) {
            let (token, seq) = (event.decode::<Token>()?, event.header.seq);
            let revoked = token.revoked.then_some(seq);
            self.0.entry(token.hash.clone()).or_insert((token, seq, None)).2 = revoked;
        }
        Ok(())
    }

    fn slot(slots: &Slots) -> &Slot<Self> {
        &slots.tokens
    }
}

fn at(view: &View<'_>, (token, created, revoked): &(Token, Seq, Option<Seq>)) -> Option<(Seq, Token)> {
    let revoked = revoked.is_some_and(|seq| seq <= view.position());
    (*created <= view.position()).then(|| (*created, Token { revoked, ..token.clone() }))
}

/// Every token that there has been, oldest first, with the event that made it.
pub fn list(view: &View<'_>) -> Result<Vec<(Seq, Token)>> {
    Ok(view.projection::<Tokens>()?.0.values().filter_map(|entry| at(view, entry)).collect())
}

/// The token that `secret` is, unless it is none or has been revoked.
pub fn holder(view: &View<'_>, secret: &str) -> Result<Option<Token>> {
    let found =
        view.projection::<Tokens>()?.0.get(&hex::encode(Sha256::digest(secret))).and_then(|entry| at(view, entry));
    Ok(found.map(|(_, token)| token).filter(|token| !token.revoked))
}

fn working(view: &View<'_>) -> Result<impl Iterator<Item = Token>> {
    Ok(list(view)?.into_iter().map(|(_, token)| token).filter(|token| !token.revoked))
}

/// The event that makes `secret`, which must be random, a token.
pub fn create(view: &View<'_>, name: &str, secret: &str, read_only: bool) -> Result<Token> {
    check_name("token name", name, MAX_NAME_BYTES)?;
    if working(view)?.any(|token| token.name == name.trim()) {
        return Err(Error::conflict(
            format!("there is a token {} already", quote(name)),
            "revoke it, or choose another name",
        ));
    }
    Ok(Token { name: name.trim().into(), hash: hex::encode(Sha256::digest(secret)), read_only, revoked: false })
}

/// The event that revokes the token with this name.
pub fn revoke(view: &View<'_>, name: &str) -> Result<Token> {
    let tokens: Vec<_> = working(view)?.collect();
    let found = tokens.iter().find(|token| token.name == name.trim()).ok_or_else(|| {
        let hint = did_you_mean(name, tokens.iter().map(|token| &token.name));
        Error::not_found(
            format!("there is no working token {}", quote(name)),
            hint.unwrap_or("`relive token list` lists them".into()),
        )
    });
    Ok(Token { revoked: true, ..found?.clone() })
}
