//! A normal form for atoms that exclude or imply each other, such as `n >= 2` and `n >= 3`.
//!
//! A BDD takes its atoms to be independent, so it also describes combinations that no state has. Left alone, those
//! accumulate in every loop that counts. Here each group of such atoms becomes a decision list.

use super::{Atom, Formula, Limited, Logic, Test};
use crate::Map;

impl Logic<'_> {
    /// Returns a formula that holds in the same states.
    pub fn normalize(&mut self, formula: Formula) -> Limited<Formula> {
        if let Some(&known) = self.normal_forms.get(&formula) {
            return Ok(known);
        }
        let mut groups: Map<_, Vec<(u64, Atom)>> = Map::default();
        for &atom in self.support(formula).iter() {
            let (subject, test) = self.definition(atom);
            let (family, rank) = match test {
                Test::AtLeast(least) => (Some(Test::AtLeast(0)), least),
                Test::Size(least) => (Some(Test::Size(0)), least),
                Test::Count(predicate, least) => (Some(Test::Count(predicate, 0)), least),
                Test::Equal(other) if self.as_text(other).is_some() || self.as_number(other).is_some() => (None, 0),
                _ => continue,
            };
            groups.entry((subject, family)).or_default().push((rank, atom));
        }
        let mut result = formula;
        for ((_, family), mut group) in groups.into_iter().filter(|(_, group)| group.len() > 1) {
            group.sort_unstable();
            let atoms: Vec<_> = group.into_iter().map(|(_, atom)| atom).collect();
            result = self.decision_list(result, &atoms, family.is_none())?;
        }
        self.normal_forms.insert(formula, result);
        Ok(result)
    }

    /// The first atom with the value `decisive` settles the group, because all later ones are false then.
    fn decision_list(&mut self, formula: Formula, atoms: &[Atom], decisive: bool) -> Limited<Formula> {
        let mut values: Vec<_> = atoms.iter().map(|&atom| (atom, !decisive)).collect();
        let mut result = self.formulas.restrict(formula, &values)?;
        for (position, &atom) in atoms.iter().enumerate().rev() {
            self.charge(atoms.len() as u64)?;
            values[position].1 = decisive;
            let case = self.formulas.restrict(formula, &values)?;
            values[position].1 = false;
            let (then, otherwise) = if decisive { (case, result) } else { (result, case) };
            result = self.choose(self.literal(atom), then, otherwise)?;
        }
        Ok(result)
    }
}
