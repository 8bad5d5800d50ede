//! Finds the kernels, and reads each one's description from its entry.
//!
//! An exported static points to the kernel's function, which registers its entry. The entry calls a
//! function for each fact, with constant arguments. Those calls are removed once they have been read.

use std::collections::{BTreeMap, HashSet};

use formats::{mangle, rust_names};
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::module::Module;
use model::interface::{Cover, Unit};
use model::types::{Layout, Location};

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::names::entry_name;
use crate::backend::llvm::rust::{Crates, Generic, INSTANCE_PREFIX, Kernel, Parameter, Passing};

/// The version of gpu-device's protocol that this file reads.
const PROTOCOL: u64 = 4;
const REGISTER: &str = "__gpu_register";
/// The most shared memory that a kernel can have without asking for it at launch.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
/// The least alignment of shared memory. Wide loads need it for any element type.
const SHARED_ALIGN: u64 = 16;
const MAX_BLOCK_THREADS: u64 = 1024;
const MAX_RESIDENT_BLOCKS: u64 = 32;
const WARP: u64 = 32;
const WARPGROUP: u64 = 128;
/// The size of the control block that comes before a kernel's rings, and the alignment of both.
const RING_CONTROL_BYTES: u64 = 1024;
/// The most shared memory that any GPU gives a block. The guard of a product relies on its being under 256 KB.
const MAX_SHARED_BYTES: u64 = 227 << 10;
/// gpu-device has room for so many stages, and gpu-runtime for the maps of so many matrices.
const MAX_STAGES: u64 = 32;
const MAX_TILED_MATRICES: usize = 8;

/// The ways to pass a parameter, indexed by gpu-device's numbers.
const PASSINGS: [Passing; 8] = [
    Passing::Value,
    Passing::ConstPointer,
    Passing::MutPointer,
    Passing::Slice,
    Passing::MutSlice,
    Passing::Matrix,
    Passing::Pitched,
    Passing::Counted,
];
/// The units of a launch, indexed by gpu-device's numbers.
const UNITS: [Unit; 6] = [
    Unit::Thread,
    Unit::Block,
    Unit::Place,
    Unit::WarpForRow,
    Unit::BlockForRow,
    Unit::BlockForTile,
];
/// How `type_name` starts for gpu-device's `Vector<T, N>`.
const VECTOR: &str = "gpu_device::vector::Vector<";
const VECTOR_BYTES: u64 = 16;

/// Returns the kernels, and each instance's kernel index. Renames each entry to its [`entry_name`].
pub(super) fn read(
    module: &TargetModule,
    crates: &Crates,
) -> Result<(Vec<Kernel>, Vec<Option<usize>>), String> {
    for function in Value::functions_of(module) {
        if rust_names::demangle(&function.name()).starts_with("core::any::type_name::<") {
            function.add_attribute(module.context, "alwaysinline");
        }
    }
    module.run_passes("always-inline,function(sroa,sccp,instsimplify,simplifycfg)")?;

    let inserter = Inserter::new(module);
    let mut reader = Reader { inserter, entries: vec![], kernels: vec![], dynamic_shared: vec![] };
    let roots = roots(module);
    let own_prefix = format!("__gpu_kernel.{}::", crates.name);
    for (_, function) in roots.iter().filter(|(name, _)| name.starts_with(&own_prefix)) {
        reader.add(*function)?;
    }
    let mut instances = Vec::new();
    for index in 0..crates.instances {
        let function = roots.get(&format!("{INSTANCE_PREFIX}{index}"));
        instances.push(function.map(|function| reader.add(*function)).transpose()?.flatten());
    }
    Value::calls_of(module, REGISTER).into_iter().for_each(Value::erase);
    Ok((reader.finish(), instances))
}

