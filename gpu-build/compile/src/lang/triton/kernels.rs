//! The kernels of a module: each instance with each signature that the script states for it.

use std::collections::{HashMap, HashSet};

use formats::mangle;
use jzon::{JsonValue, object};
use model::error::{self, Result, gather};
use model::inputs::Inputs;
use model::interface::{Declaration, GenericArgument, Parameter, Passing, Signature, Syntax};
use model::plan::{Instance, ModulePlan, StatedSignature};
use model::text::list;
use model::types::{Location, Scalar, Type};
use reflect::{Facts, View};

use super::generics::{self, Constant};
use super::script::{Script, Task};

pub(super) struct Kernels {
    pub all: Vec<Kernel>,
    /// Triton's version.
    pub version: String,
    /// A symbol for each of the plan's instances.
    symbols: Vec<Option<String>>,
}

pub(super) struct Kernel {
    /// Without the scratch parameters.
    pub signature: Signature,
    /// What the script needs to compile it.
    pub request: JsonValue,
}

/// Python's description of one instance.
struct Described {
    instance: Instance,
    name: String,
    location: Location,
    docs: Vec<String>,
    /// The names of the parameters that are left for run time.
    parameters: Vec<String>,
    constants: Vec<Constant>,
}

pub(super) fn describe(plan: &ModulePlan, script: &Script) -> Result<(Kernels, Inputs)> {
    let instances = instances(plan)?;
    let texts = instances.iter().map(|instance| object! { text: instance.expression.as_str() });
    let answer = script.run(Task::Describe, texts.collect())?;
    let answers = instances.into_iter().zip(answer.json["instances"].members());
    let described =
        Vec::from_iter(answers.map(|(instance, json)| Described::read(instance, json, script)));

    let version = answer.json["version"].to_string();
    let mut kernels = Kernels { all: Vec::new(), version, symbols: Vec::new() };
    let mut symbols = HashSet::new();
    let mut by_name = HashMap::new();
    for one in &described {
        let made = one.kernels(&described, plan)?;
        kernels.symbols.push(made.first().map(|kernel| kernel.signature.symbol.clone()));
        for kernel in made {
            if !symbols.insert(kernel.signature.symbol.clone()) {
                continue;
            }
            let name = formats::symbol::of_kernel(&kernel.signature);
            if let Some(other) = by_name.insert(name, &one.instance)
                && (other.rust_name.is_none() || one.instance.rust_name.is_none())
            {
                let problem = format!(
                    "a launcher cannot tell it from `{}`, since only integers and booleans are its \
                     values. Give each a name with `instantiate`",
                    other.expression
                );
                return Err(error::setting(one.instance.setting(), problem));
            }
            kernels.all.push(kernel);
        }
    }
    Ok((kernels, answer.inputs))
}

/// Lists the plan's instances, and adds one without values for each kernel that has a signature and
/// no instance.
fn instances(plan: &ModulePlan) -> Result<Vec<Instance>> {
    if plan.signatures.is_empty() {
        let problem = "Python does not say which types its kernels take. State them, as in \
                       `signature(\"add\", \"x: *const f32, y: *mut f32, n: i32\")`";
        return Err(error::in_source(&plan.source().path, problem));
    }
    let mut instances = plan.instances.clone();
    for StatedSignature { kernel, .. } in &plan.signatures {
        let is_of_kernel =
            |one: &Instance| one.expression.split('<').next().map(str::trim) == Some(kernel);
        if !instances.iter().any(is_of_kernel) {
            instances.push(Instance { expression: kernel.clone(), rust_name: None });
        }
    }
    Ok(instances)
}

impl Described {
    fn read(instance: Instance, json: &JsonValue, script: &Script) -> Self {
        let file = script.services.env.shorten(json["file"].to_string().as_ref());
        let constant = |json: &JsonValue| Constant {
            name: json["name"].to_string(),
            text: json["text"].to_string(),
            is_constexpr: json["is_constexpr"] == true,
        };
        Self {
            instance,
            name: json["name"].to_string(),
            location: Location {
                file: model::paths::shown(&file),
                line: json["line"].as_u32().unwrap_or(0),
            },
            docs: json["docs"].to_string().lines().map(str::to_owned).collect(),
            parameters: json["parameters"].members().map(JsonValue::to_string).collect(),
            constants: json["constants"].members().map(constant).collect(),
        }
    }

    /// Makes a kernel for each signature. `all` has the other instances too.
    fn kernels(&self, all: &[Self], plan: &ModulePlan) -> Result<Vec<Kernel>> {
        let refuse = |problem: String| Err(error::setting(self.instance.setting(), problem));
        let stated = Vec::from_iter(plan.signatures.iter().filter(|one| one.kernel == self.name));
        if stated.is_empty() {
            return refuse(format!("`{}` has no `signature`, which Triton needs", self.name));
        }
        if stated.len() > 1 && self.instance.rust_name.is_some() {
            return refuse(format!("`{}` has several signatures. Use `instances`", self.name));
        }
        let siblings = Vec::from_iter(all.iter().filter(|other| other.name == self.name));
        let constants = Vec::from_iter(siblings.iter().map(|one| &one.constants[..]));
        let values = generics::values(&self.constants, &constants)
            .map_err(|problem| error::setting(self.instance.setting(), problem))?;
        // One launcher serves all instances, and its values alone must say which it launches.
        let hidden = generics::hidden_difference(&self.constants, &constants, &values);
        if let Some(name) = hidden
            && self.instance.rust_name.is_none()
        {
            return refuse(format!(
                "a launcher cannot tell the instances of `{}` apart by `{name}`, since only integers \
                 and booleans are its values. Give each a name with `instantiate`",
                self.name
            ));
        }
        let parameters = gather(stated.iter().map(|one| self.parameters(one)))?;
        gather(stated.iter().zip(&parameters).map(|(stated, own)| {
            let mut generics = generics::types(own, &parameters);
            if hidden.is_none() {
                generics.extend_from_slice(&values);
            }
            self.kernel(stated, own.clone(), generics)
        }))
    }

