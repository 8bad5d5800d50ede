//! Everything that can go wrong between a launcher and the GPU.

pub(crate) mod panic;

use std::fmt;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use crate::target::Vendor;

/// Why a kernel could not be loaded or launched. `Debug` prints the same text as `Display`.
#[derive(Clone)]
#[non_exhaustive]
pub enum Error {
    /// NVIDIA's driver or AMD's HIP library is missing, a stub, too old or broken.
    #[non_exhaustive]
    NoDriver {
        /// Whose it is.
        vendor: Vendor,
        /// What was found, and the cure.
        reason: String,
    },
    /// There is no GPU with that ordinal.
    #[non_exhaustive]
    NoDevice {
        /// Whose GPU was asked for.
        vendor: Vendor,
        /// The ordinal asked for.
        ordinal: usize,
        /// How many GPUs the driver sees.
        count: usize,
    },
    /// The module holds no code that this device and driver can run.
    #[non_exhaustive]
    NoImage {
        /// The module's name.
        module: &'static str,
        /// The device, what is embedded, and the cure.
        reason: String,
    },
    /// The module runs on this device, but its code for this device lacks the kernel or global.
    #[non_exhaustive]
    Unavailable {
        /// The kernel or global.
        name: &'static str,
        /// The device, and what the kernel or global needs.
        reason: String,
    },
    /// [`Module::kernel`](crate::Module::kernel) was given a name that matches no kernel, or
    /// several overloads.
    #[non_exhaustive]
    UnknownKernel {
        /// The module's name.
        module: &'static str,
        /// The name asked for.
        name: String,
        /// The nearest names that the module has.
        similar: Vec<&'static str>,
    },
    /// A generic launcher was given values for which no instance of its template was built.
    #[non_exhaustive]
    NotBuilt {
        /// The launcher and its types, such as `shift::<f32>`.
        launcher: &'static str,
        /// The values asked for.
        values: String,
        /// Those that were built for these types.
        built: Vec<String>,
    },
    /// The arguments or the shape of a launch do not fit the kernel.
    #[non_exhaustive]
    InvalidLaunch {
        /// The kernel's name.
        kernel: &'static str,
        /// What was given and what is expected.
        reason: String,
    },
    /// A launch asks for more than this kernel can have on this device.
    #[non_exhaustive]
    LimitExceeded {
        /// The kernel's name.
        kernel: &'static str,
        /// Which limit.
        limit: Limit,
        /// What the launch asked for.
        value: u64,
        /// The most that is allowed.
        max: u64,
    },
    /// [`borrow_stream`](crate::borrow_stream) was given a stream of a non-primary context.
    #[non_exhaustive]
    ForeignContext,
    /// A [`Timer`](crate::Timer), [`upload`](crate::upload) or [`download`](crate::download) was given a
    /// stream that is being captured, on which nothing runs.
    #[non_exhaustive]
    Capturing,
    /// A [`Tuner`](crate::Tuner) has no candidate that the device accepts.
    #[non_exhaustive]
    NoCandidate {
        /// The tuner's name.
        tuner: &'static str,
        /// Each candidate, with the reason why it was refused.
        refusals: Vec<(String, Error)>,
    },
    /// A kernel in Rust panicked. As after any fault, the context can no longer be used.
    #[non_exhaustive]
    Panic {
        /// The kernel's name.
        kernel: String,
        /// The message of the first thread that panicked.
        message: String,
        /// The source file, from the root of the workspace.
        file: String,
        /// The line in it.
        line: u32,
        /// The column in that.
        column: u32,
    },
    /// NVIDIA's driver refused a call, or reported the fault of an earlier kernel.
    #[non_exhaustive]
    Driver {
        /// The module, kernel or global that the call was about.
        subject: Option<&'static str>,
        /// The driver's code.
        source: DriverError,
    },
    /// HIP refused a call, or reported the fault of an earlier kernel.
    #[non_exhaustive]
    Hip {
        /// The module, kernel or global that the call was about.
        subject: Option<&'static str>,
        /// Its `hipError_t`.
        code: u32,
        /// The name of that, such as `hipErrorOutOfMemory`.
        name: &'static str,
    },
}

