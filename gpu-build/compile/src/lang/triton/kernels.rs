//! The kernels of a module: each instance with each signature that the script states for it.

use std::collections::{HashMap, HashSet};

use formats::mangle;
use jzon::{JsonValue, object};
use model::error::{self, Result, gather};
use model::inputs::Inputs;
use model::interface::{Declaration, GenericArgument, Parameter, Passing, Signature, Syntax};
use model::plan::{Instance, ModulePlan, StatedSignature};
use model::target::Target;
use model::text::list;
use model::types::{Location, Scalar, Type};
use reflect::{Facts, View};

use super::generics::{self, Constant};
use super::script::{Script, Task};

pub(super) struct Kernels {
    pub all: Vec<Kernel>,
    /// Triton's version.
    pub version: String,
    /// The symbols that each of the plan's instances stands for.
    symbols: Vec<Vec<String>>,
}

pub(super) struct Kernel {
    /// Without the scratch parameters.
    pub signature: Signature,
    /// What the script needs to compile it.
    pub request: JsonValue,
    /// The names of the targets that have it. A file may choose its configs by the GPU.
    pub targets: Vec<String>,
}

impl Kernel {
    pub fn is_for(&self, target: &Target) -> bool {
        self.targets.contains(&target.to_string())
    }
}

/// Python's description of one instance.
struct Described {
    instance: Instance,
    /// The index of that among the module's.
    index: usize,
    targets: Vec<String>,
    name: String,
    location: Location,
    docs: Vec<String>,
    /// The names of the parameters that are left for run time.
    parameters: Vec<String>,
    constants: Vec<Constant>,
}

/// `targets` are the declared ones, as Triton compiles them.
pub(super) fn describe(
    plan: &ModulePlan,
    script: &Script,
    targets: &[&Target],
) -> Result<(Kernels, Inputs)> {
    let instances = instances(plan)?;
    let answer =
        script.run(Task::Describe(targets), instances.iter().map(request_for).collect())?;
    let mut described = Vec::new();
    for (index, (instance, all)) in
        instances.iter().zip(answer.json["described"].members()).enumerate()
    {
        described.extend(all.members().map(|json| Described::read(instance, index, json, script)));
    }

    let version = answer.json["version"].to_string();
    let mut kernels =
        Kernels { all: Vec::new(), version, symbols: vec![Vec::new(); instances.len()] };
    let mut by_symbol = HashMap::<_, usize>::new();
    let mut by_name = HashMap::new();
    for one in &described {
        for kernel in one.kernels(&described, plan)? {
            kernels.symbols[one.index].push(kernel.signature.symbol.clone());
            if let Some(&known) = by_symbol.get(&kernel.signature.symbol) {
                kernels.all[known].targets.extend(kernel.targets);
                continue;
            }
            by_symbol.insert(kernel.signature.symbol.clone(), kernels.all.len());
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

/// An instance that has a name of its own is one kernel, and does not stand for several configs.
fn request_for(instance: &Instance) -> JsonValue {
    object! { text: instance.expression.as_str(), may_expand: instance.rust_name.is_none() }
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
    fn read(instance: &Instance, index: usize, json: &JsonValue, script: &Script) -> Self {
        let file = script.services.env.shorten(json["file"].to_string().as_ref());
        let constant = |json: &JsonValue| Constant {
            name: json["name"].to_string(),
            text: json["text"].to_string(),
            is_constexpr: json["is_constexpr"] == true,
        };
        Self {
            instance: instance.clone(),
            index,
            targets: json["targets"].members().map(JsonValue::to_string).collect(),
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
        let mut request = request_for(&self.instance);
        request["constants"] =
            Vec::from_iter(self.constants.iter().map(|one| one.text.as_str())).into();
        request["symbol"] = symbol.as_str().into();
        request["types"] = types.into();
        request["divisors"] = given.into();
        let declaration = Declaration { syntax: Syntax::Triton, path, generics, is_safe: false };
        let signature = Signature {
            location: Some(self.location.clone()),
            docs: self.docs.clone(),
            declaration: Some(declaration),
            divisors,
            covers: Vec::new(),
            tensor_maps: Vec::new(),
            ..Signature::new(symbol, parameters)
        };
        Ok(Kernel { signature, request, targets: self.targets.clone() })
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
    pub fn view(&self, target: &Target, facts: Option<&Facts>) -> View {
        let count_scratch = |Kernel { signature, .. }: &Kernel| {
            facts?.get(&signature.symbol)?.parameter_count().checked_sub(signature.parameters.len())
        };
        let scratch_count = self.all.iter().find_map(count_scratch).unwrap_or(0);
        let mut kernels = Vec::new();
        for Kernel { signature, .. } in self.all.iter().filter(|kernel| kernel.is_for(target)) {
            let mut signature = signature.clone();
            for index in (signature.parameters.len()..).take(scratch_count) {
                signature.passings.push((index, Passing::Implicit));
                let scratch = Parameter { name: None, spelling: "scratch".into(), ty: Type::Word };
                signature.parameters.push(scratch);
            }
            kernels.push(signature);
        }
        let present = HashSet::<_>::from_iter(kernels.iter().map(|kernel| &kernel.symbol));
        let first_present =
            |all: &Vec<String>| all.iter().find(|symbol| present.contains(symbol)).cloned();
        View {
            instances: self.symbols.iter().map(first_present).collect(),
            kernels,
            ..View::default()
        }
    }
}
