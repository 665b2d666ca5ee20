//! Who answers a call, and what it may do.

use serde::{Deserialize, Serialize};

use crate::Text;

/// What an agent is allowed to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tools {
    pub read: bool,
    pub web: bool,
    pub edit: bool,
    pub shell: bool,
}

impl Tools {
    pub const NONE: Self = Self { read: false, web: false, edit: false, shell: false };
    pub const READER: Self = Self { read: true, web: false, edit: false, shell: false };
    pub const WRITER: Self = Self { read: true, web: false, edit: true, shell: true };
    pub const ALL: Self = Self { read: true, web: true, edit: true, shell: true };

    pub fn read_only(self) -> bool {
        !self.edit && !self.shell
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            read: self.read | other.read,
            web: self.web | other.web,
            edit: self.edit | other.edit,
            shell: self.shell | other.shell,
        }
    }

    pub fn without(self, other: Self) -> Self {
        Self {
            read: self.read & !other.read,
            web: self.web & !other.web,
            edit: self.edit & !other.edit,
            shell: self.shell & !other.shell,
        }
    }

    /// The words of a `tools` list.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = [(self.read, "read"), (self.web, "web"), (self.edit, "edit"), (self.shell, "shell")];
        all.into_iter().filter_map(|(allowed, name)| allowed.then_some(name))
    }
}

/// An agent's definition, with the plan's, the configuration's and its file's settings already layered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub name: Text,
    pub tools: Tools,
    /// False for a role whose tools nothing defines: it gets all of them, yet is not known to write.
    pub defined: bool,
    pub backend: Option<Text>,
    pub model: Option<Text>,
    pub effort: Option<Text>,
    pub max_turns: Option<u32>,
    /// Whether each of its calls gets a worktree.
    pub isolated: bool,
    pub system: Option<Text>,
}

impl Agent {
    /// An agent with these tools and no other setting.
    pub fn new(name: &str, tools: Tools) -> Self {
        let (backend, model, effort, system) = Default::default();
        let name = name.into();
        Self { name, tools, defined: true, backend, model, effort, max_turns: None, isolated: false, system }
    }

    /// A role that nothing defines.
    pub fn undefined(name: &str) -> Self {
        Self { defined: false, ..Self::new(name, Tools::ALL) }
    }

    /// Such agents take turns in a tree.
    pub fn known_to_write(&self) -> bool {
        self.defined && !self.tools.read_only()
    }
}
