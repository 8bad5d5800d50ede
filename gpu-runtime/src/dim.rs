//! The size of a grid, block or cluster.

use std::fmt;

/// A size in one to three dimensions, made from a `u32`, a tuple or an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim(pub(crate) [u32; 3]);

impl Dim {
    /// The size along the first axis.
    #[inline]
    pub(crate) fn x(self) -> u32 {
        self.0[0]
    }

    /// The product of the three sizes.
    #[inline]
    pub(crate) fn count(self) -> u64 {
        let [x, y, z] = self.0.map(u64::from);
        (x * y).saturating_mul(z)
    }
}

macro_rules! dim_from {
    ($($pattern:pat, $ty:ty => $sizes:expr;)*) => {$(
        impl From<$ty> for Dim {
            #[inline]
            fn from($pattern: $ty) -> Self {
                Self($sizes)
            }
        }
    )*};
}

dim_from! {
    x, u32 => [x, 1, 1];
    (x, y), (u32, u32) => [x, y, 1];
    (x, y, z), (u32, u32, u32) => [x, y, z];
    [x], [u32; 1] => [x, 1, 1];
    [x, y], [u32; 2] => [x, y, 1];
    sizes, [u32; 3] => sizes;
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x}, {y}, {z})")
    }
}