/// Maps the name of each static to the function that it points to.
fn roots<'m>(module: &'m Module) -> BTreeMap<String, Value<'m>> {
    let variables = Value::symbols_of(module).into_iter().filter(|symbol| symbol.is_variable());
    let contents = variables.filter_map(|one| Some((one.name(), *one.operands().first()?)));
    contents.filter(|(_, content)| content.is_function()).collect()
}

struct Reader<'m, 'c> {
    inserter: Inserter<'m, 'c>,
    entries: Vec<Value<'m>>,
    kernels: Vec<Kernel>,
    /// Each call that asks for the launch's shared memory, with the alignment that it needs.
    dynamic_shared: Vec<(Value<'m>, u64)>,
}

/// The part of a kernel's description that has been read so far.
#[derive(Default)]
struct Description {
    kernel: Kernel,
    generics: BTreeMap<u64, Generic>,
    parameters: BTreeMap<u64, Parameter>,
    static_shared_bytes: u64,
    dynamic_shared_parameters: usize,
    stages: u64,
    /// For each output that is shared among warpgroups, the threads that those have.
    owners_threads: Vec<u64>,
}

/// The remaining arguments of a call.
struct Arguments<'m>(std::vec::IntoIter<Value<'m>>);

impl Arguments<'_> {
    fn number(&mut self) -> Option<u64> {
        self.0.next()?.integer()
    }

    /// Reads a string, which is passed as an address and a length.
    fn text(&mut self) -> Option<String> {
        let start = self.0.next()?;
        match self.number()? as usize {
            0 => Some(String::new()),
            len => Some(String::from_utf8_lossy(start.string()?.get(..len)?).into_owned()),
        }
    }
}

