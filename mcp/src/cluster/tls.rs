//! TLS to PostgreSQL, with `sslmode` as its own clients read it: `prefer` and `require` encrypt, and `verify-full` also checks
//! who answers.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Address;

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    /// The certificates of `sslrootcert`. A server may show one of them as its own.
    trusted: Vec<CertificateDer<'static>>,
    chains: Option<Arc<dyn ServerCertVerifier>>,
}

pub(super) fn connector(address: &Address) -> Result<MakeRustlsConnect, Box<dyn std::error::Error>> {
    let mut verifier = Verifier { provider: crate::net::prepare(), trusted: Vec::new(), chains: None };
    let provider = verifier.provider.clone();
    match address.roots.as_ref().filter(|_| address.verifies) {
        Some(path) => {
            let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
            verifier.trusted = read.map_err(|cause| format!("{}: {cause}", path.display()))?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(verifier.trusted.clone());
            verifier.chains =
                Some(WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?);
        }
        None if address.verifies => {
            verifier.chains = Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?))
        }
        None => {}
    }
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?.dangerous();
    Ok(MakeRustlsConnect::new(config.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chains = self.chains.as_ref().filter(|_| !self.trusted.iter().any(|it| it == own));
        chains.map_or(Ok(ServerCertVerified::assertion()), |chains| {
            chains.verify_server_cert(own, chain, name, ocsp, now)
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, own, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, own, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
