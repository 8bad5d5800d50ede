//! The checks of a `checked` launcher. Generated code computes a contract's formulas, and these functions compare
//! the results with the arguments.

mod number;

use std::fmt;

use crate::argument::{Arg, Buffers};
use crate::buffer::{Slice, SliceMut};
use crate::dim::Dim;
use crate::error::{Error, list};
use crate::module::Kernel;
use crate::shape::Launch;
use crate::stream::Stream;
pub use number::{Number, number};

/// The type in which a kernel computes its indices.
#[derive(Clone, Copy, Debug)]
pub enum Index {
    I32,
    U32,
    /// It has 64 bits, and holds every index.
    Wide,
}

impl Index {
    /// How many elements or threads it can number.
    #[inline(always)]
    fn capacity(self) -> u64 {
        match self {
            Self::I32 => 1 << 31,
            Self::U32 => 1 << 32,
            Self::Wide => u64::MAX,
        }
    }
}

/// What a contract demands of one buffer.
#[derive(Clone, Copy)]
pub struct Extent {
    name: &'static str,
    text: &'static str,
    len: Number,
    alignment: u64,
}

impl Extent {
    #[inline(always)]
    pub fn new(name: &'static str, text: &'static str, len: Number, alignment: u64) -> Self {
        Self { name, text, len, alignment }
    }
}

/// A formula's text and its value.
type Size = (&'static str, Number);

/// The argument for a pointer that is null.
#[inline(always)]
pub fn null<'a>() -> Arg<'a> {
    Arg::input(crate::pointer::Ptr::<u8>::null())
}

/// Checks one launch.
pub struct Contract<'s, S> {
    kernel: &'static Kernel,
    stream: &'s S,
    index: Index,
}

impl<'s, S: Stream> Contract<'s, S> {
    #[inline(always)]
    pub fn new(kernel: &'static Kernel, stream: &'s S, index: Index) -> Self {
        Self { kernel, stream, index }
    }

    /// Takes a value that an extent or the launch is computed from. Two negative ones could make a positive size.
    #[inline(always)]
    pub fn size(&self, name: &str, value: impl TryInto<i64>) -> Result<Number, Error> {
        match Number::of(value) {
            number @ Number(Some(0..)) => Ok(number),
            Number(Some(value)) => Err(self.refuse(format_args!(
                "`{name}` is {value}, but its contract makes it a size, which is at least 0"
            ))),
            Number(None) => Err(self.refuse(format_args!(
                "`{name}` is 2^63 or more, but its contract makes it a size"
            ))),
        }
    }

    /// The error for a condition that does not hold. A comparison has two `sides`.
    #[cold]
    pub fn breach(&self, condition: &str, sides: &[Number], named: &[(&str, Number)]) -> Error {
        let mut found = list(named.iter().map(|(name, value)| format!("`{name}` is {value}")));
        if let [left, right] = sides {
            let so = if named.is_empty() { "" } else { ", so " };
            found += &format!("{so}the two sides are {left} and {right}");
        }
        self.refuse(format_args!("its contract needs `{condition}`, but {found}"))
    }

