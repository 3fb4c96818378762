//! The formats of providers' keys. A new format is one row of [`FORMATS`].

use self::Body::{Alphanumeric, Base64, Capitals, Dotted, Hex, Token};
use crate::kind::Kind;
use crate::text::{is_base64, is_token, is_token_or_dot};

/// Each row has the body's alphabet, the body's least length, and the prefixes.
///
/// A key must start with 15 letters, digits, `_`, `-` or `.`, or no trigger fires for it.
#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    // Cloud
    api(Capitals,     16, &["AKIA", "ASIA", "ABIA", "ACCA"]),                 // AWS
    api(Base64,       60, &["ABSK", "bedrock-api-key-"]),                     // Amazon Bedrock
    api(Token,        35, &["AIza"]),                                         // Google
    api(Token,        20, &["GOCSPX-"]),                                      // Google OAuth client
    api(Dotted,       20, &["ya29."]),                                        // Google OAuth access
    api(Alphanumeric, 16, &["LTAI"]),                                         // Alibaba Cloud
    api(Hex,          40, &["dop_v1_", "doo_v1_", "dor_v1_"]),                // DigitalOcean
    api(Hex,          32, &["dapi"]),                                         // Databricks
    api(Token,        24, &["hvs.", "hvb.", "hvr."]),                         // Vault
    api(Dotted,       30, &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."]),         // Doppler
    api(Token,        20, &["sbp_", "sb_secret_"]),                           // Supabase
    api(Dotted,       24, &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"]),   // PlanetScale
    api(Token,        24, &["nfp_"]),                                         // Netlify
    api(Token,        24, &["rnd_"]),                                         // Render
    api(Token,        24, &["vcp_", "vck_"]),                                 // Vercel
    api(Token,        24, &["HRKU-"]),                                        // Heroku
    api(Token,        24, &["fo1_"]),                                         // Fly
    api(Token,        20, &["tskey-"]),                                       // Tailscale
    api(Hex,          40, &["pul-"]),                                         // Pulumi
    api(Token,        24, &["glsa_"]),                                        // Grafana
    api(Token,        24, &["NRAK-"]),                                        // New Relic
    api(Token,        24, &["sntryu_"]),                                      // Sentry
    api(Base64,       32, &["glc_"]),                                         // Grafana Cloud
    api(Base64,       32, &["sntrys_"]),                                      // Sentry
    api(Base64,       32, &["ops_eyJ"]),                                      // 1Password
    api(Base64,       60, &["fm2_"]),                                         // Fly

    // Models
    api(Token,        16, &["sk-"]),                                          // OpenAI, Anthropic…
    api(Alphanumeric, 30, &["hf_", "api_org_"]),                              // Hugging Face
    api(Alphanumeric, 30, &["gsk_"]),                                         // Groq
    api(Alphanumeric, 30, &["xai-"]),                                         // xAI
    api(Alphanumeric, 30, &["pplx-"]),                                        // Perplexity
    api(Alphanumeric, 30, &["r8_"]),                                          // Replicate
    api(Alphanumeric, 30, &["csk-"]),                                         // Cerebras
    api(Token,        24, &["nvapi-"]),                                       // NVIDIA
    api(Token,        24, &["pcsk_"]),                                        // Pinecone
    api(Token,        24, &["lsv2_"]),                                        // LangSmith
    api(Token,        24, &["tvly-"]),                                        // Tavily
    api(Token,        24, &["tgp_v1_"]),                                      // Together
    api(Alphanumeric, 22, &["fw_"]),                                          // Fireworks

    // Policy services
    api(Token,        16, &["sn_"]),                                          // SafeNode
    api(Token,        24, &["gr-"]),                                          // in/guard/out

    // Code hosting and work tracking
    api(Alphanumeric, 20, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"]),         // GitHub
    api(Token,        22, &["github_pat_"]),                                  // GitHub
    api(Dotted,       20, &["glpat-", "gldt-", "glrt-",
                            "glptt-", "glcbt-", "gloas-"]),                   // GitLab
    api(Base64,       24, &["ATATT", "ATCTT", "ATBB"]),                       // Atlassian
    api(Alphanumeric, 36, &["lin_api_", "ntn_", "secret_"]),                  // Linear, Notion
    api(Token,        30, &["figd_"]),                                        // Figma
    api(Token,        30, &["PMAK-"]),                                        // Postman
    api(Token,        30, &["CCIPAT_"]),                                      // CircleCI
    api(Token,        30, &["bkua_"]),                                        // Buildkite
    api(Token,        36, &["pat-na1-", "pat-eu1-"]),                         // HubSpot
    api(Dotted,       79, &["pat"]),                                          // Airtable

    // Packages
    api(Alphanumeric, 30, &["npm_"]),                                         // npm
    api(Token,        40, &["pypi-"]),                                        // PyPI
    api(Hex,          40, &["rubygems_"]),                                    // RubyGems
    api(Token,        20, &["dckr_pat_", "dckr_oat_"]),                       // Docker
    api(Alphanumeric, 32, &["cio"]),                                          // Cargo
    api(Alphanumeric, 43, &["oy2", "AKCp"]),                                  // NuGet, Artifactory

    // Payments
    api(Alphanumeric, 12, &["sk_live_", "sk_test_", "rk_live_", "rk_test_"]), // Stripe
    api(Base64,       20, &["whsec_"]),                                       // Stripe, Svix
    api(Alphanumeric, 32, &["sk_"]),                                          // ElevenLabs, others
    api(Token,        22, &["sq0atp-", "sq0csp-"]),                           // Square
    api(Alphanumeric, 60, &["EAA"]),                                          // Square, Meta
    api(Alphanumeric, 32, &["shpat_", "shpss_", "shpca_", "shppa_"]),         // Shopify
    api(Alphanumeric, 14, &["rzp_live_", "rzp_test_"]),                       // Razorpay
    api(Token,        36, &["access-production-", "access-sandbox-"]),        // Plaid

    // Chat
    api(Dotted,       10, &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-",
                            "xoxc-", "xoxe-", "xoxe.", "xapp-"]),             // Slack
    api(Hex,          32, &["SK"]),                                           // Twilio

    // Mail
    api(Dotted,       40, &["SG."]),                                          // SendGrid
    api(Alphanumeric, 32, &["key-"]),                                         // Mailgun
    api(Token,        40, &["xkeysib-", "xsmtpsib-"]),                        // Brevo
    api(Token,        30, &["re_"]),                                          // Resend

    // Private keys: age, then PEM blocks in base64, as in a kubeconfig
    private(Alphanumeric, 50, &["AGE-SECRET-KEY-1"]),                         // age
    private(Base64,       32, &["LS0tLS1CRUdJTiBQUklWQVRF"]),                 // PKCS#8
    private(Base64,       32, &["LS0tLS1CRUdJTiBSU0EgUFJJVkFURS"]),           // RSA
    private(Base64,       32, &["LS0tLS1CRUdJTiBFQyBQUklWQVRF"]),             // EC
    private(Base64,       32, &["LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEU"]),      // OpenSSH
];

pub struct Format {
    pub kind: Kind,
    pub prefixes: &'static [&'static str],
    pub body: Body,
    /// The least length of the body.
    pub min_len: usize,
}

/// What follows a key's prefix.
#[derive(Clone, Copy)]
pub enum Body {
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

impl Body {
    pub fn allows(self, byte: u8) -> bool {
        match self {
            Hex => byte.is_ascii_hexdigit(),
            Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alphanumeric => byte.is_ascii_alphanumeric(),
            Token => is_token(byte),
            Dotted => is_token_or_dot(byte),
            Base64 => is_base64(byte) || is_token(byte),
        }
    }
}

const fn api(body: Body, min_len: usize, prefixes: &'static [&'static str]) -> Format {
    Format {
        kind: Kind::ApiKey,
        prefixes,
        body,
        min_len,
    }
}

const fn private(body: Body, min_len: usize, prefixes: &'static [&'static str]) -> Format {
    Format {
        kind: Kind::PrivateKey,
        prefixes,
        body,
        min_len,
    }
}
