//! Tests that talk to the language server as an editor does. In their texts, `‸` marks the cursor.

mod blocks;
mod completion;
mod editor;
mod findings;
mod navigation;
mod templates;
