//! Kernels in Rust give what the CPU computes, on either vendor's GPU: `tests/amd` includes this file too.

use feature_kernels::generic::Square;
use feature_kernels::{Negate, language, numbers, together};
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::{Arg, Error, Launch, download, upload};
use random_kernels::{Sample, digest};

use crate::one_thread;
use crate::vendor::{Outcome, Stream, assert_has, features as k, gpu_tests, random};

gpu_tests! {
    each_element_has_one_owner_in_any_launch,
    rows_belong_to_warps_and_blocks,
    wide_loads_at_any_alignment,
    empty_buffers,
    raw_pointers_and_launches_by_name,
    shared_memory,
    shuffles_and_votes,
    lanes_that_returned_take_no_part,
    a_kernel_may_import_a_function_of_its_own_name,
    atomics,
    arithmetic,
    fast_functions_are_as_close_as_they_say,
    the_language,
    crates_with_simd_for_the_host,
    generic_kernels,
    random_types_echo,
    a_wrong_buffer_or_block_is_an_error,
}

fn each_element_has_one_owner_in_any_launch(stream: &Stream) -> Outcome {
    let all = Vec::from_iter(1..=37 * 29);
    for (grid, block) in [((1, 1, 1), (1, 1, 1)), ((3, 2, 2), (5, 3, 2)), ((2, 9, 1), (64, 4, 4))] {
        let launch = Launch::new(grid, block);
        let threads = (grid.0 * grid.1 * grid.2 * block.0 * block.1 * block.2) as usize;
        let [mut first, mut each, mut matrix] =
            [(); 3].map(|()| stream.alloc_zeros(all.len()).unwrap());
        k::buffers::first(stream, launch, &mut first)?;
        k::buffers::all(stream, launch, &mut each)?;
        k::buffers::all_of_matrix(stream, launch, (&mut matrix, 29))?;
        let covered = all.iter().map(|number| if *number <= threads { *number } else { 0 });
        assert_eq!(download(stream, &first)?, Vec::from_iter(covered));
        assert_eq!(download(stream, &each)?, all);
        assert_eq!(download(stream, &matrix)?, all);
    }
    let mut places = upload(stream, &[[9; 3]; 11])?;
    k::buffers::blocks(stream, Launch::new((2, 3, 2), (4, 2)), &mut places)?;
    assert_eq!(
        download(stream, &places)?,
        Vec::from_iter((0..11).map(|i| [i % 2, i / 2 % 3, i / 6]))
    );
    Ok(())
}

fn rows_belong_to_warps_and_blocks(stream: &Stream) -> Outcome {
    const COLUMNS: usize = 70;
    let empty = [[0; 3]; 9 * COLUMNS];
    let mut by_warp = upload(stream, &empty)?;
    let mut by_block = upload(stream, &empty)?;
    // Each block has a whole warp, and one of 8 lanes.
    let launch = Launch::new((2, 2), (10, 4));
    k::buffers::rows(stream, launch, (&mut by_warp, COLUMNS), (&mut by_block, COLUMNS))?;
    let expected = |is_owned: fn(usize, usize) -> bool| {
        let places = (0..empty.len()).map(|index| (index / COLUMNS, index % COLUMNS));
        Vec::from_iter(places.map(|(r, c)| if is_owned(r, c) { [r, c, 1] } else { [0; 3] }))
    };
    let of_a_lane = |row, column| row < 8 && (row % 2 == 0 || column % 32 < 8);
    assert_eq!(download(stream, &by_warp)?, expected(of_a_lane));
    assert_eq!(download(stream, &by_block)?, expected(|row, _| row < 4));
    Ok(())
}

fn wide_loads_at_any_alignment(stream: &Stream) -> Outcome {
    let values = Vec::from_iter((0..1003).map(|i| i as f32));
    let x = upload(stream, &values)?;
    for skipped in 0..4 {
        let mut y = stream.alloc_zeros::<f32>(values.len())?;
        k::buffers::double(
            stream,
            Launch::for_len(251),
            &x.slice(skipped..),
            &mut y.slice_mut(skipped..),
        )?;
        let expected = values.iter().map(|x| if *x < skipped as f32 { 0.0 } else { 2.0 * x });
        assert_eq!(download(stream, &y)?, Vec::from_iter(expected));
    }
    Ok(())
}

fn empty_buffers(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[(9, 9)])?;
    let units = upload(stream, &[(); 5])?;
    k::buffers::lengths(stream, one_thread(), (), &upload(stream, &[])?, &units, &mut out)?;
    assert_eq!(download(stream, &out)?, [(0, 5)]);
    assert_eq!(download(stream, &units)?.len(), 5);
    Ok(())
}

