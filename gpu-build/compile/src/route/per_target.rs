//! Compiles a module for each of its targets, and gathers the results into one output.

use model::compiled::Compiled;
use model::error::{self, Error, Result, Verdict, gather};
use model::inputs::Inputs;
use model::plan::ModulePlan;
use model::target::Target;
use reflect::{Facts, View};
use services::cache::{Cache, Key};
use services::jobs::Jobs;

use crate::backend::messages::{self, Diagnostics};
use crate::backend::product::Product;
use crate::language::{Objects, Output};

/// Compiles for several targets at once. If only some fail, the error says how to build the rest.
pub(crate) fn compile_each<T: Sync>(
    plan: &ModulePlan,
    targets: &[T],
    jobs: &Jobs,
    compile: &(dyn Fn(&T) -> Result<Product> + Sync),
) -> Result<Vec<Product>> {
    let (products, failure) = successes_and_failure(jobs.map(targets, compile));
    let Some(failure) = failure else { return Ok(products) };
    let working: Vec<_> =
        products.iter().filter_map(|done| done.compiled.target.nvidia()).collect();
    let call = |setter: &str| {
        format!(".module({:?}, |m| m.file({:?}).{setter})", plan.name, plan.source().path)
    };
    Err(failure
        .with_hint_from(&|output| messages::target_hint(&plan.targets, output, &working, &call)))
}

/// The targets mostly fail in the same way. So there is one error, with the first one's messages and
/// the names of all.
pub(crate) fn successes_and_failure<T>(results: Vec<Result<T>>) -> (Vec<T>, Option<Error>) {
    let mut successes = Vec::new();
    let mut failure = None;
    for result in results {
        match (result, &mut failure) {
            (Ok(value), _) => successes.push(value),
            (Err(error), None) => failure = Some(error),
            (Err(Error::Compile { targets: more, .. }), Some(Error::Compile { targets, .. })) => {
                targets.extend(more);
            }
            (Err(_), Some(_)) => {}
        }
    }
    (successes, failure)
}

/// What a language has made of a module so far.
#[derive(Default)]
pub(crate) struct Gathered {
    pub products: Vec<Product>,
    pub views: Vec<(Target, View)>,
    /// The compilers' warnings from reflection, and the files that it read.
    pub diagnostics: Diagnostics,
    pub inputs: Inputs,
}

impl Gathered {
    pub fn add(&mut self, later: Self) {
        self.products.extend(later.products);
        self.views.extend(later.views);
        self.diagnostics = std::mem::take(&mut self.diagnostics).and(later.diagnostics);
        self.inputs.extend(later.inputs);
    }

    /// Reads from each target's objects what they hold.
    pub fn into_output(self, plan: &ModulePlan, cache: &Cache) -> Result<Output> {
        let Self { products, views, mut diagnostics, mut inputs } = self;
        let mut objects = Vec::new();
        for product in products {
            diagnostics = diagnostics.and(product.diagnostics);
            inputs.extend(product.inputs);
            objects.push(product.compiled);
        }
        let facts = gather(objects.iter().map(|compiled| facts(plan, compiled, cache)))?;
        let objects = Objects::Compiled(objects);
        Ok(Output { objects, views, facts, inputs, diagnostics, notes: Vec::new() })
    }
}

fn facts(plan: &ModulePlan, compiled: &Compiled, cache: &Cache) -> Result<(Target, Facts)> {
    let target = &compiled.target;
    let key = Key::new("facts").with(&[&compiled.ptx, &compiled.cubin, &compiled.hsaco]);
    let facts = cache.derived(key, || {
        reflect::objects::facts(compiled).map_err(|problem| {
            error::in_source(&plan.source().path, format!("its code for {target}: {problem}"))
        })
    })?;
    Ok((target.clone(), facts))
}
