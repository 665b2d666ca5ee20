//! The language rules that differ between dialects and between editions.
//!
//! Each flag names one behavior. A pass tests the flag for the behavior that it implements, and never the dialect or
//! the edition.

use planc_grammar::Braces;

use crate::edition::Edition;

/// The syntax in which a plan is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Steps,
    Phases,
    Tasks,
}

impl Dialect {
    pub const fn braces(self) -> Braces {
        match self {
            Self::Steps => Braces::Extended,
            Self::Phases => Braces::Strict,
            Self::Tasks => Braces::Single,
        }
    }
}

/// The language rules of one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Whether the name `input` exists.
    pub has_input: bool,
    /// Whether the names `args`, `item`, `prev`, `iteration` and `diff` exist.
    pub has_block_names: bool,
    /// Whether host facts, such as `DATE`, are names.
    pub has_host_facts: bool,
    /// Whether the names `item_index`, `RUN_DIR` and `PLAN_DIR` exist.
    pub has_index_and_directories: bool,
    /// Whether an item without a `label` gets one from its value.
    pub labels_items: bool,
    /// Whether the keys that the first edition did not know are ignored.
    pub ignores_added_keys: bool,
    /// How placeholders are delimited.
    pub braces: Braces,
    /// What a placeholder that directly follows a `$` is.
    pub after_dollar: AfterDollar,
    /// Whether an `each` accepts a number N, and then runs for 1 to N.
    pub each_accepts_count: bool,
    /// Whether that number may have a fraction of zero, as in `2.0`.
    pub counts_with_floats: bool,
    /// Whether the limit on computation also bounds the new text and the failed items between two requests.
    pub charges_memory: bool,
    pub unresolved_placeholder: UnresolvedPlaceholder,
    /// Whether reading from a null step gives null and renders as nothing, instead of rendering `null` or failing.
    pub null_is_empty: bool,
    /// Whether a field of a list selects that field of each element. It is true if it is true wherever it is present.
    pub fields_map_over_lists: bool,
    /// Whether a later step may take an earlier step's name and replace its value.
    pub allows_name_reuse: bool,
    /// Whether reading a later step of the same loop gets a warning.
    pub warns_on_first_iteration: bool,
    /// Whether concurrent writers in one working tree are an error. Otherwise they run one at a time.
    pub rejects_shared_tree: bool,
    /// Whether a run fails if all of its calls fail.
    pub fails_without_a_reply: bool,
    /// Whether a change that cannot be merged fails its step. Otherwise it gives a warning.
    pub merge_conflict_fails: bool,
    /// Whether `<context>` blocks in prompts are replaced by lines of files.
    pub expands_context: bool,
    /// Whether agents may start agents of their own.
    pub allows_subagents: bool,
    /// The directory to which `save` writes.
    pub save_directory: &'static str,
    /// Whether `ROLE` is the agent of the step that reads it, and empty if that step is not a call. Otherwise it is
    /// correct only in a call's own templates, and elsewhere it is the agent of the call before.
    pub role_is_own_agent: bool,
    /// Whether a filter can read host facts. Otherwise their names there only select fields of the element.
    pub filters_read_facts: bool,
    /// Whether calls in flight reserve shares of `max_cost`. Otherwise it is only checked before each call.
    pub reserves_cost: bool,
    /// Whether to-do rows and the claims of replies come from journaled outcomes. Otherwise the machine parses them.
    pub journals_todos: bool,
    /// Whether a run continues after a call of unknown cost, if its budget is the plan's own `max_cost`.
    pub own_budget_allows_unknown_cost: bool,
    /// Whether `--optimize` may leave out votes whose agent can write.
    pub skips_writing_voters: bool,
    /// Whether a command without `required` must pass unless the plan looks at its outcome.
    pub unexamined_command_must_pass: bool,
    /// Whether a command that cannot be started fails its step. Otherwise the error is the command's output.
    pub unstarted_command_fails: bool,
    /// Whether a loop without `on_exhausted` fails when it has used up its iterations.
    pub exhausted_loop_fails: bool,
    /// Whether it is an error that nothing reads which of several continuing actions a person chose.
    pub answer_must_be_read: bool,
    /// Whether a selector that passes through a failed item is null, and `all()` is false if it left one out.
    /// The steps that a failed `optional` block did not finish then count as failed too.
    pub selectors_track_failures: bool,
    /// Whether a text test is undecided if failed steps could have changed it. Otherwise it sees what is left.
    pub text_tests_track_failures: bool,
    /// Whether `min_success` leaves out the branches that were skipped, did not pass or failed as `optional`, and
    /// `until_quiet` the rounds in which every step failed.
    pub counts_only_real_successes: bool,
    /// Whether a call fails if its failed votes could have changed the outcome. Otherwise they count as a no.
    pub undecided_vote_fails: bool,
    /// Whether a failure in a block still fails the run if a later branch or item stops the run as done.
    pub failure_outranks_done: bool,
    /// Whether `until_quiet` tells the elements that lack its key apart by their whole value.
    pub keeps_keyless_elements: bool,
    /// Whether a role that nothing defines takes turns like other writers, except in a `parallel`.
    pub undefined_roles_take_turns: bool,
    /// Whether the key `agent`, unlike `role`, must name an agent that is defined.
    pub agent_must_be_defined: bool,
    /// Whether `<context>` blocks in the run's input and arguments are replaced like any others.
    pub expands_context_in_input: bool,
    /// Whether an argument without a type is a boolean if its default is one.
    pub infers_boolean_arguments: bool,
}

