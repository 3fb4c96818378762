//! The formats of providers' keys. A new format is one row of [`FORMATS`].

use self::Body::{Alphanumeric, Base64, Capitals, Dotted, Encoded, Exact, Hex, Token};
use crate::kind::Kind;
use crate::text::{is_base64, is_token, is_token_or_dot};

/// Each row has the body's alphabet, the body's least length, and the prefixes.
///
/// A key must have at least 15 bytes, or no trigger fires for it.
#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    // Cloud
    api(Capitals,     16, &["AKIA", "ASIA", "ABIA", "ACCA"]),                 // AWS
    api(Base64,       28, &["ABSK", "bedrock-api-key-"]),                     // Amazon Bedrock
    api(Token,        35, &["AIza"]),                                         // Google
    api(Token,        20, &["GOCSPX-"]),                                      // Google OAuth client
    api(Dotted,       20, &["ya29."]),                                        // Google OAuth access
    api(Alphanumeric, 16, &["LTAI"]),                                         // Alibaba Cloud
    api(Hex,          40, &["dop_v1_", "doo_v1_", "dor_v1_"]),                // DigitalOcean
    api(Hex,          32, &["dapi"]),                                         // Databricks
    api(Token,        24, &["hvs.", "hvb.", "hvr."]),                         // Vault
    api(Dotted,       30, &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct.",
                            "dp.scim.", "dp.audit."]),                        // Doppler
    api(Token,        20, &["sbp_", "sb_secret_"]),                           // Supabase
    api(Dotted,       24, &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"]),   // PlanetScale
    api(Token,        24, &["nfp_"]),                                         // Netlify
    api(Token,        24, &["rnd_"]),                                         // Render
    api(Token,        24, &["vcp_", "vck_", "vca_", "vcr_", "vci_"]),         // Vercel
    api(Token,        24, &["HRKU-"]),                                        // Heroku
    api(Token,        24, &["fo1_"]),                                         // Fly
    api(Token,        20, &["tskey-"]),                                       // Tailscale
    api(Hex,          40, &["pul-"]),                                         // Pulumi
    api(Token,        24, &["glsa_"]),                                        // Grafana
    api(Token,        24, &["NRAK-", "NRII-"]),                               // New Relic
    api(Token,        24, &["sntryu_"]),                                      // Sentry
    api(Base64,       32, &["glc_"]),                                         // Grafana Cloud
    api(Base64,       32, &["sntrys_"]),                                      // Sentry
    api(Base64,       32, &["ops_eyJ"]),                                      // 1Password
    api(Base64,       60, &["fm2_", "fm1a_", "fm1r_"]),                       // Fly
    api(Capitals,     17, &["A3T"]),                                          // AWS
    api(Token,        40, &["cfut_", "cfat_"]),                               // Cloudflare
    api(Token,        90, &["v1.0-"]),                                        // Cloudflare
    api(Exact,        24, &["s."]),                                           // Vault, legacy
    api(Token,        30, &["A3-"]),                                          // 1Password
    api(Token,        43, &["sha256~"]),                                      // OpenShift
    api(Base64,       40, &["SWMTKN-1-", "SWMKEY-1-"]),                       // Docker Swarm
    api(Token,        48, &["tk-us-"]),                                       // Scalingo
    api(Alphanumeric, 24, &["ucat_"]),                                        // UpCloud
    api(Alphanumeric, 24, &["EXO"]),                                          // Exoscale
    api(Token,        35, &["AQVN"]),                                         // Yandex
    api(Dotted,       86, &["t1."]),                                          // Yandex
    api(Alphanumeric, 36, &["ddp_", "ddo_"]),                                 // Deno
    api(Token,        20, &["vtwn_"]),                                        // Val Town
    api(Token,        52, &["dnkey-"]),                                       // Defined Networking
    api(Alphanumeric, 32, &["zpka_"]),                                        // Zuplo
    api(Alphanumeric, 20, &["unkey_"]),                                       // Unkey
    api(Alphanumeric, 32, &["ico-"]),                                         // Infracost
    api(Alphanumeric, 16, &["sm_aat_", "sm_pat_", "sm_sat_"]),                // SettleMint
    api(Dotted,       50, &["scauth_", "authress_", "sc_", "ext_"]),          // Authress

    // Models
    api(Token,        16, &["sk-"]),                                          // OpenAI, Anthropic…
    api(Alphanumeric, 30, &["hf_", "api_org_"]),                              // Hugging Face
    api(Alphanumeric, 30, &["gsk_"]),                                         // Groq
    api(Token,        30, &["xai-"]),                                         // xAI
    api(Alphanumeric, 30, &["pplx-"]),                                        // Perplexity
    api(Token,        30, &["r8_"]),                                          // Replicate
    api(Alphanumeric, 30, &["csk-"]),                                         // Cerebras
    api(Token,        24, &["nvapi-"]),                                       // NVIDIA
    api(Token,        24, &["pcsk_"]),                                        // Pinecone
    api(Token,        24, &["lsv2_"]),                                        // LangSmith
    api(Token,        24, &["tvly-"]),                                        // Tavily
    api(Token,        24, &["tgp_v1_"]),                                      // Together
    api(Alphanumeric, 22, &["fw_"]),                                          // Fireworks
    api(Token,        44, &["AQ.Ab8RN6"]),                                    // Gemini
    api(Token,        70, &["wandb_v1_"]),                                    // Weights & Biases
    api(Alphanumeric, 30, &["rpa_"]),                                         // RunPod
    api(Hex,          28, &["key_"]),                                         // Cursor, Retell
    api(Base64,       80, &["apk_user_", "apk_"]),                            // Devin
    api(Alphanumeric, 52, &["cog_"]),                                         // Devin
    api(Alphanumeric, 44, &["llx-"]),                                         // LlamaCloud
    api(Token,        43, &["pa-", "al-"]),                                   // Voyage
    api(Alphanumeric, 24, &["m0-"]),                                          // Mem0
    api(Token,        20, &["sk_car_"]),                                      // Cartesia
    api(Dotted,       40, &["VF."]),                                          // Voiceflow

    // Policy services
    api(Token,        16, &["sn_"]),                                          // SafeNode
    api(Token,        24, &["gr-"]),                                          // in/guard/out

    // Code hosting and work tracking
    api(Alphanumeric, 20, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"]),         // GitHub
    api(Token,        22, &["github_pat_"]),                                  // GitHub
    api(Dotted,       20, &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-",
                            "gloas-", "glft-", "glffct-", "glsoat-",
                            "glimt-", "glagent-", "GR1348941"]),              // GitLab
    api(Alphanumeric, 32, &["gitlab_session="]),                              // GitLab
    api(Base64,       24, &["ATAT", "ATCTT", "ATBB", "BBDC-"]),               // Atlassian
    api(Alphanumeric, 36, &["lin_api_", "ntn_", "secret_"]),                  // Linear, Notion
    api(Token,        30, &["figd_"]),                                        // Figma
    api(Token,        26, &["PMAK-", "PMAT-"]),                               // Postman
    api(Token,        30, &["CCIPAT_", "CCIPRJ_"]),                           // CircleCI
    api(Token,        30, &["bkua_", "bkaa_", "bkaj_", "bkar_", "bkct_",
                            "bkpt_", "bkpat_", "bkps_"]),                     // Buildkite
    api(Token,        36, &["pat-na1-", "pat-eu1-"]),                         // HubSpot
    api(Dotted,       79, &["pat"]),                                          // Airtable
    api(Alphanumeric, 40, &["sqp_", "squ_", "sqa_"]),                         // SonarQube
    api(Dotted,       60, &["pat.", "sat."]),                                 // Harness
    api(Capitals,     26, &["API-"]),                                         // Octopus Deploy
    api(Token,        40, &["mergify_application_key_"]),                     // Mergify
    api(Alphanumeric, 20, &["AIK_CI_", "AIK_SECRET_"]),                       // Aikido
    api(Token,        32, &["odt_"]),                                         // Dependency-Track
    api(Token,        16, &["endr+"]),                                        // Endor Labs
    api(Dotted,       40, &["hawk."]),                                        // StackHawk
    api(Alphanumeric,  8, &["dvc_server_"]),                                  // DevCycle
    api(Base64,       44, &["configcat-sdk-1/"]),                             // ConfigCat
    api(Token,        36, &["waka_"]),                                        // WakaTime
    api(Alphanumeric, 42, &["ion_"]),                                         // Ionic
    api(Alphanumeric, 70, &["rdme_"]),                                        // ReadMe
    api(Token,        34, &["pk_"]),                                          // ClickUp, Klaviyo
    api(Token,        40, &["tkn.v1_"]),                                      // Teamwork
    api(Token,        30, &["eyJtaXJv"]),                                     // Miro
    api(Dotted,       32, &["1000.", "1001.", "1003."]),                      // Zoho

    // Packages
    api(Alphanumeric, 30, &["npm_"]),                                         // npm
    api(Token,        40, &["pypi-"]),                                        // PyPI
    api(Hex,          40, &["rubygems_"]),                                    // RubyGems
    api(Token,        20, &["dckr_pat_", "dckr_oat_"]),                       // Docker
    api(Alphanumeric, 32, &["cio"]),                                          // Cargo
    api(Alphanumeric, 43, &["oy2", "AKCp"]),                                  // NuGet, Artifactory
    api(Exact,        59, &["cmVmd"]),                                        // Artifactory
    api(Alphanumeric, 60, &["CLOJARS_"]),                                     // Clojars
    api(Alphanumeric, 36, &["csa_"]),                                         // Cloudsmith
    api(Hex,          64, &["packagist_ort_", "packagist_out_",
                            "packagist_acs_"]),                               // Packagist

    // Payments
    api(Base64,       10, &["sk_live_", "sk_test_", "rk_live_", "rk_test_",
                            "sk_prod_", "rk_prod_"]),                         // Stripe
    api(Base64,       20, &["whsec_"]),                                       // Stripe, Svix
    api(Token,        32, &["sk_"]),                                          // ElevenLabs, others
    api(Token,        22, &["sq0atp-", "sq0csp-"]),                           // Square
    api(Token,        60, &["EAA"]),                                          // Square, Meta
    api(Alphanumeric, 32, &["shpat_", "shpss_", "shpca_", "shppa_"]),         // Shopify
    api(Alphanumeric, 14, &["rzp_live_", "rzp_test_"]),                       // Razorpay
    api(Token,        36, &["access-production-", "access-sandbox-",
                            "access-development-"]),                          // Plaid
    api(Token,        22, &["EAAA"]),                                         // Square
    api(Token,        50, &["pdl_live_apikey_", "pdl_sdbx_apikey_"]),         // Paddle
    api(Token,        20, &["polar_at_", "polar_oat_", "polar_pat_"]),        // Polar
    api(Token,        40, &["mercury_production_"]),                          // Mercury
    api(Alphanumeric, 48, &["ramp_sec_"]),                                    // Ramp
    api(Token,        35, &["live_"]),                                        // GoCardless, Lob
    api(Token,        12, &["FLWSECK_TEST-", "FLWSECK-"]),                    // Flutterwave
    api(Token,        20, &["aact_prod_", "aact_hmlg_"]),                     // Asaas
    api(Token,        10, &["Mid-server-"]),                                  // Midtrans
    api(Alphanumeric, 30, &["ak_live_"]),                                     // Pagar.me
    api(Hex,          64, &["apikey_", "sbx_apikey_"]),                       // Rainforest Pay
    api(Alphanumeric, 56, &["xnd_production_", "xnd_development_"]),          // Xendit
    api(Hex,          40, &["cs_"]),                                          // WooCommerce
    api(Token,        28, &["PRD-"]),                                         // eBay
    api(Hex,          40, &["shippo_live_", "shippo_test_"]),                 // Shippo
    api(Alphanumeric, 54, &["EZAK", "EZTK"]),                                 // EasyPost
    api(Token,        40, &["shltm_"]),                                       // Flexport
    api(Token,        43, &["duffel_live_", "duffel_test_"]),                 // Duffel
    api(Token,        20, &["api_live.", "api_live_us.", "api_live_ca."]),    // Onfido
    api(Token,        20, &["persona_production_"]),                          // Persona
    api(Token,        20, &["prf_"]),                                         // Proof

    // Chat
    api(Dotted,       10, &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-",
                            "xoxc-", "xoxe-", "xoxe.", "xapp-", "xoxo-"]),    // Slack
    api(Hex,          32, &["SK"]),                                           // Twilio
    api(Base64,       60, &["xoxd-"]),                                        // Slack's cookie
    api(Token,        55, &["KEY"]),                                          // Telnyx
    api(Token,        90, &["os_v2_app_", "os_v2_org_"]),                     // OneSignal

    // Mail
    api(Dotted,       40, &["SG."]),                                          // SendGrid
    api(Alphanumeric, 32, &["key-"]),                                         // Mailgun
    api(Token,        40, &["xkeysib-", "xsmtpsib-"]),                        // Brevo
    api(Token,        30, &["re_"]),                                          // Resend
    api(Alphanumeric, 30, &["mlsn."]),                                        // MailerSend
    api(Alphanumeric, 60, &["nyk_"]),                                         // Nylas

    // Data and monitoring
    api(Token,        40, &["mdb_sa_sk_"]),                                   // MongoDB Atlas
    api(Alphanumeric, 64, &["napi_"]),                                        // Neon
    api(Token,        60, &["essu_"]),                                        // Elastic Cloud
    api(Exact,        38, &["4b1d"]),                                         // ClickHouse Cloud
    api(Token,        60, &["CCDB1_"]),                                       // CockroachDB Cloud
    api(Alphanumeric, 20, &["AstraCS:"]),                                     // DataStax Astra
    api(Exact,        29, &["db-"]),                                          // Databento
    api(Base64,       40, &["eyJrIjoi"]),                                     // Grafana, legacy
    api(Dotted,       80, &["dt0c01.", "dt0s01.", "dt0s02."]),                // Dynatrace
    api(Token,        40, &["phx_"]),                                         // PostHog
    api(Token,        40, &["sgp_", "slk_"]),                                 // Sourcegraph…
    api(Alphanumeric, 36, &["pnu_"]),                                         // Prefect
    api(Alphanumeric, 20, &["na1.", "eu1."]),                                 // FullStory
    api(Hex,          64, &["rootly_"]),                                      // Rootly
    api(Alphanumeric, 26, &["samsara_api_"]),                                 // Samsara
    api(Alphanumeric, 28, &["aio_"]),                                         // Adafruit IO
    api(Token,        30, &["BBUS-", "BBFF-"]),                               // Ubidots
    api(Alphanumeric, 34, &["apify_api_"]),                                   // Apify
    api(Token,        24, &["BSA"]),                                          // Brave Search

    // Content and social
    api(Token,        40, &["CFPAT-"]),                                       // Contentful
    api(Alphanumeric, 32, &["p8e-"]),                                         // Adobe
    api(Token,        50, &["cnvca"]),                                        // Canva
    api(Token,        60, &["fio-u-"]),                                       // Frame.io
    api(Dotted,       59, &["tfp_"]),                                         // Typeform
    api(Token,        90, &["sl."]),                                          // Dropbox
    api(Dotted,       90, &["sl.u."]),                                        // Dropbox
    api(Dotted,       52, &["sk.", "tk."]),                                   // Mapbox
    api(Token,        20, &["pina_"]),                                        // Pinterest
    api(Encoded,      80, &["AAAAAAAAAAAAAAAAAAAAA"]),                        // X
    api(Token,        16, &["lip_"]),                                         // Lichess
    api(Token,        20, &["tss_"]),                                         // Thunderstore
    api(Hex,          64, &["s-s4t2ud-", "s-s4t2af-"]),                       // 42 Intra

    // Private keys: age, PEM blocks in base64 as in a kubeconfig, then keys without their markers
    private(Alphanumeric, 50, &["AGE-SECRET-KEY-1"]),                         // age
    private(Base64,       32, &["LS0tLS1CRUdJTiBQUklWQVRF"]),                 // PKCS#8
    private(Base64,       32, &["LS0tLS1CRUdJTiBSU0EgUFJJVkFURS"]),           // RSA
    private(Base64,       32, &["LS0tLS1CRUdJTiBFQyBQUklWQVRF"]),             // EC
    private(Base64,       32, &["LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEU"]),      // OpenSSH
    private(Base64,       32, &["b3BlbnNzaC1rZXktdjE"]),                      // OpenSSH
    private(Base64,       32, &["MC4CAQAwBQYDK2Vw"]),                         // Ed25519
];

pub struct Format {
    pub kind: Kind,
    pub prefixes: &'static [&'static str],
    pub body: Body,
    /// The least length of the body.
    pub min_len: usize,
}

/// What follows a key's prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Hex,
    /// Capitals and digits, of exactly the row's length.
    Capitals,
    Alphanumeric,
    /// Letters and digits, of exactly the row's length.
    Exact,
    /// Letters, digits and `%`.
    Encoded,
    /// Letters, digits, `_`, `-` and `=`.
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
            Alphanumeric | Exact => byte.is_ascii_alphanumeric(),
            Encoded => byte.is_ascii_alphanumeric() || byte == b'%',
            Token => is_token(byte) || byte == b'=',
            Dotted => is_token_or_dot(byte) || byte == b'=',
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
