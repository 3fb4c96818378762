//! Which personal data a tool may receive, under Presidio's entity names.

use safenode_sdk::Glob;

use super::name::lower_words;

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

#[derive(Debug)]
pub(super) struct Egress(Vec<(Glob, Vec<&'static str>)>);

impl Egress {
    pub fn new(mut rules: Vec<(Glob, Vec<&'static str>)>) -> Self {
        rules.sort_by_cached_key(|(glob, _)| std::cmp::Reverse(glob.specificity()));
        Self(rules)
    }

    pub fn rules(&self) -> &[(Glob, Vec<&'static str>)] {
        &self.0
    }

    /// The most specific pattern decides, and of equally specific ones all must agree. With none, nothing is allowed.
    pub fn allows<'a>(&self, names: impl Iterator<Item = &'a str> + Clone, entity: &str) -> bool {
        let mut matching = self
            .0
            .iter()
            .filter(|(glob, _)| names.clone().any(|name| glob.matches(name)));
        matching.next().is_some_and(|(best, entities)| {
            let mut tied =
                matching.take_while(|(glob, _)| glob.specificity() == best.specificity());
            entities.contains(&entity) && tied.all(|(_, entities)| entities.contains(&entity))
        })
    }
}

/// The entity for the name of one of the scanner's kinds.
pub(super) fn entity(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "email" => "EMAIL_ADDRESS",
        "phone" => "PHONE_NUMBER",
        "credit_card" => "CREDIT_CARD",
        "iban" => "IBAN_CODE",
        "us_ssn" => "US_SSN",
        "ip_address" => IP_ADDRESS,
        _ => return None,
    })
}

/// Whether a field's name says that it holds a person's name. A bare `name` may be anything's.
pub(super) fn names_a_person(field: &str) -> bool {
    let (mut previous, mut found) = (Default::default(), false);
    for (_, word) in lower_words(field) {
        found = match &*word {
            "name" | "names" => matches!(
                std::borrow::Cow::as_ref(&previous),
                "first"
                    | "last"
                    | "full"
                    | "given"
                    | "family"
                    | "middle"
                    | "maiden"
                    | "legal"
                    | "person"
                    | "customer"
                    | "contact"
                    | "recipient"
                    | "patient"
                    | "employee"
                    | "passenger"
                    | "guest"
                    | "student"
                    | "holder"
                    | "cardholder"
                    | "beneficiary"
            ),
            word => {
                matches!(
                    word,
                    "surname"
                        | "forename"
                        | "firstname"
                        | "lastname"
                        | "fullname"
                        | "cardholder"
                        | "person"
                )
            }
        };
        previous = word;
    }
    found
}
