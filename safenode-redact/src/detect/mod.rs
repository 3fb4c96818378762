//! One file for each family of sensitive values. A detector is called at a trigger, and reads a bounded number of
//! bytes before it says no.

pub mod assignment;
mod card;
mod cue;
pub mod email;
pub mod flag;
pub mod harmless;
pub mod iban;
pub mod key;
pub mod number;
pub mod pem;
mod phone;
pub mod phrase;
mod ssn;
pub mod token;
pub mod url;
pub mod value;
