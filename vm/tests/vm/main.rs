//! Tests of the virtual machine through its public interface.

#![allow(clippy::unwrap_used)]

mod absorbed;
mod address;
mod budget;
mod builder;
mod fuel;
mod items;
mod machine;
mod reply;
mod scheduler;
mod statements;
mod todos;
mod verify;
