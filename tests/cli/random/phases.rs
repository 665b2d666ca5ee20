//! Random plans in the `phases` dialect.

use serde_json::{Value as Json, json};

use super::{Dice, schema};

/// What later phases can read: any selectors, and those that give a list.
#[derive(Default)]
struct Offers {
    any: Vec<String>,
    lists: Vec<String>,
}

pub fn plan(dice: &mut Dice) -> Json {
    let count = 1 + dice.below(5);
    let mut offers = Offers { any: vec!["args.files".into()], lists: vec!["args.files".into(), "args.none".into()] };
    let phases: Vec<_> = (0..count).map(|index| phase(dice, &format!("P{index}"), count, &mut offers)).collect();
    let mut plan = json!({"name": "random", "phases": phases});
    dice.one_in(3).then(|| plan["output"] = dice.pick(&offers.any).into());
    plan
}

fn phase(dice: &mut Dice, title: &str, count: usize, offers: &mut Offers) -> Json {
    let (size, votes) = (1 + dice.below(2), dice.pick(&[0, 1, 1, 3]));
    let agents = |dice: &mut Dice, own: &dyn Fn(usize) -> Option<String>| -> Vec<Json> {
        (0..size)
            .map(|index| agent(dice, &offers.any.iter().cloned().chain(own(index)).collect::<Vec<_>>(), votes))
            .collect()
    };
    let (mut phase, gives_list) = match dice.below(7) {
        0..=2 => (json!({"agents": agents(dice, &|_| None)}), true),
        3 | 4 => {
            let stages = agents(dice, &|index| Some(if index == 0 { "item" } else { "prev" }.into()));
            (json!({"each": dice.pick(&offers.lists), "stages": stages}), true)
        }
        5 => (
            json!({"until_quiet": {"key": ".", "max_rounds": 3}, "agents": agents(dice, &|_| Some(title.into()))}),
            true,
        ),
        _ => {
            let mut target = || format!("P{}", dice.below(count));
            let actions = json!([{"label": "on"}, {"label": "on again"}, {"label": "jump", "next": target()}]);
            (
                json!({"human_input": {"prompt": "Go?", "actions": actions, "timeout_secs": 9, "on_timeout": target()}}),
                false,
            )
        }
    };
    phase["title"] = title.into();
    let reads = match votes {
        1 if gives_list => format!("{title}[*].rows[*]"),
        3 if gives_list => format!("{title}[*].accepted"),
        _ => title.into(),
    };
    offers.lists.extend(gives_list.then(|| reads.clone()));
    offers.any.push(reads);
    phase
}

/// With no votes it has no schema either.
fn agent(dice: &mut Dice, reads: &[String], votes: u64) -> Json {
    let prompt = format!("Look at {{{{{}}}}}", dice.pick(reads));
    let mut agent =
        json!({"label": dice.pick(&["one", "two", "x:{{args.files[0]}}"]), "prompt": prompt, "agent": "explore"});
    if dice.one_in(5) {
        (agent["agent"], agent["isolation"]) = ("general-purpose".into(), dice.pick(&["none", "worktree"]).into());
    }
    if votes > 0 {
        (agent["schema"], agent["votes"], agent["accept"]) = (schema(), votes.into(), "pass".into());
    }
    agent
}
