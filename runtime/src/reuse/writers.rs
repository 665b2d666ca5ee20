//! Finds a writer that can affect a request, without visiting the writers in the other items of its block.

use std::collections::BTreeSet;

use planc_vm::Address;
use rustc_hash::FxHashMap;

/// A set of writers. Each has a key, and the address of the item or copy to which its changes are confined. A writer
/// with an empty address affects everything.
#[derive(Clone, Debug, Default)]
pub(super) struct Writers<K> {
    /// There is one scope for the whole run, and one for each item or copy.
    scopes: FxHashMap<Address, Scope<K>>,
}

#[derive(Clone, Debug, Default)]
struct Scope<K> {
    /// The scope's writers, grouped by the block that contains them.
    blocks: FxHashMap<Option<Address>, BTreeSet<K>>,
    /// The least key of each block.
    firsts: BTreeSet<(K, Option<Address>)>,
}

/// Returns each scope that contains an address, with the block in that scope that leads to it.
fn scopes_of(address: &Address) -> impl Iterator<Item = (Address, Option<Address>)> {
    let mut instances = address.instances();
    let mut next_scope = Some(Address::default());
    std::iter::from_fn(move || {
        let scope = next_scope.take()?;
        let (block, instance) = instances.next().unzip();
        next_scope = instance;
        Some((scope, block))
    })
}

impl<K: Clone + Default + Ord> Writers<K> {
    pub fn insert(&mut self, key: &K, address: &Address) {
        self.change(address, |keys| keys.insert(key.clone()));
    }

    pub fn remove(&mut self, key: &K, address: &Address) {
        self.change(address, |keys| keys.remove(key));
    }

    fn change(&mut self, address: &Address, change: impl Fn(&mut BTreeSet<K>) -> bool) {
        for (scope, block) in scopes_of(address) {
            let Scope { blocks, firsts } = self.scopes.entry(scope).or_default();
            let keys = blocks.entry(block.clone()).or_default();
            if let Some(first) = keys.first() {
                firsts.remove(&(first.clone(), block.clone()));
            }
            change(keys);
            firsts.extend(keys.first().map(|first| (first.clone(), block)));
        }
    }

    /// Returns the least key among the writers that are not in a sibling item or copy of this address.
    pub fn first_affecting(&self, address: &Address) -> Option<&K> {
        let first_outside = |(scope, own): (Address, Option<Address>)| {
            self.scopes.get(&scope)?.firsts.iter().find(|(_, block)| block.is_none() || *block != own)
        };
        scopes_of(address).filter_map(first_outside).map(|(key, _)| key).min()
    }

    /// Returns the least key among the writers that are confined to this item or copy.
    pub fn first_within(&self, instance: &Address) -> Option<&K> {
        self.scopes.get(instance)?.firsts.first().map(|(key, _)| key)
    }

    pub fn keys(&self) -> BTreeSet<&K> {
        self.scopes.get(&Address::default()).into_iter().flat_map(|run| run.blocks.values().flatten()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> Address {
        address.parse().unwrap()
    }

    fn affects(writer: &str, later: &str) -> bool {
        let mut writers = Writers::default();
        writers.insert(&0, &at(writer));
        writers.first_affecting(&at(later)).is_some()
    }

    #[test]
    fn items_and_copies_do_not_affect_each_other() {
        let apart = [("f[1]/a", "f[2]/b"), ("f[1]/a", "f[12]/a"), ("p/v#1", "p/v#10"), ("f[1]/v#2~2", "f[1]/v#3")];
        for (one, other) in apart {
            assert!(!affects(one, other) && !affects(other, one), "{one} {other}");
        }
        let related =
            [("f[1]/a", "f[1]/b"), ("v#1", "v#1~2"), ("f[1]/v#2", "f[1]/b"), ("", "f[1]"), ("f[1]", "f@2[2]")];
        for (one, other) in related {
            assert!(affects(one, other) && affects(other, one), "{one} {other}");
        }
    }

    #[test]
    fn the_next_writer_takes_the_place_of_one_that_is_removed() {
        let mut writers = Writers::default();
        for (key, address) in ["f[0]/a", "f[1]/a", "f[1]/b", "g"].into_iter().enumerate() {
            writers.insert(&key, &at(address));
        }
        assert_eq!((writers.first_affecting(&at("f[1]/c")), writers.first_affecting(&at("h"))), (Some(&1), Some(&0)));
        writers.remove(&0, &at("f[0]/a"));
        writers.remove(&1, &at("f[1]/a"));
        assert_eq!((writers.first_affecting(&at("f[0]/c")), writers.first_affecting(&at("h"))), (Some(&3), Some(&2)));
        assert_eq!(writers.keys(), [&2, &3].into());
    }
}