    #[inline(always)]
    pub fn input<'a, T: 'static>(
        &self,
        buffer: &'a impl Slice<T>,
        extent: Extent,
    ) -> Result<Arg<'a>, Error> {
        self.check_buffer(buffer, extent)?;
        Ok(Arg::input(buffer))
    }

    #[inline(always)]
    pub fn output<'a, T: 'static>(
        &self,
        buffer: &'a mut impl SliceMut<T>,
        extent: Extent,
    ) -> Result<Arg<'a>, Error> {
        self.check_buffer(buffer, extent)?;
        Ok(Arg::output(buffer))
    }

    #[inline(always)]
    fn check_buffer<T: 'static>(
        &self,
        buffer: &impl Slice<T>,
        extent: Extent,
    ) -> Result<(), Error> {
        let buffers = Buffers::new(self.kernel.name(), self.stream);
        let len = buffers.len_of(extent.name, buffer)? as u64;
        let needed = extent.len.0.and_then(|needed| u64::try_from(needed).ok());
        if needed.is_none_or(|needed| needed > len.min(self.index.capacity())) {
            return Err(self.wrong_length(extent, len));
        }
        if extent.alignment > 1 && len > 0 {
            let remainder = buffers.address_of(buffer)? % extent.alignment;
            if remainder != 0 {
                let Extent { name, text, alignment, .. } = extent;
                return Err(self.refuse(format_args!(
                    "the address of `{name}` leaves {remainder}, but its contract `{text}` needs a multiple of {alignment}"
                )));
            }
        }
        Ok(())
    }

    #[cold]
    fn wrong_length(&self, Extent { name, text, len: needed, .. }: Extent, len: u64) -> Error {
        match needed.0.and_then(|needed| u64::try_from(needed).ok()) {
            Some(needed) if needed <= len => self
                .past_index(format_args!("its contract `{text}` gives `{name}` {needed} elements")),
            Some(_) => self.refuse(format_args!(
                "`{name}` has {len} elements, but its contract `{text}` needs {needed}"
            )),
            None => self.refuse(format_args!(
                "`{name}` has {len} elements, but the extent of its contract `{text}` is {needed}"
            )),
        }
    }

    /// Converts a size of the launch. `clause` is the word before its `=`.
    #[inline(always)]
    pub fn count<N: TryFrom<i64>>(&self, clause: &str, (text, value): Size) -> Result<N, Error> {
        let count = value.0.and_then(|value| N::try_from(value).ok());
        count.ok_or_else(|| {
            self.refuse(format_args!(
                "`{text}` is {value}, which its contract's `{clause}` cannot be"
            ))
        })
    }

    #[inline(always)]
    pub fn shape<const N: usize>(&self, clause: &str, sizes: [Size; N]) -> Result<Dim, Error> {
        let mut shape = [1; 3];
        for (axis, size) in shape.iter_mut().zip(sizes) {
            *axis = self.count(clause, size)?;
        }
        Ok(shape.into())
    }

    #[inline(always)]
    pub fn threads(&self, threads: Size) -> Result<Launch, Error> {
        Ok(Launch::for_len(self.count::<u64>("threads", threads)?))
    }

    #[inline(always)]
    pub fn threads_in_blocks(
        &self,
        threads @ (text, count): Size,
        block: Dim,
    ) -> Result<Launch, Error> {
        self.count::<u64>("threads", threads)?;
        // A block without threads is refused later.
        let blocks = count.cdiv(number(block.x().max(1).into()));
        Ok(Launch::new(self.count::<u32>("grid", (text, blocks))?, block))
    }

    /// Checks that the index type can number the threads along each axis.
    #[inline(always)]
    pub fn within_index(&self, launch: Launch) -> Result<Launch, Error> {
        if launch.most_threads_on_an_axis() > self.index.capacity() && !launch.is_empty() {
            self.check_real_shape(&launch)?;
        }
        Ok(launch)
    }

    /// The block and the cluster may be the kernel's own, and a grid is rounded up to them.
    #[inline(never)]
    fn check_real_shape(&self, launch: &Launch) -> Result<(), Error> {
        let limits = self.kernel.on::<S::Backend>(self.stream.own_context())?.limits();
        let threads = limits.most_threads_on_an_axis(limits.check(launch)?);
        if threads > self.index.capacity() {
            return Err(self.past_index(format_args!(
                "its contract's launch has {threads} threads along one axis"
            )));
        }
        Ok(())
    }

    #[cold]
    fn past_index(&self, what: fmt::Arguments) -> Error {
        let (index, capacity) = (format!("{:?}", self.index).to_lowercase(), self.index.capacity());
        self.refuse(format_args!(
            "{what}, but an index of type {index} numbers only {capacity}. If the kernel's is wider, state that, as in `index = i64`"
        ))
    }

    #[cold]
    fn refuse(&self, reason: fmt::Arguments) -> Error {
        Error::invalid_launch(self.kernel.name(), reason.to_string())
    }
}
