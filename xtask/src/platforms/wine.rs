//! Sets Wine up as a Windows machine with CUDA, Rust, and a stand-in for Visual Studio.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{
    WINDOWS, WITHOUT_ASSEMBLY, apt_install, cargo_for, folder, link, pip_install_for, rust,
};
use crate::{Result, conda, installed, output_of, root, run};

const WINE: &str = "/usr/lib/wine/wine64";
const SERVER: &str = "/usr/lib/wine/wineserver";
const WINE_DLLS: &str = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows";
const WHEELS: [&str; 2] = [
    "cuda-toolkit[nvcc,nvvm,crt,nvrtc,nvptxcompiler,nvfatbin,cccl,cudart]==13.0.2",
    "ziglang==0.14.1",
];
const WINDOWS_RUST: &str = "1.93.1";

/// Where their installers put these on drive C. `tests/msvc-stand-in` knows the second.
const TOOLKIT: &str = "Program Files/NVIDIA GPU Computing Toolkit/CUDA/v13.0";
const VISUAL_STUDIO: &str = "Program Files/Microsoft Visual Studio/2022/BuildTools";
const MSVC: &str = "VC/Tools/MSVC/14.44.35207";
const CONDA: &str = "conda";
const SDK: &str = "Program Files (x86)/Windows Kits/10";
const VSWHERE: &str = "Program Files (x86)/Microsoft Visual Studio/Installer/vswhere.exe";

/// The system's libraries that programs link, whose import libraries are made from Wine's DLLs.
const SYSTEM_LIBRARIES: [&str; 12] = [
    "advapi32",
    "bcrypt",
    "dbghelp",
    "kernel32",
    "ntdll",
    "ole32",
    "oleaut32",
    "shell32",
    "ucrtbase",
    "userenv",
    "vcruntime140",
    "ws2_32",
];
/// Objects name these, and need nothing from them that `msvcrt.lib` lacks.
const EMPTY_LIBRARIES: [&str; 5] =
    ["legacy_stdio_definitions", "libcmt", "msvcprt", "oldnames", "uuid"];

pub struct Wine {
    prefix: PathBuf,
    /// What stands for the libraries of Microsoft's SDK.
    libraries: PathBuf,
}

impl Wine {
    pub fn set_up() -> Result<Self> {
        apt_install(&["wine64", "wine64-tools", "libwine-dev", "clang-22", "llvm-22"])?;
        let libraries = folder().join("windows-libraries");
        make_libraries(&libraries)?;
        let wine = Self { prefix: folder().join("wine"), libraries };
        // A server that stays spares each program the start of one, and of Windows's services.
        fs::create_dir_all(&wine.prefix)?;
        wine.with_prefix(SERVER).arg("--persistent").status()?;
        run(wine.command("wineboot").stdout(Stdio::null()).stderr(Stdio::null()))?;

        let wheels = installed(folder().join("windows-wheels"), |folder| {
            pip_install_for("win_amd64", folder, &WHEELS)
        })?;
        let rust = installed(folder().join(format!("windows-rust-{WINDOWS_RUST}")), |prefix| {
            let packages =
                [format!("rust={WINDOWS_RUST}"), format!("rust-std-{WINDOWS}={WINDOWS_RUST}")];
            // conda takes a package for Windows only where it is told which version that is.
            let mut install = conda(prefix);
            run(install
                .env("CONDA_OVERRIDE_WIN", "10")
                .args(["--platform=win-64", "--no-deps"])
                .args(packages))
        })?;
        let random = "bcryptprimitives.dll";
        fs::copy(wine.libraries.join(random), wine.on_drive("windows/system32").join(random))?;
        link(&wheels.join("nvidia/cu13"), &wine.on_drive(TOOLKIT))?;
        link(&wheels.join("ziglang"), &wine.on_drive("zig"))?;
        link(&rust.join("Library"), &wine.on_drive("rust"))?;
        wine.install_visual_studio()?;
        wine.install_llvm()?;
        Ok(wine)
    }

