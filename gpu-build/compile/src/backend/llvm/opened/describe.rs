//! The kernels and variables of IR, with the types that IR itself gives them.

use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Linkage;
use inkwell::targets::TargetData;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, GlobalValue};
use model::interface::{Global, Parameter, Signature};
use model::types::{
    Access, Definition, Definitions, Layout, Member, Place, Scalar, Shape, Type, TypeKey, Vector,
};

use super::ir;
use crate::backend::llvm::{Described, Program};

/// Above any key that debug info gives.
const FIRST_KEY: u64 = 1 << 62;

pub(super) fn describe(context: &Context, program: &Program) -> Result<Described, String> {
    let machine =
        ir::machine(&program.triple, &program.target.to_string(), "", OptimizationLevel::None)?;
    let module = ir::load(context, program, &machine)?;
    let mut types = Types { data: machine.get_target_data(), definitions: Definitions::new() };
    let mut described = Described::default();
    for function in module.get_functions().filter(ir::is_kernel) {
        let parameters = (0..)
            .zip(function.get_param_iter())
            .map(|(index, value)| types.parameter(function, index, value))
            .collect();
        described
            .view
            .kernels
            .push(Signature::new(ir::name(function.as_global_value()), parameters));
        if function.get_subprogram().is_some() && described.with_debug_info.is_none() {
            described.with_debug_info =
                Some(module.print_to_string().to_string_lossy().into_owned());
        }
    }
    for global in module
        .get_globals()
        .filter(|global| !global.is_declaration() && global.get_linkage() == Linkage::External)
    {
        let space = global.as_pointer_value().get_type().get_address_space();
        let is_data = [0, 1, 4].map(Into::<inkwell::AddressSpace>::into).contains(&space);
        let symbol = ir::name(global);
        if let (Ok(ty), Some(path)) = (
            BasicTypeEnum::try_from(global.get_value_type()),
            formats::symbol::variable_path(&symbol),
        ) && is_data
            && (!global.is_constant() || global.is_externally_initialized())
        {
            described.view.globals.push(Global {
                symbol,
                path,
                spelling: spelling(ty),
                ty: types.convert(ty, None),
                location: None,
            });
        }
    }
    let variables = (0..).map_while(|index| {
        module.get_global(&format!("{}{index}", formats::appended::INSTANCE_PREFIX))
    });
    let pointee = |variable: GlobalValue| {
        Some(variable.get_initializer()?.get_name().to_string_lossy().into_owned())
    };
    described.view.instances = variables.map(pointee).collect();
    described.view.types = types.definitions;
    Ok(described)
}

/// A named struct prints with its body.
fn spelling(ty: BasicTypeEnum) -> String {
    let text = ty.print_to_string().to_string_lossy().into_owned();
    text.split(" = ").next().unwrap_or_default().to_owned()
}

struct Types {
    data: TargetData,
    definitions: Definitions,
}

impl Types {
    fn parameter(
        &mut self,
        function: FunctionValue,
        index: u32,
        value: BasicValueEnum,
    ) -> Parameter {
        let attribute = |name| {
            function.get_enum_attribute(
                AttributeLoc::Param(index),
                Attribute::get_named_enum_kind_id(name),
            )
        };
        let by_value = attribute("byval").or(attribute("byref"));
        let by_value =
            by_value.as_ref().and_then(|attribute| attribute.get_type_value().try_into().ok());
        let declared = by_value.unwrap_or(value.get_type());
        let ty = match self
            .convert(declared, by_value.and(attribute("align")).map(Attribute::get_enum_value))
        {
            Type::Pointer { pointee, .. }
                if by_value.is_none()
                    && (attribute("readonly").is_some() || attribute("readnone").is_some()) =>
            {
                Type::Pointer { pointee, access: Access::Read }
            }
            Type::Scalar(Scalar::Int(bytes)) if attribute("zeroext").is_some() => {
                Type::Scalar(Scalar::Uint(bytes))
            }
            ty => ty,
        };
        let name = Some(value.as_basic_value_enum().get_name().to_string_lossy().into_owned())
            .filter(|name| !name.is_empty());
        Parameter { name, spelling: spelling(declared), ty }
    }

    fn layout(&self, ty: BasicTypeEnum, align: Option<u64>) -> Layout {
        let size = self.data.get_abi_size(&ty);
        let natural = self.data.get_abi_alignment(&ty).into();
        Layout { size, align: align.filter(|align| size.is_multiple_of(*align)).unwrap_or(natural) }
    }

    /// IR's integers have no sign, and are taken as signed.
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
            BasicTypeEnum::VectorType(vector) => {
                scalar(vector.get_element_type()).and_then(|element| {
                    let is_small_float = matches!(element, Scalar::F16 | Scalar::Bf16);
                    let has_counterpart = element != Scalar::Bool
                        && layout.size <= 16
                        && (vector.get_size() == 2 || (vector.get_size() == 4 && !is_small_float));
                    has_counterpart.then(|| {
                        Type::Vector(Vector {
                            name: spelling(ty),
                            element,
                            len: vector.get_size() as u8,
                            align: layout.size,
                        })
                    })
                })
            }
            BasicTypeEnum::StructType(record) if layout.size > 0 => {
                let fields = (0..).zip(record.get_field_types()).filter_map(|(index, field)| {
                    let place = Place::Bytes(self.data.offset_of_element(&record, index)?);
                    Some(Member { name: format!("_{index}"), ty: self.convert(field, None), place })
                });
                let shape = Shape::Struct(fields.collect());
                let name = record.get_name().map_or("Struct".into(), |name| name.to_string_lossy());
                let name =
                    name.trim_start_matches("struct.").trim_start_matches("class.").to_owned();
                Some(self.define(Definition {
                    name,
                    qualified_name: None,
                    location: None,
                    layout,
                    shape,
                }))
            }
            _ => scalar(ty).map(Type::Scalar),
        };
        known.unwrap_or_else(|| self.define(Definition::opaque(layout)))
    }

    fn define(&mut self, definition: Definition) -> Type {
        let key = TypeKey(FIRST_KEY + self.definitions.len() as u64);
        self.definitions.insert(key, definition);
        Type::Defined(key)
    }
}

fn scalar(ty: BasicTypeEnum) -> Option<Scalar> {
    formats::scalar::named(&spelling(ty))
}
