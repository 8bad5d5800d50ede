//! Makes floating-point remainders exact.

use inkwell::llvm_sys::LLVMOpcode;
use model::target::Vendor;

use super::insert::{Helpers, Inserter};
use super::target_module::TargetModule;
use super::value::Value;

/// Replaces `frem` with the vendor's `fmod`, and returns whether there was any. LLVM computes it as
/// `x - trunc(x / y) * y`, which is far off for a large quotient.
pub(super) fn make_exact(module: &TargetModule, vendor: Vendor) -> Result<bool, String> {
    let inserter = Inserter::new(module);
    let mut helpers = Helpers::default();
    for instruction in Value::instructions_of(module) {
        if instruction.opcode() != Some(LLVMOpcode::LLVMFRem) {
            continue;
        }
        let ty = instruction.type_text();
        if let Some(body) = remainder(&ty) {
            let name = helpers.define("remainder", &ty, body);
            inserter.replace_with_call(instruction, &name, &instruction.operands());
        }
    }
    if helpers.text.is_empty() {
        return Ok(false);
    }
    let (single, double) = match vendor {
        Vendor::Nvidia => ("__nv_fmodf", "__nv_fmod"),
        Vendor::Amd => ("__ocml_fmod_f32", "__ocml_fmod_f64"),
    };
    let text = format!("{}{SCALAR_REMAINDERS}", helpers.text);
    let text = text.replace("FMOD_SINGLE", single).replace("FMOD_DOUBLE", double);
    module.link_text_as_library(&text).map(|()| true)
}

/// `fmod` for each float type. A remainder is exact, so a narrow type can use a wider one.
const SCALAR_REMAINDERS: &str = "
declare float @FMOD_SINGLE(float, float)
declare double @FMOD_DOUBLE(double, double)
define internal float @fmod.float(float %x, float %y) alwaysinline {
  %result = call float @FMOD_SINGLE(float %x, float %y)
  ret float %result
}
define internal double @fmod.double(double %x, double %y) alwaysinline {
  %result = call double @FMOD_DOUBLE(double %x, double %y)
  ret double %result
}
define internal half @fmod.half(half %x, half %y) alwaysinline {
  %wide_x = fpext half %x to float
  %wide_y = fpext half %y to float
  %wide = call float @FMOD_SINGLE(float %wide_x, float %wide_y)
  %result = fptrunc float %wide to half
  ret half %result
}
define internal bfloat @fmod.bfloat(bfloat %x, bfloat %y) alwaysinline {
  %wide_x = fpext bfloat %x to float
  %wide_y = fpext bfloat %y to float
  %wide = call float @FMOD_SINGLE(float %wide_x, float %wide_y)
  %result = fptrunc float %wide to bfloat
  ret bfloat %result
}
";

/// Writes the helper for a float or a vector of floats. Returns `None` for a type that no GPU has.
fn remainder(ty: &str) -> Option<String> {
    let vector =
        ty.strip_prefix('<').and_then(|inside| inside.strip_suffix('>')?.split_once(" x "));
    let element = vector.map_or(ty, |(_, element)| element);
    if !["half", "bfloat", "float", "double"].contains(&element) {
        return None;
    }
    let fmod =
        |x: &str, y: &str| format!("call {element} @fmod.{element}({element} {x}, {element} {y})");
    let mut lines = Vec::new();
    let mut result = "poison".to_owned();
    match vector {
        None => {
            result = "%result".to_owned();
            lines.push(format!("{result} = {}", fmod("%x", "%y")));
        }
        Some((len, _)) => {
            for lane in 0..len.parse::<u32>().ok()? {
                lines.push(format!("%x{lane} = extractelement {ty} %x, i32 {lane}"));
                lines.push(format!("%y{lane} = extractelement {ty} %y, i32 {lane}"));
                let call = fmod(&format!("%x{lane}"), &format!("%y{lane}"));
                lines.push(format!("%one{lane} = {call}"));
                lines.push(format!(
                    "%all{lane} = insertelement {ty} {result}, {element} %one{lane}, i32 {lane}"
                ));
                result = format!("%all{lane}");
            }
        }
    }
    Some(format!("({ty} %x, {ty} %y) alwaysinline {{\n{}\nret {ty} {result}\n}}", lines.join("\n")))
}
