//! The slots that generated code uses besides the values of steps.
//!
//! A slot's name appears in bytecode listings and in the messages of failed reads, which journals record. The names
//! are therefore part of the stored format, even where they differ from the variants here.

/// State that belongs to one step and outlives the steps inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum StepSlot {
    /// The agent session that later visits or other steps continue.
    Session,
    /// The current item of a block.
    Item,
    /// The number of the current item or copy, counted from 1.
    CopyNumber,
    /// The position of the current item, counted from 0.
    ItemIndex,
    /// The values of the items that the current item waited for.
    Deps,
    /// The iteration counter of a loop.
    Iteration,
    /// Whether a conditional's condition held.
    Matched,
    /// The round counter of an `until_quiet`.
    Round,
    /// How many consecutive rounds of an `until_quiet` found nothing new.
    QuietRounds,
    /// The worktrees of a block that wait for a `pick`.
    Worktrees,
    /// The working tree that an item left when it opened its own.
    OuterTree,
    /// Whether the current branch or item of a block has succeeded, for `min_success` and `after`.
    Succeeded,
    /// Whether the current item's `merge` was false.
    Unmerged,
    /// The results of a block that is unfinished when `finally` begins.
    SoFar,
    /// The failures that `errors()` has last read for the step.
    Errors,
    /// How often answers have jumped. A plan has one such counter, which belongs to its first step.
    Jumps,
    /// Whether a step that `fresh` asks about has finished, with no edit beside it.
    Ran,
    /// The steps that have finished since the last edit of the current item's worktree.
    Fresh,
    /// Whether another fiber can edit the current item's worktree.
    Shared,
}

impl StepSlot {
    pub fn name(self, step: &str) -> String {
        let suffix = match self {
            Self::Item => return "item".into(),
            Self::Session => "session",
            Self::CopyNumber => "number",
            Self::ItemIndex => "index",
            Self::Deps => "deps",
            Self::Iteration => "pass",
            Self::Matched => "matched",
            Self::Round => "round",
            Self::QuietRounds => "quiet",
            Self::Worktrees => "trees",
            Self::OuterTree => "outer",
            Self::Succeeded => "succeeded",
            Self::Unmerged => "unmerged",
            Self::SoFar => "so_far",
            Self::Errors => "errors",
            Self::Jumps => "jumps",
            Self::Ran => "ran",
            Self::Fresh => "fresh",
            Self::Shared => "shared",
        };
        format!("{step}%{suffix}")
    }
}

/// A register that all steps share. Each fiber has its own copy.
///
/// Except for [`Register::Latest`], a register holds its value only between instructions of one step, and never
/// while another step of the same fiber runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Register {
    /// The value of the last request, or the message of its failure.
    Reply,
    /// The value of the most recent step.
    Latest,
    /// The record of the host facts that were last requested.
    Facts,
    /// A single host fact, for a filter that reads it.
    Fact(&'static str),
    /// The change in the current item's worktree.
    Diff,
    /// The agent session of the current attempt.
    Session,
    /// The text of the agent's last turn.
    ReplyText,
    /// All to-do rows of the current call.
    TodoRows,
    /// The to-do rows that are still open.
    OpenRows,
    Reminders,
    Retries,
    /// The votes that have been cast.
    Votes,
    /// The number of the current voter.
    Voter,
    /// The current voter's reply.
    Vote,
    /// The working tree that an isolated call left when it opened its own.
    OuterTree,
    /// The worktree that is being merged.
    OwnTree,
    /// The outcome of keeping a worktree, which nothing reads.
    KeptTree,
    /// The items that a block's `match` found.
    Matches,
    /// The size of an `until_quiet`'s union before the current round.
    PreviousCount,
    /// The number of the copy that a person picked.
    Choice,
    /// How the run has ended, while `finally` runs.
    Run,
    /// The plan's result, while `ensures` is checked.
    Output,
}

impl Register {
    pub fn name(self) -> String {
        let name = match self {
            Self::Reply => "reply",
            Self::Latest => "latest",
            Self::Facts => "facts",
            Self::Fact(name) => name,
            Self::Diff => "diff",
            Self::Session => "session",
            Self::ReplyText => "said",
            Self::TodoRows => "rows",
            Self::OpenRows => "open",
            Self::Reminders => "reminders",
            Self::Retries => "retries",
            Self::Votes => "votes",
            Self::Voter => "voter",
            Self::Vote => "vote",
            Self::OuterTree => "outer",
            Self::OwnTree => "own",
            Self::KeptTree => "kept",
            Self::Matches => "found",
            Self::PreviousCount => "before",
            Self::Choice => "choice",
            Self::Run => "run",
            Self::Output => "output",
        };
        format!("%{name}")
    }
}
