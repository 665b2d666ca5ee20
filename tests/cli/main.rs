//! The binary, used as people use it.

#![allow(clippy::unwrap_used)]

mod random;
mod sandbox;
