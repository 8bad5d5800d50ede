//! Defines the functions that gpu-device declares. Most come from the vendor's `.ll` file. Atomics
//! and inline PTX are generated from their names.

use model::target::Vendor;
use model::text::list;

use super::super::ir;
use super::super::target_module::TargetModule;
use super::names::INLINE_PTX;

const ATOMIC: &str = "__gpu_atomic.";

/// The orderings, indexed by gpu-device's numbers.
const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];

pub(super) fn link(module: &TargetModule, vendor: Vendor) -> Result<(), String> {
    let mut text = match vendor {
        Vendor::Nvidia => include_str!("nvidia.ll").to_owned(),
        Vendor::Amd => include_str!("amd.ll").to_owned(),
    };
    text += include_str!("words.ll");
    for name in ir::needs(module).into_iter().map(ir::name) {
        if name.starts_with(ATOMIC) {
            text.extend(atomic(&name, vendor));
        } else if name.starts_with(INLINE_PTX) && vendor == Vendor::Nvidia {
            text.extend(inline_ptx(&name));
        }
    }
    module.link_text_as_library(&text)
}

/// Defines an atomic from its name, which has an operation and an integer type. Ordering and scope
/// are constants in IR, so the function has a case for each. Inlining leaves one case.
fn atomic(name: &str, vendor: Vendor) -> Option<String> {
    let (operation, ty) = name.strip_prefix(ATOMIC)?.split_once('.')?;
    let scopes = match vendor {
        Vendor::Nvidia => ["block", "device", ""],
        Vendor::Amd => ["workgroup", "agent", ""],
    };
    let (narrow, widen) = if ty == "i64" { ("bitcast", "bitcast") } else { ("trunc", "zext") };
    let mut cases = String::new();
    let mut blocks = String::new();
    for (level, scope) in scopes.into_iter().enumerate() {
        for (order, ordering) in ORDERINGS.into_iter().enumerate() {
            let case = level * 8 + order;
            let Some(code) = atomic_case(operation, ty, scope, ordering, case) else { continue };
            cases += &format!("i32 {case}, label %case{case}\n");
            blocks += &format!(
                "case{case}:\n{code}\n%wide{case} = {widen} {ty} %found{case} to i64\nret i64 %wide{case}\n"
            );
        }
    }
    Some(format!(
        "define i64 @{name}(ptr %pointer, i64 %wide_operand, i64 %wide_expected, i32 %level, i32 %order) alwaysinline {{
           %operand = {narrow} i64 %wide_operand to {ty}
           %expected = {narrow} i64 %wide_expected to {ty}
           %first_case = shl i32 %level, 3
           %case = or i32 %first_case, %order
           switch i32 %case, label %refused [{cases}]
         {blocks}
         refused:
           unreachable
         }}\n"
    ))
}

/// Writes one case, which leaves the old bits in `%found<case>`. Returns `None` for an invalid
/// ordering, on which gpu-device has already panicked.
fn atomic_case(
    operation: &str,
    ty: &str,
    scope: &str,
    ordering: &str,
    case: usize,
) -> Option<String> {
    let (float, align) = if ty == "i64" { ("double", 8) } else { ("float", 4) };
    let found = format!("%found{case}");
    let how = format!("syncscope(\"{scope}\") {ordering}");
    let nothing_found = format!("{found} = bitcast {ty} 0 to {ty}");
    Some(match (operation, ordering) {
        ("load", "release" | "acq_rel")
        | ("store", "acquire" | "acq_rel")
        | ("fence", "monotonic") => return None,
        ("load", _) => format!("{found} = load atomic {ty}, ptr %pointer {how}, align {align}"),
        ("store", _) => format!(
            "store atomic {ty} %operand, ptr %pointer {how}, align {align}\n{nothing_found}"
        ),
        ("fence", _) => format!("fence {how}\n{nothing_found}"),
        ("cmpxchg", _) => {
            let on_failure = match ordering {
                "release" => "monotonic",
                "acq_rel" => "acquire",
                other => other,
            };
            format!(
                "%pair{case} = cmpxchg ptr %pointer, {ty} %expected, {ty} %operand {how} {on_failure}
                 {found} = extractvalue {{ {ty}, i1 }} %pair{case}, 0"
            )
        }
        ("fadd", _) => format!(
            "%addend{case} = bitcast {ty} %operand to {float}
             %before{case} = atomicrmw fadd ptr %pointer, {float} %addend{case} {how}
             {found} = bitcast {float} %before{case} to {ty}"
        ),
        _ => format!("{found} = atomicrmw {operation} ptr %pointer, {ty} %operand {how}"),
    })
}

/// Defines inline PTX from its name, which has a direction and a class for each operand, then the
/// template in hexadecimal. Inputs are passed by value, and outputs by address.
fn inline_ptx(name: &str) -> Option<String> {
    let (operands, hexadecimal) = name.strip_prefix(INLINE_PTX)?.split_once('.')?;
    let mut parameters = Vec::new();
    let mut before = String::new();
    let mut outputs = Vec::new();
    let mut inputs = Vec::new();
    let mut tied = Vec::new();
    for (index, operand) in operands.as_bytes().chunks_exact(2).enumerate() {
        let class = char::from(operand[1]);
        let ty = ["i16", "i32", "i64", "float", "double", "i64"]["hrlfdn".find(class)?];
        if operand[0] == b'i' {
            parameters.push(format!("{ty} %operand{index}"));
            inputs.push((class.to_string(), format!("{ty} %operand{index}")));
            continue;
        }
        parameters.push(format!("ptr %operand{index}"));
        if operand[0] == b'b' {
            before += &format!("%old{index} = load {ty}, ptr %operand{index}\n");
            tied.push((outputs.len().to_string(), format!("{ty} %old{index}")));
        }
        outputs.push((index, class, ty));
    }
    // These come last, so that they do not move the numbers in the template.
    inputs.append(&mut tied);

    let mut constraints = Vec::from_iter(outputs.iter().map(|(_, class, _)| format!("={class}")));
    constraints.extend(inputs.iter().map(|(constraint, _)| constraint.clone()));
    constraints.push("~{memory}".into());
    let types = list(outputs.iter().map(|(_, _, ty)| ty));
    let (result, mut after) = match outputs[..] {
        [] => ("call void".to_owned(), String::new()),
        [(index, _, ty)] => {
            (format!("%new = call {ty}"), format!("store {ty} %new, ptr %operand{index}\n"))
        }
        _ => (format!("%new = call {{ {types} }}"), String::new()),
    };
    for (position, (index, _, ty)) in outputs.iter().enumerate().filter(|_| outputs.len() > 1) {
        after += &format!("%new{index} = extractvalue {{ {types} }} %new, {position}\n");
        after += &format!("store {ty} %new{index}, ptr %operand{index}\n");
    }
    let digits = hexadecimal.as_bytes().chunks_exact(2);
    let template: String = digits.map(|byte| format!("\\{}", byte.escape_ascii())).collect();
    Some(format!(
        "define void @\"{name}\"({}) alwaysinline convergent nounwind {{
           {before}
           {result} asm sideeffect \"{template}\", \"{}\"({}) convergent nounwind
           {after}
           ret void
         }}\n",
        list(parameters),
        constraints.join(","),
        list(inputs.iter().map(|(_, value)| value)),
    ))
}
