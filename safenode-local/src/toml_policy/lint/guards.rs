//! What a condition shows about optional fields, once it is known to be true or false.

use crate::condition::{Expr, Function, Operator};

/// A field that is known to be there.
pub(super) struct Guard {
    pub field: String,
    pub is_not_null: bool,
}

/// Adds what follows from `condition` having this value.
pub(super) fn add(condition: &Expr, value: bool, guards: &mut Vec<Guard>) {
    let mut add_field = |field: String, is_not_null| guards.push(Guard { field, is_not_null });
    match (condition, value) {
        (Expr::Has(object, name), true) => add_field(format!("{object}.{name}"), false),
        (Expr::IsNull(field), false) => add_field(field.to_string(), true),
        (Expr::Binary(Operator::In, key, object), true) if let Expr::Text(name) = &**key => {
            add_field(format!("{object}.{name}"), false);
        }
        (Expr::Binary(Operator::Equal, call, _), true)
            if let Expr::Call(Function::Type, arguments) = &**call
                && let [field] = arguments.as_slice() =>
        {
            add_field(field.to_string(), true);
        }
        (Expr::Not(operand), _) => add(operand, !value, guards),
        (Expr::And(operands), true) | (Expr::Or(operands), false) => {
            for operand in operands {
                add(operand, value, guards);
            }
        }
        _ => {}
    }
}
