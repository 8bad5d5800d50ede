//! A case's view of the stand-in: it describes the machine, and reads back what was asked of it.

use std::sync::{Arc, Mutex, MutexGuard};

use driver_stand_in::status::Status;
use driver_stand_in::{Call, GetState, Gpu, KernelFacts, State};
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Arg, Error, Kernel, Launch, Module, Parameter, Ptr, Target};

use crate::harness::DRIVER_NAMES;

#[derive(Clone, Copy)]
pub struct Machine(&'static Mutex<State>);

impl Machine {
    /// A machine with a driver for CUDA 13.0, and a GPU of each of these compute capabilities.
    pub fn with_gpus(capabilities: &[u32]) -> Self {
        // SAFETY: neither the stand-in nor a real driver has an initialiser with preconditions.
        let library = unsafe { libloading::Library::new(DRIVER_NAMES[0]) }.unwrap();
        // SAFETY: only the stand-in has this symbol, and it declares the type.
        let get_state = unsafe { library.get::<GetState>("stand_in_state") };
        let state = get_state.expect("the driver that was found is not the stand-in")();
        std::mem::forget(library);
        // SAFETY: the state lives as long as the library, which is now never closed.
        let machine = Self(unsafe { &*state });
        machine.state().version = 13_000;
        machine.state().gpus = capabilities.iter().copied().map(Gpu::new).collect();
        machine
    }

    /// A machine with one GPU that the module was built for.
    pub fn for_module(module: &Module) -> Self {
        Self::with_gpus(&[capability_for(module)])
    }

    /// Every call of the driver waits while this is held.
    pub fn state(self) -> MutexGuard<'static, State> {
        self.0.lock().unwrap()
    }

    /// The default stream of the first GPU.
    pub fn stream(self) -> Arc<CudaStream> {
        gpu_runtime::context(0).unwrap().default_stream()
    }

    /// States what the real driver would read from the kernel's image.
    pub fn describe(self, kernel: &Kernel, facts: KernelFacts) {
        self.state().kernels.insert(kernel.symbol().to_owned(), facts);
    }

    /// Makes one of the driver's functions return this status, until [`Self::recover`].
    pub fn fail(self, function: &'static str, status: Status) {
        self.state().failures.insert(function, status);
    }

    pub fn recover(self) {
        self.state().failures.clear();
    }

    /// What the work returns, and what it had the driver do.
    pub fn watch<T>(self, work: impl FnOnce() -> T) -> (T, Vec<Call>) {
        self.state().calls.clear();
        self.state().entered.clear();
        let outcome = work();
        (outcome, self.state().calls.clone())
    }

    /// The name of every function that was called since the last watched work began.
    pub fn entered(self) -> Vec<&'static str> {
        self.state().entered.clone()
    }

    /// What the work, which must succeed, had the driver do.
    #[track_caller]
    pub fn calls(self, work: impl FnOnce() -> Result<(), Error>) -> Vec<Call> {
        let (outcome, calls) = self.watch(work);
        outcome.unwrap();
        calls
    }

    /// The one launch that the work makes.
    #[track_caller]
    pub fn launched(self, work: impl FnOnce() -> Result<(), Error>) -> driver_stand_in::Launch {
        let mut launches = Vec::new();
        for call in self.calls(work) {
            if let Call::Launch(launch) = call {
                launches.push(launch);
            }
        }
        assert_eq!(launches.len(), 1, "{launches:?}");
        launches.remove(0)
    }

    /// The error of work that must fail without so much as trying a launch.
    #[track_caller]
    pub fn refused<T>(self, work: impl FnOnce() -> Result<T, Error>) -> Error {
        let (outcome, _) = self.watch(work);
        let entered = self.entered();
        assert!(!entered.iter().any(|name| name.starts_with("cuLaunchKernel")), "{entered:?}");
        outcome.err().expect("it was not refused")
    }
}

/// Launches a kernel by name, with null for each parameter. All must be pointers to integers.
pub fn launch_with_nulls(
    kernel: &Kernel,
    stream: &CudaStream,
    launch: Launch,
) -> Result<(), Error> {
    let null = |parameter: &Parameter| match parameter.source_type() {
        "int*" => Arg::output(Ptr::<i32>::null()),
        _ => Arg::output(Ptr::<u32>::null()),
    };
    // SAFETY: the stand-in runs no kernel.
    unsafe { kernel.launch(&stream, launch, kernel.parameters().iter().map(null)) }
}

/// A compute capability that the module has code for.
///
/// No one number would do, because a variable or this machine's own GPU may narrow the targets.
pub fn capability_for(module: &Module) -> u32 {
    let mut capabilities =
        module.objects().iter().filter_map(|object| capability_of(object.target));
    capabilities.next().expect("the build left the module with no NVIDIA target")
}

/// The number in a name such as `sm_90a`.
pub fn capability_of(target: Target) -> Option<u32> {
    let name = target.to_string();
    let number = name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']);
    number.parse().ok()
}
