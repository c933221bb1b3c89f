//! Whatever the values and the layout, a patch parses, says what the cloud says, and leaves all other bytes.

use proptest::prelude::*;
use proptest::strategy::Strategy;

use super::*;
use crate::hcl::{Reader, Scope};
use crate::model::finding::Strategy::{Adopt, Ignore};
use crate::testing::seeded;

/// The ways in which people lay out a collection: what opens it, parts its items, and closes it.
const LAYOUTS: [[&str; 3]; 6] = [
    ["", ", ", ""],
    [" ", " , ", ", "],
    ["\n    ", ",\n    ", ",\n  "],
    [" # open }\n\t", ", # note, ]\n\t", " // last\n"],
    ["\n    ", " /* a, b */,\n\n    # above\n    ", "\n  "],
    [" ", ",\n      ", " "],
];
const HEAD: &str = "# préface\nresource \"x_thing\"   \"it\" {\n\tuntouched=[ 1,2 ] /* { */\n";
const TAIL: &str = "  # end\n}\n\nlocals { tags = \"}\" }";
const KEPT_ENTRY: &str = "kept  :  (\"as\\u0020is\")";

fn any_text() -> impl Strategy<Value = String> {
    prop_oneof!["[a-d]", "x[ab$%{}\"\\\\\n\r\t é#/*\u{202e}]{1,8}"]
}

fn any_values() -> impl Strategy<Value = Json> {
    let tags = prop::collection::btree_map(prop_oneof![any_text(), Just("for".to_owned())], any_text(), 0..4);
    let zones = prop::collection::btree_set(any_text(), 0..4);
    let steps = prop::collection::vec(any_text(), 0..4);
    (tags, zones, steps, prop::option::of(any_text())).prop_map(|(mut tags, zones, steps, name)| {
        tags.insert("kept".into(), "as is".into());
        json!({"tags": tags, "zones": zones, "steps": steps, "name": name})
    })
}

fn source(values: &Json, [open, between, close]: [&str; 3]) -> String {
    let quoted = |text: &Json| literal::Style::default().string(text.as_str().unwrap());
    let collection = |items: Vec<String>| {
        if items.is_empty() { String::new() } else { format!("{open}{}{close}", items.join(between)) }
    };
    let list = |name: &str| collection(values[name].as_array().unwrap().iter().map(quoted).collect());
    let entry = |(key, value): (&String, &Json)| match key.as_str() {
        "kept" => KEPT_ENTRY.to_owned(),
        _ => format!("{} = {}", quoted(&key.as_str().into()), quoted(value)),
    };
    let tags = collection(values["tags"].as_object().unwrap().iter().map(entry).collect());
    let name = values["name"].as_str().map_or_else(String::new, |_| format!("  name = {}\n", quoted(&values["name"])));
    format!("{HEAD}{name}  tags = {{{tags}}}\n  zones = [{}]\n  steps = [{}]\n{TAIL}", list("zones"), list("steps"))
}

fn evaluated(text: &str, name: &str) -> Value {
    let code = Setup::new(text, Json::Null, Json::Null).code();
    let variables = BTreeMap::new();
    let written = code.block(&InstanceAddress::parse("x_thing.it").unwrap()).unwrap().value(name);
    written.map_or(Value::Null, |it| Reader::new(&code, &variables).evaluate(it, &Scope::default()).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn a_patch_parses_says_what_the_cloud_says_and_leaves_all_other_bytes(
        code in any_values(), cloud in any_values(), layout in 0..LAYOUTS.len(), is_crlf: bool,
    ) {
        let ended = |text: &str| if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let before = ended(&source(&code, LAYOUTS[layout]));
        let setup = Setup::new(&before, code.clone(), cloud.clone());
        for strategy in [Adopt, Ignore] {
            for after in setup.proposals(strategy).into_iter().flat_map(Result::unwrap) {
                prop_assert!(hcl::parses(&after) && after.contains(KEPT_ENTRY), "{after}");
                prop_assert!(after.starts_with(&ended(HEAD)) && after.ends_with(&ended(TAIL)), "{after}");
                prop_assert_eq!(&after, &ended(&after.replace("\r\n", "\n")));
                prop_assert_eq!(after.matches("# above").count(), before.matches("# above").count(), "{}", after);
                if strategy == Ignore {
                    prop_assert!(after.starts_with(before.strip_suffix(&ended(TAIL)).unwrap()), "{after}");
                    continue;
                }
                for name in ["tags", "zones", "steps", "name"] {
                    let mut written = evaluated(&after, name).to_json();
                    if let ("zones", Some(zones)) = (name, written.as_array_mut()) {
                        zones.sort_by_key(|zone| zone.as_str().map(str::to_owned));
                    }
                    prop_assert_eq!(&written, &cloud[name], "{}\n{}", before, after);
                }
            }
        }
    }
}
