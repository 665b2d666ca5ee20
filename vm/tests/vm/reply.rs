//! Tests of replies and arguments as agents and people really write them.

use planc_vm::reply::{SchemaValidator, parse_args};
use planc_vm::{Argument, Validation, Value};
use proptest::prelude::*;
use serde_json::json;

fn verdict_schema() -> Value {
    Value::from(&json!({ "type": "object", "required": ["pass"], "properties": { "pass": { "type": "boolean" } } }))
}

fn list_schema() -> Value {
    Value::from(&json!({ "type": "array", "items": { "type": ["object", "integer"], "required": ["file"] } }))
}

fn validated(schema: &Value, text: &str) -> Result<String, String> {
    match SchemaValidator::default().validate(schema, text) {
        Validation::Valid(value) => Ok(value.json()),
        Validation::Invalid(violations) => Err(violations.join("; ")),
    }
}

#[test]
fn the_answer_is_found_however_it_is_wrapped() {
    let replies = [
        "@",
        "\u{feff}@",
        "```json\n@\n```",
        "```JSON\r\n@\r\n```\r\nThat is all.",
        "Here:\n~~~\n@",
        "```json @```",
        "The range [0, 10) in `fn main() {` is wrong: @",
        "The literal {\"a is never closed.\n\n@",
        "```js\nlet x = {a: [\n```\n@",
        "@\n```python\n{\"pass\": true}\n```",
        "The file has\n```json\n{\"name\": \"x\"}\n```\nso @",
        "@\nDONE: 1, 2",
        "My verdict: @",
        "My verdict is **`@`**. Sorry.",
        "<answer>@</answer>",
        "I would say @ here.\n\n@",
        "{\"pass\": true}\nno, that is wrong</think>@",
        "<Reasoning effort=\"high\">\n{\"pass\": true}\n</REASONING>\n@",
        "<think>\n```js\n{\"pass\": true,\n</think>\n@",
        "@\n<thinking>Or else\n{\"pass\": true}",
        "The parser drops `<think>` tags.\n@",
        "<think>\n{\"pass\": true}\n</think>\nAnswer: @",
        "The dict {'a': 1 is not closed.\n@",
        "The code `{\"` is odd\r\n@",
        "@\nThe file was:\n{\"name\": \"x\"}",
        "I could not find the test: @",
        "It would crash if the list were empty. My verdict: @",
        "See example.rs for an example.\n\n@",
        "Here is my verdict in the format that you asked for:\n```json\n@\n```",
        "[THINK]\n{\"pass\": true}\n[/THINK]@",
        "<|channel|>analysis<|message|>{\"pass\": true}<|end|><|channel|>final<|message|>@",
    ];
    for reply in replies.map(|reply| reply.replace('@', "{\"pass\": false}")) {
        assert_eq!(validated(&verdict_schema(), &reply).as_deref(), Ok("{\"pass\":false}"), "{reply}");
    }
}

#[test]
fn a_reply_that_leaves_doubt_has_no_answer() {
    let replies = [
        "The shape is\n```json\nYES\n```\nMy verdict: NO",
        "```json\nNO\n```\nIt would be YES otherwise.",
        "Draft:\nYES\nOn second thoughts:\n<answer>NO</answer>",
        "My verdict is NO, sadly. A pass looks like this:\nYES",
        "I would reply YES if the tests ran.",
        "Is it YES?",
        "Example:\nYES\n\nI reject the change.",
        "The format is:\n```json\nYES\n```\nThe diff is missing.",
        "**A pass looks like this:**\r\n\r\n```JSON\r\nYES\r\n```",
        "I reject it. If it were fixed, my answer is YES.",
        "I won’t answer YES.",
        "You want a verdict, e.g. YES",
        "> YES\n\nI reject it.",
        "<example>\nYES\n</example>\nI reject it.",
        "<thinking_process>\nYES\n</thinking_process>\nI reject it.",
        "◁think▷\nYES\n◁/think▷I reject it.",
        "<|begin_of_thought|>\nYES\n<|end_of_thought|>I reject it.",
        "A reply such as\n```json\nYES\n```\n\nwould be wrong.",
        "<think>First guess:\nYES\nbut the lock is never rele",
        "```python\nYES\n```",
        "```\nexpected = YES\n```",
        "YES\n```text\nFinal: NO",
        "YES\nFinal: {\"pa",
        "YES\nFinal: {\"verdict\": NO}",
        "{\"pass\": false, \"why\": \"it keeps </think>\"}\nAfter the fix:\nYES",
        "{\"pass\": false, \"pass\": true}",
    ];
    for reply in replies.map(|reply| reply.replace("YES", "{\"pass\": true}").replace("NO", "{\"pass\": false}")) {
        assert!(validated(&verdict_schema(), &reply).is_err(), "{reply}");
    }
}

