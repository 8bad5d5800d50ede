//! AMD's objects become a code object, which is a shared library.

use std::process::Command;

use model::compiled::Compiled;
use model::digest::Blob;
use model::error::Result;
use model::target::{Code, Target};
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::process;
use services::toolkit::programs;

use super::messages::{self, Diagnostics};
use super::product::Product;
use crate::context::Services;
use crate::unit::Unit;

pub(crate) fn link(
    unit: Unit,
    target: &Target,
    code: Code,
    objects: &[Blob],
    services: Services,
) -> Result<Product> {
    let lld = programs::lld(services.env)?;
    let job = unit.job(Some(target.clone()), Stage::Assemble);
    let key = Key::new("hsaco").with(&services.cache.digest_of(&lld)).with(&objects);
    let entry = services.cache.pure(key, || {
        services.runner.run(job, |scratch| {
            let mut command = Command::new(&lld);
            command.current_dir(scratch.path()).args(["-flavor", "gnu", "-shared"]);
            command.args(["--no-undefined", "--threads=1", "-o", "unit.hsaco"]);
            for (index, object) in objects.iter().enumerate() {
                scratch.write(&format!("{index}.o"), &**object)?;
                command.arg(format!("{index}.o"));
            }
            messages::check(unit, Some(target), "lld", &process::run(&mut command)?)?;
            Ok(Entry::new((), scratch.read("unit.hsaco")?))
        })
    })?;
    let compiled = Compiled { hsaco: Some(entry.blob), ..Compiled::new(target.clone(), code) };
    Ok(Product::new(compiled, Diagnostics::default()))
}
