//! The tuple that stands for the expansion of a template's parameter pack.

use super::arg::Arg;

/// An argument for a parameter pack such as `Ts... rest`: a tuple of up to 16 values, in which a
/// pointer is a [`Ptr`](crate::Ptr).
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed as a parameter pack")]
pub trait Pack: sealed::Items {}

mod sealed {
    pub trait Items {
        fn item(&self, index: usize) -> Option<super::Arg<'_>>;
    }
}

impl<'a> Arg<'a> {
    /// For the pack's parameter with this index. Past the pack's end it is a filler that no kernel
    /// reads, so that a launcher has as many arguments for each of its instances.
    #[inline]
    pub(crate) fn item(pack: &'a impl Pack, index: usize) -> Self {
        pack.item(index).unwrap_or(Self::value(&0u8))
    }
}

macro_rules! tuples {
    () => {
        impl Pack for () {}

        impl sealed::Items for () {
            fn item(&self, _: usize) -> Option<Arg<'_>> {
                None
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: 'static, $($rest: 'static),*> Pack for ($first, $($rest),*) {}

        impl<$first: 'static, $($rest: 'static),*> sealed::Items for ($first, $($rest),*) {
            #[inline]
            #[expect(non_snake_case, reason = "each value is named after its type")]
            fn item(&self, index: usize) -> Option<Arg<'_>> {
                let ($first, $($rest),*) = self;
                [Arg::generic($first), $(Arg::generic($rest)),*].into_iter().nth(index)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);
