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
    Library,
    LibraryFolder,
    Runtime,
    DeviceRuntime,
    /// It is for the host's linker, which rustc runs.
    Linker,
    Archiver,
    /// Both the compiler and ptxas need it.
    Shared,
    /// Its value is for another tool, and must not be read as a flag.
    Forwarded,
}

/// Each has its short name, its long name and its kind.
pub(super) const VALUED: [(&str, &str, Valued); 36] = [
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
    ("-l", "--library", Valued::Library),
    ("-L", "--library-path", Valued::LibraryFolder),
    ("-cudart", "--cudart", Valued::Runtime),
    ("-cudadevrt", "--cudadevrt", Valued::DeviceRuntime),
    ("-Xlinker", "--linker-options", Valued::Linker),
    ("-hls", "--host-linker-script", Valued::Linker),
    ("-Xarchive", "--archive-options", Valued::Archiver),
    ("-arbin", "--archiver-binary", Valued::Archiver),
];

/// nvcc's options that start as `-lname` does.
pub(super) const NOT_LIBRARIES: [&str; 7] =
    ["-lineinfo", "-lto", "-ltoir", "-link", "-lib", "-ldir", "-libdevice-directory"];

/// The options that choose what nvcc makes.
pub(super) const PHASES: [&str; 30] = [
    "-c",
    "--compile",
    "-ptx",
    "--ptx",
    "-cubin",
    "--cubin",
    "-fatbin",
    "--fatbin",
    "-ltoir",
    "--ltoir",
    "-cuda",
    "--cuda",
    "-E",
    "--preprocess",
    "-M",
    "--generate-dependencies",
    "-MM",
    "--generate-nonsystem-dependencies",
    "-dlink",
    "--device-link",
    "-run",
    "--run",
    "-dryrun",
    "--dryrun",
    "-tilebc",
    "--tilebc",
    "-tilecubin",
    "--tilecubin",
    "-tilefatbin",
    "--tilefatbin",
];

/// The options that ask for another kind of library than a static one with linked device code.
pub(super) const OTHER_LINKS: [&str; 8] = [
    "-shared",
    "--shared",
    "-r",
    "--relocatable-link",
    "-nodlink",
    "--no-device-link",
    "-aug-hls",
    "--augment-host-linker-script",
];