fn raw_pointers_and_launches_by_name(stream: &Stream) -> Outcome {
    let from = upload(stream, &[1, 2, 3])?;
    let mut to = stream.alloc_zeros(3)?;
    // SAFETY: both have an element for each thread.
    unsafe { k::buffers::reverse(stream, Launch::new(1, 3), &from, &mut to)? };
    assert_eq!(download(stream, &to)?, [3, 2, 1]);

    let mut out = stream.alloc_zeros::<usize>(2)?;
    // SAFETY: the length is the buffer's.
    unsafe {
        k::MODULE.kernel("buffers::all")?.launch(
            stream,
            one_thread(),
            [Arg::output(&mut out), Arg::value(&2usize)],
        )?
    };
    assert_eq!(download(stream, &out)?, [1, 2]);
    Ok(())
}

fn shared_memory(stream: &Stream) -> Outcome {
    let mut values = upload(stream, &Vec::from_iter(0..96))?;
    k::together::reverse(stream, Launch::new(2, 48).shared_memory(48 * 8), &mut values)?;
    assert_eq!(download(stream, &values)?, Vec::from_iter((0..48).rev().chain((48..96).rev())));

    for block in [1, 7, 256] {
        let mut out = stream.alloc_zeros(300)?;
        k::together::squares(stream, Launch::new(2, block), &mut out)?;
        assert_eq!(
            download(stream, &out)?,
            Vec::from_iter((0..300).map(|i| (i % 100) * (i % 100)))
        );
    }

    let mut ones = upload(stream, &[1; 100])?;
    k::together::scan(stream, Launch::for_len(100), &mut ones)?;
    assert_eq!(download(stream, &ones)?, Vec::from_iter((0..100).map(|i| i % 64 + 1)));

    let mut out = upload(stream, &[1; 64])?;
    k::together::between_branches(stream, Launch::for_len(64), &mut out)?;
    assert_eq!(download(stream, &out)?, [7; 64]);
    Ok(())
}

fn shuffles_and_votes(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[together::Lanes::default(); 64])?;
    k::together::lanes(stream, Launch::new(1, (8, 8)), &mut out)?;
    assert_eq!(download(stream, &out)?, Vec::from_iter((0..64).map(together::Lanes::of_thread)));
    Ok(())
}

fn atomics(stream: &Stream) -> Outcome {
    let mut words = upload(stream, &[0, 0, 0, 0, 0, 0, -1, 0])?;
    let mut floats = stream.alloc_zeros(1)?;
    let mut standard = stream.alloc_zeros(1)?;
    k::atomics::operations(stream, Launch::new(10, 50), &mut words, &mut floats, &mut standard)?;
    assert_eq!(download(stream, &words)?, feature_kernels::atomics::expected(500));
    assert_eq!(download(stream, &floats)?, [250.0]);
    assert_eq!(download(stream, &standard)?, [500 << 33]);

    let mut done_and_total = stream.alloc_zeros(2)?;
    k::atomics::last_block(
        stream,
        Launch::new(500, 96),
        &mut stream.alloc_zeros(500)?,
        &mut done_and_total,
    )?;
    assert_eq!(download(stream, &done_and_total)?, [500, (0..500 * 96).sum()]);
    Ok(())
}

fn fast_functions_are_as_close_as_they_say(stream: &Stream) -> Outcome {
    let x = Vec::from_iter((-300..300).map(|i| i as f32 / 31.0).chain([-100.0, 100.0]));
    let mut pairs = upload(stream, &Vec::from_iter(x.iter().map(|x| [*x; 2])))?;
    k::numbers::fast(stream, Launch::cover(), &mut pairs)?;
    for (x, [power, tangent]) in x.into_iter().zip(download(stream, &pairs)?) {
        assert!(
            (power - x.exp2()).abs() <= 4e-7 * x.exp2() && (tangent - x.tanh()).abs() <= 5e-4,
            "{x}: {power}, {tangent}"
        );
    }
    Ok(())
}

fn arithmetic(stream: &Stream) -> Outcome {
    let x = Vec::from_iter((-300..300).map(|i| i as f32 / 61.0 + 0.003));
    let mut rough = upload(stream, &vec![[0.0; 16]; x.len()])?;
    let mut bits = upload(stream, &vec![[0; 20]; x.len()])?;
    k::numbers::calculate(
        stream,
        Launch::for_len(x.len()),
        &upload(stream, &x)?,
        &mut rough,
        &mut bits,
    )?;
    for ((x, rough), bits) in
        x.into_iter().zip(download(stream, &rough)?).zip(download(stream, &bits)?)
    {
        assert_eq!(bits, numbers::exact(x), "for {x}");
        for (at, (found, expected)) in rough.into_iter().zip(numbers::approximate(x)).enumerate() {
            let tolerance = if at < 10 { 1e-6 } else { 1e-14 };
            assert!(
                (found - expected).abs() <= tolerance * expected.abs(),
                "{at} of {x} is {found}, not {expected}"
            );
        }
    }
    Ok(())
}

