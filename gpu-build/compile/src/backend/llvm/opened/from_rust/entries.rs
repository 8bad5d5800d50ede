//! Defines the functions that the driver launches. Each takes a kernel's real parameters and passes
//! their addresses to its entry, so nothing depends on the host's ABI.

use formats::rust_names;
use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::module::Module;
use model::target::Vendor;
use model::types::{Layout, Scalar};

use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::super::version_checks;
use super::names::{PANIC_RECORD, entry_name, kernel_name};
use crate::backend::llvm::rust::{Kernel, Parameter, Passing};

/// Lists the launched function of each kernel.
pub(super) fn launched<'m>(module: &'m Module, kernels: &[Kernel]) -> Vec<Value<'m>> {
    (0..kernels.len()).filter_map(|index| Value::function(module, &kernel_name(index))).collect()
}

pub(super) fn add(module: &TargetModule, kernels: &[Kernel], vendor: Vendor) -> Result<(), String> {
    let text: String =
        kernels.iter().enumerate().map(|(index, kernel)| define(kernel, index, vendor)).collect();
    module.link_text(&text)?;
    let entry = |index| Value::function(module, &entry_name(index));
    for entry in (0..kernels.len()).filter_map(entry) {
        entry.add_attribute(module.context, "alwaysinline");
    }
    // The entries are still external, so they survive inlining and can hand over their debug info.
    module.run_passes("always-inline")?;
    for index in 0..kernels.len() {
        if let Some(entry) = entry(index)
            && let Some(kernel) = Value::function(module, &kernel_name(index))
        {
            kernel.take_debug_info(entry);
            entry.make_internal();
        }
    }
    module.run_passes("globaldce")
}

/// One parameter of the launched function.
enum Slot {
    Scalar(String),
    /// A number of the host's elements, of which so many make one of the kernel's.
    Length(u64),
    /// A pointer, with its attributes.
    Pointer(String),
    Bytes(Layout),
    /// The copy engine reads it where it is, among the parameters.
    TensorMap,
}

fn slots(parameter: &Parameter) -> Vec<Slot> {
    let Layout { size, align } = parameter.layout;
    let length = || Slot::Length(parameter.lanes.unwrap_or(1));
    let rows = || Slot::Scalar("i64".into());
    let buffer = |attributes: &str| Slot::Pointer(format!("{attributes} nonnull align {align}"));
    match parameter.passing {
        Passing::Value => vec![match rust_names::scalar(&parameter.element) {
            Some(Scalar::F32) => Slot::Scalar("float".into()),
            Some(Scalar::F64) => Slot::Scalar("double".into()),
            Some(_) if size <= 8 => Slot::Scalar(format!("i{}", size * 8)),
            // A parameter cannot be empty.
            _ => Slot::Bytes(Layout { size: size.max(1), align }),
        }],
        Passing::ConstPointer | Passing::MutPointer => vec![Slot::Pointer(String::new())],
        // These two attributes let loads go through the read-only cache, and pass stores.
        Passing::Slice => vec![buffer("noalias readonly"), length()],
        Passing::MutSlice => vec![buffer(""), length()],
        Passing::Matrix => vec![buffer(""), rows(), length()],
        Passing::Pitched => {
            let matrix = [buffer("noalias readonly"), rows(), length(), length()];
            matrix
                .into_iter()
                .chain(parameter.tile.iter().flat_map(|_| [Slot::TensorMap, Slot::TensorMap]))
                .collect()
        }
        Passing::Counted => vec![buffer(""), length(), Slot::Pointer("nonnull align 8".into())],
    }
}

fn define(kernel: &Kernel, index: usize, vendor: Vendor) -> String {
    let slots: Vec<_> = kernel.parameters.iter().flat_map(slots).collect();
    let is_amd = vendor == Vendor::Amd;
    let mut parameters = Vec::new();
    let mut body = format!("%slots = alloca [{} x ptr]\n", slots.len());
    for (at, slot) in slots.iter().enumerate() {
        let given = format!("%given{at}");
        let place = format!("%place{at}");
        let spill = |ty: &str, value: &str| {
            format!("{place} = alloca i64\nstore {ty} {value}, ptr {place}\n")
        };
        let (parameter, lines) = match slot {
            Slot::Scalar(ty) => (ty.clone(), spill(ty, &given)),
            Slot::Length(lanes) => (
                "i64".into(),
                format!("%own{at} = udiv i64 {given}, {lanes}\n")
                    + &spill("i64", &format!("%own{at}")),
            ),
            Slot::Pointer(attributes) if is_amd => {
                let generic = format!("%generic{at}");
                let cast = format!("{generic} = addrspacecast ptr addrspace(1) {given} to ptr\n");
                (format!("ptr addrspace(1) {attributes}"), cast + &spill("ptr", &generic))
            }
            Slot::Pointer(attributes) => (format!("ptr {attributes}"), spill("ptr", &given)),
            Slot::Bytes(Layout { size, align }) if is_amd => (
                format!("ptr addrspace(4) byref([{size} x i8]) align {align}"),
                format!("{place} = addrspacecast ptr addrspace(4) {given} to ptr\n"),
            ),
            Slot::Bytes(Layout { size, align }) => (
                format!("ptr byval([{size} x i8]) align {align}"),
                format!("{place} = bitcast ptr {given} to ptr\n"),
            ),
            Slot::TensorMap => (
                "ptr byval([128 x i8]) align 64".into(),
                format!("{place} = bitcast ptr {given} to ptr\n"),
            ),
        };
        parameters.push(format!("{parameter} {given}"));
        body += &lines;
        body += &format!(
            "%slot{at} = getelementptr ptr, ptr %slots, i64 {at}\nstore ptr {place}, ptr %slot{at}\n"
        );
    }
    let convention = if is_amd { "amdgpu_kernel" } else { "ptx_kernel" };
    let name = kernel_name(index);
    let entry = entry_name(index);
    let parameters = parameters.join(", ");
    // The size in the metadata is what tells AMD's back end of a fixed block.
    let (bounds, metadata) = match (kernel.block, kernel.max_threads) {
        (Some([x, y, z]), _) if is_amd => (
            format!(
                "\"amdgpu-flat-work-group-size\"=\"{0},{0}\" !reqd_work_group_size !{index}",
                x * y * z
            ),
            format!("!{index} = !{{i32 {x}, i32 {y}, i32 {z}}}\n"),
        ),
        (_, Some(most)) if is_amd => {
            (format!("\"amdgpu-flat-work-group-size\"=\"1,{most}\""), String::new())
        }
        _ => (String::new(), grid_constants(&slots, index)),
    };
    format!(
        "declare void @{entry}(ptr)\n\
         define {convention} void @{name}({parameters}) convergent nounwind {bounds} {{\n\
         {body}call void @{entry}(ptr %slots)\nret void\n}}\n{metadata}"
    )
}

