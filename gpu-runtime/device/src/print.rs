//! Printing from a kernel.

use std::fmt;

/// As the standard library's `print!`. A GPU's text appears when the host next waits for it.
///
/// Up to 255 bytes of one call stay together, whatever other threads print.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => {
        $crate::__private::print(::core::format_args!($($arguments)*))
    };
}

/// As [`print!`], with a line break at the end.
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($arguments:tt)*) => {
        $crate::print!("{}\n", ::core::format_args!($($arguments)*))
    };
}

#[doc(hidden)]
#[inline]
pub fn print(text: fmt::Arguments) {
    crate::machine::print(text);
}
