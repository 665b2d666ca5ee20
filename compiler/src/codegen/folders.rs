//! Gives `RUN_DIR` and the `PLAN_DIR` of each plan a name, and a slot that holds it.

use planc_vm::{Folder, Instruction, Slot, Text};

use super::assembler::Assembler;
use crate::analysis::Analysis;
use crate::analysis::scope::Resolution;
use crate::source::Sources;

/// What one plan knows of the folders.
#[derive(Default)]
pub(super) struct PlanFolders {
    /// The path of the plan's file, if its dialect has the folders.
    pub file: Option<Text>,
    /// The slots that the plan reads for the two names.
    pub run_dir: Option<Slot>,
    pub plan_dir: Option<Slot>,
}

/// Fills the program's table of folders, and emits the code that stores their names. The result is indexed by plan.
pub(super) fn declare(asm: &mut Assembler, analysis: &Analysis<'_>, sources: &Sources) -> Vec<PlanFolders> {
    let mentions = |text: &str| sources.iter().any(|(_, source)| source.text.contains(text));
    let mut folders = vec![Folder { name: Folder::RUN_DIR.into(), plan_file: None, slot: None, is_used: false }];
    let mut plans: Vec<_> = analysis.iter().map(|_| PlanFolders::default()).collect();
    for (index, analyzed) in analysis.iter().enumerate() {
        let (plan, reads) = (analyzed.plan, &analyzed.reads);
        let source = sources.at(plan.span.start).filter(|_| plan.rules.has_index_and_directories);
        let Some((_, source)) = source else { continue };
        let mut slot_for = |folder: &mut Folder, resolution, variable| {
            let is_read = reads.iter().any(|read| read.resolution == Some(resolution));
            folder.is_used |= is_read || source.text.contains::<&str>(variable);
            is_read.then(|| *folder.slot.get_or_insert_with(|| asm.slot(format!("%{}", folder.name).into())))
        };
        let run_dir = slot_for(&mut folders[0], Resolution::RunDir, "PLANC_RUN_DIR");
        let folder = folder_of(&mut folders, &source.path, (index > 0).then_some(&plan.name.value));
        let plan_dir = slot_for(folder, Resolution::PlanDir, "PLANC_PLAN_DIR");
        plans[index] = PlanFolders { file: Some(source.path.clone()), run_dir, plan_dir };
    }
    // A plan that uses no folder may have its own meaning for text that looks like a name.
    let has_own_meaning =
        || !folders.iter().any(|folder| folder.is_used) && (mentions("<RUN_DIR") || mentions("<PLAN_DIR"));
    if plans.iter().all(|plan| plan.file.is_none()) || has_own_meaning() {
        return plans;
    }
    for folder in &folders {
        if let Some(slot) = folder.slot {
            let value = asm.constant(folder.name.clone());
            asm.emit(Instruction::Set { slot, value });
        }
    }
    asm.program.folders = folders;
    plans
}

/// Returns the entry for the folder of a plan's file, which plans in one folder share.
fn folder_of<'f>(folders: &'f mut Vec<Folder>, file: &Text, used_plan: Option<&Text>) -> &'f mut Folder {
    fn parent(file: &str) -> &str {
        file.rsplit_once(['/', '\\']).map_or("", |(parent, _)| parent)
    }
    let known = folders.iter().position(|folder| folder.plan_file.as_deref().map(parent) == Some(parent(file)));
    let index = known.unwrap_or(folders.len());
    if known.is_none() {
        let mut name = used_plan.map_or(Folder::PLAN_DIR.into(), |plan| Folder::name_of_used(plan));
        let mut number = 1;
        while folders.iter().any(|folder| folder.name == name) {
            number += 1;
            name = Folder::name_of_used(&format!("{}-{number}", used_plan.map_or("", |plan| plan)));
        }
        folders.push(Folder { name, plan_file: Some(file.clone()), slot: None, is_used: false });
    }
    &mut folders[index]
}
