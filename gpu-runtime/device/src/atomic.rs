//! Atomic numbers with a scope, which says whose operations they are atomic against.
//!
//! A kernel takes a slice of them, `&[Atomic<u32>]`, for which the host passes `&mut buffer` with
//! plain numbers. The standard library's atomic integers of 32 and 64 bits work too, with the
//! scope [`System`].

use std::cell::UnsafeCell;
use std::marker::PhantomData;
pub use std::sync::atomic::Ordering;

use crate::machine;
pub(crate) use sealed::{Kind, Level, Operation};

/// The threads of one block. Only [`SharedAtomics`](crate::SharedAtomics) has this scope, since
/// other blocks can reach any other memory.
pub enum Block {}

/// All threads on one GPU.
pub enum Device {}

/// All threads on all GPUs, and the host's.
pub enum System {}

/// [`Block`], [`Device`] or [`System`].
pub trait Scope: sealed::Scope {}

/// A scope that includes every thread of a launch: [`Device`] or [`System`].
#[diagnostic::on_unimplemented(
    message = "atomics with the scope `{Self}` would race between blocks",
    note = "use `Atomic<T>`, or `SharedAtomics` for the block's own"
)]
pub trait GridScope: Scope {}

/// What can be atomic: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
pub trait Word: sealed::Word {}

/// The [`Word`]s that are integers.
pub trait Integer: Word {
    #[doc(hidden)]
    const IS_SIGNED: bool;
}

mod sealed {
    /// gpu-build knows these numbers.
    #[derive(Clone, Copy)]
    pub enum Level {
        Block = 0,
        Device = 1,
        System = 2,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Kind {
        Integer32,
        Integer64,
        Float32,
        Float64,
    }

    #[derive(Clone, Copy)]
    pub enum Operation {
        Load,
        Store,
        Swap,
        /// It stores the operand if it finds these bits.
        Exchange(u64),
        Add,
        Subtract,
        And,
        Or,
        Xor,
        SignedMin,
        SignedMax,
        UnsignedMin,
        UnsignedMax,
    }

    pub trait Scope: 'static {
        const LEVEL: Level;
    }

    pub trait Word: Copy + Default + Send + 'static {
        const KIND: Kind;
        fn into_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }
}

macro_rules! scopes {
    ($($scope:ident)*) => {$(
        impl Scope for $scope {}
        impl sealed::Scope for $scope {
            const LEVEL: Level = Level::$scope;
        }
    )*};
}

scopes!(Block Device System);
impl GridScope for Device {}
impl GridScope for System {}

macro_rules! words {
    ($($ty:ty: $kind:ident as $bits:ty),*) => {$(
        impl Word for $ty {}
        impl sealed::Word for $ty {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn into_word(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }
        }
    )*};
}

words!(u32: Integer32 as u32, i32: Integer32 as u32, f32: Float32 as u32);
words!(u64: Integer64 as u64, i64: Integer64 as u64, f64: Float64 as u64);

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Integer for $ty {
            const IS_SIGNED: bool = <$ty>::MIN != 0;
        }
    )*};
}

integers!(u32 i32 u64 i64);

/// A number that many threads may change at once. Its methods mean what those of
/// [`AtomicU32`](std::sync::atomic::AtomicU32) do.
#[repr(transparent)]
pub struct Atomic<T: Word, S: Scope = Device> {
    value: UnsafeCell<T>,
    scope: PhantomData<S>,
}

// SAFETY: every access is atomic, and one with the scope `Block` is only ever in shared memory.
unsafe impl<T: Word, S: Scope> Sync for Atomic<T, S> {}

impl<T: Word, S: GridScope> Atomic<T, S> {
    /// For a `static`, which keeps its value from one launch to the next.
    pub const fn new(value: T) -> Self {
        Self { value: UnsafeCell::new(value), scope: PhantomData }
    }
}

impl<T: Word, S: Scope> Atomic<T, S> {
    /// The atomic at an address, with any scope.
    ///
    /// # Safety
    /// The address is valid and aligned for `'a`. Meanwhile every access to it is atomic, and
    /// threads that use it at the same time are within the scope of each other's operations.
    #[inline]
    pub unsafe fn from_ptr<'a>(pointer: *mut T) -> &'a Self {
        // SAFETY: the caller's promise, and the layout is the same.
        unsafe { &*pointer.cast() }
    }

    #[inline]
    fn apply(&self, operation: Operation, operand: T, order: Ordering) -> T {
        let pointer = self.value.get().cast();
        let operand = operand.into_word();
        // SAFETY: it points to a number of this kind, which is only accessed atomically.
        let found =
            unsafe { machine::atomic(operation, T::KIND, pointer, operand, S::LEVEL, order) };
        T::from_word(found)
    }

    /// # Panics
    /// If the ordering is `Release` or `AcqRel`.
    #[inline]
    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        assert!(!matches!(order, Ordering::Release | Ordering::AcqRel), "a load cannot release");
        self.apply(Operation::Load, T::default(), order)
    }

    /// # Panics
    /// If the ordering is `Acquire` or `AcqRel`.
    #[inline]
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        assert!(!matches!(order, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire");
        self.apply(Operation::Store, value, order);
    }

    /// Stores the value, and gives the one before.
    #[inline]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::Swap, value, order)
    }

    /// Stores `new` if the atomic has the bits of `current`, and gives the value before.
    ///
    /// # Errors
    /// The value that it found, if that was another.
    #[inline]
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        // A GPU's instruction has one ordering, which must serve for both outcomes.
        let order = match (success, failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Relaxed, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            _ => success,
        };
        let found = self.apply(Operation::Exchange(current.into_word()), new, order);
        if found.into_word() == current.into_word() { Ok(found) } else { Err(found) }
    }

    /// Adds, and gives the value before. Integers wrap around.
    #[inline]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::Add, value, order)
    }
}

impl<T: Integer, S: Scope> Atomic<T, S> {
    /// Subtracts, and gives the value before.
    #[inline]
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::Subtract, value, order)
    }

    /// Keeps the bits that both have, and gives the value before.
    #[inline]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::And, value, order)
    }

    /// Keeps the bits that either has, and gives the value before.
    #[inline]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::Or, value, order)
    }

    /// Keeps the bits that differ, and gives the value before.
    #[inline]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        self.apply(Operation::Xor, value, order)
    }

    /// Keeps the smaller value, and gives the value before.
    #[inline]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        let operation = if T::IS_SIGNED { Operation::SignedMin } else { Operation::UnsignedMin };
        self.apply(operation, value, order)
    }

    /// Keeps the larger value, and gives the value before.
    #[inline]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        let operation = if T::IS_SIGNED { Operation::SignedMax } else { Operation::UnsignedMax };
        self.apply(operation, value, order)
    }
}

/// [`std::sync::atomic::fence`], among the threads of a scope.
///
/// # Panics
/// If the ordering is `Relaxed`.
#[inline]
#[track_caller]
pub fn fence<S: Scope>(order: Ordering) {
    assert!(!matches!(order, Ordering::Relaxed), "a fence cannot be relaxed");
    machine::fence(S::LEVEL, order);
}