    /// A Cargo command that builds Windows programs on this machine.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut command = cargo_for(WINDOWS, subcommand)?;
        command
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", linker()?)
            .env("LIB", &self.libraries);
        Ok(command)
    }

    /// Runs a Windows program, with none of this machine's variables.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.with_prefix(WINE);
        command.arg(program.as_ref()).env("CUDA_PATH", windows_path(TOOLKIT));
        command.env("WINEPATH", windows_path("rust/bin")).env("CONDA_PREFIX", windows_path(CONDA));
        command.env(WITHOUT_ASSEMBLY, "1");
        // The tests that run Cargo use the packages that this machine has fetched.
        let cargo_home =
            std::env::var("CARGO_HOME").or(std::env::var("HOME").map(|home| home + "/.cargo"));
        command.env("CARGO_HOME", format!("Z:{}", cargo_home.unwrap_or_default()));
        command
    }

    fn with_prefix(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let is_kept = |name: &str| {
            ["HOME", "PATH", "USER"].contains(&name)
                || name.starts_with("GPU_BUILD_TEST_")
                || name.starts_with("RUST_")
        };
        command.env_clear().envs(std::env::vars().filter(|(name, _)| is_kept(name)));
        command.env("WINEPREFIX", &self.prefix).env("WINEDEBUG", "-all").env("LC_ALL", "C.UTF-8");
        // Wine would ask to download .NET and a browser, and its desktop would hold Cargo's pipes open.
        command.env("WINEDLLOVERRIDES", "mscoree,mshtml=;winemenubuilder.exe,explorer.exe=d");
        command
    }

    pub fn on_drive(&self, path: &str) -> PathBuf {
        self.prefix.join("drive_c").join(path)
    }

    /// Puts a DLL into the folder of a conda environment, which forwards each call to this machine's LLVM.
    fn install_llvm(&self) -> Result {
        let library = "/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1";
        let folder = self.on_drive(CONDA).join("Library/bin");
        fs::create_dir_all(&folder)?;
        let symbols =
            output_of(Command::new("llvm-nm-22").args(["-Dj", "--defined-only", library]))?;
        let names = symbols.lines().filter_map(|line| line.split('@').next());
        let names = Vec::from_iter(names.filter(|name| name.starts_with("LLVM")));
        let lines =
            |line: &dyn Fn(&str) -> String| String::from_iter(names.iter().map(|name| line(name)));
        fs::write(folder.join("functions.h"), lines(&|name| format!("FORWARD({name})\n")))?;
        fs::write(
            folder.join("LLVM-C.spec"),
            lines(&|name| format!("@ cdecl {name}() forward_{name}\n")),
        )?;
        let mut compile = Command::new("winegcc-stable");
        compile.current_dir(&folder).args([
            "-m64",
            "-shared",
            "-w",
            "-I.",
            "LLVM-C.spec",
            "-o",
            "LLVM-C.dll",
        ]);
        run(compile
            .arg(root().join("tests/msvc-stand-in/runtime/llvm.c"))
            .arg(format!("-DLIBRARY={library:?}")))?;
        Ok(fs::rename(folder.join("LLVM-C.dll.so"), folder.join("LLVM-C.dll"))?)
    }

    /// Nothing goes on `PATH`, as outside a developer prompt. The `cc` crate and rustc must search.
    fn install_visual_studio(&self) -> Result {
        run(self.cargo("build")?.arg("--package=msvc-stand-in"))?;
        let program = folder().join("target").join(WINDOWS).join("debug/msvc-stand-in.exe");
        let studio = self.on_drive(VISUAL_STUDIO);
        let msvc = studio.join(MSVC);
        let tools =
            ["cl.exe", "lib.exe", "link.exe"].map(|name| msvc.join("bin/Hostx64/x64").join(name));
        for tool in tools.iter().chain([&self.on_drive(VSWHERE)]) {
            write_if_changed(tool, &fs::read(&program)?)?;
        }
        link(&root().join("tests/msvc-stand-in/include"), &msvc.join("include"))?;
        link(&self.libraries, &self.on_drive(SDK).join("lib/10.0.26100.0/ucrt/x64"))?;

        let tools = windows_path(&format!("{VISUAL_STUDIO}/{MSVC}"));
        let script = format!(
            "@set INCLUDE={tools}\\include\r\n@set PATH={tools}\\bin\\Hostx64\\x64;%PATH%\r\n"
        );
        for name in ["vcvarsall.bat", "vcvars64.bat"] {
            write_if_changed(&studio.join("VC/Auxiliary/Build").join(name), script.as_bytes())?;
        }
        let mut register = self.command("reg");
        register.args([
            "add",
            r"HKLM\SOFTWARE\Microsoft\Windows Kits\Installed Roots",
            "/f",
            "/reg:32",
        ]);
        run(register.args(["/v", "KitsRoot10", "/d", &windows_path(SDK)]).stdout(Stdio::null()))
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let _ = self.with_prefix(SERVER).arg("--kill").status();
    }
}

fn windows_path(on_drive: &str) -> String {
    format!("C:/{on_drive}").replace('/', "\\")
}

fn linker() -> Result<PathBuf> {
    Ok(rust()?.join("lib/rustlib/x86_64-unknown-linux-gnu/bin/rust-lld"))
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result {
    if fs::read(path).ok().as_deref() != Some(bytes) {
        fs::create_dir_all(path.parent().ok_or("a file needs a folder")?)?;
        fs::write(path, bytes)?;
    }
    Ok(())
}

fn make_libraries(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    let tool = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(folder);
        command
    };
    let llvm = |name: &str| tool(format!("{name}-22").as_ref());
    for name in SYSTEM_LIBRARIES {
        let mut list = llvm("llvm-readobj");
        let listing = output_of(list.arg("--coff-exports").arg(format!("{WINE_DLLS}/{name}.dll")))?;
        let exports = listing.lines().filter_map(|line| line.trim().strip_prefix("Name: "));
        // ntdll also has a copy of much of the C library.
        let is_own = |export: &&str| {
            name != "ntdll" || export.starts_with(char::is_uppercase) || *export == "__chkstk"
        };
        let exports = Vec::from_iter(exports.filter(|export| !export.contains('@')).filter(is_own));
        fs::write(
            folder.join("exports.def"),
            format!("LIBRARY {name}.dll\nEXPORTS\n{}\n", exports.join("\n")),
        )?;
        run(llvm("llvm-dlltool")
            .args(["-m", "i386:x86-64", "-d", "exports.def", "-l"])
            .arg(format!("{name}.lib")))?;
    }
    for name in EMPTY_LIBRARIES {
        run(llvm("llvm-lib").arg(format!("/out:{name}.lib")).arg("/llvmlibempty"))?;
    }
    let sources = ["start.c", "support.c", "random.c"]
        .map(|name| root().join("tests/msvc-stand-in/runtime").join(name));
    run(llvm("clang").arg(format!("--target={WINDOWS}")).args(["-c", "-O1", "-w"]).args(sources))?;
    let parts = ["start.o", "support.o", "vcruntime140.lib", "ucrtbase.lib"];
    run(llvm("llvm-lib").arg("/out:msvcrt.lib").args(parts))?;
    let mut dll = tool(&linker()?);
    dll.args(["-flavor", "link", "/dll", "/noentry", "/out:bcryptprimitives.dll"]);
    run(dll.args(["random.o", "advapi32.lib"]))
}
