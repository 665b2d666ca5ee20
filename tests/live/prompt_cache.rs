//! Prices requests as Anthropic's prompt cache does.
//!
//! A request writes an entry for its prefix at each `cache_control` breakpoint, and reads the longest entry that ends
//! at a breakpoint or up to 20 blocks before one. An entry can be read once the response that writes it has begun.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

const WRITE_PRICE: f64 = 1.25;
const READ_PRICE: f64 = 0.1;
const LOOKBACK_BLOCKS: usize = 20;
const MIN_CACHED_TOKENS: u64 = 1024;
const BYTES_PER_TOKEN: u64 = 4;

/// The time from a request to the beginning of its response, and from there to its end.
pub const LATENCY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct PromptCache {
    entries: Mutex<HashSet<String>>,
    bills: Mutex<Vec<Bill>>,
}

/// The input tokens of one request.
#[derive(Clone, Copy, Debug)]
pub struct Bill {
    pub plain: u64,
    pub written: u64,
    pub read: u64,
}

impl Bill {
    /// Returns the cost in units of one plain input token.
    pub fn cost(&self) -> f64 {
        self.plain as f64 + self.written as f64 * WRITE_PRICE + self.read as f64 * READ_PRICE
    }
}

/// A request up to the end of one of its blocks.
struct Prefix {
    text: String,
    is_breakpoint: bool,
}

impl Prefix {
    fn tokens(&self) -> u64 {
        self.text.len() as u64 / BYTES_PER_TOKEN
    }
}

impl PromptCache {
    /// Waits until the response to a request begins, and returns its `usage`.
    pub fn begin_response(&self, request: &Value) -> Value {
        let prefixes = prefixes(request);
        let is_cached = |prefix: &&Prefix| prefix.is_breakpoint && prefix.tokens() >= MIN_CACHED_TOKENS;
        let is_hit = |index: &usize| {
            prefixes[*index..].iter().take(LOOKBACK_BLOCKS).any(|prefix| prefix.is_breakpoint)
                && self.entries.lock().unwrap().contains(&prefixes[*index].text)
        };
        let read = (0..prefixes.len()).rfind(is_hit).map_or(0, |index| prefixes[index].tokens());
        let cached = prefixes.iter().rfind(is_cached).map_or(0, Prefix::tokens);
        let bill = Bill { plain: prefixes.last().map_or(0, Prefix::tokens) - cached, written: cached - read, read };
        self.bills.lock().unwrap().push(bill);
        std::thread::sleep(LATENCY);
        self.entries.lock().unwrap().extend(prefixes.iter().filter(is_cached).map(|prefix| prefix.text.clone()));
        json!({
            "input_tokens": bill.plain, "cache_creation_input_tokens": bill.written,
            "cache_read_input_tokens": bill.read, "output_tokens": 1
        })
    }

    /// Returns the bill of each request, in the order of arrival.
    pub fn bills(&self) -> Vec<Bill> {
        self.bills.lock().unwrap().clone()
    }
}

/// Returns the prefixes of a request, whose blocks are its tools, its system prompt and its messages, in that order.
fn prefixes(request: &Value) -> Vec<Prefix> {
    let list = |value: &Value| match value {
        Value::Array(blocks) => blocks.clone(),
        Value::Null => Vec::new(),
        text => vec![json!({"type": "text", "text": text})],
    };
    let messages = list(&request["messages"]).into_iter().flat_map(|message| list(&message["content"]));
    let mut text = request["model"].to_string();
    let blocks = list(&request["tools"]).into_iter().chain(list(&request["system"])).chain(messages);
    let prefix = |mut block: Value| {
        let is_breakpoint = block.as_object_mut().unwrap().remove("cache_control").is_some();
        text += &block.to_string();
        Prefix { text: text.clone(), is_breakpoint }
    };
    blocks.map(prefix).collect()
}