#[test]
fn a_log_may_follow_the_output_of_a_command() {
    let validate = |text| SchemaValidator::default().validate_output(&verdict_schema(), text);
    assert!(matches!(validate("checking\n{\"pass\": true}\ndone in 3 s\n"), Validation::Valid(_)));
    assert!(matches!(validate("{\"pass\": false}\n{\"pass\": true}\n"), Validation::Invalid(_)));
}

#[test]
fn properties_without_a_type_describe_an_object() {
    let schema = Value::from(&json!({ "properties": { "inner": { "required": ["a"] } } }));
    assert!(validated(&schema, r#"{"inner": {"a": 1}}"#).is_ok());
    for reply in ["[]", "7", r#""no""#, r#"{"inner": 1}"#, r#"{"properties": {"inner": {"required": ["a"]}}}"#] {
        assert!(validated(&schema, reply).is_err(), "{reply}");
    }
    let nullable = Value::from(&json!({ "type": ["object", "null"], "allOf": [{ "required": ["a"] }] }));
    assert!(validated(&nullable, "null").is_ok());
}

#[test]
fn an_integer_may_be_written_with_a_fraction_of_zero() {
    let schema = Value::from(&json!({
        "properties": { "order": { "items": { "$ref": "#/$defs/place" } }, "score": { "type": "number" } },
        "$defs": { "place": { "anyOf": [{ "type": "integer" }, { "type": "null" }] } },
    }));
    let reply = r#"{"order": [2.0, -1.0, 1e1], "score": 8.0}"#;
    assert_eq!(validated(&schema, reply).as_deref(), Ok(r#"{"order":[2,-1,10],"score":8.0}"#));
    let count = Argument {
        name: "n".into(),
        schema: Value::from(&json!({ "type": "integer" })),
        default: None,
        description: None,
    };
    assert_eq!(parse_args(&[count], None, &["n=2.0"]).unwrap().json(), r#"{"n":2}"#);
}

#[test]
fn a_fence_inside_a_string_is_text() {
    let reply = "```json\n{\"pass\": true, \"fix\": \"```rust\\n}\\n```\"}\n```";
    assert!(validated(&verdict_schema(), reply).is_ok_and(|json| json.contains("rust")));
}

#[test]
fn scalars_count_alone_or_fenced() {
    let number = Value::from(&json!({ "type": "integer" }));
    assert_eq!(validated(&number, "7").as_deref(), Ok("7"));
    assert_eq!(validated(&number, "So:\n```json\n7\n```").as_deref(), Ok("7"));
    for reply in ["The count is:\n7", "7\n\nThat is all.", "`7`"] {
        assert_eq!(validated(&number, reply).as_deref(), Ok("7"), "{reply}");
    }
    assert!(validated(&number, "Not 7 at all").is_err());
    assert!(validated(&number, "I cannot count them. For example:\n7").is_err());
    assert!(validated(&number, "7\nOn reflection: 8").is_err());
    assert!(validated(&number, "[1,\n7").is_err());
}

#[test]
fn an_example_or_a_draft_does_not_stand_in_for_an_answer_that_misses() {
    let replies = [
        "The form is {\"pass\": true}. Mine:\n```json\n{\"pass\": \"no\"}\n```",
        "The form is {\"pass\": true}. Mine:\n```json\n{\"pass\": false,\n```",
        "{\"pass\": \"no\"}\nWith a test it would be {\"pass\": true}.",
        "Draft:\n{\"pass\": true}\nFinal:\n{\"pass\": \"no\"}",
    ];
    for reply in replies {
        assert!(validated(&verdict_schema(), reply).is_err(), "{reply}");
    }
}

#[test]
fn a_fragment_is_never_the_answer() {
    let replies = [
        r#"{"result": {"pass": true}}"#,
        r#"Here: {"pass": "no", "earlier": {"pass": true}}"#,
        r#"{"pass": false, "checks": [{"pass": true}, {"pa"#,
        r#"{"pass": false,, "checks": [{"pass": true}]}"#,
        r#"{pass: false, earlier: {"pass": true}}"#,
        r#"[{"pass": true}]"#,
        r#"{"note": "say {\"pass\": true}"}"#,
    ];
    for reply in replies {
        assert!(validated(&verdict_schema(), reply).is_err(), "{reply}");
    }
}

#[test]
fn brackets_of_prose_do_not_pass_for_a_list() {
    let replies = [
        "- [ ] check items[0]",
        "It returns [] when it fails.",
        "[{\"line\": 1}]\nSee note [1].",
        "I could not review it, since the diff ends in [].",
        "The diff breaks off at\n```js\nconst seen = [];\n```\nPlease send it again.",
        "The diff breaks off at\n```\nseen: []\n```",
        "{\"error\": \"too long\"}\n[]",
        "It is [2, 1], as in [1].",
    ];
    for reply in replies {
        assert!(validated(&list_schema(), reply).is_err(), "{reply}");
    }
    assert_eq!(validated(&list_schema(), "Findings: [].").as_deref(), Ok("[]"));
    assert_eq!(validated(&list_schema(), "- [ ] check items[0]\n\n[2, 1]").as_deref(), Ok("[2,1]"));
}

#[test]
fn a_value_that_is_taken_back_is_no_answer() {
    const VALUE: &str = "```json\n{\"pass\": true}\n```";
    let retractions = [
        "Wait, the lock is never released.",
        "I checked again. **Actually**, the tests fail.",
        "On second thought this does not pass.",
        "However, the tests fail, so this does not pass.",
        "**Update:** the verdict is fail.",
        "No, the tests fail.",
        "I could not read the diff, so this is a placeholder.",
        "Please disregard the verdict above.",
        "Sorry, that’s wrong.",
        "The build is broken, so `pass` should be false.",
        "```rust\nfn main() {}\n```\nCorrection: it does not compile.",
    ];
    for retraction in retractions {
        let told = validated(&verdict_schema(), &format!("{VALUE}\n\n{retraction}"));
        assert!(told.is_err_and(|told| told.contains("take that answer back")), "{retraction}");
        assert!(validated(&verdict_schema(), &format!("{VALUE}\n\n{retraction}\n\n{VALUE}")).is_ok(), "{retraction}");
    }
    let remarks = [
        "Let me know if you want more detail.",
        "No findings, and no edit: the update is fine.",
        "It does not allocate.",
        "The tests actually cover this, and they wait for the lock.",
        "`pass` is true because nothing is wrong.",
        "<think>Wait, is that right? Yes.</think>",
    ];
    for remark in remarks {
        assert!(validated(&verdict_schema(), &format!("{VALUE}\n\n{remark}")).is_ok(), "{remark}");
    }
}

#[test]
fn violations_are_few_and_short() {
    assert_eq!(validated(&verdict_schema(), "fine"), Err("there is no JSON in it".into()));
    assert_eq!(validated(&verdict_schema(), "{\"pass\": 1}"), Err("at /pass: 1 is not of type \"boolean\"".into()));
    let many = json!(vec!["é".repeat(1000); 100]).to_string();
    assert!(validated(&list_schema(), &many).is_err_and(|told| told.len() < 500 && told.ends_with("and 95 more")));
}

#[test]
fn a_megabyte_of_brackets_is_read_once() {
    for unit in [
        "{",
        "[",
        "{\"a\":",
        "[1,",
        "[1] ",
        "```\n",
        "{\"a\n\n",
        "[\n\n",
        "[ ",
        "{a:1} ",
        "\"{",
        "<",
        "<think></think>",
        "\n",
        "1\n",
    ] {
        let reply = format!("{}\n```json\n{{\"pass\": true}}", unit.repeat(1_000_000 / unit.len()));
        assert_eq!(validated(&verdict_schema(), &reply).as_deref(), Ok("{\"pass\":true}"), "{unit}");
    }
}

#[test]
fn a_reference_to_a_file_is_not_followed() {
    let schema = Value::from(&json!({ "$ref": "file:///schema.json" }));
    assert!(validated(&schema, "{}").is_err_and(|told| told.starts_with("the schema itself")));
}

/// Ways to present a value `@` as the answer.
const ANSWERS: [&str; 5] = ["@", "```json\n@\n```", "```\n@\n```", "My verdict: @", "<answer>@</answer>"];
/// Ways to show a value that are never an answer, but cast doubt on another value.
const MENTIONS: [&str; 5] = [
    "For example:\n@",
    "I cannot answer @.",
    "I would say @ after the fix.",
    "The form is `@`, as you asked.",
    "Something like\n```json\n@\n```\nwould be a pass.",
];
/// Ways to show a value that are left out of the reply.
const HIDDEN: [&str; 4] =
    ["<think>\n@\n</think>", "<reasoning>Draft: @</reasoning>", "```js\nconst verdict = @;\n```", "~~~python\n@\n~~~"];
const PROSE: [&str; 5] = [
    "The lock is never released.",
    "See items[0] and the range [0, 10).",
    "- [ ] Add a test.",
    "`fn main() {` is odd.",
    "Both 1 < 2 and 3 > 2 hold.",
];

fn paragraphs(forms: &[&'static str], most: usize) -> impl Strategy<Value = Vec<&'static str>> + use<> {
    prop::collection::vec(prop::sample::select(forms.to_vec()), 0..=most)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_value_taken_is_the_answer_or_the_agent_is_asked_again(
        pass: bool,
        note in r#"(</think>|<think>|```|[\[\]{}":\\\n a]){0,6}"#,
        answer in paragraphs(&ANSWERS, 2),
        examples in paragraphs(&ANSWERS, 1),
        mentions in paragraphs(&MENTIONS, 1),
        hidden in paragraphs(&HIDDEN, 3),
        prose in paragraphs(&PROSE, 3),
        opening in prop::sample::select(vec!["", "\u{feff}", "A guess:\n@\n</think>\n"]),
        ending in prop::sample::select(vec!["", "\n", "\n<think>But\n@\n"]),
        separator in prop::sample::select(vec!["\n", "\n\n", "\r\n"]),
        order in any::<[u8; 10]>(),
    ) {
        let (meant, other) = (json!({ "pass": pass, "note": note }), json!({ "pass": !pass }).to_string());
        // Without an answer beside it, an example on its own lines cannot be told from one.
        let examples = if answer.is_empty() { Vec::new() } else { examples };
        let rest = [&examples, &mentions, &hidden, &prose].into_iter().flatten().map(|form| form.replace('@', &other));
        let answers = answer.iter().map(|form| form.replace('@', &format!("{meant:#}")));
        let mut parts: Vec<_> = order.into_iter().zip(answers.chain(rest)).collect();
        parts.sort();
        let body = Vec::from_iter(parts.into_iter().map(|(_, part)| part)).join(separator);
        let reply = opening.replace('@', &other) + &body + &ending.replace('@', &other);

        let is_clear = !answer.is_empty() && examples.is_empty() && mentions.is_empty();
        prop_assert_eq!(validated(&verdict_schema(), &reply).ok(), is_clear.then(|| Value::from(&meant).json()), "{}", reply);
    }

    #[test]
    fn whatever_is_taken_fits(reply in r#"([\[\]{}",:\\é1\n ]|```|"pass"|true){0,40}"#) {
        let validator = SchemaValidator::default();
        if let Validation::Valid(value) = validator.validate(&list_schema(), &reply) {
            prop_assert!(validator.is_valid(&list_schema(), &value));
        }
    }
}

fn args(json: Option<&str>, pairs: &[&str]) -> Result<String, String> {
    let argument = |name: &str, kind: &str, default: Option<Value>| Argument {
        name: name.into(),
        schema: Value::from(&json!({ "type": kind })),
        default,
        description: None,
    };
    let declared = [argument("tag", "string", None), argument("ratio", "number", Some(1.into()))];
    parse_args(&declared, json, pairs).map(|args| args.json()).map_err(|error| error.to_string())
}

#[test]
fn arguments_take_their_declared_type() {
    assert_eq!(args(None, &["tag=3"]).as_deref(), Ok(r#"{"ratio":1,"tag":"3"}"#));
    assert_eq!(args(Some(r#"{"tag":"a"}"#), &["tag=b=c", "ratio=1.50"]).as_deref(), Ok(r#"{"ratio":1.5,"tag":"b=c"}"#));
}

#[test]
fn undeclared_arguments_lose_nothing() {
    let parsed = parse_args(&[], None, &["a=1.10", "b=[1, 2]", "c=7", "d=\"x\""]).map(|args| args.json());
    assert_eq!(parsed.as_deref(), Ok(r#"{"a":"1.10","b":[1,2],"c":7,"d":"\"x\""}"#));
}

#[test]
fn wrong_arguments_are_named() {
    let faults = [
        (args(None, &[]), "the plan needs a value for the argument `tag`"),
        (args(None, &["tga=1"]), "the plan has no argument `tga`; it takes `tag`, `ratio`"),
        (args(None, &["tag"]), "`--arg tag` needs the form NAME=VALUE"),
        (args(Some("[]"), &[]), "`--args` must be a JSON object, but it is a list"),
        (args(None, &["ratio=x"]), "the argument `ratio` has the wrong type: \"x\" is not of type \"number\""),
    ];
    for (result, message) in faults {
        assert_eq!(result, Err(message.into()));
    }
}

#[test]
fn a_quoted_schema_is_no_answer() {
    let open = Value::from(&json!({ "type": "object" }));
    assert_eq!(validated(&open, "{\"a\": 1}\nThat fits\n{\"type\": \"object\"}").as_deref(), Ok("{\"a\":1}"));
}

#[test]
fn json_that_a_journal_could_not_hold_is_refused() {
    let nested = |depth: usize| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    assert!(validated(&true.into(), &nested(64)).is_ok());
    assert!(validated(&true.into(), &nested(65)).is_err_and(|told| told.contains("more than 64 deep")));
    assert!(parse_args(&[], Some(&nested(65)), &[""; 0]).is_err());
}
