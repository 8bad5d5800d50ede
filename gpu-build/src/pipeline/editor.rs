//! Records a build's commands for editors. `gpu-build compile-commands` gathers them.

use compile::editor::{self, EditorCommand};
use compile::{Services, lang};
use jzon::{JsonValue, object};
use model::error::Result;
use services::files;

use crate::plan::Plan;

/// The file is `<name>.` and this, in the format of `compile_commands.json`.
pub(crate) const COMMANDS_EXTENSION: &str = "commands.json";

/// It comes before the compilers, since an editor is needed most for a source that they refuse.
pub(super) fn record(plan: &Plan, services: Services) -> Result<()> {
    let mut commands = Vec::new();
    for module in &plan.modules {
        commands.extend(lang::of(module.plan.source()).editor_commands(&module.plan, services)?);
    }
    for library in &plan.libraries {
        commands.extend(editor::of_library(&library.plan, services)?);
    }
    let directory = services.env.root.to_string_lossy();
    let entry = |EditorCommand { file, arguments }| {
        object! { directory: &*directory, file: &*file.to_string_lossy(), arguments: arguments }
    };
    let entries = JsonValue::Array(commands.into_iter().map(entry).collect());
    files::write(&services.out_dir.own(COMMANDS_EXTENSION), entries.pretty(2).as_bytes())
}
