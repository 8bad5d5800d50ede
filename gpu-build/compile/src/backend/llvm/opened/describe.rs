//! Reads the kernels and variables of IR, with their IR types.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::targets::TargetData;
use inkwell::types::{BasicTypeEnum, StructType, VectorType};
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, GlobalValue};
use inkwell::{AddressSpace, OptimizationLevel};
use model::interface::{Global, Parameter, Signature};
use model::types::{
    Access, Definition, Definitions, Layout, Member, Place, Scalar, Shape, Type, TypeKey, Vector,
};

use super::{ir, load};
use crate::backend::llvm::interface::{Described, Program};

/// The keys of types start above any that debug info gives, so that the two sets can be merged.
const FIRST_KEY: u64 = 1 << 62;

/// The address spaces whose variables the host can reach: generic, global and constant.
const DATA_SPACES: [u16; 3] = [0, 1, 4];

pub(super) fn describe(context: &Context, program: &Program) -> Result<Described, String> {
    let chip = program.target.chip();
    let machine = ir::machine(&program.triple, &chip, "", OptimizationLevel::None)?;
    let module = load::load(context, program, &machine)?;
    let mut types = Types { data: machine.get_target_data(), definitions: Definitions::new() };
    let mut described = Described::default();
    for function in module.get_functions().filter(ir::is_kernel) {
        described.view.kernels.push(types.signature(function));
        if function.get_subprogram().is_some() && described.with_debug_info.is_none() {
            described.with_debug_info = Some(ir::text(&module));
        }
    }
    let variables = module.get_globals().filter(is_host_writable);
    described.view.globals = variables.filter_map(|variable| types.global(variable)).collect();
    described.view.instances = instances(&module);
    described.view.types = types.definitions;
    Ok(described)
}

/// Whether the module exports the variable, and the host may write to it.
fn is_host_writable(variable: &GlobalValue) -> bool {
    if variable.is_declaration() || variable.get_linkage() != Linkage::External {
        return false;
    }
    let space = variable.as_pointer_value().get_type().get_address_space();
    let is_data = DATA_SPACES.map(AddressSpace::from).contains(&space);
    let is_writable = !variable.is_constant() || variable.is_externally_initialized();
    is_data && is_writable
}

/// Lists the symbols of the template instances. Numbered variables in the source point to them.
fn instances(module: &Module) -> Vec<Option<String>> {
    let prefix = formats::appended::INSTANCE_PREFIX;
    let variables = (0..).map_while(|index| module.get_global(&format!("{prefix}{index}")));
    variables.map(|one| Some(one.get_initializer()?.get_name().to_string_lossy().into())).collect()
}

/// Formats a type as IR writes it, without the body of a named struct.
fn spelling(ty: BasicTypeEnum) -> String {
    let text = ty.print_to_string().to_string_lossy().into_owned();
    text.split(" = ").next().unwrap_or_default().to_owned()
}

struct Types {
    data: TargetData,
    definitions: Definitions,
}

impl Types {
    fn signature(&mut self, function: FunctionValue) -> Signature {
        let values = (0..).zip(function.get_param_iter());
        let parameters = values.map(|(index, value)| self.parameter(function, index, value));
        Signature::new(ir::name(function.as_global_value()), parameters.collect())
    }

    fn global(&mut self, variable: GlobalValue) -> Option<Global> {
        let symbol = ir::name(variable);
        let ty = BasicTypeEnum::try_from(variable.get_value_type()).ok()?;
        let path = formats::symbol::variable_path(&symbol)?;
        let spelling = spelling(ty);
        Some(Global { symbol, path, spelling, ty: self.convert(ty, None), location: None })
    }

