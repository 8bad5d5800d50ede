//! Rings and tensor cores. Each test runs this GPU's own code, and then that for sm_80, which Hopper would otherwise pass over.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::{tiles, tiles_80};
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::{Error, Launch, download, upload};
use tile_kernels::{Padded, copies, misuse, products, small};

use crate::scenarios::in_fresh_process;

gpu_tests! {
    each_form_of_product_is_exact: AtLeast(8),
    sums_are_mapped_reduced_and_multiplied_again: AtLeast(8),
    each_tile_has_one_block_and_each_element_its_place: AtLeast(8),
    what_lies_outside_a_matrix_reads_as_zero: AtLeast(8),
    threads_that_are_out_of_step_read_whole_stages: AtLeast(8),
    refusal_of_each_misuse_is_a_panic_or_a_hang: AtLeast(8),
}

type Stream = Arc<CudaStream>;

/// Runs the block with each module under this name. The first is built for sm_90, and has no code for an older GPU.
macro_rules! with_each_module {
    ($stream:ident, $module:ident, $body:block) => {
        if $stream.context().compute_capability()?.0 >= 9 {
            use tiles as $module;
            $body
        }
        {
            use tiles_80 as $module;
            $body
        }
    };
}

/// A buffer with its columns and its pitch.
type Factor<'a, T> = (&'a CudaSlice<T>, usize, usize);

/// At each size, gives the function both factors, each followed by its transpose, and compares the output with the CPU's.
fn check_product<T: Copy, Out: Copy + Into<f32>>(
    stream: &Stream,
    what: &str,
    (round, blank): (fn(f32) -> T, Out),
    multiply: impl Fn([Factor<T>; 4], (&mut CudaSlice<Out>, usize)) -> Result<(), Error>,
) -> Outcome {
    for size @ [rows, columns, terms] in products::SIZES {
        let matrix = |size, value_at: fn(usize, usize) -> f32| {
            let matrix = Padded::new(size, round(f32::NAN), |i, j| round(value_at(i, j)));
            upload(stream, &matrix.values).map(|values| (values, matrix.columns, matrix.pitch))
        };
        let (a, a_t) = (
            matrix((rows, terms), |i, k| small(0, i, k))?,
            matrix((terms, rows), |k, i| small(0, i, k))?,
        );
        let (b, b_t) = (
            matrix((terms, columns), |k, j| small(1, k, j))?,
            matrix((columns, terms), |j, k| small(1, k, j))?,
        );
        let mut c = upload(stream, &vec![blank; rows * columns])?;
        multiply(
            [&a, &a_t, &b, &b_t].map(|(values, columns, pitch)| (values, *columns, *pitch)),
            (&mut c, columns),
        )?;
        assert!(
            download(stream, &c)?.into_iter().map(Out::into).eq(products::expected_product(size)),
            "{size:?} by {what}"
        );
    }
    Ok(())
}

fn each_form_of_product_is_exact(stream: &Stream) -> Outcome {
    let grid = Launch::grid(2);
    with_each_module!(stream, k, {
        for form in 0..4 {
            let what = &format!("form {form} of {}", k::MODULE.name());
            check_product(stream, what, (f16::from_f32, f32::NAN), |[a, a_t, b, b_t], c| {
                k::products::forms(stream, grid, (64, 64, 1, 1), form, a, a_t, b, b_t, c)
            })?;
            check_product(stream, what, (bf16::from_f32, bf16::NAN), |[a, a_t, b, b_t], c| {
                k::products::forms(stream, grid, (128, 128, 1, 2), form, a, a_t, b, b_t, c)
            })?;
            check_product(stream, what, (f16::from_f32, f16::NAN), |[a, a_t, b, b_t], c| {
                k::products::forms(stream, grid, (128, 128, 2, 1), form, a, a_t, b, b_t, c)
            })?;
        }
        for (stages, is_transposed) in [(2, false), (3, false), (3, true)] {
            let what = &format!("strips in {stages} stages of {}", k::MODULE.name());
            check_product(stream, what, (f16::from_f32, f32::NAN), |[a, a_t, b, b_t], c| {
                k::products::strips(stream, grid, stages, is_transposed, a, a_t, b, b_t, c)
            })?;
        }
    });
    Ok(())
}

fn sums_are_mapped_reduced_and_multiplied_again(stream: &Stream) -> Outcome {
    let matrix = |seed, rows: usize| {
        Vec::from_iter((0..rows * 64).map(|i| bf16::from_f32(small(seed, i / 64, i % 64))))
    };
    let (a, b) = (upload(stream, &matrix(0, 128))?, upload(stream, &matrix(1, 32))?);
    with_each_module!(stream, k, {
        let mut c = stream.alloc_zeros(128 * 64)?;
        k::products::chained(stream, Launch::cover(), (&a, 64), (&b, 64), (&mut c, 64))?;
        assert!(download(stream, &c)? == products::expected_chain(), "{}", k::MODULE.name());
    });
    Ok(())
}

