//! Renders the patterns of a call's `cache`.

use super::Machine;
use crate::ids::FiberId;
use crate::{EvalError, ExprId, Text};

/// The characters that have a meaning in a glob.
const SPECIAL: [char; 8] = ['\\', '*', '?', '[', ']', '{', '}', ','];

impl Machine {
    /// Renders a glob. The values of its placeholders are escaped, so that a path such as `app/[id]` is no pattern.
    pub(super) fn cache_pattern(&self, id: FiberId, template: ExprId) -> Result<Text, EvalError> {
        let mut inserted = Vec::new();
        let text =
            self.with_evaluator(id, |evaluator| evaluator.render(template, &mut |range| inserted.push(range)))?;
        let (text, mut pattern, mut copied) = (text.to_string(), String::new(), 0);
        for range in inserted {
            pattern.push_str(&text[copied..range.start]);
            copied = range.end;
            for character in text[range].chars() {
                pattern.extend(SPECIAL.contains(&character).then_some('\\'));
                pattern.push(character);
            }
        }
        Ok((pattern + &text[copied..]).into())
    }
}
