//! The flags of nvcc's that take a value and have a meaning here.

/// What a flag's value is.
#[derive(Clone, Copy)]
pub(super) enum Valued {
    Define,
    Undefine,
    Include,
    SystemInclude,
    OptionsFile,
    Std,
    Ftz,
    HostCompiler,
    Relocatable,
    Language,
    Threads,
    KeepDir,
    Ptxas,
    Fatbinary,
    Nvlink,
    CompressMode,
    Arch,
    Output,
    Optimiser,
    Cicc,
    /// Both the compiler and ptxas need it.
    Shared,
    /// Its value is for another tool, and must not be read as a flag.
    Forwarded,
}

/// Each has its short name, its long name and its kind.
pub(super) const VALUED: [(&str, &str, Valued); 30] = [
    ("-D", "--define-macro", Valued::Define),
    ("-U", "--undefine-macro", Valued::Undefine),
    ("-I", "--include-path", Valued::Include),
    ("-isystem", "--system-include", Valued::SystemInclude),
    ("-optf", "--options-file", Valued::OptionsFile),
    ("-std", "--std", Valued::Std),
    ("-ftz", "--ftz", Valued::Ftz),
    ("-ccbin", "--compiler-bindir", Valued::HostCompiler),
    ("-rdc", "--relocatable-device-code", Valued::Relocatable),
    ("-x", "--x", Valued::Language),
    ("-t", "--threads", Valued::Threads),
    ("-keep-dir", "--keep-dir", Valued::KeepDir),
    ("-Xptxas", "--ptxas-options", Valued::Ptxas),
    ("-Xfatbin", "--fatbin-options", Valued::Fatbinary),
    ("-Xnvlink", "--nvlink-options", Valued::Nvlink),
    ("-compress-mode", "--compress-mode", Valued::CompressMode),
    ("-arch", "--gpu-architecture", Valued::Arch),
    ("-code", "--gpu-code", Valued::Arch),
    ("-gencode", "--generate-code", Valued::Arch),
    ("-o", "--output-file", Valued::Output),
    ("-odir", "--output-directory", Valued::Output),
    ("-dopt", "--dopt", Valued::Optimiser),
    ("-Ofc", "--Ofast-compile", Valued::Optimiser),
    ("-fmad", "--fmad", Valued::Shared),
    ("-maxrregcount", "--maxrregcount", Valued::Shared),
    ("-Xcompiler", "--compiler-options", Valued::Forwarded),
    ("-Xcudafe", "--cudafe-options", Valued::Forwarded),
    ("-Xcicc", "--cicc-options", Valued::Cicc),
    ("-Xlinker", "--linker-options", Valued::Forwarded),
    ("-Xarchive", "--archive-options", Valued::Forwarded),
];
