//! What a JSON Schema says about one value. Where it is unclear, it says nothing.

use serde_json::Value;

use crate::condition::Kind;

/// How many `$ref`s and branches are followed for one value. A schema may refer to itself.
const MOST_BRANCHES: usize = 256;

#[derive(Clone)]
pub(super) struct Schema<'a> {
    document: &'a Value,
    /// The value fits at least one of these.
    branches: Vec<&'a Value>,
}

/// What a schema says about one of an object's fields.
pub(super) enum Member<'a> {
    Known {
        schema: Schema<'a>,
        is_required: bool,
    },
    /// The object has only these other fields.
    Absent(Vec<&'a str>),
    Unknown,
}

impl<'a> Schema<'a> {
    pub fn of_document(document: &'a Value) -> Self {
        Self::new(document, vec![document])
    }

    fn new(document: &'a Value, mut pending: Vec<&'a Value>) -> Self {
        static ANYTHING: Value = Value::Bool(true);
        let mut branches = Vec::new();
        for _ in 0..MOST_BRANCHES {
            let Some(schema) = pending.pop() else {
                return Self { document, branches };
            };
            let list = |keyword: &str| schema.get(keyword).and_then(Value::as_array);
            if schema.get("properties").is_some() {
                branches.push(schema);
            } else if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
                let target = reference
                    .strip_prefix('#')
                    .and_then(|path| document.pointer(path));
                pending.push(target.unwrap_or(&ANYTHING));
            } else if let Some(options) = list("anyOf").or(list("oneOf")) {
                pending.extend(options);
            } else if let Some([only]) = list("allOf").map(Vec::as_slice) {
                pending.push(only);
            } else {
                branches.push(schema);
            }
        }
        Self {
            document,
            branches: vec![&ANYTHING],
        }
    }

    /// The types that the value may have, or none if it may have any.
    pub fn kinds(&self) -> Vec<Kind> {
        let mut kinds = Vec::new();
        for branch in &self.branches {
            let names = match branch.get("type") {
                Some(Value::Array(names)) => names.as_slice(),
                Some(name) => std::slice::from_ref(name),
                None => return Vec::new(),
            };
            kinds.extend(names.iter().filter_map(kind_named));
            if branch.get("nullable") == Some(&Value::Bool(true)) {
                kinds.push(Kind::Null);
            }
        }
        kinds
    }

    /// Every value that it may have other than null, if the schema lists them.
    pub fn choices(&self) -> Option<Vec<&'a Value>> {
        let mut choices = Vec::new();
        for branch in self.not_null() {
            match branch.get("const") {
                Some(only) => choices.push(only),
                None => choices.extend(branch.get("enum")?.as_array()?),
            }
        }
        Some(choices)
    }

    pub fn items(&self) -> Option<Self> {
        let items: Option<Vec<_>> = self.not_null().map(|branch| branch.get("items")).collect();
        Some(Self::new(self.document, items?))
    }

    pub fn member(&self, name: &str) -> Member<'a> {
        let mut schemas = Vec::new();
        let mut others = Vec::new();
        let mut is_required = true;
        for branch in self.not_null() {
            let Some(properties) = branch.get("properties").and_then(Value::as_object) else {
                return Member::Unknown;
            };
            let required = branch.get("required").and_then(Value::as_array);
            is_required &= required.is_some_and(|names| names.iter().any(|known| known == name));
            match properties.get(name) {
                Some(schema) => schemas.push(schema),
                None if may_have_more_fields(branch) => return Member::Unknown,
                None => others.extend(properties.keys().map(String::as_str)),
            }
        }
        if schemas.is_empty() {
            return Member::Absent(others);
        }
        Member::Known {
            schema: Self::new(self.document, schemas),
            is_required,
        }
    }

    fn not_null(&self) -> impl Iterator<Item = &'a Value> {
        let branches = self.branches.iter().copied();
        branches.filter(|branch| branch.get("type").is_none_or(|name| name != "null"))
    }
}

/// A schema that is silent on other fields permits them, but a model is not told of any.
fn may_have_more_fields(schema: &Value) -> bool {
    let extra = schema.get("additionalProperties");
    let keywords = ["patternProperties", "allOf", "anyOf", "oneOf", "$ref"];
    extra.is_some_and(|extra| extra != false)
        || keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

fn kind_named(name: &Value) -> Option<Kind> {
    Some(match name.as_str()? {
        "null" => Kind::Null,
        "boolean" => Kind::Bool,
        "number" | "integer" => Kind::Number,
        "string" => Kind::Text,
        "array" => Kind::List,
        "object" => Kind::Map,
        _ => return None,
    })
}