fn the_language(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[language::Results::default(); 40])?;
    k::language::everything(stream, Launch::new(1, 32), &mut out)?;
    assert_eq!(download(stream, &out)?, Vec::from_iter((0..40).map(language::results)));
    Ok(())
}

fn crates_with_simd_for_the_host(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[Default::default(); 7])?;
    k::crates::of_others(stream, Launch::new(1, 4), &mut out)?;
    for (seed, (hash, number, vector)) in (0..).zip(download(stream, &out)?) {
        let expected = feature_kernels::crates::results(seed);
        assert_eq!((hash, number), (expected.0, expected.1));
        assert!(
            vector.iter().zip(expected.2).all(|(a, b)| (a - b).abs() < 1e-5),
            "{vector:?} for {seed}"
        );
    }
    Ok(())
}

fn generic_kernels(stream: &Stream) -> Outcome {
    fn shift<T: k::generic::shift::Types>(
        stream: &Stream,
        values: (usize, bool),
        x: &[T],
        by: T,
    ) -> Result<Vec<T>, Error> {
        let mut y = upload(stream, x)?;
        k::generic::shift(
            stream,
            Launch::for_len(x.len()),
            values,
            &upload(stream, x)?,
            &mut y,
            by,
        )?;
        download(stream, &y)
    }
    let x = Vec::from_iter(0..64i64);
    let rotated = |tile: i64| x.iter().map(move |i| i / tile * tile + (i + 1) % tile + 5);
    assert_eq!(shift(stream, (32, false), &x, 5)?, Vec::from_iter(rotated(32)));
    let half = |value: i64| f16::from_f32(value as f32);
    let halves = Vec::from_iter(x.iter().copied().map(half));
    assert_eq!(
        shift(stream, (64, true), &halves, half(5))?,
        Vec::from_iter(rotated(64).map(|value| half(-value)))
    );
    assert_has(
        shift(stream, (16, true), &x, 5).unwrap_err(),
        &["`shift::<i64>` was not built for (16, true)"],
    );

    let mut y = upload(stream, &[bf16::ZERO; 8])?;
    k::shift_bf16(
        stream,
        Launch::for_len(8),
        &upload(stream, &[bf16::ONE; 8])?,
        &mut y,
        bf16::ONE,
    )?;
    assert_eq!(download(stream, &y)?, [bf16::from_f32(-2.0); 8]);

    let mut values = upload(stream, &[3, -4])?;
    k::generic::map::<Square>(stream, one_thread(), -1, &mut values)?;
    k::generic::map::<Negate>(stream, one_thread(), 2, &mut values)?;
    assert_eq!(download(stream, &values)?, [-6, -13]);

    let mut doubles = stream.alloc_zeros(2)?;
    k::generic::fill(stream, one_thread(), 1.5f64, &mut doubles)?;
    assert_eq!(download(stream, &doubles)?, [1.5; 2]);
    Ok(())
}

fn random_types_echo(stream: &Stream) -> Outcome {
    fn check<T: Sample + random::echo::Types<Out = (T, u64)>>(stream: &Stream) -> Outcome {
        let [first, second, _] = T::VALUES;
        let mut out = upload(stream, &[(second, 0); 3])?;
        random::echo(
            stream,
            Launch::for_len(3),
            7,
            first,
            300,
            &upload(stream, &[first, second])?,
            &mut out,
        )?;
        assert_eq!(
            download(stream, &out)?,
            T::VALUES.map(|value| (value, digest((7u8, value, 300u16))))
        );
        Ok(())
    }
    random_kernels::for_each_type!(check(stream));
    Ok(())
}

fn a_wrong_buffer_or_block_is_an_error(stream: &Stream) -> Outcome {
    let mut out = stream.alloc_zeros(10)?;
    for columns in [0, 3] {
        let refused = k::buffers::all_of_matrix(stream, one_thread(), (&mut out, columns));
        assert_has(refused.unwrap_err(), &["`out` has 10 elements, which are not whole rows of"]);
    }
    let refused = k::together::scan(stream, Launch::new(1, 32), &mut stream.alloc_zeros(64)?);
    assert_has(refused.unwrap_err(), &["together::scan", "64"]);
    Ok(())
}

fn lanes_that_returned_take_no_part(stream: &Stream) -> Outcome {
    let x = upload(stream, &[-4, -3, -2, -1])?;
    for threads in [4, 32, 64] {
        let mut out = upload(stream, &[[0; 3]; 4])?;
        k::together::after_returns(stream, Launch::new(1, threads), &x, &mut out)?;
        assert_eq!(download(stream, &out)?, together::AFTER_RETURNS);
    }
    Ok(())
}

fn a_kernel_may_import_a_function_of_its_own_name(stream: &Stream) -> Outcome {
    let mut out = upload(stream, &[0])?;
    k::language::shadow(stream, one_thread(), &mut out)?;
    assert_eq!(download(stream, &out)?, [7]);
    Ok(())
}
