//! CUDA's vector types. `long2` and its kin map to the `Int` or `LongLong` type of their width.

use half::{bf16, f16};

use super::plain_data;

macro_rules! vector {
    ($name:ident, $cuda:expr, $element:ty, $align:literal, $len:literal: $($field:ident)+) => {
        #[doc = concat!("CUDA's `", $cuda, "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {
            $(
                #[doc = concat!("The `", stringify!($field), "` component.")]
                pub $field: $element,
            )+
        }

        impl $name {
            /// A vector of these components.
            pub const fn new($($field: $element),+) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<[$element; $len]> for $name {
            fn from([$($field),+]: [$element; $len]) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<$name> for [$element; $len] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),+]
            }
        }

        plain_data!($name);
    };
}

/// Each row: the element, CUDA's name for it, then a name and an alignment for lengths 1 to 4.
macro_rules! families {
    ($($element:ty, $cuda:literal:
        $one:ident $a1:literal, $two:ident $a2:literal,
        $three:ident $a3:literal, $four:ident $a4:literal;
    )*) => {$(
        vector!($one, concat!($cuda, 1), $element, $a1, 1: x);
        vector!($two, concat!($cuda, 2), $element, $a2, 2: x y);
        vector!($three, concat!($cuda, 3), $element, $a3, 3: x y z);
        vector!($four, concat!($cuda, 4), $element, $a4, 4: x y z w);
    )*};
}

families! {
    i8, "char": Char1 1, Char2 2, Char3 1, Char4 4;
    u8, "uchar": UChar1 1, UChar2 2, UChar3 1, UChar4 4;
    i16, "short": Short1 2, Short2 4, Short3 2, Short4 8;
    u16, "ushort": UShort1 2, UShort2 4, UShort3 2, UShort4 8;
    i32, "int": Int1 4, Int2 8, Int3 4, Int4 16;
    u32, "uint": UInt1 4, UInt2 8, UInt3 4, UInt4 16;
    i64, "longlong": LongLong1 8, LongLong2 16, LongLong3 8, LongLong4 16;
    u64, "ulonglong": ULongLong1 8, ULongLong2 16, ULongLong3 8, ULongLong4 16;
    f32, "float": Float1 4, Float2 8, Float3 4, Float4 16;
    f64, "double": Double1 8, Double2 16, Double3 8, Double4 16;
}

vector!(LongLong4Align32, "longlong4_32a", i64, 32, 4: x y z w);
vector!(ULongLong4Align32, "ulonglong4_32a", u64, 32, 4: x y z w);
vector!(Double4Align32, "double4_32a", f64, 32, 4: x y z w);
vector!(Half2, "__half2", f16, 4, 2: x y);
vector!(BFloat162, "__nv_bfloat162", bf16, 4, 2: x y);
vector!(Dim3, "dim3", u32, 4, 3: x y z);
