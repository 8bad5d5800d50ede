//! The kinds of DWARF's entries and base types, by the numbers and names that the standard gives them.

/// Declares an enum with a variant for each listed code, and `Other` for the rest.
macro_rules! codes {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $number:literal $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub enum $kind {
            $($variant,)*
                #[default]
                Other,
        }

        impl $kind {
            pub(super) fn from_number(number: u64) -> Self {
                match number {
                    $($number => Self::$variant,)*
                    _ => Self::Other,
                }
            }

            /// As LLVM IR spells it.
            pub fn from_name(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

codes! {
    /// What an entry describes.
    Tag {
        ArrayType = 0x01 "DW_TAG_array_type",
        ClassType = 0x02 "DW_TAG_class_type",
        EnumerationType = 0x04 "DW_TAG_enumeration_type",
        FormalParameter = 0x05 "DW_TAG_formal_parameter",
        LexicalBlock = 0x0b "DW_TAG_lexical_block",
        Member = 0x0d "DW_TAG_member",
        PointerType = 0x0f "DW_TAG_pointer_type",
        ReferenceType = 0x10 "DW_TAG_reference_type",
        CompileUnit = 0x11 "DW_TAG_compile_unit",
        StructureType = 0x13 "DW_TAG_structure_type",
        SubroutineType = 0x15 "DW_TAG_subroutine_type",
        Typedef = 0x16 "DW_TAG_typedef",
        UnionType = 0x17 "DW_TAG_union_type",
        UnspecifiedParameters = 0x18 "DW_TAG_unspecified_parameters",
        Inheritance = 0x1c "DW_TAG_inheritance",
        InlinedSubroutine = 0x1d "DW_TAG_inlined_subroutine",
        SubrangeType = 0x21 "DW_TAG_subrange_type",
        BaseType = 0x24 "DW_TAG_base_type",
        ConstType = 0x26 "DW_TAG_const_type",
        Enumerator = 0x28 "DW_TAG_enumerator",
        Subprogram = 0x2e "DW_TAG_subprogram",
        Variable = 0x34 "DW_TAG_variable",
        VolatileType = 0x35 "DW_TAG_volatile_type",
        RestrictType = 0x37 "DW_TAG_restrict_type",
        Namespace = 0x39 "DW_TAG_namespace",
        RvalueReferenceType = 0x42 "DW_TAG_rvalue_reference_type",
    }
}

codes! {
    /// How the bits of a base type are read.
    Encoding {
        Boolean = 0x02 "DW_ATE_boolean",
        Float = 0x04 "DW_ATE_float",
        Signed = 0x05 "DW_ATE_signed",
        SignedChar = 0x06 "DW_ATE_signed_char",
        Unsigned = 0x07 "DW_ATE_unsigned",
        UnsignedChar = 0x08 "DW_ATE_unsigned_char",
        Utf = 0x10 "DW_ATE_UTF",
    }
}
