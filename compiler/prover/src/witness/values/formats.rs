//! Examples for the `format`, `contentEncoding` and `contentMediaType` keywords of JSON Schema.

use super::schema::FlatSchema;

/// Returns a text of the form that a schema names, if it names one. Different serial numbers give different texts.
pub fn example(schema: &FlatSchema, serial: usize) -> Option<String> {
    let is_json = schema.text("contentMediaType") == Some("application/json");
    match (schema.text("format"), schema.text("contentEncoding")) {
        (Some(format), _) => of_format(format, serial),
        // Each `ICAg` encodes three spaces, and `e30=` encodes `{}`.
        (None, Some("base64" | "base64url")) => Some(format!("{}e30=", "ICAg".repeat(serial))),
        (None, Some("base16")) => Some(format!("{}7B7D", "20".repeat(serial))),
        (None, Some("base32")) => Some(format!("{}PN6Q====", "EAQCAIBA".repeat(serial))),
        _ => is_json.then(|| format!("[{serial}]")),
    }
}

fn of_format(format: &str, serial: usize) -> Option<String> {
    let (number, year) = (serial + 1, 2000 + serial % 8000);
    let suffix = if serial == 0 { String::new() } else { number.to_string() };
    Some(match format {
        "date" => format!("{year}-01-01"),
        "date-time" => format!("{year}-01-01T00:00:00Z"),
        "time" => format!("00:{:02}:{:02}Z", serial / 60 % 60, serial % 60),
        "duration" => format!("P{number}D"),
        "email" | "idn-email" => format!("simulated{suffix}@example.com"),
        "hostname" | "idn-hostname" if serial == 0 => "example.com".into(),
        "hostname" | "idn-hostname" => format!("host{suffix}.example.com"),
        "ipv4" => format!("192.0.2.{}", number % 256),
        "ipv6" => format!("2001:db8::{number:x}"),
        "uri" | "iri" | "url" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.com/simulated{suffix}")
        }
        "uuid" => format!("00000000-0000-4000-8000-{serial:012x}"),
        "json-pointer" => format!("/simulated{suffix}"),
        "relative-json-pointer" => format!("0/simulated{suffix}"),
        _ => return None,
    })
}
