//! Reads the kernels' metadata from an AMD code object: a MessagePack map in an ELF note.

use elf::ElfBytes;
use elf::endian::LittleEndian;
use elf::note::Note;
use rmpv::Value;

use crate::interface::{Bounds, Resources, SpillBytes, Usage};
use crate::llvm::AmdKernel;

const METADATA_NOTE: u64 = 32;
const REGISTER_BYTES: u32 = 4;

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<AmdKernel>, String> {
    let unreadable = |error: elf::ParseError| format!("it is not a whole code object ({error})");
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).map_err(unreadable)?;
    let Some(notes) = file.section_header_by_name(".note").map_err(unreadable)? else {
        return Ok(Vec::new());
    };
    let metadata =
        file.section_data_as_notes(&notes).map_err(unreadable)?.find_map(|note| match note {
            Note::Unknown(mut note) if note.n_type == METADATA_NOTE => {
                rmpv::decode::read_value(&mut note.desc).ok()
            }
            _ => None,
        });
    let metadata = metadata.ok_or("the code object has no kernel metadata")?;
    let kernels = metadata["amdhsa.kernels"].as_array().into_iter().flatten().map(kernel);
    kernels.collect::<Option<_>>().ok_or("the code object's kernel metadata is incomplete".into())
}

fn kernel(entry: &Value) -> Option<AmdKernel> {
    let number = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let is_the_user_s = |argument: &&Value| {
        !argument[".value_kind"].as_str().is_some_and(|kind| kind.starts_with("hidden_"))
    };
    let arguments: Vec<_> =
        entry[".args"].as_array().into_iter().flatten().filter(is_the_user_s).collect();
    let usage = Usage {
        registers: number(&entry[".vgpr_count"])?,
        shared_bytes: number(&entry[".group_segment_fixed_size"])?,
        local_bytes: number(&entry[".private_segment_fixed_size"])?,
        parameter_offsets: arguments
            .iter()
            .map(|argument| number(&argument[".offset"]))
            .collect::<Option<_>>()?,
    };
    let required = &entry[".reqd_workgroup_size"];
    let block = required
        .as_array()
        .and_then(|sizes| sizes.iter().map(number).collect::<Option<Vec<_>>>()?.try_into().ok());
    let bounds = Bounds {
        max_threads: number(&entry[".max_flat_workgroup_size"]),
        block,
        ..Bounds::default()
    };
    let spilled =
        number(&entry[".vgpr_spill_count"]).map(|count| count.saturating_mul(REGISTER_BYTES));
    Some(AmdKernel {
        symbol: entry[".name"].as_str()?.to_owned(),
        parameter_sizes: arguments
            .iter()
            .map(|argument| argument[".size"].as_u64())
            .collect::<Option<_>>()?,
        resources: Resources {
            bounds,
            usage: Some(usage),
            spills: spilled.map(|bytes| SpillBytes { stores: bytes, loads: bytes }),
        },
    })
}
