//! Reads the kernels' metadata from an AMD code object: a MessagePack map in an ELF note.

use elf::ElfBytes;
use elf::endian::LittleEndian;
use elf::note::{Note, NoteIterator};
use model::interface::{Bounds, Resources, SpillBytes, Usage};
use rmpv::Value;

/// The type of the note, `NT_AMDGPU_METADATA`.
const METADATA_NOTE: u64 = 32;
const REGISTER_BYTES: u32 = 4;

/// One kernel in a code object's metadata.
pub struct AmdKernel {
    pub symbol: String,
    pub parameter_sizes: Vec<u64>,
    pub resources: Resources,
}

/// The length of the code object at the start of these bytes, if there is one. Its section headers come last.
pub fn length(bytes: &[u8]) -> Option<usize> {
    const EM_AMDGPU: u16 = 224;
    let field = |at: usize| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let sections = usize::try_from(u64::from_le_bytes(*bytes.get(40..)?.first_chunk()?)).ok()?;
    let is_code_object = bytes.starts_with(b"\x7fELF\x02") && field(18)? == EM_AMDGPU;
    sections
        .checked_add(usize::from(field(58)?) * usize::from(field(60)?))
        .filter(|_| is_code_object)
}

/// The name of its target, such as `gfx90a:xnack-`.
pub fn target(bytes: &[u8]) -> Option<String> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).ok()?;
    let notes = file.section_data_as_notes(&file.section_header_by_name(".note").ok()??).ok()?;
    Some(metadata(notes).first()?["amdhsa.target"].as_str()?.split_once("--")?.1.to_owned())
}

pub fn parse(bytes: &[u8]) -> Result<Vec<AmdKernel>, String> {
    let unreadable = |error: elf::ParseError| format!("it is not a whole code object ({error})");
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).map_err(unreadable)?;
    let Some(section) = file.section_header_by_name(".note").map_err(unreadable)? else {
        return Ok(Vec::new());
    };
    let notes = file.section_data_as_notes(&section).map_err(unreadable)?;
    let all = metadata(notes);
    if all.is_empty() {
        return Err("the code object has no kernel metadata".into());
    }
    let mut kernels = Vec::new();
    for entry in all.iter().flat_map(|metadata| items(&metadata["amdhsa.kernels"])) {
        kernels.push(kernel(entry).ok_or("the code object's kernel metadata is incomplete")?);
    }
    Ok(kernels)
}

/// There is one note for each object that was linked.
fn metadata(notes: NoteIterator<LittleEndian>) -> Vec<Value> {
    let read = |note| match note {
        Note::Unknown(mut note) if note.n_type == METADATA_NOTE => {
            rmpv::decode::read_value(&mut note.desc).ok()
        }
        _ => None,
    };
    notes.filter_map(read).collect()
}

fn kernel(entry: &Value) -> Option<AmdKernel> {
    let mut parameter_offsets = Vec::new();
    let mut parameter_sizes = Vec::new();
    for argument in items(&entry[".args"]) {
        // The compiler adds hidden arguments, which the driver fills in.
        let kind = argument[".value_kind"].as_str().unwrap_or_default();
        if !kind.starts_with("hidden_") {
            parameter_offsets.push(number(&argument[".offset"])?);
            parameter_sizes.push(argument[".size"].as_u64()?);
        }
    }
    let usage = Usage {
        registers: number(&entry[".vgpr_count"])?,
        shared_bytes: number(&entry[".group_segment_fixed_size"])?,
        local_bytes: number(&entry[".private_segment_fixed_size"])?,
        parameter_offsets,
    };
    let bounds = Bounds {
        max_threads: number(&entry[".max_flat_workgroup_size"]),
        block: dimensions(&entry[".reqd_workgroup_size"]),
        ..Bounds::default()
    };
    let resources = Resources { bounds, usage: Some(usage), spills: spills(entry) };
    Some(AmdKernel { symbol: entry[".name"].as_str()?.to_owned(), parameter_sizes, resources })
}

/// The metadata counts only spilled registers. Each is taken to be stored once and loaded once.
fn spills(entry: &Value) -> Option<SpillBytes> {
    let bytes = number(&entry[".vgpr_spill_count"])?.saturating_mul(REGISTER_BYTES);
    Some(SpillBytes { stores: bytes, loads: bytes })
}

/// The items of an array. Any other value, such as that of a missing key, has none.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok()
}

fn dimensions(value: &Value) -> Option<[u32; 3]> {
    let [x, y, z] = items(value) else { return None };
    Some([number(x)?, number(y)?, number(z)?])
}
