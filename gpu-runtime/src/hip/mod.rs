//! AMD's GPUs, through HIP 6 or later. It has only run on an emulator, and never on hardware.
//!
//! The same launchers take these streams and buffers, and so do [`upload`](crate::upload),
//! [`download`](crate::download), [`Timer`](crate::Timer) and [`Tuner`](crate::Tuner). The methods have the names
//! of cudarc's.
//!
//! ```no_run
//! let stream = gpu_runtime::hip::context(0)?.default_stream();
//! let x = stream.clone_htod(&[1.0f32; 1000])?;
//! assert_eq!(stream.clone_dtoh(&x.slice(..2))?, [1.0; 2]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```
//!
//! HIP's library is opened at the first call of [`context`], so a program starts without it.

mod api;
mod backend;
mod buffer;
mod context;
mod copy;
mod declarations;
mod event;
mod images;
mod kernel;
mod order;

pub(crate) use buffer::span_of;
pub use buffer::{Buffer, View, ViewMut};
pub use context::{Context, Stream, context};

crate::stream::streams!(backend::Hip: Context, Stream);
