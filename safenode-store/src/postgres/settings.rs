//! Reads a `postgres://` URL.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use safenode_sdk::ConfigError;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls::{Tls, TlsParameters};

const DEFAULT_SCHEMA: &str = "safenode";
/// Postgres would cut a longer name short.
const LONGEST_SCHEMA: usize = 63;
const DEFAULT_PORT: u16 = 5432;
/// Calls share transactions, so more connections mean smaller batches and more work for the server.
const DEFAULT_POOL_SIZE: usize = 2;
const LARGEST_POOL: usize = 64;
/// For each host, so that a second one is tried within a call's deadline.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const KEEPALIVE_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Settings {
    pub config: Config,
    pub tls: Tls,
    /// It has no character that would end a quoted name in SQL.
    pub schema: String,
    pub pool_size: usize,
}

impl Settings {
    /// No error quotes the URL, any part of which may be a mistyped password.
    pub fn parse(url: &str) -> Result<Self, ConfigError> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("it must start with `postgres://`"));
        }
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if address.matches('@').count() > 1 || query.contains('@') {
            return Err(invalid(
                "in a password or a parameter, write `@` as %40 and `?` as %3F",
            ));
        }

        let mut schema = DEFAULT_SCHEMA.to_owned();
        let mut pool_size = DEFAULT_POOL_SIZE;
        let mut tls = TlsParameters::default();
        let mut for_driver = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "schema" => schema = value,
                "pool_size" => pool_size = value.parse().unwrap_or(0),
                "sslmode" => tls.mode = Some(value),
                "sslrootcert" => tls.roots = Some(value),
                "sslcert" => tls.certificate = Some(value),
                "sslkey" => tls.key = Some(value),
                _ => for_driver.push(parameter),
            }
        }
        if !is_schema_name(&schema) {
            return Err(invalid("`schema` is up to 63 letters, digits, `_` and `-`"));
        }
        if !(1..=LARGEST_POOL).contains(&pool_size) {
            return Err(invalid("`pool_size` is a number from 1 to 64"));
        }

        let mut config = driver_config(address, &for_driver)?;
        let tls = Tls::new(tls, is_on_this_machine(&config)).map_err(invalid)?;
        config.ssl_mode(tls.mode());
        Ok(Self {
            config,
            tls,
            schema,
            pool_size,
        })
    }
}

fn driver_config(address: &str, parameters: &[&str]) -> Result<Config, ConfigError> {
    let mut config: Config = format!("{address}?{}", parameters.join("&"))
        .parse()
        .map_err(|_| {
            invalid("its port is no number, or a parameter is unknown or has a bad value")
        })?;
    if config.get_hosts().is_empty() {
        return Err(invalid("it names no host"));
    }
    if config.get_application_name().is_none() {
        config.application_name("safenode");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    // The driver's two hours are longer than most firewalls remember a quiet connection.
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(KEEPALIVE_PAUSE);
    }
    Ok(config)
}

fn is_schema_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=LONGEST_SCHEMA).contains(&name.len()) && name.bytes().all(is_plain)
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) if name == "localhost" => true,
        Host::Tcp(name) => name
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn invalid(why: &str) -> ConfigError {
    ConfigError::new(format_args!("the store's URL cannot be used: {why}"))
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Postgres at ")?;
        match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => f.write_str(name)?,
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().fmt(f)?,
            None => {}
        }
        write!(
            f,
            ":{}",
            self.config.get_ports().first().unwrap_or(&DEFAULT_PORT)
        )?;
        if let Some(database) = self.config.get_dbname() {
            write!(f, "/{database}")?;
        }
        write!(f, ", schema {}", self.schema)
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::Settings;
    use crate::postgres::tls::Trust;

    #[test]
    fn the_server_is_verified_by_default_unless_it_is_on_this_machine() {
        for (address, is_verified) in [
            ("db.example", true),
            ("127.0.0.1.example", true),
            ("localhost,db.example", true),
            ("localhost?hostaddr=192.0.2.1", true),
            ("localhost?sslrootcert=ca.pem", true),
            ("localhost", false),
            ("[::1]:6543", false),
        ] {
            let settings = Settings::parse(&format!("postgres://app@{address}")).unwrap();
            let is_required = settings.config.get_ssl_mode() == SslMode::Require;
            assert_eq!(is_required, is_verified, "{address}");
            assert_eq!(settings.tls.trust == Trust::Name, is_verified, "{address}");
        }
    }
}