impl<'m> Reader<'m, '_> {
    /// Reads a kernel and returns its index, or `None` if the function is not a kernel.
    fn add(&mut self, function: Value<'m>) -> Result<Option<usize>, String> {
        let registers =
            |call: &Value| call.callee().is_some_and(|callee| callee.name() == REGISTER);
        let Some(call) = function.instructions().into_iter().find(registers) else {
            return Ok(None);
        };
        let mismatch = || {
            "gpu-device and gpu-build do not match: run `cargo update gpu-build gpu-device`"
                .to_owned()
        };
        let [entry, protocol, _] = call.operands()[..] else { return Err(mismatch()) };
        if protocol.integer() != Some(PROTOCOL) {
            return Err(mismatch());
        }
        if let Some(known) = self.entries.iter().position(|known| *known == entry) {
            return Ok(Some(known));
        }

        let mut description = Description::default();
        description.kernel.function = function.name();
        for call in entry.instructions() {
            self.read_call(call, &mut description).ok_or_else(|| {
                let name = rust_names::demangle(&function.name());
                format!("the description of the kernel `{name}` cannot be read. {}", mismatch())
            })?;
        }
        entry.set_name(&entry_name(self.entries.len()));
        entry.set_linkage(LLVMLinkage::LLVMExternalLinkage);
        self.entries.push(entry);
        self.kernels.push(description.checked()?);
        Ok(Some(self.kernels.len() - 1))
    }

    /// Reads and removes the call if it describes the kernel. Returns `None` if its arguments are
    /// not constants.
    fn read_call(&mut self, call: Value<'m>, description: &mut Description) -> Option<()> {
        let Some(callee) = call.callee() else { return Some(()) };
        let mut arguments = Arguments(call.operands().into_iter());
        let kernel = &mut description.kernel;
        match callee.name().as_str() {
            "__gpu_describe_kernel" => {
                let path = arguments.text()?;
                let parts = path.split("::").skip(1);
                kernel.path = parts.map(|part| part.trim_start_matches("r#").to_owned()).collect();
                kernel.docs = arguments.text()?;
                kernel.location =
                    Some(Location { file: arguments.text()?, line: arguments.number()? as u32 });
                kernel.is_safe = arguments.number()? != 0;
            }
            name @ ("__gpu_describe_type" | "__gpu_describe_value") => {
                let index = arguments.number()?;
                let mut generic =
                    Generic { name: arguments.text()?, ty: arguments.text()?, value: None };
                if name.ends_with("value") {
                    let low = i128::from(arguments.number()?);
                    generic.value = Some(i128::from(arguments.number()?) << 64 | low);
                }
                description.generics.insert(index, generic);
            }
            "__gpu_describe_block" => {
                kernel.block =
                    Some([arguments.number()?, arguments.number()?, arguments.number()?]);
            }
            "__gpu_describe_max_threads" => kernel.max_threads = Some(arguments.number()?),
            "__gpu_describe_min_blocks" => kernel.min_blocks = Some(arguments.number()?),
            "__gpu_describe_local_arrays" => kernel.allows_local_arrays = true,
            "__gpu_describe_cover" => {
                let parameter = description.parameters.get_mut(&arguments.number()?)?;
                let (unit, rows) = (*UNITS.get(arguments.number()? as usize)?, arguments.number()?);
                let columns = arguments.number()?.saturating_mul(parameter.lanes.unwrap_or(1));
                parameter.cover = Some(Cover { unit, rows, columns });
            }
            "__gpu_describe_tile" => {
                let parameter = description.parameters.get_mut(&arguments.number()?)?;
                parameter.tile = Some((arguments.number()? as u32, arguments.number()? as u32));
            }
            "__gpu_describe_ring" => {
                let bytes = kernel.ring_bytes.get_or_insert(RING_CONTROL_BYTES);
                *bytes = bytes.saturating_add(arguments.number()?);
                description.stages += arguments.number()?;
            }
            "__gpu_describe_warpgroups" => {
                kernel.has_warpgroups = true;
                description.owners_threads.push(arguments.number()? * WARPGROUP);
            }
            "__gpu_ring_memory" => {
                self.dynamic_shared.push((call, RING_CONTROL_BYTES));
                return Some(());
            }
            "__gpu_describe_parameter" => {
                let index = arguments.number()?;
                let mut parameter = Parameter {
                    name: arguments.text()?,
                    spelling: arguments.text()?,
                    passing: *PASSINGS.get(arguments.number()? as usize)?,
                    element: arguments.text()?,
                    layout: Layout { size: arguments.number()?, align: arguments.number()? },
                    lanes: None,
                    cover: None,
                    tile: None,
                };
                let vector = parameter
                    .element
                    .strip_prefix(VECTOR)
                    .and_then(|rest| rest.strip_suffix('>')?.rsplit_once(", "));
                if let Some((element, lanes)) =
                    vector.filter(|_| parameter.passing != Passing::Value)
                {
                    (parameter.lanes, parameter.element) =
                        (Some(lanes.parse().ok()?), element.to_owned());
                }
                description.parameters.insert(index, parameter);
            }
            "__gpu_shared_memory" => {
                let bytes = arguments.number()?;
                let align = arguments.number()?.max(SHARED_ALIGN);
                description.static_shared_bytes =
                    description.static_shared_bytes.saturating_add(bytes);
                let size = Some(bytes.max(1));
                call.replace_uses(self.inserter.shared_memory("shared", size, align as u32));
            }
            "__gpu_dynamic_shared_memory" => {
                description.dynamic_shared_parameters += 1;
                self.dynamic_shared.push((call, arguments.number()?));
                return Some(());
            }
            _ => return Some(()),
        }
        call.erase();
        Some(())
    }

    fn finish(mut self) -> Vec<Kernel> {
        if let Some(align) = self.dynamic_shared.iter().map(|(_, align)| *align).max() {
            let align = align.max(SHARED_ALIGN) as u32;
            let memory = self.inserter.shared_memory("__gpu_dynamic_shared", None, align);
            for (call, _) in &self.dynamic_shared {
                call.replace_uses(memory);
                call.erase();
            }
        }
        // Types of one name from different modules give instances of one name.
        let mut symbols = HashSet::new();
        for kernel in &mut self.kernels {
            let mut arguments = kernel.arguments();
            kernel.symbol = mangle::kernel_symbol(&kernel.path, &arguments);
            while !symbols.insert(kernel.symbol.clone()) {
                arguments.push(symbols.len().to_string());
                kernel.symbol = mangle::kernel_symbol(&kernel.path, &arguments);
            }
        }
        self.kernels
    }
}

