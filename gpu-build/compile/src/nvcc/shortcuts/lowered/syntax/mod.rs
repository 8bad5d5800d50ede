//! Reads the lowered C that nvcc's front end writes beside its code, as `*.cudafe1.gpu`. It has each
//! kernel and variable with its types, after templates have been instantiated.
//!
//! NVIDIA does not document the format. So the reader knows only the plain forms, and gives `None`
//! for any other.

mod excerpt;
mod hazards;
mod index;
mod items;
mod parser;

pub use hazards::Hazard;
pub use index::Lowered;
pub use items::{
    Base, Declaration, Definition, Item, Member, Place, Rank, Record, Type, is_made_up,
};

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "typedef char __nv_bool;\n# 3 \"a.cu\"\nstruct P;\n#pragma pack(2)\n\
        # 3 \"a.cu\"\nstruct P {\n# 4\nconst float *a[2];} __attribute__((__aligned__(16)));\n\
        #pragma pack()\nenum E {\nA = (-2),\nB};\nstruct Bits {\nint a: 3;};\n\
        static  __device__  __var_used__ const char *state;\n\
        __global__ __var_used__ extern void k(struct P, unsigned);\n# 7 \"a.cu\"\n\n\
        __launch_bounds__(32) __global__ __var_used__ void k(\nstruct P __val_param(p), \n\
        # 9\nunsigned n){\nstate = 0; }\n";

    fn summary(all: Vec<Declaration<'_>>) -> Vec<(&str, u64, Type<'_>)> {
        all.into_iter().map(|one| (one.name, one.place.line, one.ty)).collect()
    }

    #[test]
    fn plain_forms_are_read_and_others_are_not() {
        let whole = Lowered::read(TEXT).unwrap();
        assert!(whole.tagged("Bits").unwrap().definition().is_none());
        assert!(whole.hazard() == Hazard::SharesState);
        let excerpt = whole.declarations();
        let lowered = Lowered::read(&excerpt).unwrap();
        let [kernel] = lowered.kernels[..] else { panic!() };
        assert_eq!(
            (kernel.name, kernel.place.file.path(), kernel.place.line),
            ("k", "a.cu".into(), 8)
        );
        let parameters =
            [("p", 9, Type::Tagged("P")), ("n", 9, Type::Base(Base::Unsigned(Rank::Int)))];
        assert_eq!(summary(kernel.parameters().unwrap()), parameters);

        let definition = |name| lowered.tagged(name).unwrap().definition();
        let Some(Definition::Record(record)) = definition("P") else { panic!() };
        let pointer = Type::Pointer(Type::Const(Type::Base(Base::Float).into()).into());
        assert_eq!((record.align, record.packing), (Some(16), Some(2)));
        let [Member::Named(member)] = &record.members[..] else { panic!() };
        assert_eq!((member.name, member.place.line), ("a", 4));
        assert_eq!(member.ty, Type::Array(pointer.into(), 2));
        let Some(Definition::Enum(values)) = definition("E") else { panic!() };
        assert_eq!(values, [("A", -2), ("B", -1)]);
        assert!(lowered.tagged("Bits").is_none());
    }

    #[test]
    fn a_text_that_is_cut_short_is_not_read() {
        let stub = "__cudaRegisterEntry(__T0, k, k, 32);";
        let start = &TEXT[..TEXT.find("__launch_bounds__").unwrap()];
        assert!(Lowered::read(TEXT).unwrap().agrees_with(stub));
        assert!(!Lowered::read(start).unwrap().agrees_with(stub));
        assert!(Lowered::read("").is_none());
    }
}