/// Writes the annotation without which LLVM would copy each tensor map to the stack. A release that has an attribute for
/// that makes one of the annotation as it parses the text.
fn grid_constants(slots: &[Slot], index: usize) -> String {
    let maps = (1..).zip(slots).filter(|(_, slot)| matches!(slot, Slot::TensorMap));
    let (numbers, name) =
        (model::text::list(maps.map(|(number, _)| format!("i32 {number}"))), kernel_name(index));
    if numbers.is_empty() {
        return numbers;
    }
    format!(
        "!nvvm.annotations = !{{!{index}}}\n!{index} = !{{ptr @{name}, !\"grid_constant\", !{{{numbers}}}}}\n"
    )
}

/// Sets the kernels' launch bounds and final symbols. Renames local symbols, whose hashes depend on
/// the folder of the build.
pub(super) fn finish(
    module: &TargetModule,
    kernels: &[Kernel],
    vendor: Vendor,
) -> Result<(), String> {
    if vendor == Vendor::Nvidia {
        add_nvidia_bounds(module, kernels)?;
    }
    let local = [LLVMLinkage::LLVMInternalLinkage, LLVMLinkage::LLVMPrivateLinkage].map(Some);
    let is_local = |symbol: &Value| local.contains(&symbol.linkage());
    for (index, symbol) in Value::symbols_of(module).into_iter().filter(is_local).enumerate() {
        let name = symbol.name();
        let is_named = symbol.is_function() || rust_names::is_mangled(&name);
        let name =
            if is_named { rust_names::short(&rust_names::demangle(&name)) } else { "data".into() };
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        symbol.set_name(&format!("__{name:.64}_{index}"));
    }
    for (index, kernel) in kernels.iter().enumerate() {
        Value::function(module, &kernel_name(index))
            .inspect(|function| function.set_name(&kernel.symbol));
    }
    if let Some(record) = module.get_global(PANIC_RECORD) {
        record.set_externally_initialized(true);
    }
    Ok(())
}

fn add_nvidia_bounds(module: &TargetModule, kernels: &[Kernel]) -> Result<(), String> {
    let mut annotations = Vec::new();
    let mut declarations = String::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let (bound, sizes) = match (kernel.block, kernel.max_threads) {
            (Some(sizes), _) => ("reqntid", sizes),
            (_, Some(most)) => ("maxntid", [most, 1, 1]),
            _ => continue,
        };
        let mut bounds = vec![(bound, Vec::from_iter(["x", "y", "z"].into_iter().zip(sizes)))];
        bounds.extend(kernel.min_blocks.map(|blocks| ("minctasm", vec![("", blocks)])));
        let name = kernel_name(index);
        if !version_checks::has_nvvm_attributes() {
            declarations += &format!("declare void @{name}()\n");
            for (bound, sizes) in bounds {
                annotations.extend(sizes.iter().map(|(axis, size)| {
                    format!("!{{ptr @{name}, !\"{bound}{axis}\", i32 {size}}}")
                }));
            }
        } else if let Some(function) = module.get_function(&name) {
            for (bound, sizes) in bounds {
                let sizes =
                    Vec::from_iter(sizes.iter().map(|(_, size)| size.to_string())).join(",");
                let attribute =
                    module.context.create_string_attribute(&format!("nvvm.{bound}"), &sizes);
                function.add_attribute(AttributeLoc::Function, attribute);
            }
        }
    }
    if annotations.is_empty() {
        return Ok(());
    }
    let numbers = model::text::list((0..annotations.len()).map(|number| format!("!{number}")));
    let mut text = format!("{declarations}!nvvm.annotations = !{{{numbers}}}\n");
    for (number, annotation) in annotations.iter().enumerate() {
        text += &format!("!{number} = {annotation}\n");
    }
    module.link_text(&text)
}