impl Description {
    fn checked(mut self) -> Result<Kernel, String> {
        let mut kernel = std::mem::take(&mut self.kernel);
        kernel.generics = self.generics.values().cloned().collect();
        kernel.parameters = self.parameters.values().cloned().collect();
        let in_block = kernel.block.map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul));
        let problem = if let Some(threads) = in_block.or(kernel.max_threads)
            && !(1..=MAX_BLOCK_THREADS).contains(&threads)
        {
            format!(
                "asks for blocks of {threads} threads, and a block has 1 to {MAX_BLOCK_THREADS}"
            )
        } else if kernel
            .min_blocks
            .is_some_and(|blocks| !(1..=MAX_RESIDENT_BLOCKS).contains(&blocks))
        {
            format!("has a `min_blocks` that is not from 1 to {MAX_RESIDENT_BLOCKS}")
        } else if let Some(odd) = kernel.parameters.iter().find(|one| has_odd_vectors(one)) {
            format!(
                "has vectors in `{}` that are not {VECTOR_BYTES} bytes of numbers, as `Vector<f32, 4>` is",
                odd.name
            )
        } else if self.dynamic_shared_parameters > 1 {
            "has several parameters in dynamic shared memory, which would overlap. Give all but one a length".into()
        } else if self.static_shared_bytes > MAX_STATIC_SHARED_BYTES {
            format!(
                "has {} bytes of shared memory with a fixed length, and the limit is {MAX_STATIC_SHARED_BYTES}. \
                 Leave out the length of one parameter, and give the launch `shared_memory`",
                self.static_shared_bytes
            )
        } else if let Some(problem) = self.problem_with_tiles(&kernel, in_block) {
            problem
        } else {
            return Ok(kernel);
        };
        Err(format!("{} {problem}", kernel.label()))
    }

    fn problem_with_tiles(&self, kernel: &Kernel, in_block: Option<u64>) -> Option<String> {
        if let Some(threads) =
            self.owners_threads.iter().find(|threads| Some(**threads) != in_block)
        {
            return Some(format!(
                "has an output whose warpgroups need `#[kernel(block = {threads})]`"
            ));
        }
        if kernel.parameters.iter().filter(|one| one.tile.is_some()).count() > MAX_TILED_MATRICES {
            return Some(format!("has more than {MAX_TILED_MATRICES} tiled matrices"));
        }
        let bytes = kernel.ring_bytes?.saturating_add(self.static_shared_bytes);
        if !in_block.is_some_and(|threads| threads.is_multiple_of(WARP)) {
            Some("has a ring, which needs a fixed block of whole warps, as in `#[kernel(block = 128)]`".into())
        } else if self.dynamic_shared_parameters > 0 {
            Some("has a ring and a parameter in dynamic shared memory, which would overlap. Give that parameter a length".into())
        } else if self.stages > MAX_STAGES {
            Some(format!("has {} stages in its rings, and the limit is {MAX_STAGES}", self.stages))
        } else if bytes > MAX_SHARED_BYTES {
            Some(format!(
                "needs {bytes} bytes of shared memory, and no GPU has more than {MAX_SHARED_BYTES}. Use fewer stages or smaller tiles"
            ))
        } else {
            None
        }
    }
}

fn has_odd_vectors(parameter: &Parameter) -> bool {
    let size = rust_names::scalar(&parameter.element).map(|number| number.size());
    parameter
        .lanes
        .is_some_and(|lanes| size.and_then(|size| lanes.checked_mul(size)) != Some(VECTOR_BYTES))
}
