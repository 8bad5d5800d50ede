//! The stored form of a module: its kernels, variables, images and targets.

use jzon::JsonValue;
use model::binary::{Binary, Format, Image, Object, Package};
use model::generic::{Hints, Launchers};
use model::interface::{Bounds, Global, Interface, Kernel, Resources, SpillBytes, Usage};
use model::target::{Arch, Capability, Code, Release, Scope, Target};

use super::macros::{stored_enum, stored_newtype, stored_struct};
use super::stored::{Blobs, Field, Result, Stored};

stored_struct!(Binary {
    "path": path,
    "source": source,
    "formats": formats,
    "section": section,
    "requirement": requirement,
    "toolkit": toolkit,
    "interface": interface,
    "package": package;
    rust_crate = None,
} then write_hints, read_hints);

/// Writes the hints, which are stored beside the interface and not inside it.
fn write_hints(module: &Binary, json: &mut JsonValue, blobs: &mut Blobs) {
    json["hints"] = module.interface.hints.to_json(blobs);
}

fn read_hints(mut module: Binary, object: Field) -> Result<Binary> {
    if object.version >= 2 {
        module.interface.hints = Some(object.get("hints").read()?);
    }
    Ok(module)
}

stored_struct!(Hints { "enums": enums, "parameter_names": parameter_names, "families": families, "is_char_unsigned": is_char_unsigned = false });

stored_struct!(Interface {
    "kernels": kernels,
    "globals": globals,
    "types": types;
    hints = None,
    launchers = Launchers::default(),
    checked = Vec::new(),
});

stored_struct!(Kernel {
    "name": name,
    "launcher": launcher,
    "signature": signature,
    "targets": targets,
    "resources": resources,
});

stored_struct!(Global {
    "symbol": symbol,
    "path": path,
    "spelling": spelling,
    "ty": ty,
    "location": location,
});

stored_struct!(Resources { "bounds": bounds, "usage": usage, "spills": spills });
stored_struct!(SpillBytes { "stores": stores, "loads": loads });

stored_struct!(Bounds {
    "max_threads": max_threads,
    "min_blocks": min_blocks,
    "block": block,
    "cluster": cluster,
    "grid_counts_clusters": grid_counts_clusters = false,
    "dynamic_shared_bytes": dynamic_shared_bytes,
    "scratch_bytes": scratch_bytes if is_some,
});

stored_struct!(Usage {
    "registers": registers,
    "shared_bytes": shared_bytes,
    "local_bytes": local_bytes,
    "parameter_offsets": parameter_offsets,
});

stored_struct!(Package { "objects": objects, "images": images, "custom": custom });
stored_struct!(Object { "target": target, "format": format, "options": options });
stored_struct!(Image { "format": format, "target": target, "bytes": bytes, "objects": objects });

stored_enum!(Format, "a format" {
    "Fatbin": Fatbin, "Cubin": Cubin, "Ptx": Ptx, "Bitcode": Bitcode, "Hsaco": Hsaco,
    "OptixIr": OptixIr,
});

stored_enum!(Target, "a target" { "Nvidia": Nvidia(arch), "Amd": Amd(name) });
stored_struct!(Arch { "capability": capability, "scope": scope });
stored_newtype!(Capability);
stored_enum!(Scope, "a target's scope" { "Plain": Plain, "Family": Family, "Exact": Exact });
stored_enum!(Code, "a kind of code" { "Real": Real, "Virtual": Virtual, "Both": Both });
stored_struct!(Release { "major": major, "minor": minor });