/// A limit of the device, or of one kernel on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Blocks along the grid's x axis.
    GridX,
    /// Blocks along the grid's y axis.
    GridY,
    /// Blocks along the grid's z axis.
    GridZ,
    /// Threads along a block's x axis.
    BlockX,
    /// Threads along a block's y axis.
    BlockY,
    /// Threads along a block's z axis.
    BlockZ,
    /// Threads in a block, which launch bounds and register use can lower.
    ThreadsPerBlock,
    /// Bytes of dynamic shared memory, after the kernel's static shared memory.
    SharedMemory,
    /// Blocks in a cluster.
    ClusterBlocks,
    /// Blocks of a cooperative launch, which must all be resident at once.
    CooperativeBlocks,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GridX => "blocks in grid.x",
            Self::GridY => "blocks in grid.y",
            Self::GridZ => "blocks in grid.z",
            Self::BlockX => "threads in block.x",
            Self::BlockY => "threads in block.y",
            Self::BlockZ => "threads in block.z",
            Self::ThreadsPerBlock => "threads per block",
            Self::SharedMemory => "bytes of dynamic shared memory",
            Self::ClusterBlocks => "blocks per cluster",
            Self::CooperativeBlocks => "blocks in a cooperative grid",
        })
    }
}

impl Error {
    /// For `map_err`, where the device is known.
    pub(crate) fn on_device(ordinal: usize) -> impl Fn(DriverError) -> Self + Copy {
        move |source| Self::of_driver(source, None, Some(ordinal))
    }

    /// The driver reports a trap as one of two faults, at every call from then on.
    #[cold]
    pub(crate) fn of_driver(
        source: DriverError,
        subject: Option<&'static str>,
        ordinal: Option<usize>,
    ) -> Self {
        let is_trap = matches!(
            source.0,
            CUresult::CUDA_ERROR_LAUNCH_FAILED | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
        );
        is_trap
            .then(|| panic::find(Vendor::Nvidia, ordinal))
            .flatten()
            .unwrap_or(Self::Driver { subject, source })
    }

    /// Refuses a buffer of one vendor on a stream of the other. `what` names the buffer.
    #[inline(always)]
    pub(crate) fn unless_one_vendor(
        kernel: &'static str,
        what: impl fmt::Display,
        of_buffer: Vendor,
        of_stream: Vendor,
    ) -> Result<(), Self> {
        if of_buffer == of_stream {
            Ok(())
        } else {
            Err(Self::mixed_vendors(kernel, &what, of_buffer, of_stream))
        }
    }

    #[cold]
    pub(crate) fn mixed_vendors(
        kernel: &'static str,
        what: &dyn fmt::Display,
        of_buffer: Vendor,
        of_stream: Vendor,
    ) -> Self {
        let (theirs, ours) = (of_buffer.driver(), of_stream.driver());
        let reason = format!(
            "{what} is {theirs}'s, and the stream is {ours}'s. Copy it over with `download` and `upload`"
        );
        Self::InvalidLaunch { kernel, reason }
    }

    /// Whether it means only that a launch does not fit this device or this problem.
    pub(crate) fn is_refusal(&self) -> bool {
        // Both vendors have these codes for too few resources, and for too large a cooperative launch.
        let is_too_large = |code: u32| matches!(code, 701 | 720);
        match self {
            Self::Driver { source, .. } => is_too_large(source.0 as u32),
            Self::Hip { code, .. } => is_too_large(*code),
            other => matches!(
                other,
                Self::LimitExceeded { .. }
                    | Self::InvalidLaunch { .. }
                    | Self::Unavailable { .. }
                    | Self::NoImage { .. }
                    | Self::NotBuilt { .. }
            ),
        }
    }

