//! The arithmetic of a contract's formulas.

use std::fmt;

/// An integer of 64 bits, which has no value once a step has overflowed or divided by zero. A condition is 1 or 0.
#[derive(Clone, Copy)]
pub struct Number(pub(super) Option<i64>);

/// Makes a constant.
#[inline(always)]
pub const fn number(value: i64) -> Number {
    Number(Some(value))
}

macro_rules! operators {
    ($($name:ident($a:ident, $b:ident) = $value:expr;)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            let (Some($a), Some($b)) = (self.0, other.0) else { return Self(None) };
            Self($value)
        }
    )*};
}

impl Number {
    #[inline(always)]
    pub fn of(value: impl TryInto<i64>) -> Self {
        Self(value.try_into().ok())
    }

    operators! {
        plus(a, b) = a.checked_add(b);
        minus(a, b) = a.checked_sub(b);
        times(a, b) = a.checked_mul(b);
        over(a, b) = a.checked_div(b);
        modulo(a, b) = a.checked_rem(b);
        cdiv(a, b) = a.checked_div(b).map(|down| down + i64::from(a % b != 0 && (a < 0) == (b < 0)));
        min(a, b) = Some(a.min(b));
        max(a, b) = Some(a.max(b));
        equals(a, b) = Some((a == b).into());
        differs_from(a, b) = Some((a != b).into());
        is_below(a, b) = Some((a < b).into());
        is_at_most(a, b) = Some((a <= b).into());
        is_above(a, b) = Some((a > b).into());
        is_at_least(a, b) = Some((a >= b).into());
    }

    /// As in C, the second side counts only if the first does not decide.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        if self.is_true() { other } else { self }
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        if self.0 == Some(0) { other } else { self }
    }

    #[inline(always)]
    pub fn is_true(self) -> bool {
        self.0 == Some(1)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("undefined (an overflow, or a division by zero)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cdiv_rounds_up_and_a_fault_spreads_unless_the_first_side_decides() {
        let cdiv = |a, b| number(a).cdiv(number(b)).0;
        assert_eq!(
            [cdiv(7, 2), cdiv(8, 2), cdiv(0, 2), cdiv(-7, 2), cdiv(-7, -2)],
            [4, 4, 0, -3, 4].map(Some)
        );
        assert_eq!(
            [cdiv(1, 0), cdiv(i64::MIN, -1), cdiv(i64::MAX, 2)],
            [None, None, Some(1 << 62)]
        );
        let fault = number(i64::MAX).plus(number(1)).min(number(0)).equals(number(0));
        assert!(
            !fault.is_true() && !fault.or(number(1)).is_true() && number(1).or(fault).is_true()
        );
        assert_eq!([number(0).and(fault).0, Number::of(u64::MAX).0], [Some(0), None]);
    }
}
