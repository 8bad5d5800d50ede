//! What the generated code offers with no GPU.

use gpu_build_tests::clusters;
use gpu_build_tests::harness::assert_has;
use gpu_build_tests::kernels::{self, basic, launches, only, plus_one, values};
use gpu_runtime::{Error, Module};

#[test]
fn kernels_are_found_by_any_of_their_names() {
    let names =
        ["total_3", "total<float, 3>", "total<float,3>", plus_one::total_3::KERNEL.symbol()];
    for name in names {
        assert!(
            std::ptr::eq(plus_one::MODULE.kernel(name).unwrap(), &plus_one::total_3::KERNEL),
            "{name}"
        );
    }
    let listed: Vec<_> = plus_one::MODULE.kernels().iter().map(|kernel| kernel.name()).collect();
    assert_eq!(listed, ["store(float*, float)", "store_int", "total<double, 2>", "total_3"]);
}

#[test]
fn an_unknown_name_suggests_near_ones() {
    let Err(Error::UnknownKernel { similar, .. }) = basic::MODULE.kernel("scale_f16") else {
        panic!()
    };
    assert_eq!(similar.len(), 3);
    assert!(similar.iter().all(|name| name.starts_with("scale_")));
    assert_has(
        plus_one::MODULE.kernel("store").unwrap_err(),
        &["Did you mean `store(float*, float)` or `store_int`?"],
    );
    assert_has(basic::MODULE.kernel("zzz").unwrap_err(), &["`MODULE.kernels()`"]);
}

#[test]
fn the_metadata_table_is_readable() {
    for row in basic::bounded::KERNEL.resources() {
        assert_eq!(
            (row.max_threads, row.min_blocks, row.spill_stores, row.parameter_offsets),
            (Some(64), Some(2), Some(0), &[0, 8][..])
        );
        assert!(row.registers.is_some_and(|count| (4..32).contains(&count)));
    }
    assert!(
        launches::reverse::KERNEL.resources().iter().all(|row| row.shared_memory == Some(1024))
    );
    assert!(
        launches::fixed_cluster::KERNEL
            .resources()
            .iter()
            .all(|row| row.cluster == Some([4, 1, 1]))
    );
    assert_eq!(only::fallback::add::KERNEL.resources()[0].registers, None);
    let parameters =
        values::mixed::KERNEL.parameters().iter().map(|p| (p.to_string(), p.size(), p.align()));
    assert!(parameters.eq([
        ("char c".into(), 1, 1),
        ("Mixed m".into(), 48, 16),
        ("double* out".into(), 8, 8)
    ]));
}

#[test]
fn accessors_give_aligned_bytes() {
    assert_eq!(kernels::header(), include_bytes!("../kernels/shared.cuh"));
    assert!(kernels::libdevice().starts_with(b"BC\xc0\xde"));
    assert!(basic::fatbin().starts_with(&0xba55ed50u32.to_le_bytes()));
    assert!(only::cubins::cubin().starts_with(b"\x7fELF"));
    assert_eq!(only::text::ptx::for_target("sm_75"), Some(only::text::ptx()));
    assert_eq!(only::text::ptx::for_target("sm_90"), None);
    assert!(
        [kernels::header(), basic::fatbin(), only::text::ptx()].iter().all(|bytes| bytes
            .as_ptr()
            .addr()
            % 64
            == 0)
    );
}

#[test]
fn mirrors_are_easy_to_make_and_to_show() {
    let mut derived = values::Derived { id: 4, ..Default::default() };
    derived.set_wide(-2);
    assert_has(
        format!("{derived:?}"),
        &["Derived { id: 4, low: 0, wide: -2, mode: Mode(0), grid: "],
    );
    assert_eq!(values::Packed::new(1, 2.0), values::Packed { tag: 1, value: 2.0 });
}

fn grid_counts_clusters(module: &Module, kernel: &str) -> bool {
    module.kernel(kernel).unwrap().resources()[0].grid_counts_clusters
}

#[test]
#[cfg_attr(not(has_block_size), ignore = "`__block_size__` needs CUDA 13")]
fn every_kind_of_input_says_whether_a_grid_counts_clusters() {
    for module in clusters::BUILT {
        assert!(grid_counts_clusters(module, "pairs"), "{}", module.name());
        assert!(!grid_counts_clusters(module, "plain_pairs"), "{}", module.name());
    }
}

#[test]
fn a_bundle_that_does_not_say_what_a_grid_counts_is_read_from_its_images() {
    assert!(grid_counts_clusters(clusters::STORED, "pairs"));
    assert!(!grid_counts_clusters(clusters::STORED, "plain_pairs"));
}
