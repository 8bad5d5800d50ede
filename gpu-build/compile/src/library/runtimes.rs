//! The libraries that a library's objects need without naming them: CUDA's runtime, and those of the
//! host compiler, such as its C++ and OpenMP runtimes.

use std::path::{Path, PathBuf};

use model::digest::Blob;
use model::error::{Result, gather};
use model::options::{Link, Linkage};
use model::plan::LibraryPlan;
use model::text::is_library_name;
use services::env::Env;
use services::toolkit::Toolkit;
use services::{files, process};

use crate::nvcc::object::host_link::Needed;

/// Every Rust program links these already.
const OF_RUST: [&str; 9] = ["c", "m", "dl", "rt", "util", "pthread", "gcc", "gcc_s", "gcc_eh"];
/// The system's shared copy of one of these may be older than the compiler's headers.
const OF_CPP: [&str; 3] = ["stdc++", "c++", "c++abi"];

/// The host compiler's libraries, as [`Archive`](model::library::Archive) holds them.
#[derive(Default)]
pub struct HostRuntimes {
    pub files: Vec<(String, Blob)>,
    pub names: Vec<String>,
}

/// The toolkit's libraries that this one needs, by their files' names.
pub fn cuda_runtimes(
    plan: &LibraryPlan,
    toolkit: &Toolkit,
    env: &Env,
) -> Result<Vec<(String, Blob)>> {
    let is_for_windows = env.target_triple().contains("windows");
    let archive =
        |name| if is_for_windows { format!("{name}.lib") } else { format!("lib{name}.a") };
    let mut names = Vec::new();
    if plan.options.link != Link::None && !plan.options.host_link.omits_device_runtime {
        names.push(archive("cudadevrt"));
    }
    names.extend(plan.runtime.map(|linkage| match linkage {
        Linkage::Static => archive("cudart_static"),
        Linkage::Shared if is_for_windows => archive("cudart"),
        Linkage::Shared => format!("libcudart.so.{}", toolkit.release.major),
    }));
    gather(names.iter().map(|name| read(&toolkit.target_library(name, env)?, env)))
}

/// Decides how each library that the host compiler would link gets into the program. Where rustc's linker
/// would find another file, the compiler's own comes with the library.
pub(super) fn of_host(needed: &[Needed], env: &Env) -> Result<HostRuntimes> {
    let mut runtimes = HostRuntimes::default();
    let mut seen = Vec::from(OF_RUST);
    for Needed { name, is_static, folders } in needed {
        if seen.contains(&name.as_str()) || !is_library_name(name) {
            continue;
        }
        seen.push(name);
        let find = |extension: &str| {
            let mut places =
                folders.iter().map(|folder| folder.join(format!("lib{name}.{extension}")));
            places.find(|place| place.is_file())
        };
        let file = match find("so").filter(|_| !is_static) {
            None => find("a"),
            Some(shared) if linker_finds(&shared) => None,
            Some(shared) => {
                let archive = find("a").filter(|_| OF_CPP.contains(&name.as_str()));
                archive.or_else(|| as_loaded(&shared))
            }
        };
        match file {
            Some(file) => runtimes.files.push(read(&file, env)?),
            None => runtimes.names.push(name.clone()),
        }
    }
    Ok(runtimes)
}

fn read(path: &Path, env: &Env) -> Result<(String, Blob)> {
    env.watch_file(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((name, files::read(path)?.into()))
}

/// Finds a shared library under the name that programs load it by, such as `libgomp.so.1`.
fn as_loaded(shared: &Path) -> Option<PathBuf> {
    let real = shared.canonicalize().ok()?;
    let (stem, version) = real.file_name()?.to_str()?.split_once(".so.")?;
    let major = version.split('.').next()?;
    Some(real.with_file_name(format!("{stem}.so.{major}"))).filter(|path| path.is_file())
}

/// Whether rustc's linker would take this very file.
fn linker_finds(library: &Path) -> bool {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    found_by_linker(&name).is_some_and(|found| Some(found) == library.canonicalize().ok())
}

/// Asks the compiler that rustc links with for the real path of a file in its own folders.
pub(super) fn found_by_linker(file: &str) -> Option<PathBuf> {
    let linker = Env::from_cargo("RUSTC_LINKER").unwrap_or("cc".into());
    let answer = process::query(linker.as_ref(), &[&format!("-print-file-name={file}")]).ok()?;
    Some(Path::new(answer.trim())).filter(|path| path.is_absolute())?.canonicalize().ok()
}
