//! The real agent CLIs, run by the real `planc run`, against a mock model. `tests/live/run` installs and starts them.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod agents;
mod mock;
#[path = "../cli/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;
mod scenes;
mod stage;

/// One test for each agent and each scene that applies to it.
macro_rules! cast {
    ($($module:ident: $agent:ident plays $($scene:ident)*;)*) => {$(
        mod $module {$(
            #[test]
            #[ignore = "needs the agents that tests/live/run installs"]
            fn $scene() {
                let name = concat!(stringify!($module), "::", stringify!($scene));
                crate::stage::isolated(name, || crate::scenes::$scene(crate::agents::Agent::$agent));
            }
        )*}
    )*};
}

cast! {
    claude: Claude plays reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool inert hooks web max_turns budget;
    codex: Codex plays reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool inert hooks;
    gemini: Gemini plays reply session lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool inert hooks web max_turns;
    opencode: Opencode plays reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool inert hooks web max_turns;
    hotl: Hotl plays reply session branches lost_session schema edit command read_only refused rate_limit
        unknown_model timeout hanging_tool inert max_turns;
    octomind: Octomind plays reply session lost_session schema refused rate_limit unknown_model timeout inert;
    acp: Acp plays reply session lost_session schema edit command read_only refused timeout inert hooks;
    openai: Openai plays reply session branches schema refused rate_limit unknown_model timeout;
}
