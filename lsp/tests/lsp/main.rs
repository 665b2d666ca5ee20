//! The server, spoken to as an editor does. In a text, `‸` is the cursor.

#![allow(clippy::unwrap_used)]

mod completion;
mod editor;
mod findings;
mod navigation;
