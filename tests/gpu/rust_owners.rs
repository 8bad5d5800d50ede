//! Owners, block-wide operations and copies in Rust, on either vendor's GPU: `tests/amd` includes this file too.

use feature_kernels::copies::Large;
use feature_kernels::{block, owners};
use gpu_runtime::half::bf16;
use gpu_runtime::{Launch, download, upload};

use crate::vendor::{Outcome, Stream, assert_has, features as k, gpu_tests};

gpu_tests! {
    no_element_has_two_owners_in_random_launches,
    cover_is_the_smallest_launch_or_is_refused,
    vectors_need_aligned_whole_rows,
    scatter_and_append,
    block_wide_operations_leave_out_threads_that_returned,
    layouts_of_shared_memory,
    shared_memory_that_nobody_wrote_has_its_default,
    copies_of_each_alignment_and_length,
    constants_in_inline_ptx,
}

fn no_element_has_two_owners_in_random_launches(stream: &Stream) -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..12 {
        let (rows, n) = (random.usize(1..14), random.usize(1..if round % 3 == 0 { 9 } else { 70 }));
        let [grid, block] =
            [[4, 3, 2], [40, 3, 2]].map(|most| most.map(|most| random.u32(1..=most)));
        let launch = if round % 3 == 0 { Launch::cover() } else { Launch::new(grid, block) };
        let elements = Vec::from_iter(1..=(rows * n) as u32);
        let mut counts = stream.alloc_zeros(elements.len() * owners::OUTPUTS)?;
        let mut outputs = [(); owners::OUTPUTS].map(|()| upload(stream, &elements).unwrap());
        let [a, b, c, d, e, f, g, h, i, j, l] = &mut outputs;
        k::owners::visit(
            stream,
            launch,
            &mut counts,
            a,
            b,
            c,
            (d, n),
            (e, n),
            (f, n),
            (g, n),
            (h, n),
            (i, n),
            (j, n),
            (l, n),
        )?;
        owners::check(&download(stream, &counts)?, round % 3 == 0, (launch, rows, n));
        assert!(outputs.iter().all(|output| download(stream, output).unwrap() == elements));
    }
    Ok(())
}

fn cover_is_the_smallest_launch_or_is_refused(stream: &Stream) -> Outcome {
    let mut out = stream.alloc_zeros(5 * 9)?;
    k::owners::grid_of(stream, Launch::cover(), (&mut out, 9))?;
    k::owners::grid_of(stream, Launch::cover(), (&mut out.slice_mut(..0), 9))?;
    assert_eq!(download(stream, &out)?, [3 * 3; 5 * 9]);
    let refused = k::faults::diverge(stream, Launch::cover());
    assert_has(refused.unwrap_err(), &["`Launch::cover` needs", "`Launch::for_len`"]);
    Ok(())
}

fn vectors_need_aligned_whole_rows(stream: &Stream) -> Outcome {
    let x = upload(stream, &Vec::from_iter((0..48u8).map(bf16::from)))?;
    let mut y = upload(stream, &[bf16::ZERO; 32])?;
    let mut add = |first, columns, pitch| {
        k::owners::vectors(
            stream,
            Launch::cover(),
            (&x.slice(first..), columns, pitch),
            (&mut y, 16),
        )
    };
    add(0, 16, 24)?;
    assert_has(add(1, 16, 24).unwrap_err(), &["the address of `x` is a multiple of 16"]);
    assert_has(add(0, 12, 24).unwrap_err(), &["`x_columns` is a multiple of 8"]);
    assert_has(add(0, 16, 20).unwrap_err(), &["`x_pitch` is a multiple of 8"]);
    assert_has(add(0, 16, 8).unwrap_err(), &["`x` has a pitch of 8, which is too small"]);
    let expected = (0..32u8).map(|i| bf16::from(2 * (i / 16 * 48 + i % 8 + i % 16)));
    assert_eq!(download(stream, &y)?, Vec::from_iter(expected));
    Ok(())
}

