//! One adapter for each kind of back end.

mod child;
mod command;

use crate::backend::Backend;
use crate::{Kind, Settings};

pub fn of(_kind: Kind, settings: &Settings) -> Box<dyn Backend> {
    Box::new(command::Command::new(settings))
}
