//! Which personal data a tool may receive, under Presidio's entity names.

use std::cmp::Reverse;

use safenode_sdk::{Glob, Tool};

pub(super) const PERSON: &str = "PERSON";
pub(super) const IP_ADDRESS: &str = "IP_ADDRESS";
/// The entities that are found in process.
pub(super) const DETECTED: &[&str] = &[
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    IP_ADDRESS,
    PERSON,
];
/// Presidio's other entities, which load so that one file serves here and hosted.
pub(super) const UNDETECTED: &[&str] = &[
    "CRYPTO",
    "DATE_TIME",
    "LOCATION",
    "MAC_ADDRESS",
    "MEDICAL_LICENSE",
    "NRP",
    "ORGANIZATION",
    "URL",
    "ABA_ROUTING_NUMBER",
    "US_BANK_NUMBER",
    "US_DRIVER_LICENSE",
    "US_ITIN",
    "US_MBI",
    "US_NPI",
    "US_PASSPORT",
    "UK_NHS",
    "UK_NINO",
    "UK_PASSPORT",
    "UK_POSTCODE",
    "ES_NIF",
    "ES_NIE",
    "IT_FISCAL_CODE",
    "IT_DRIVER_LICENSE",
    "IT_VAT_CODE",
    "IT_PASSPORT",
    "IT_IDENTITY_CARD",
    "PL_PESEL",
    "SG_NRIC_FIN",
    "SG_UEN",
    "AU_ABN",
    "AU_ACN",
    "AU_TFN",
    "AU_MEDICARE",
    "IN_PAN",
    "IN_AADHAAR",
    "IN_GSTIN",
    "IN_VEHICLE_REGISTRATION",
    "IN_VOTER",
    "IN_PASSPORT",
    "FI_PERSONAL_IDENTITY_CODE",
    "KR_RRN",
    "TH_TNIN",
];

/// The entities that the tools of one pattern may receive.
#[derive(Debug)]
pub(super) struct Permission {
    pub tools: Glob,
    pub entities: Vec<&'static str>,
}

#[derive(Debug)]
pub(super) struct Egress {
    /// The most specific pattern comes first.
    permissions: Vec<Permission>,
}

impl Egress {
    pub fn new(mut permissions: Vec<Permission>) -> Self {
        permissions.sort_by_cached_key(|permission| Reverse(permission.tools.specificity()));
        Self { permissions }
    }

    pub fn permissions(&self) -> &[Permission] {
        &self.permissions
    }

    /// Whether any permission lists `entity`.
    pub fn mentions(&self, entity: &str) -> bool {
        self.permissions
            .iter()
            .any(|permission| permission.entities.contains(&entity))
    }

    /// Whether the scanner looks for anything that the tool may not receive.
    pub fn forbids_any_value(&self, tool: Tool<'_>) -> bool {
        DETECTED.iter().any(|&entity| {
            let is_scanned = entity != PERSON && (entity != IP_ADDRESS || self.mentions(entity));
            is_scanned && !self.allows(tool, entity)
        })
    }

    /// The most specific pattern decides, and equally specific ones must all agree. A tool that no
    /// pattern matches may receive nothing.
    pub fn allows(&self, tool: Tool<'_>, entity: &str) -> bool {
        let mut allowed_at = None;
        for Permission { tools, entities } in &self.permissions {
            // An entry that withholds applies to every spelling, and one that permits to fewer.
            let permits = entities.contains(&entity);
            let applies = if permits {
                tool.is_admitted_by(tools)
            } else {
                tool.matches(tools)
            };
            if !applies {
                continue;
            }
            let specificity = tools.specificity();
            if allowed_at.is_some_and(|best| specificity < best) {
                break;
            }
            if !permits {
                return false;
            }
            allowed_at = Some(specificity);
        }
        allowed_at.is_some()
    }
}

/// The entity for the name of one of the scanner's kinds.
pub(super) fn entity(kind: &str) -> Option<&'static str> {
    match kind {
        "email" => Some("EMAIL_ADDRESS"),
        "phone" => Some("PHONE_NUMBER"),
        "credit_card" => Some("CREDIT_CARD"),
        "iban" => Some("IBAN_CODE"),
        "us_ssn" => Some("US_SSN"),
        "ip_address" => Some(IP_ADDRESS),
        _ => None,
    }
}
