//! Who gets in.
//!
//! A page of another site can make a browser send requests here, under its own name if it controls that name's address. So
//! a request must name this server, and come from no page but this server's own.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use relive_projections::text::quote;
use relive_projections::{Error, Result, RunId, access};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Server, has_tokens};
use crate::Caller;
use crate::limits::{BODY_PATIENCE, LOCKOUT, MAX_BODY_BYTES};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Whom a request is from.
#[derive(Debug, Clone)]
pub(crate) struct Grant {
    pub(super) user: String,
    pub(super) read_only: bool,
    pub(super) arrived: Instant,
}

impl Grant {
    /// `offer`, for this user. Its run, unless one is named, is theirs alone, and that of their `session` if they have one.
    pub(crate) fn caller(&self, offer: &Caller, session: Option<&str>) -> Result<Caller> {
        let mut caller = offer.clone();
        (caller.author.principal.user, caller.read_only) = (self.user.clone(), offer.read_only || self.read_only);
        caller.arrived = Some(self.arrived);
        let own = hex::encode(
            &Sha256::new().chain_update(&self.user).chain_update(session.unwrap_or_default()).finalize()[..3],
        );
        caller.author.run = RunId::new(&format!("{}-{own}", offer.author.run))?;
        Ok(caller)
    }
}

/// A request that is not served.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) Error);

pub(super) fn refuse(status: StatusCode, cause: impl Into<String>, hint: &str) -> Refusal {
    Refusal(status, Error::invalid(cause, hint))
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(
            if crate::host::is_repeatable(&error) { StatusCode::BAD_REQUEST } else { StatusCode::SERVICE_UNAVAILABLE },
            error,
        )
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response =
            (self.0, Json(json!({"ok": false, "error": self.1.to_string(), "hint": self.1.hint()}))).into_response();
        response.headers_mut().extend(match self.0 {
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"relive\"")))
            }
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, LOCKOUT.as_secs().into())),
            _ => None,
        });
        response
    }
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Server {
    fn is_named(&self, host: &str) -> bool {
        self.config
            .hosts
            .iter()
            .any(|name| name.parse::<Authority>().is_ok_and(|name| name.host().eq_ignore_ascii_case(host)))
    }

    fn is_ours(&self, host: &str) -> bool {
        // An address is no name that another site could point here.
        let is_address = |ip: IpAddr| ip.is_loopback() || !self.address.ip().is_loopback();
        host.trim_matches(['[', ']']).parse().is_ok_and(is_address)
            || self.is_named(host)
            || ["localhost", self.config.listen.rsplit_once(':').map_or("", |it| it.0)]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(host))
    }

    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = text(headers, "host").unwrap_or_default();
        if !host.parse::<Authority>().is_ok_and(|host| self.is_ours(host.host())) {
            let hint = "if that is this server's name, start it with --allow-host NAME";
            return Err(refuse(StatusCode::FORBIDDEN, format!("the host {} is not allowed", quote(host)), hint));
        }
        let is_own = |origin: &str| {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://")).unwrap_or_default();
            authority.eq_ignore_ascii_case(host)
                || authority.parse::<Authority>().is_ok_and(|it| self.is_named(it.host()))
        };
        match text(headers, "origin").filter(|origin| !is_own(origin)) {
            Some(origin) => Err(refuse(
                StatusCode::FORBIDDEN,
                format!("pages of {} may not call this server", quote(origin)),
                "use its own page",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn needs_token(&self) -> Result<bool> {
        Ok(!self.address.ip().is_loopback() || has_tokens(&self.host)?)
    }

    fn grant(&self, token: Option<&str>) -> Result<Option<Grant>> {
        // A token may have been made or revoked on another node.
        let (store, arrived) = (self.host.store_or_scratch()?, Instant::now());
        self.host.catch_up(&store, arrived);
        let own = |read_only| Grant { user: self.caller.author.principal.user.clone(), read_only, arrived };
        let Some(token) = token else { return Ok((!self.needs_token()?).then(|| own(false))) };
        if self.config.key.as_ref().is_some_and(|key| Sha256::digest(key) == Sha256::digest(token)) {
            return Ok(Some(own(true)));
        }
        let held = access::holder(&store.view()?, token)?;
        Ok(held.map(|token| Grant { user: token.name, read_only: token.read_only, arrived }))
    }
}

pub(super) async fn check_origin(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let (started, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let mut response = match server.check_origin(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    server.metrics.count(route.as_ref().map_or("/", MatchedPath::as_str), response.status(), started.elapsed());
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn admit(
    State(server): State<Arc<Server>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (mut parts, body) = request.into_parts();
    let forwarded = parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| server.config.behind_proxy);
    let client =
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer.ip());
    let token = text(&parts.headers, "authorization").map(|value| match value.trim().split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim().to_owned(),
        _ => String::new(),
    });
    if server.lockout.blocks(client, token.as_deref(), Instant::now()) {
        return Err(refuse(
            StatusCode::TOO_MANY_REQUESTS,
            "there have been too many wrong tokens",
            "try again in a minute",
        ));
    }
    let sent = token.clone();
    let Some(grant) = super::api::blocking(&server, move |server| server.grant(sent.as_deref())).await? else {
        token.iter().for_each(|token| server.lockout.fail(client, token, Instant::now()));
        let cause =
            if token.is_some() { "the token is wrong, or has been revoked" } else { "this server needs a token" };
        return Err(refuse(
            StatusCode::UNAUTHORIZED,
            cause,
            "get one from `relive token create NAME` on the server. Give it to `relive connect URL --token`, or send it as a Bearer token",
        ));
    };
    parts.extensions.insert(grant);
    let slow =
        |_| refuse(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive", "nothing was done; send it again");
    let body = tokio::time::timeout(BODY_PATIENCE, read(&parts.headers, body)).await.map_err(slow)??;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn read(headers: &HeaderMap, body: Body) -> Result<Vec<u8>, Refusal> {
    let declared = text(headers, "content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    let (mut chunks, mut bytes, mut is_over) = (body.into_data_stream(), Vec::new(), declared > MAX_BODY_BYTES);
    while !is_over && let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(
            &chunk.map_err(|_| {
                refuse(StatusCode::BAD_REQUEST, "the body was cut off", "nothing was done; send it again")
            })?,
        );
        is_over = bytes.len() > MAX_BODY_BYTES;
    }
    if !is_over {
        return Ok(bytes);
    }
    // A client that is still sending would see the connection reset, and not the answer.
    while !headers.contains_key(header::EXPECT)
        && matches!(tokio::time::timeout(Duration::from_millis(500), chunks.next()).await, Ok(Some(Ok(_))))
    {}
    Err(refuse(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the body is over {} MiB", MAX_BODY_BYTES >> 20),
        "nothing was done; split it",
    ))
}
