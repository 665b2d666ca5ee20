//! Serializes the page's data as JSON that can stand in a `<script>` element and that holds no recognizable secret.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter};

use crate::reports::text_pool::shareable;

/// Every string is made [`shareable`], except within a [`serde_json::value::RawValue`].
pub(super) fn embedded_json(data: &impl Serialize) -> serde_json::Result<String> {
    let mut json = Vec::new();
    data.serialize(&mut serde_json::Serializer::with_formatter(&mut json, ShareableStrings::default()))?;
    String::from_utf8(json).map_err(serde::ser::Error::custom)
}

/// Collects the parts of each string, because a secret is recognized only as a whole.
#[derive(Default)]
struct ShareableStrings {
    string: String,
}

impl Formatter for ShareableStrings {
    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.string.clear();
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        self.string.push_str(fragment);
        Ok(())
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        self.string.push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0c',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        match shareable(&self.string) {
            text if text.contains('<') => self.write_raw_fragment(out, &serde_json::to_string(&text)?),
            text => Ok(serde_json::to_writer(out, &text)?),
        }
    }

    /// A `<` could close the element. In JSON it can only be in a string, where it may be escaped.
    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        for (index, part) in json.split('<').enumerate() {
            out.write_all(if index == 0 { b"" } else { br"\u003c" })?;
            out.write_all(part.as_bytes())?;
        }
        Ok(())
    }
}

#[test]
fn strings_keep_their_text_but_no_markup_colour_or_secret() -> serde_json::Result<()> {
    let raw = serde_json::value::to_raw_value("</script>")?;
    let token = ["ghp_", "\x1b[1mQ7x9Lm2Rt8Vb4Nc6Zk1W"].concat();
    let json = embedded_json(&(["<é>\"\\/\n\t", &token], 1.5, raw))?;
    assert_eq!(json, r#"[["\u003cé>\"\\/\n\t","************************"],1.5,"\u003c/script>"]"#);
    Ok(())
}
