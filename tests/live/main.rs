//! Tests the real agent CLIs through `planc run`, against a mock model. `tests/live/run` installs them and starts these
//! tests.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod agents;
mod comparisons;
mod fan_outs;
mod folders;
mod harness;
mod interruptions;
mod mcp_servers;
mod mock;
mod projects;
mod prompt_cache;
#[path = "../cli/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;
mod scenarios;

mod all {
    pub use crate::{
        comparisons::*, fan_outs::*, folders::*, interruptions::*, mcp_servers::*, projects::*, scenarios::*,
    };
}

/// Defines one test for each agent and each scenario that applies to it.
macro_rules! live_tests {
    ($($module:ident: $agent:ident runs $($scenario:ident)*;)*) => {$(
        mod $module {$(
            #[test]
            #[ignore = "needs the agents that tests/live/run installs"]
            fn $scenario() {
                let name = concat!(stringify!($module), "::", stringify!($scenario));
                crate::harness::isolated(name, || crate::all::$scenario(crate::agents::Agent::$agent));
            }
        )*}
    )*};
}

live_tests! {
    claude: Claude runs reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool escaping hooks web max_turns budget other_agent cut_off json_as_text
        background_server same_work subfolder error_in_mid_work subagent background_task users_sandbox worktree
        develop reader_in_subfolder own_skills fallback stop_and_resume mcp_servers budget_then_resume
        stop_during_command run_dir_reader run_dir_writer run_dir_shell shared_prefix;
    codex: Codex runs reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool escaping hooks other_agent cut_off same_work subfolder error_in_mid_work
        subagent users_sandbox worktree develop reader_in_subfolder inseparable_rules allowing_rules fallback
        stop_and_resume mcp_servers budget_across_attempts stop_during_command own_mcp_server run_dir_reader
        run_dir_writer run_dir_shell;
    gemini: Gemini runs reply session lost_session schema edit command read_only refused rate_limit unknown_model
        timeout hanging_tool escaping hooks web max_turns other_agent cut_off same_work subfolder error_in_mid_work
        supervised worktree develop reader_in_subfolder fallback stop_and_resume mcp_servers stop_during_command dotenv
        headless_rule run_dir_reader run_dir_writer run_dir_shell;
    opencode: Opencode runs reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool escaping hooks web max_turns cut_off no_credit compaction same_work
        subfolder error_in_mid_work worktree develop reader_in_subfolder fallback stop_and_resume mcp_servers
        stop_during_command plugins agent_rules run_dir_reader run_dir_writer run_dir_shell;
    hotl: Hotl runs reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool escaping max_turns run_dir_shell;
    octomind: Octomind runs reply session lost_session schema refused rate_limit unknown_model timeout escaping;
    acp: Acp runs reply session lost_session schema edit command read_only refused timeout escaping hooks;
    openai: Openai runs reply session branches schema refused rate_limit unknown_model timeout cut_off no_credit;
}
