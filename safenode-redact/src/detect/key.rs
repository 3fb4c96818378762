//! Providers' keys, known by their prefix. A new format is one row of [`FORMATS`].

use crate::text::{Text, is_base64, is_token, looks_generated};
use crate::{Kind, Span};

#[derive(Clone, Copy)]
enum Body {
    Hex,
    /// Capitals and digits, of exactly the row's length.
    Capitals,
    Alphanumeric,
    /// Letters, digits, `_` and `-`.
    Token,
    /// A token with dots between its parts.
    Dotted,
    Base64,
}

struct Format {
    prefixes: &'static [&'static str],
    body: Body,
    shortest: usize,
    kind: Kind,
}

const fn api(prefixes: &'static [&'static str], body: Body, shortest: usize) -> Format {
    Format {
        prefixes,
        body,
        shortest,
        kind: Kind::ApiKey,
    }
}

const fn private(prefixes: &'static [&'static str], body: Body, shortest: usize) -> Format {
    Format {
        prefixes,
        body,
        shortest,
        kind: Kind::PrivateKey,
    }
}

use Body::{Alphanumeric, Base64, Capitals, Dotted, Hex, Token};

/// Prefix and body together must have 15 letters, digits, `_`, `-` or `.` at their start, or no trigger fires.
const FORMATS: &[Format] = &[
    // Cloud
    api(&["AKIA", "ASIA", "ABIA", "ACCA"], Capitals, 16), // AWS
    api(&["ABSK", "bedrock-api-key-"], Base64, 60),       // Amazon Bedrock
    api(&["AIza"], Token, 35),                            // Google
    api(&["GOCSPX-"], Token, 20),                         // Google OAuth client
    api(&["ya29."], Dotted, 20),                          // Google OAuth access
    api(&["LTAI"], Alphanumeric, 16),                     // Alibaba Cloud
    api(&["dop_v1_", "doo_v1_", "dor_v1_"], Hex, 40),     // DigitalOcean
    api(&["dapi"], Hex, 32),                              // Databricks
    api(&["hvs.", "hvb.", "hvr."], Token, 24),            // Vault
    api(&["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], Dotted, 30), // Doppler
    api(&["sbp_", "sb_secret_"], Token, 20),              // Supabase
    api(&["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], Dotted, 24), // PlanetScale
    api(
        &["nfp_", "rnd_", "vcp_", "vck_", "HRKU-", "fo1_"],
        Token,
        24,
    ), // Netlify, Render, Vercel, Heroku, Fly
    api(&["tskey-"], Token, 20),                          // Tailscale
    api(&["pul-"], Hex, 40),                              // Pulumi
    api(&["glsa_", "NRAK-", "sntryu_"], Token, 24),       // Grafana, New Relic, Sentry
    api(&["glc_", "sntrys_", "ops_eyJ"], Base64, 32),     // Grafana Cloud, Sentry, 1Password
    api(&["fm2_"], Base64, 60),                           // Fly
    // Models
    api(&["sk-"], Token, 16), // OpenAI, Anthropic, OpenRouter and others
    api(&["hf_", "api_org_"], Alphanumeric, 30), // Hugging Face
    api(&["gsk_", "xai-", "pplx-", "r8_", "csk-"], Alphanumeric, 30), // Groq, xAI, Perplexity, Replicate, Cerebras
    api(&["nvapi-", "pcsk_", "lsv2_", "tvly-", "tgp_v1_"], Token, 24), // NVIDIA, Pinecone, LangSmith, Tavily, Together
    api(&["fw_"], Alphanumeric, 22),                                   // Fireworks
    // Policy services
    api(&["sn_"], Token, 16), // SafeNode
    api(&["gr-"], Token, 24), // in/guard/out
    // Code hosting and work tracking
    api(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Alphanumeric, 20), // GitHub
    api(&["github_pat_"], Token, 22),                                 // GitHub
    api(
        &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-"],
        Dotted,
        20,
    ), // GitLab
    api(&["ATATT", "ATCTT", "ATBB"], Base64, 24),                     // Atlassian
    api(&["lin_api_", "ntn_", "secret_"], Alphanumeric, 36),          // Linear, Notion
    api(&["figd_", "PMAK-", "CCIPAT_", "bkua_"], Token, 30), // Figma, Postman, CircleCI, Buildkite
    api(&["pat-na1-", "pat-eu1-"], Token, 36),               // HubSpot
    api(&["pat"], Dotted, 79),                               // Airtable
    // Packages
    api(&["npm_"], Alphanumeric, 30),            // npm
    api(&["pypi-"], Token, 40),                  // PyPI
    api(&["rubygems_"], Hex, 40),                // RubyGems
    api(&["dckr_pat_", "dckr_oat_"], Token, 20), // Docker
    api(&["cio"], Alphanumeric, 32),             // Cargo
    api(&["oy2", "AKCp"], Alphanumeric, 43),     // NuGet, Artifactory
    // Payments
    api(
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_"],
        Alphanumeric,
        12,
    ), // Stripe
    api(&["whsec_"], Base64, 20),            // Stripe, Svix
    api(&["sk_"], Alphanumeric, 32),         // ElevenLabs and others
    api(&["sq0atp-", "sq0csp-"], Token, 22), // Square
    api(&["EAA"], Alphanumeric, 60),         // Square, Meta
    api(&["shpat_", "shpss_", "shpca_", "shppa_"], Alphanumeric, 32), // Shopify
    api(&["rzp_live_", "rzp_test_"], Alphanumeric, 14), // Razorpay
    api(&["access-production-", "access-sandbox-"], Token, 36), // Plaid
    // Chat
    api(
        &[
            "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xoxe.", "xapp-",
        ],
        Dotted,
        10,
    ), // Slack
    api(&["SK"], Hex, 32), // Twilio
    // Mail
    api(&["SG."], Dotted, 40),                  // SendGrid
    api(&["key-"], Alphanumeric, 32),           // Mailgun
    api(&["xkeysib-", "xsmtpsib-"], Token, 40), // Brevo
    api(&["re_"], Token, 30),                   // Resend
    // Private keys: age, then PEM blocks in base64 (PKCS#8, RSA, EC, OpenSSH) as in a kubeconfig
    private(&["AGE-SECRET-KEY-1"], Alphanumeric, 50),
    private(
        &["LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURS"],
        Base64,
        32,
    ),
    private(
        &[
            "LS0tLS1CRUdJTiBFQyBQUklWQVRF",
            "LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEU",
        ],
        Base64,
        32,
    ),
];

/// Prefixes this short also start ordinary names, and turn up by chance in base64.
const WEAK_PREFIX: usize = 4;

impl Body {
    fn allows(self, byte: u8) -> bool {
        match self {
            Hex => byte.is_ascii_hexdigit(),
            Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alphanumeric => byte.is_ascii_alphanumeric(),
            Token => is_token(byte),
            Dotted => is_token(byte) || byte == b'.',
            Base64 => is_base64(byte) || is_token(byte),
        }
    }
}

#[inline]
pub fn at(text: Text<'_>, start: usize) -> Option<Span> {
    // For each of a word's first three bytes, a bit for each row that has a prefix with that byte there.
    #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
    static ROWS: [[u128; 256]; 3] = {
        let mut table = [[0; 256]; 3];
        let mut row = 0;
        while row < FORMATS.len() {
            let mut cell = 0;
            while cell < FORMATS[row].prefixes.len() * 3 {
                let (prefix, place) = (FORMATS[row].prefixes[cell / 3].as_bytes(), cell % 3);
                let (mut byte, last) = if place < prefix.len() {
                    (prefix[place], prefix[place])
                } else {
                    (b'0', b'z')
                };
                while byte <= last {
                    table[place][byte as usize] |= 1 << row;
                    byte += 1;
                }
                cell += 1;
            }
            row += 1;
        }
        table
    };
    let with_byte =
        |(rows, byte): (&[u128; 256], &u8)| rows.get(usize::from(*byte)).copied().unwrap_or(0);
    let mut rows = ROWS
        .iter()
        .zip(text.ahead(start, 3))
        .map(with_byte)
        .fold(u128::MAX, |all, rows| all & rows);
    while let Some(format) = FORMATS.get(rows.trailing_zeros() as usize) {
        let prefix = format
            .prefixes
            .iter()
            .find(|prefix| text.has(start, prefix));
        if let Some(end) = prefix.and_then(|prefix| format.end(text, start, prefix)) {
            return Some(format.kind.at(start..end));
        }
        rows &= rows - 1;
    }
    None
}

impl Format {
    fn end(&self, text: Text<'_>, start: usize, prefix: &str) -> Option<usize> {
        let body = start + prefix.len();
        let allowed = |byte| self.body.allows(byte);
        let sample = text.bytes(body..text.run(body, 96, allowed));
        let plausible = match self.body {
            Capitals => {
                sample.len() == self.shortest
                    && !text.at(body + sample.len()).is_ascii_alphanumeric()
            }
            Hex => !text.at(body + sample.len()).is_ascii_alphanumeric(),
            Token | Dotted if prefix.len() <= WEAK_PREFIX => looks_generated(sample),
            Token | Dotted => looks_generated(sample) || sample.iter().any(u8::is_ascii_digit),
            Alphanumeric | Base64 => true,
        };
        if sample.len() < self.shortest || !plausible || is_inside_base64(text, start, prefix) {
            return None;
        }
        let end = text.run(body, usize::MAX, allowed);
        Some(text.run_back(end, end - body, |byte| byte == b'.'))
    }
}

fn is_inside_base64(text: Text<'_>, start: usize, prefix: &str) -> bool {
    let is_data = |byte| byte != b'=' && (is_base64(byte) || is_token(byte));
    let data = text.bytes(text.run_back(start, 48, is_data)..start);
    // `EAA…` is also how many a binary file starts.
    let opens_data =
        prefix == "EAA" && matches!(text.at(text.run(start, 400, is_token)), b'+' | b'/' | b'=');
    let capitals = data.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    opens_data || prefix.len() <= WEAK_PREFIX && data.len() == 48 && capitals >= 8
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Redactor;

    #[test]
    fn every_row_is_found_at_its_shortest_at_every_offset() {
        for format in FORMATS {
            let alphabet = match format.body {
                Hex => "3fa85c0e",
                Capitals => "Q7ZM2XKD",
                _ => "q7Zm2XkD",
            };
            let body: String = alphabet.chars().cycle().take(format.shortest).collect();
            for (prefix, offset) in format
                .prefixes
                .iter()
                .flat_map(|prefix| (0..64).map(move |n| (prefix, n)))
            {
                let key = format!("{prefix}{body}");
                let found = Redactor::new().scan_text(&format!("{}{key}.", " ".repeat(offset)));
                assert_eq!(
                    found,
                    [format.kind.at(offset..offset + key.len())],
                    "{prefix}"
                );
            }
        }
    }
}
