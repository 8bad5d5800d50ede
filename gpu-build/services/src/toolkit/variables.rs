//! The variables that NVIDIA's tools and the host compiler read, and that can change their output.
//!
//! The tools also read `PATH` and `LD_LIBRARY_PATH`, where the programs that are found count in
//! their place, and variables for their temporary files and colours.

/// Those that add folders to a C++ compiler's search for headers.
pub const HEADER_FOLDERS: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

/// Those that add options to a step of nvcc's, or choose its code generator.
pub const OPTIONS: [&str; 13] = [
    "CUDAFE_FLAGS",
    "INCLUDES",
    "LLVMC_FLAGS",
    "LLVMDIS_FLAGS",
    "NVASM_FLAGS",
    "NVDISASM_FLAGS",
    "NVLINK_FLAGS",
    "NVRTC_APPEND_FLAGS",
    "NVVM_FLAGS",
    "NV_NVVM_VERSION",
    "OCG_FLAGS",
    "PTXAS_FLAGS",
    "SYSTEM_INCLUDES",
];

/// Those that tell the tools where their parts are, or switch something inside them.
pub const INTERNALS: [&str; 14] = [
    "CAN_FINALIZE_DEBUG",
    "CICC_PATH",
    "EDG_BASE",
    "EDG_MODULES_PATH",
    "FINALIZER_CUBIE",
    "FINALIZER_USE_LEGACY_ELF_BUILDER",
    "LIBRARIES",
    "LLVM_OVERRIDE_PRODUCER",
    "NVRTCWIZ",
    "NVVMCCWIZ",
    "NVVMIR_LIBRARY_DIR",
    "NVVM_IR_VER_CHK",
    "USR_INCLUDE",
    "compiler-bindir",
];

/// Those of gcc, clang, MSVC and Nix's compiler wrapper.
pub const OF_HOST_COMPILER: [&str; 16] = [
    "BINUTILS_ROOT",
    "CCC_OVERRIDE_OPTIONS",
    "CL",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "G++_ROOT",
    "GCC_EXEC_PREFIX",
    "GCC_ROOT",
    "INCLUDE",
    "NIX_CFLAGS_COMPILE",
    "NIX_HARDENING_ENABLE",
    "SDKROOT",
    "SOURCE_DATE_EPOCH",
    "_CL_",
];
