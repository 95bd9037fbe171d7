//! Whom a connection to a relive server, or to PostgreSQL, trusts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Clone)]
pub(crate) enum Trust {
    /// It encrypts, and checks nothing.
    Anyone,
    /// The system's certificates, or those of `SSL_CERT_FILE`.
    System,
    File {
        file: PathBuf,
        checks_name: bool,
    },
}

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    /// The certificates that the user named. A server may show one of them as its own, as a self-signed one does.
    trusted: Vec<CertificateDer<'static>>,
    chains: Option<Arc<dyn ServerCertVerifier>>,
    checks_name: bool,
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|cause| format!("{}: {cause}", file.display()))
}

pub(crate) fn client(trust: &Trust) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let provider = crate::net::prepare();
    let mut verifier = Verifier { provider: provider.clone(), trusted: Vec::new(), chains: None, checks_name: true };
    match trust {
        Trust::File { file, checks_name } => {
            (verifier.trusted, verifier.checks_name) = (certificates(file)?, *checks_name);
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(verifier.trusted.clone());
            verifier.chains =
                Some(WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?);
        }
        Trust::System => {
            let file = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty());
            verifier.trusted = file.map(|file| certificates(file.as_ref())).transpose()?.unwrap_or_default();
            verifier.chains = Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?))
        }
        Trust::Anyone => {}
    }
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?.dangerous();
    Ok(config.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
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
        match chains.map(|chains| chains.verify_server_cert(own, chain, name, ocsp, now)) {
            // The name is checked last, once the chain holds.
            Some(Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            ))) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            verified => verified.unwrap_or(Ok(ServerCertVerified::assertion())),
        }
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
