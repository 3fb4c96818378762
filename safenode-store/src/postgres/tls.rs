//! TLS, by libpq's `sslmode` and `sslrootcert`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// As the URL gives them.
#[derive(Default)]
pub(super) struct TlsParameters {
    pub mode: Option<String>,
    pub roots: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

#[derive(Clone)]
pub(super) struct Tls {
    mode: SslMode,
    pub trust: Trust,
    /// The file of trusted authorities. Without one, the system's are trusted.
    roots: Option<String>,
    /// The files of the client's certificate and key.
    identity: Option<(String, String)>,
}

/// What the server's certificate must show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Nothing,
    /// That a trusted authority signed it.
    Authority,
    /// That, and the host's name.
    Name,
}

impl Tls {
    pub fn new(parameters: TlsParameters, is_local: bool) -> Result<Self, &'static str> {
        let names_roots = parameters.roots.is_some();
        let roots = parameters.roots.filter(|roots| roots != "system");
        let (mode, trust) = match parameters.mode.as_deref() {
            None if is_local && !names_roots => (SslMode::Prefer, Trust::Nothing),
            None | Some("verify-full") => (SslMode::Require, Trust::Name),
            Some("disable") => (SslMode::Disable, Trust::Nothing),
            Some("allow" | "prefer") if !names_roots => (SslMode::Prefer, Trust::Nothing),
            Some("require") if !names_roots => (SslMode::Require, Trust::Nothing),
            // Anyone can get a certificate from a public authority, so only a name would count.
            Some("allow" | "prefer" | "require" | "verify-ca") if roots.is_none() => {
                return Err("give `sslrootcert` a file, or use `sslmode=verify-full`");
            }
            Some("allow" | "prefer") => (SslMode::Prefer, Trust::Authority),
            Some("require" | "verify-ca") => (SslMode::Require, Trust::Authority),
            Some(_) => {
                return Err("`sslmode` is disable, prefer, require, verify-ca or verify-full");
            }
        };
        if parameters.certificate.is_some() != parameters.key.is_some() {
            return Err("`sslcert` and `sslkey` go together");
        }
        Ok(Self {
            mode,
            trust,
            roots,
            identity: parameters.certificate.zip(parameters.key),
        })
    }

    pub fn mode(&self) -> SslMode {
        self.mode
    }

    /// Reads the files, which is done for each connection so that they can be renewed.
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?;
        let unnamed = |roots| Arc::new(AnyName { roots, algorithms });
        let builder = match self.trust {
            Trust::Name => builder.with_root_certificates(self.read_roots()?),
            Trust::Authority => builder
                .dangerous()
                .with_custom_certificate_verifier(unnamed(Some(self.read_roots()?))),
            Trust::Nothing => builder
                .dangerous()
                .with_custom_certificate_verifier(unnamed(None)),
        };
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|_| format!("no private key can be read from {key}"))?;
                builder
                    .with_client_auth_cert(read_certificates(certificate)?, key)
                    .map_err(|error| format!("`sslcert` cannot be used: {error}"))?
            }
        };
        // A server needs this for `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn read_roots(&self) -> Result<RootCertStore, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.roots {
            Some(path) => read_certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        if roots.is_empty() {
            return Err("no trusted authority was found; name a PEM file in `sslrootcert`".into());
        }
        Ok(roots)
    }
}

fn read_certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| format!("no certificate can be read from {path}: {error}"))
}

/// Accepts a certificate for any host, and with no `roots` from any authority.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