    fn parameter(
        &mut self,
        function: FunctionValue,
        index: u32,
        value: BasicValueEnum,
    ) -> Parameter {
        let attribute = |name| {
            let kind = Attribute::get_named_enum_kind_id(name);
            function.get_enum_attribute(AttributeLoc::Param(index), kind)
        };
        // A struct that is passed by value is a pointer in IR, and an attribute has its real type.
        let passing = attribute("byval").or(attribute("byref"));
        let by_value: Option<BasicTypeEnum> =
            passing.as_ref().and_then(|attribute| attribute.get_type_value().try_into().ok());
        let declared = by_value.unwrap_or(value.get_type());
        let align = by_value.and_then(|_| attribute("align")).map(Attribute::get_enum_value);
        let is_never_written = attribute("readonly").is_some() || attribute("readnone").is_some();
        let ty = match self.convert(declared, align) {
            Type::Pointer { pointee, .. } if by_value.is_none() && is_never_written => {
                Type::Pointer { pointee, access: Access::Read }
            }
            Type::Scalar(Scalar::Int(bytes)) if attribute("zeroext").is_some() => {
                Type::Scalar(Scalar::Uint(bytes))
            }
            ty => ty,
        };
        let name = value.as_basic_value_enum().get_name().to_string_lossy().into_owned();
        let name = if name.is_empty() { None } else { Some(name) };
        Parameter { name, spelling: spelling(declared), ty }
    }

    fn layout(&self, ty: BasicTypeEnum, align: Option<u64>) -> Layout {
        let size = self.data.get_abi_size(&ty);
        let natural = self.data.get_abi_alignment(&ty).into();
        Layout { size, align: align.filter(|align| size.is_multiple_of(*align)).unwrap_or(natural) }
    }

    /// Converts a type. IR's integers have no sign, and are treated as signed.
    fn convert(&mut self, ty: BasicTypeEnum, align: Option<u64>) -> Type {
        let layout = self.layout(ty, align);
        let known = match ty {
            BasicTypeEnum::PointerType(_) if layout.size == 8 => {
                Some(Type::Pointer { pointee: None, access: Access::Write })
            }
            BasicTypeEnum::ArrayType(array) => Some(Type::Array {
                element: self.convert(array.get_element_type(), None).into(),
                len: array.len().into(),
            }),
            BasicTypeEnum::VectorType(ty) => vector(ty, layout).map(Type::Vector),
            BasicTypeEnum::StructType(record) if layout.size > 0 => {
                Some(self.define_struct(record, layout))
            }
            _ => scalar(ty).map(Type::Scalar),
        };
        known.unwrap_or_else(|| self.define(Definition::opaque(layout)))
    }

    /// Defines a struct. IR has no field names, so the fields are numbered.
    fn define_struct(&mut self, record: StructType, layout: Layout) -> Type {
        let mut members = Vec::new();
        for (index, field) in (0..).zip(record.get_field_types()) {
            let Some(offset) = self.data.offset_of_element(&record, index) else { continue };
            let ty = self.convert(field, None);
            members.push(Member { name: format!("_{index}"), ty, place: Place::Bytes(offset) });
        }
        let name = record.get_name().map_or("Struct".into(), |name| name.to_string_lossy());
        let name = name.trim_start_matches("struct.").trim_start_matches("class.").to_owned();
        let shape = Shape::Struct(members);
        self.define(Definition::new(name, layout, shape))
    }

    fn define(&mut self, definition: Definition) -> Type {
        let key = TypeKey(FIRST_KEY + self.definitions.len() as u64);
        self.definitions.insert(key, definition);
        Type::Defined(key)
    }
}

/// Converts a vector type, or returns `None` if Rust has no counterpart.
fn vector(ty: VectorType, layout: Layout) -> Option<Vector> {
    let element = scalar(ty.get_element_type())?;
    let len = ty.get_size();
    let is_small_float = matches!(element, Scalar::F16 | Scalar::Bf16);
    let has_known_len = len == 2 || (len == 4 && !is_small_float);
    if element == Scalar::Bool || layout.size > 16 || !has_known_len {
        return None;
    }
    Some(Vector { name: spelling(ty.into()), element, len: len as u8, align: layout.size })
}

fn scalar(ty: BasicTypeEnum) -> Option<Scalar> {
    formats::scalar::named(&spelling(ty))
}
