//! The instances and the families that a module asks for.

use formats::braces::Pattern;
use model::error::{self, Result, gather};
use model::generic::is_family_pattern;
use model::language::{Ability, Profile};
use model::plan::Instance;
use model::text::is_identifier;

use crate::settings::Layered;

/// At a tenth of a second each, more would take hours for a handful of targets.
const MAX_INSTANCES: u128 = 10_000;

/// Lists the instances from `instantiate`, and then those from `instances` with their braces expanded.
pub(super) fn instances(settings: &Layered, profile: &Profile) -> Result<Vec<Instance>> {
    let own = &settings.own;
    let problem_with = |expression: &str| {
        if !profile.has(Ability::Templates) {
            let file = settings.sources[0].path.display();
            Some(format!("{file} is not C++, so it has no templates"))
        } else if expression.trim().is_empty() || expression.contains([';', '\n', '\r']) {
            Some("the expression must name one kernel, on one line, such as `gemm<128>`".into())
        } else {
            None
        }
    };
    let named = gather(own.instances.iter().map(|instance| {
        let has_bad_name = instance.rust_name.as_deref().is_some_and(|name| !is_identifier(name));
        let bad_name = has_bad_name.then(|| "the Rust name must be an identifier".into());
        match problem_with(&instance.expression).or(bad_name) {
            Some(problem) => Err(error::setting(instance.setting(), problem)),
            None => Ok(instance.clone()),
        }
    }));

    let mut total = 0;
    let multiplied = gather(own.instance_patterns.iter().map(|text| {
        let fail = |problem: &str| error::setting(format!("instances({text:?})"), problem);
        // A long pattern may be written over several lines.
        let one_line = text.replace(['\n', '\r'], " ");
        if let Some(problem) = problem_with(&one_line) {
            return Err(fail(&problem));
        }
        let pattern = Pattern::parse(&one_line).map_err(fail)?;
        let count = pattern.count();
        if count > MAX_INSTANCES - total {
            return Err(fail(&too_many(count, total)));
        }
        total += count;
        Ok(pattern.expand())
    }));

    let (mut instances, multiplied) = error::both(named, multiplied)?;
    let expressions = multiplied.into_iter().flatten();
    instances.extend(expressions.map(|expression| Instance { expression, rust_name: None }));
    Ok(instances)
}

fn too_many(count: u128, earlier: u128) -> String {
    let or_more = if count == u128::MAX { " or more" } else { "" };
    let beside = if earlier > 0 { format!(" beside {earlier} others") } else { String::new() };
    format!(
        "it multiplies out to {count}{or_more} instances{beside}, and a module can have \
         {MAX_INSTANCES}. Ask only for the combinations that are used, in several calls"
    )
}

/// Checks the patterns of `family`, and removes duplicates.
pub(super) fn families(settings: &Layered) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for pattern in &settings.own.families {
        if !is_family_pattern(pattern) {
            let problem = "write the kernels' name with `{}` for each part that varies, at most \
                           four times, as in `affine_{}` or `ops::cast_{}_{}`";
            return Err(error::setting(format!("family({pattern:?})"), problem));
        }
        if !patterns.contains(pattern) {
            patterns.push(pattern.clone());
        }
    }
    Ok(patterns)
}
