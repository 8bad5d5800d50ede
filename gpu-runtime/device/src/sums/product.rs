//! Products on tensor cores.
//!
//! Their instructions are undefined unless all threads of a warp, or on Hopper of a warpgroup, run the same one on the same
//! tiles. So each method here starts with a guard, in which the threads compare their call and their stages. From there on
//! it runs none of the user's code, and its products have ended when it returns.

use super::factors::sealed::{Left, Right};
use super::factors::{Half, Layout, LeftFactor, Order, RightFactor};
use super::{GROUP_THREADS, MOST, Part, Sums};
use crate::owner::Warpgroups;
use crate::ring::{Control, OneTile, ROW_BYTES, Ring};
use crate::{machine, thread};

/// What is known of a product while compiling.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub part: Part,
    pub terms: usize,
    pub is_bf16: bool,
    pub left: Layout,
    pub right: Layout,
    pub form: Form,
}

/// gpu-build knows these numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Set = 0,
    Add = 1,
    /// On Hopper, this waits only for the product before it.
    AddBehind = 2,
}

/// What a product reads.
pub(crate) struct Factors {
    /// The start of each tile. The left one is null if it is in registers.
    pub left: *const u8,
    pub right: *const u8,
    /// This thread's values of a left factor in registers, in pairs.
    pub pairs: [u32; MOST / 2],
}

impl Factors {
    #[inline]
    fn of<T>(left: &impl Left<T>, right: &impl Right) -> Self {
        let mut pairs = [0; MOST / 2];
        Self { left: left.prepare(&mut pairs), right: right.tile().0, pairs }
    }
}

impl<const R: usize, const C: usize, const DOWN: usize, const ACROSS: usize>
    Sums<R, C, Warpgroups<DOWN, ACROSS>>
{
    const fn shape<T: Half, A: Left<T>, B: Right>(terms: usize, form: Form) -> Shape {
        assert!(terms.is_multiple_of(16), "a product has a multiple of 16 terms");
        assert!(
            (2 * Self::PART.width).is_multiple_of(ROW_BYTES)
                || matches!(B::LAYOUT.order, Order::TermsInRows),
            "unless the right factor is transposed, each warpgroup needs a multiple of 64 columns"
        );
        Shape {
            part: Self::PART,
            terms,
            is_bf16: T::IS_BF16,
            left: A::LAYOUT,
            right: B::LAYOUT,
            form,
        }
    }

    /// Panics unless the threads that multiply together are all at this call, with these tiles and this number of steps.
    #[inline]
    #[track_caller]
    fn guard(control: *mut Control, tiles: [*const u8; 2], steps: u32) {
        assert!(
            thread::count_in_block() == DOWN * ACROSS * GROUP_THREADS,
            "the block does not have 128 threads for each warpgroup of these sums"
        );
        // SAFETY: the control block is the kernel's, and the block is made of whole warpgroups.
        let agree = unsafe { machine::agree(control, tiles, steps) };
        assert!(
            agree,
            "the threads of a warpgroup must all make the same product, at the same call"
        );
    }

    /// The product of two tiles.
    ///
    /// # Panics
    /// As [`add_product`](Self::add_product) does.
    #[inline]
    #[track_caller]
    pub fn product<T: Half, const TERMS: usize, A, B>(left: &A, right: &B) -> Self
    where
        A: LeftFactor<T, R, TERMS, Warpgroups<DOWN, ACROSS>>,
        B: RightFactor<T, TERMS, C>,
    {
        let mut sums = Self::zero();
        sums.multiply::<T, TERMS, A, B, false>(left, right);
        sums
    }

    /// Adds the product of two tiles.
    ///
    /// # Panics
    /// Unless the block has 128 threads for each warpgroup, and all threads of this one make this same call on the same
    /// tiles. On a GPU the kernel may hang instead, and before Hopper only the lanes of each warp must agree.
    #[inline]
    #[track_caller]
    pub fn add_product<T: Half, const TERMS: usize, A, B>(&mut self, left: &A, right: &B)
    where
        A: LeftFactor<T, R, TERMS, Warpgroups<DOWN, ACROSS>>,
        B: RightFactor<T, TERMS, C>,
    {
        self.multiply::<T, TERMS, A, B, true>(left, right);
    }

    #[inline]
    #[track_caller]
    fn multiply<T: Half, const TERMS: usize, A, B, const ADDS: bool>(&mut self, left: &A, right: &B)
    where
        A: LeftFactor<T, R, TERMS, Warpgroups<DOWN, ACROSS>>,
        B: RightFactor<T, TERMS, C>,
    {
        let factors = Factors::of(left, right);
        Self::guard(right.tile().1, [factors.left, factors.right], 0);
        let shape =
            const { Self::shape::<T, A, B>(TERMS, if ADDS { Form::Add } else { Form::Set }) };
        // SAFETY: the tiles are borrowed and have this shape, and the threads agree.
        unsafe { machine::multiply(shape, &factors, &mut self.values) };
    }

    /// Adds the product of a whole strip of rows and one of columns. It starts at these two tiles, and takes the following
    /// ones through the ring until they cover so many terms.
    ///
    /// This is a loop of pushes, pops and [`add_product`](Self::add_product). But it has one guard for all steps, and with
    /// three or more stages it starts each product before the last has ended.
    ///
    /// # Panics
    /// If the ring is not empty, if there are 2³¹ terms or more, or as `add_product` does.
    #[inline]
    #[track_caller]
    pub fn add_products<'s, T: Half, const TERMS: usize, A, B, const N: usize>(
        &mut self,
        ring: &mut Ring<(A, B), N>,
        (mut left, mut right): (A::Source<'s>, B::Source<'s>),
        terms: usize,
    ) where
        A: LeftFactor<T, R, TERMS, Warpgroups<DOWN, ACROSS>> + OneTile,
        B: RightFactor<T, TERMS, C> + OneTile,
    {
        assert!(terms < 1 << 31, "a product has fewer than 2³¹ terms");
        let (steps, (control, first_stage)) = (terms.div_ceil(TERMS) as u32, ring.next_if_empty());
        Self::guard(control, [std::ptr::null(), first_stage], steps);
        // ptxas needs every path to `settle` to come from a product.
        if steps == 0 {
            return;
        }
        let next_sources = || {
            let sources = (left, right);
            left = A::following(
                left,
                const { matches!(<A as Left<T>>::LAYOUT.order, Order::TermsInRows) },
            );
            right = B::following(
                right,
                const { matches!(<B as Right>::LAYOUT.order, Order::TermsInRows) },
            );
            sources
        };
        let lags = N > 2 && machine::has_copy_engine();
        // In a variable of its own, nothing moves the sums while the tensor cores have them.
        let mut values = self.values;
        // SAFETY: the threads agree, and take the same steps. A product has ended once the next has started, or else `settle` waits.
        unsafe {
            let last = ring.stream(steps, lags, next_sources, |(left, right)| {
                let shape = const {
                    Self::shape::<T, A, B>(TERMS, if N > 2 { Form::AddBehind } else { Form::Add })
                };
                machine::multiply(shape, &Factors::of(left, right), &mut values)
            });
            if lags {
                machine::settle(const { Self::PART.sums() }, &mut values);
            }
            last.release();
        }
        self.values = values;
    }
}