fn each_tile_has_one_block_and_each_element_its_place(stream: &Stream) -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let (rows, columns, skipped) =
            (random.usize(1..2500), random.usize(1..300), random.usize(0..4));
        let grid = Launch::grid((random.u32(1..9), random.u32(1..4), random.u32(1..3)));
        with_each_module!(stream, k, {
            let mut visits = stream.alloc_zeros(rows.div_ceil(64) * columns.div_ceil(64))?;
            let mut y = stream.alloc_zeros(skipped + rows * columns)?;
            k::products::numbered(
                stream,
                grid,
                &mut visits,
                (&mut y.slice_mut(skipped..), columns),
            )?;
            assert!(
                download(stream, &visits)?.iter().all(|threads| *threads == 256),
                "{rows} × {columns} in {grid:?}"
            );
            assert!(
                download(stream, &y.slice(skipped..))?
                    .into_iter()
                    .eq((0..rows * columns).map(|index| index as f32))
            );
        });
    }
    Ok(())
}

fn what_lies_outside_a_matrix_reads_as_zero(stream: &Stream) -> Outcome {
    macro_rules! check {
        ($ty:ty, $width:literal) => {
            for (size, place) in copies::WINDOWS {
                let x = Padded::new(size, <$ty>::MAX, |row, column| {
                    copies::value_at(row, column).into()
                });
                let (values, expected) =
                    (upload(stream, &x.values)?, copies::expected_window(size, place, $width));
                with_each_module!(stream, k, {
                    let mut y = upload(stream, &[<$ty>::MAX; copies::ROWS * $width])?;
                    k::copies::window(
                        stream,
                        Launch::cover(),
                        $width,
                        (&values, x.columns, x.pitch),
                        place,
                        (&mut y, $width),
                    )?;
                    let is_right = download(stream, &y).map(|y| {
                        y.into_iter().eq(expected.iter().map(|value| <$ty>::from(*value)))
                    });
                    assert!(
                        matches!(is_right, Ok(true)),
                        "{place:?} of {size:?} in {}: {is_right:?}",
                        k::MODULE.name()
                    );
                });
            }
        };
    }
    check!(u8, 256);
    check!(f64, 48);
    Ok(())
}

fn threads_that_are_out_of_step_read_whole_stages(stream: &Stream) -> Outcome {
    // More blocks than a GPU holds at once, so that some get the memory of one that forgot its ring.
    const BLOCKS: u32 = 5000;
    let x = upload(
        stream,
        &Vec::from_iter((0..copies::LAPS as u32 * 8 * 64).map(|index| index / (8 * 64))),
    )?;
    with_each_module!(stream, k, {
        let mut counts = stream.alloc_zeros(2)?;
        k::copies::out_of_step(stream, Launch::grid(BLOCKS), 1, (&x, 64), &mut counts)?;
        assert_eq!(
            download(stream, &counts)?,
            [0, BLOCKS / 2 * 96 * copies::LAPS as u32],
            "{}",
            k::MODULE.name()
        );
    });
    Ok(())
}

fn refusal_of_each_misuse_is_a_panic_or_a_hang(stream: &Stream) -> Outcome {
    with_each_module!(stream, k, {
        for (index, (kind, outcomes)) in misuse::OUTCOMES.iter().enumerate() {
            let printed = in_fresh_process(&format!("misuse {} {index}", k::MODULE.name()), &[])?;
            let outcome = outcomes.iter().find(|outcome| printed.contains(*outcome));
            println!(
                "{kind:?} in {}: {}",
                k::MODULE.name(),
                outcome.ok_or(format!("{kind:?}: {printed}"))?
            );
        }
    });
    Ok(())
}

/// Makes one attempt in one module, and prints its outcome.
pub fn scenario(name: &str) -> Outcome {
    let (module, index) = name.split_once(' ').ok_or("no index")?;
    let (stream, (kind, _)) =
        (&gpu_runtime::context(0)?.default_stream(), misuse::OUTCOMES[index.parse::<usize>()?]);
    let (x, mut ended, mut y) =
        (upload(stream, &misuse::steps())?, stream.alloc_zeros(1)?, stream.alloc_zeros(64 * 64)?);
    with_each_module!(stream, k, {
        if k::MODULE.name() == module {
            k::misuse::attempt(stream, Launch::grid(2), kind, (&x, 64), &mut ended, (&mut y, 64))?;
        }
    });
    match download(stream, &y) {
        Ok(y) if y.iter().all(|sum| *sum == misuse::SUM) => println!("{}", misuse::RIGHT),
        Ok(_) => println!("wrong sums"),
        Err(panic @ Error::Panic { .. }) => {
            assert_has(&panic, &["`misuse::attempt`", "misuse.rs"]);
            println!("{panic}");
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