    #[cold]
    pub(crate) fn invalid_launch(kernel: &'static str, reason: String) -> Self {
        Self::InvalidLaunch { kernel, reason }
    }
}

impl From<DriverError> for Error {
    fn from(source: DriverError) -> Self {
        Self::of_driver(source, None, None)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver { vendor, reason } => {
                write!(f, "no usable {} driver: {reason}", vendor.driver())
            }
            Self::NoDevice { vendor, ordinal, count } => {
                let (tool, variable) = match vendor {
                    Vendor::Nvidia => ("nvidia-smi", "CUDA_VISIBLE_DEVICES"),
                    Vendor::Amd => ("gpu-build doctor", "HIP_VISIBLE_DEVICES"),
                };
                write!(
                    f,
                    "there is no GPU {ordinal}: the driver sees {count}. Check `{tool}` and {variable}"
                )
            }
            Self::NoImage { module, reason } => write!(f, "module `{module}` {reason}"),
            Self::Unavailable { name, reason } => write!(f, "`{name}` {reason}"),
            Self::UnknownKernel { module, name, similar } => {
                write!(f, "module `{module}` has no kernel named `{name}`. ")?;
                match similar.as_slice() {
                    [] => f.write_str("`MODULE.kernels()` lists the ones it has"),
                    names => write!(f, "Did you mean `{}`?", names.join("` or `")),
                }
            }
            Self::NotBuilt { launcher, values, built } => write!(
                f,
                "`{launcher}` was not built for {values}, but only for {}. Add it with `instances` \
                 in build.rs",
                list(built)
            ),
            Self::InvalidLaunch { kernel, reason } => {
                write!(f, "cannot launch `{kernel}`: {reason}")
            }
            Self::LimitExceeded { kernel, limit, value, max } => write!(
                f,
                "cannot launch `{kernel}` with {value} {limit}: its limit on this GPU is {max}"
            ),
            Self::ForeignContext => f.write_str(
                "the stream does not belong to its device's primary context. Wrap its context \
                 with cudarc's `CudaContext::from_raw_context` and call `wrap_borrowed_stream`",
            ),
            Self::Capturing => f.write_str(
                "the stream is being captured, so its work cannot be timed or waited for. Do that \
                 outside the capture",
            ),
            Self::NoCandidate { tuner, refusals } => {
                write!(f, "the tuner `{tuner}` has no candidate that runs on this GPU")?;
                refusals
                    .iter()
                    .try_for_each(|(candidate, error)| write!(f, "\n  {candidate}: {error}"))
            }
            Self::Panic { kernel, message, file, line, column } => {
                write!(f, "the kernel `{kernel}` panicked at {file}:{line}:{column}: {message}")
            }
            Self::Driver { subject, source } => {
                if let Some(subject) = subject {
                    write!(f, "`{subject}`: ")?;
                }
                // Formatting `source` itself would call the driver, which may be absent.
                write!(f, "the CUDA driver returned {:?}{}", source.0, advice(source.0))
            }
            Self::Hip { subject, code, name } => {
                if let Some(subject) = subject {
                    write!(f, "`{subject}`: ")?;
                }
                write!(f, "HIP returned {name} ({code})")
            }
        }
    }
}

/// Joins the items with commas, for a message.
pub(crate) fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

fn advice(code: CUresult) -> &'static str {
    match code {
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
        | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
        | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUresult::CUDA_ERROR_ASSERT
        | CUresult::CUDA_ERROR_LAUNCH_FAILED => {
            ". An earlier kernel faulted, which leaves the context unusable; \
             compute-sanitizer shows which one"
        }
        _ => "",
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

// It has no `source`, because error reporters would format that, and cudarc panics if it formats
// an error without a driver.
impl std::error::Error for Error {}
