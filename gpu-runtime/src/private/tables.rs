//! Builds the rows of a module's tables, in constants.

use std::ffi::CStr;

use crate::global::Global;
use crate::module::{Kernel, KernelTable, Module, ModuleTable};
use crate::object::{Format, Object};
use crate::parameter::{self, Cover, Kind, TileCopy, Type, Unit};
use crate::target::{self, Scope};
use crate::types::TensorMap;

/// # Safety
/// Each image is a whole fatbin, cubin, code object or NUL-terminated PTX, aligned to 8 bytes if it is not
/// PTX, and holds the objects that it lists. The driver is given no length to check.
pub const unsafe fn module(table: ModuleTable) -> Module {
    Module::new(table)
}

/// # Safety
/// The parameters and resources are those of that symbol in the module's code. A launch by
/// name trusts them for the size of each argument and the number of threads.
pub const unsafe fn kernel(table: KernelTable) -> Kernel {
    Kernel::new(table, false)
}

/// # Safety
/// As for [`kernel`], and the module has a variable for the address of a panic's record.
pub const unsafe fn kernel_in_rust(table: KernelTable) -> Kernel {
    Kernel::new(table, true)
}

/// # Safety
/// `T` has the layout of the variable with that symbol, and every value that the variable can
/// hold is a valid `T`, since [`Global::read`] makes one from its bytes.
pub const unsafe fn global<T: Copy>(
    module: &'static Module,
    name: &'static str,
    symbol: &'static CStr,
) -> Global<T> {
    Global::new(module, name, symbol)
}

pub const fn object(target: target::Target, format: Format, options: &'static str) -> Object {
    Object { target, format, options }
}

/// Its functions make a [`Target`](target::Target).
pub enum Target {}

impl Target {
    pub const fn sm(number: u32) -> target::Target {
        target::Target::nvidia(number, Scope::Plain)
    }

    pub const fn sm_f(number: u32) -> target::Target {
        target::Target::nvidia(number, Scope::Family)
    }

    pub const fn sm_a(number: u32) -> target::Target {
        target::Target::nvidia(number, Scope::Exact)
    }

    pub const fn other(name: &'static str) -> target::Target {
        target::Target::named(name)
    }
}

/// Builds the value in its field.
pub struct Parameter(pub parameter::Parameter);

impl Parameter {
    const fn new(name: &'static str, source_type: &'static str, kind: Kind) -> Self {
        Self(parameter::Parameter::new(name, source_type, kind))
    }

    pub const fn value<T: 'static>(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Value(Type::of::<T>()))
    }

    pub const fn opaque<T: 'static>(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Opaque(Type::of::<T>()))
    }

    pub const fn input<T: 'static>(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Input(Type::of::<T>()))
    }

    pub const fn output<T: 'static>(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Output(Type::of::<T>()))
    }

    pub const fn word(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Word)
    }

    pub const fn empty(name: &'static str, source_type: &'static str) -> Self {
        Self::new(name, source_type, Kind::Empty)
    }

    pub const fn scratch() -> Self {
        Self::new("scratch", "void*", Kind::Scratch)
    }

    pub const fn tensor_map(name: &'static str, matrix: usize, rows: u32, panels: u32) -> Self {
        Self::new(
            name,
            "CUtensorMap",
            Kind::TensorMap(Type::of::<TensorMap>(), TileCopy { matrix, rows, panels }),
        )
    }

    pub const fn multiple_of(self, divisor: u32) -> Self {
        Self(self.0.multiple_of(divisor))
    }

    pub const fn covered_by(self, unit: Unit, rows: u64, columns: u64) -> Self {
        Self(self.0.covered_by(Cover { unit, rows, columns }))
    }
}

/// Builds the value in its field.
pub struct Resources(pub crate::resources::Resources);

impl Resources {
    pub const fn new(target: target::Target) -> Self {
        Self(crate::resources::Resources {
            target,
            registers: None,
            shared_memory: None,
            dynamic_shared_memory: None,
            scratch_memory: None,
            local_memory: None,
            spill_stores: None,
            spill_loads: None,
            max_threads: None,
            min_blocks: None,
            block: None,
            cluster: None,
            grid_counts_clusters: false,
            parameter_offsets: &[],
        })
    }

    pub const fn uses(
        mut self,
        registers: u32,
        shared: u32,
        local: u32,
        offsets: &'static [u32],
    ) -> Self {
        self.0.registers = Some(registers);
        self.0.shared_memory = Some(shared);
        self.0.local_memory = Some(local);
        self.0.parameter_offsets = offsets;
        self
    }

    pub const fn spills(mut self, stores: u32, loads: u32) -> Self {
        self.0.spill_stores = Some(stores);
        self.0.spill_loads = Some(loads);
        self
    }

    pub const fn with_max_threads(mut self, threads: u32) -> Self {
        self.0.max_threads = Some(threads);
        self
    }

    pub const fn with_min_blocks(mut self, blocks: u32) -> Self {
        self.0.min_blocks = Some(blocks);
        self
    }

    pub const fn with_block(mut self, block: [u32; 3]) -> Self {
        self.0.block = Some(block);
        self
    }

    pub const fn with_cluster(mut self, cluster: [u32; 3]) -> Self {
        self.0.cluster = Some(cluster);
        self
    }

    pub const fn with_dynamic_shared(mut self, bytes: u32) -> Self {
        self.0.dynamic_shared_memory = Some(bytes);
        self
    }

    pub const fn with_scratch(mut self, bytes: u32) -> Self {
        self.0.scratch_memory = Some(bytes);
        self
    }

    pub const fn with_grid_of_clusters(mut self) -> Self {
        self.0.grid_counts_clusters = true;
        self
    }
}
