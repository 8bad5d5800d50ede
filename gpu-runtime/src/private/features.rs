//! Checks, as the host is compiled, that it has a crate of kernels with the features that the GPU has.
//!
//! `#[kernel]` implements `Rem` for a type that stands for the kernel, with an output that stands for
//! the features. A kernel that the host does not have has no such implementation, and passes.

/// The FNV-1a hash of 32 bits. gpu-device has its twin.
pub const fn number_of(text: &str) -> usize {
    let (mut hash, mut rest) = (0x811c_9dc5_u32, text.as_bytes());
    while let [byte, later @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), later);
    }
    hash as usize
}

/// Stands for the kernel with the first number, whose crate has the features with the second on the GPU.
pub struct Probe<const KERNEL: usize, const ON_GPU: usize>;

type Key<const KERNEL: usize> = std::marker::PhantomData<[(); KERNEL]>;

/// A call of `features` on `&Probe` takes this one if it applies, and otherwise [`NotInHost`].
pub trait InHost<Marker> {
    type Features;

    fn features(&self) -> Option<Self::Features> {
        None
    }
}

impl<Marker, const KERNEL: usize, const ON_GPU: usize> InHost<Marker> for Probe<KERNEL, ON_GPU>
where
    Key<KERNEL>: std::ops::Rem<Marker>,
{
    type Features = <Key<KERNEL> as std::ops::Rem<Marker>>::Output;
}

pub trait NotInHost<const ON_GPU: usize> {
    fn features(&self) -> Option<[(); ON_GPU]> {
        None
    }
}

impl<const KERNEL: usize, const ON_GPU: usize> NotInHost<ON_GPU> for &Probe<KERNEL, ON_GPU> {}

/// `kernels` are the version of their crate and their paths.
#[doc(hidden)]
#[macro_export]
macro_rules! __same_features {
    ($features:literal, $message:literal, $cure:literal, [$($kernel:literal),* $(,)?]) => {
        #[allow(clippy::all, clippy::pedantic, dead_code, unused_imports)]
        const _: fn() = || {
            use $crate::__private::features::{InHost as _, NotInHost as _, Probe, number_of};
            const ON_GPU: usize = number_of($features);
            #[diagnostic::on_unimplemented(message = $message, label = "", note = $cure)]
            trait AsOnGpu {}
            #[diagnostic::do_not_recommend]
            impl AsOnGpu for [(); ON_GPU] {}
            fn require(_: ::core::option::Option<impl AsOnGpu>) {}
            $(require((&Probe::<{ number_of($kernel) }, ON_GPU>).features());)*
        };
    };
}