fn scatter_and_append(stream: &Stream) -> Outcome {
    let (mut bytes, mut pairs, mut doubles) =
        (stream.alloc_zeros(3)?, upload(stream, &[[0; 2]; 3])?, stream.alloc_zeros(3)?);
    k::owners::scatter(stream, Launch::new(1, 3), &mut bytes, &mut pairs, &mut doubles)?;
    assert_eq!(download(stream, &bytes)?, [2, 1, 0]);
    assert_eq!(download(stream, &pairs)?, [[2, 7], [1, 7], [0, 7]]);
    assert_eq!(download(stream, &doubles)?, [2.0, 1.0, 0.0]);

    for first in [0, 35] {
        // The buffer starts with one element, which stays.
        let expected = [vec![0], owners::appended(first)].concat();
        let (mut out, mut count) = (stream.alloc_zeros(expected.len())?, upload(stream, &[1])?);
        k::owners::append(stream, Launch::new(2, 70), first, (&mut out, &mut count))?;
        let mut found = download(stream, &out)?;
        found[1..].sort_unstable();
        assert_eq!((download(stream, &count)?, found), (vec![expected.len() as u64], expected));
        let refused =
            k::owners::append(stream, Launch::new(1, 1), 0, (&mut out, &mut count.slice_mut(..0)));
        assert_has(refused.unwrap_err(), &["the count of `out` has 0 elements"]);
    }
    Ok(())
}

fn block_wide_operations_leave_out_threads_that_returned(stream: &Stream) -> Outcome {
    for some_return in [false, true] {
        let mut out = upload(stream, &[[0; 4]; 100])?;
        k::block::reduce_and_scan(stream, Launch::new(1, (20, 5)), some_return, &mut out)?;
        assert_eq!(download(stream, &out)?, block::reduced_and_scanned(some_return));
    }
    Ok(())
}

fn layouts_of_shared_memory(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[[0; 3]; 64])?;
    k::block::layouts(stream, Launch::cover(), &mut out)?;
    assert_eq!(download(stream, &out)?, Vec::from_iter((0..64).map(block::laid_out)));
    Ok(())
}

fn shared_memory_that_nobody_wrote_has_its_default(stream: &Stream) -> Outcome {
    for way in 0..4 {
        let mut out = stream.alloc_zeros(64)?;
        k::block::unwritten(stream, Launch::cover(), way, 40, &mut out)?;
        assert_eq!(download(stream, &out)?[..40], [7; 40], "in way {way}");
    }
    Ok(())
}

fn copies_of_each_alignment_and_length(stream: &Stream) -> Outcome {
    let values = Vec::from_iter(0..100);
    let x = upload(stream, &values)?;
    for (skipped, len) in [(0, 0), (0, 16), (0, 37), (0, 48), (1, 37), (4, 32)] {
        let mut y = stream.alloc_zeros(96)?;
        k::copies::bytes(stream, Launch::cover(), &x.slice(skipped..), len, &mut y)?;
        let expected = (0..96).map(|i| if i % 48 < len { values[skipped + i] } else { 0xab });
        assert_eq!(download(stream, &y)?, Vec::from_iter(expected));
    }

    let mut large: [_; 4] =
        std::array::from_fn(|i| Large(std::array::from_fn(|j| (100 * i + j) as u64)));
    let small: [[u16; 15]; 4] =
        std::array::from_fn(|i| std::array::from_fn(|j| (100 * i + j) as u16));
    let (mut y, mut copies) =
        (upload(stream, &[Large([9; 41]); 4])?, upload(stream, &[[0; 15]; 4])?);
    k::copies::records(
        stream,
        Launch::cover(),
        &upload(stream, &large)?,
        &mut y,
        &upload(stream, &small)?,
        &mut copies,
    )?;
    large[1] = Large([0; 41]);
    assert_eq!(
        (download(stream, &y)?, download(stream, &copies)?),
        (large.to_vec(), small.to_vec())
    );
    Ok(())
}

fn constants_in_inline_ptx(stream: &Stream) -> Outcome {
    let mut values = upload(stream, &[100])?;
    [-4, 5]
        .into_iter()
        .try_for_each(|n| k::copies::add_constant(stream, Launch::cover(), n, &mut values))?;
    assert_eq!(download(stream, &values)?, [102]);
    Ok(())
}