    fn parameters(&self, stated: &StatedSignature) -> Result<Vec<Parameter>> {
        let refuse = |problem: &str| {
            let Self { location, name, parameters, .. } = self;
            let problem = format!(
                "{problem}. At run time, `{name}` at {location} takes ({})",
                list(parameters)
            );
            Err(error::setting(&stated.setting, problem))
        };
        if stated.parameters.len() != self.parameters.len() {
            return refuse(&format!("it has {} parameters", stated.parameters.len()));
        }
        let mut parameters = Vec::new();
        for (stated, own) in stated.parameters.iter().zip(&self.parameters) {
            let name = stated.name.as_ref().unwrap_or(own);
            if name != own {
                return refuse(&format!("`{name}` is in the place of `{own}`"));
            }
            let Some((ty, spelling)) = stated.ty.clone() else {
                return refuse(&format!("`{name}` needs a type"));
            };
            parameters.push(Parameter { name: Some(name.clone()), spelling, ty });
        }
        Ok(parameters)
    }

    fn kernel(
        &self,
        stated: &StatedSignature,
        parameters: Vec<Parameter>,
        generics: Vec<(String, GenericArgument)>,
    ) -> Result<Kernel> {
        let refuse = |problem: String| error::setting(&stated.setting, problem);
        let types = gather(parameters.iter().map(|Parameter { ty, spelling, .. }| {
            in_triton(ty).ok_or_else(|| refuse(format!("Triton has no type for `{spelling}`")))
        }))?;
        let given = Vec::from_iter(stated.parameters.iter().map(|parameter| parameter.divisor));
        let mut divisors = Vec::new();
        for (index, (divisor, Parameter { ty, spelling, .. })) in
            given.iter().zip(&parameters).enumerate()
        {
            if divisor.is_some() && !is_divisible(ty) {
                return Err(refuse(format!(
                    "`%` is for addresses and integers, and not for `{spelling}`"
                )));
            }
            divisors.extend(divisor.map(|divisor| (index, divisor)));
        }

        // The symbol shows every constant, so that a profiler tells all instances apart.
        let type_names = generics.iter().filter_map(|(_, argument)| match argument {
            GenericArgument::Type { name, .. } => Some(name.clone()),
            GenericArgument::Value { .. } => None,
        });
        let arguments =
            Vec::from_iter(type_names.chain(self.constants.iter().map(Constant::in_symbol)));
        let path = vec![self.name.clone()];
        let symbol = mangle::kernel_symbol(&path, &arguments);
        let text = self.instance.expression.as_str();
        let request =
            object! { text: text, symbol: symbol.as_str(), types: types, divisors: given };
        let declaration = Declaration { syntax: Syntax::Triton, path, generics, is_safe: false };
        let signature = Signature {
            location: Some(self.location.clone()),
            docs: self.docs.clone(),
            declaration: Some(declaration),
            divisors,
            ..Signature::new(symbol, parameters)
        };
        Ok(Kernel { signature, request })
    }
}

fn is_divisible(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Pointer { .. }
            | Type::Scalar(Scalar::Int(_) | Scalar::Uint(_) | Scalar::Isize | Scalar::Usize)
    )
}

fn in_triton(ty: &Type) -> Option<String> {
    let scalar = match ty {
        Type::Pointer { pointee, .. } => {
            let pointee = pointee.as_deref().filter(|ty| matches!(ty, Type::Scalar(_)))?;
            return Some(format!("*{}", in_triton(pointee)?));
        }
        Type::Scalar(scalar) => scalar,
        _ => return None,
    };
    let name = match scalar {
        Scalar::Int(bytes @ ..=8) => return Some(format!("i{}", bytes * 8)),
        Scalar::Uint(bytes @ ..=8) => return Some(format!("u{}", bytes * 8)),
        Scalar::Bool => "u1",
        Scalar::Isize => "i64",
        Scalar::Usize => "u64",
        Scalar::F8E4M3 => "fp8e4nv",
        Scalar::F8E5M2 => "fp8e5",
        Scalar::F16 => "fp16",
        Scalar::Bf16 => "bf16",
        Scalar::F32 => "fp32",
        Scalar::F64 => "fp64",
        _ => return None,
    };
    Some(name.to_owned())
}

impl Kernels {
    /// How many scratch parameters follow a kernel's own depends on Triton's release, so some target's
    /// code is asked. No launcher shows them.
    pub fn view(&self, facts: Option<&Facts>) -> View {
        let mut kernels = Vec::new();
        for Kernel { signature, .. } in &self.all {
            let mut signature = signature.clone();
            let in_code = facts.and_then(|facts| facts.get(&signature.symbol));
            for index in signature.parameters.len()..in_code.map_or(0, |one| one.parameter_count())
            {
                signature.passings.push((index, Passing::Implicit));
                let scratch = Parameter { name: None, spelling: "scratch".into(), ty: Type::Word };
                signature.parameters.push(scratch);
            }
            kernels.push(signature);
        }
        View { kernels, instances: self.symbols.clone(), ..View::default() }
    }
}