/// What happens to a placeholder whose name does not resolve. A likely typo is an error in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnresolvedPlaceholder {
    Error,
    /// A bare name is an error, and any other selector stays in the text.
    ErrorIfBare,
    StaysAsTyped,
}

/// The meaning of braces such as `${{ name }}`, if the name is the plan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterDollar {
    Text,
    /// A bare name without spaces is a placeholder, and anything else is text.
    PlaceholderIfBare,
    Placeholder,
}

impl Rules {
    /// Returns the rules of a dialect in the current edition.
    pub const fn of(dialect: Dialect) -> Self {
        let steps = Self {
            has_input: true,
            has_block_names: true,
            has_host_facts: true,
            has_index_and_directories: true,
            labels_items: true,
            ignores_added_keys: false,
            braces: dialect.braces(),
            after_dollar: AfterDollar::Text,
            each_accepts_count: true,
            counts_with_floats: true,
            charges_memory: true,
            unresolved_placeholder: UnresolvedPlaceholder::ErrorIfBare,
            null_is_empty: true,
            fields_map_over_lists: false,
            allows_name_reuse: false,
            warns_on_first_iteration: true,
            rejects_shared_tree: false,
            fails_without_a_reply: false,
            merge_conflict_fails: true,
            expands_context: true,
            allows_subagents: true,
            save_directory: ".planc/saved",
            role_is_own_agent: true,
            filters_read_facts: true,
            reserves_cost: true,
            journals_todos: true,
            own_budget_allows_unknown_cost: false,
            skips_writing_voters: false,
            unexamined_command_must_pass: true,
            unstarted_command_fails: true,
            exhausted_loop_fails: true,
            answer_must_be_read: true,
            selectors_track_failures: true,
            text_tests_track_failures: true,
            counts_only_real_successes: true,
            undecided_vote_fails: true,
            failure_outranks_done: true,
            keeps_keyless_elements: true,
            undefined_roles_take_turns: true,
            agent_must_be_defined: true,
            expands_context_in_input: false,
            infers_boolean_arguments: true,
        };
        match dialect {
            Dialect::Steps => steps,
            Dialect::Phases => Self {
                after_dollar: AfterDollar::Placeholder,
                has_input: false,
                has_host_facts: false,
                has_index_and_directories: false,
                each_accepts_count: false,
                unresolved_placeholder: UnresolvedPlaceholder::Error,
                null_is_empty: false,
                warns_on_first_iteration: false,
                fails_without_a_reply: true,
                merge_conflict_fails: false,
                expands_context: false,
                ..steps.tolerating_failures()
            },
            Dialect::Tasks => Self {
                after_dollar: AfterDollar::Placeholder,
                has_block_names: false,
                has_host_facts: false,
                has_index_and_directories: false,
                unresolved_placeholder: UnresolvedPlaceholder::StaysAsTyped,
                fields_map_over_lists: true,
                allows_name_reuse: true,
                warns_on_first_iteration: false,
                rejects_shared_tree: true,
                expands_context: false,
                save_directory: ".oceancode/plans",
                ..steps.tolerating_failures()
            },
        }
    }

    /// Returns these rules for a plan that uses only Octomind's keys, and therefore runs as it does there.
    pub const fn for_plain_octomind(self) -> Self {
        Self {
            after_dollar: AfterDollar::PlaceholderIfBare,
            exhausted_loop_fails: false,
            text_tests_track_failures: false,
            expands_context_in_input: true,
            own_budget_allows_unknown_cost: true,
            ..self
        }
    }

    /// Returns these rules without the ones that keep a failure from passing for success.
    const fn tolerating_failures(self) -> Self {
        Self {
            unexamined_command_must_pass: false,
            unstarted_command_fails: false,
            exhausted_loop_fails: false,
            answer_must_be_read: false,
            selectors_track_failures: false,
            text_tests_track_failures: false,
            counts_only_real_successes: false,
            undecided_vote_fails: false,
            failure_outranks_done: false,
            keeps_keyless_elements: false,
            undefined_roles_take_turns: false,
            agent_must_be_defined: false,
            ..self
        }
    }

    /// Returns these rules as they are in an edition. This is the only place in which editions differ.
    pub const fn in_edition(self, edition: Edition) -> Self {
        match edition {
            Edition::V1 => Self {
                braces: if matches!(self.braces, Braces::Extended) { Braces::Double } else { self.braces },
                after_dollar: AfterDollar::Placeholder,
                has_index_and_directories: false,
                labels_items: false,
                ignores_added_keys: true,
                role_is_own_agent: false,
                filters_read_facts: false,
                counts_with_floats: false,
                charges_memory: false,
                reserves_cost: false,
                journals_todos: false,
                skips_writing_voters: true,
                infers_boolean_arguments: false,
                expands_context_in_input: true,
                ..self.tolerating_failures()
            },
            Edition::V2 => self,
        }
    }
}
