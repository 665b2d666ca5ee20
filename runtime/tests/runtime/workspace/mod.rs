//! Tests the workspace and its worktrees against real git repositories.
#![cfg(unix)]

mod context;
mod crashes;
mod facts;
mod merges;
mod pool;
mod project;
mod remote;
mod saves;
mod seeding;
mod switches;
mod tracking;
