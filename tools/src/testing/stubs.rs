//! Finds the `use` steps for which one scripted reply stands for the result of the whole plan, and answers their stubs.

use std::collections::{BTreeMap, BTreeSet};

use planc_prover::mock::{MockReply, Response, ScriptError, is_scripted};
use planc_vm::reply::SchemaValidator;
use planc_vm::{Address, Instruction, Outcome, Part, Program, Request, StepId, Validation, Value};

/// The `use` steps that the keys of a script refer to.
#[derive(Default)]
pub struct NamedUses<'k> {
    /// The steps whose name no call, command or question has, each with a key that names it.
    pub certain: BTreeMap<StepId, &'k str>,
    /// The steps whose key may instead be meant for another step of that name, such as one of the used plan.
    pub ambiguous: BTreeSet<StepId>,
}

impl<'k> NamedUses<'k> {
    pub fn find(program: &Program, keys: impl Iterator<Item = &'k str>) -> Self {
        let mut uses: BTreeMap<&str, Vec<StepId>> = BTreeMap::new();
        for (id, step) in (0..).map(StepId).zip(&program.steps).filter(|(_, step)| step.used_plan.is_some()) {
            uses.entry(&step.name).or_default().push(id);
        }
        let mut found = Self::default();
        if uses.is_empty() {
            return found;
        }
        let code = program.code.iter().zip(&program.origins);
        let answered = code
            .filter(|(code, _)| matches!(code, Instruction::Call(_) | Instruction::Command(_) | Instruction::Ask(_)));
        let answered: BTreeSet<_> = answered.map(|(_, origin)| &*program.steps[origin.step.index()].name).collect();
        for key in keys {
            let address = key.parse().ok().filter(|_| !uses.contains_key(key)).unwrap_or_else(|| Address::of_step(key));
            let Some(name) = address.last_name() else { continue };
            for &id in uses.get(&*name).into_iter().flatten().filter(|&&id| can_address(&address, program, id)) {
                if answered.contains(&*name) {
                    found.ambiguous.insert(id);
                } else {
                    found.certain.insert(id, key);
                }
            }
        }
        found
    }
}

/// Returns whether an address names only the step and the blocks around it.
fn can_address(address: &Address, program: &Program, step: StepId) -> bool {
    address.parts().all(|part| match part {
        Part::Name(name) => program.ancestry(step).any(|id| *program.steps[id.index()].name == *name),
        Part::Operation(_) => false,
        Part::Item(_) | Part::Copy(_) | Part::Visit(_) | Part::Attempt(_) => true,
    })
}

pub fn is_stub(program: &Program, request: &Request) -> bool {
    program.steps[request.step.index()].used_plan.is_some() && is_scripted(&request.action)
}

/// Returns the response to a stub's request. The plan's result is the reply's `json`, or else its text.
pub fn response(
    reply: &MockReply,
    program: &Program,
    request: &Request,
    validator: &SchemaValidator,
) -> Result<Response, ScriptError> {
    let mut response = reply.to_response(request, validator)?;
    if let Outcome::Exit(exit) = &mut response.outcome {
        let result = reply.json.clone().or_else(|| reply.text.clone().map(Value::from)).unwrap_or_default();
        let schema = program.steps[request.step.index()].result_schema.as_ref();
        if let Some(schema) = schema.filter(|schema| exit.code == Some(0) && !validator.is_valid(schema, &result)) {
            let violations = validator.violations(schema, &result).join("; ");
            return Err(ScriptError::Result { address: request.address.clone(), violations });
        }
        exit.validation = Some(Validation::Valid(result));
        match exit.code {
            Some(0) => {}
            Some(code) => response.outcome = Outcome::Failed(format!("the plan exited with {code}").into()),
            None => response.outcome = Outcome::Failed("it timed out".into()),
        }
    }
    Ok(response)
}
