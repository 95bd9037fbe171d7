//! What every outgoing connection shares.

use std::error::Error;

/// Chooses the cryptography of TLS. Call it before building a client.
#[allow(deprecated, reason = "it lacks post-quantum key exchange, and needs no more to build than a C compiler")]
pub(crate) fn prepare() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    provider.clone().install_default().ok();
    provider.into()
}

/// An error with its causes, since that of a request says little on its own.
pub(crate) fn explain(error: &(dyn Error + 'static)) -> String {
    let mut causes: Vec<_> =
        std::iter::successors(Some(error), |error| (*error).source()).map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}
