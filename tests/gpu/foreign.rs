//! Another library's stream and memory, and textures.

use std::ptr::with_exposed_provenance;
use std::sync::Arc;

use gpu_build_tests::checked::cpp;
use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::cudarc::driver::result::{self, stream::StreamKind};
use gpu_runtime::types::{Float2, UInt2};
use gpu_runtime::{Edge, Launch, Ptr, Sampling, Texel, Texture, Timer, Tuner};
use gpu_runtime::{borrow_memory, borrow_stream, download, upload};

use crate::one_thread;

gpu_tests!(
    lent_memory_is_ordered_with_its_owner_s_stream,
    a_borrowed_stream_uploads_times_and_tunes,
    textures_are_sampled_as_asked,
    a_volume_of_integers,
);

type Stream = Arc<CudaStream>;

fn lent_memory_is_ordered_with_its_owner_s_stream(stream: &Stream) -> Outcome {
    const SLOW: i64 = 20_000_000;
    let ours = stream.context().new_stream()?;
    let handle = result::stream::create(StreamKind::NonBlocking)?;
    let mut found = [0f32; 32];
    // SAFETY: the memory has 32 floats, and only the lent value uses it while that lives. The stream
    // and the memory are freed last.
    unsafe {
        let theirs = borrow_stream(0, handle.cast())?;
        let address = result::malloc_sync(size_of_val(&found))?;
        basic::fill_slowly(&theirs, Launch::new(1, 32), Ptr::from_address(address), 5.0, SLOW)?;

        let mut lent =
            borrow_memory::<f32>(&theirs, with_exposed_provenance(address as usize), 32)?;
        let mut copy = ours.alloc_zeros::<f32>(32)?;
        cpp::saxpy::checked(&ours, 1.0, &lent, &mut copy, 32)?;
        assert_has(cpp::twice::checked(&ours, &mut lent, 33).unwrap_err(), &["has 32 elements"]);
        basic::copy_slowly(&ours, Launch::new(1, 32), &lent, &mut copy, SLOW)?;
        cpp::saxpy::checked(&ours, 2.0, &copy, &mut lent, 32)?;
        drop(lent);

        result::memcpy_dtoh_async(&mut found, address, handle)?;
        result::stream::synchronize(handle)?;
        result::free_sync(address)?;
        drop(theirs);
        result::stream::destroy(handle)?;
    }
    assert_eq!(found, [15.0; 32]);
    Ok(())
}

fn a_borrowed_stream_uploads_times_and_tunes(stream: &Stream) -> Outcome {
    let owner = stream.context().new_stream()?;
    // SAFETY: `owner` outlives it.
    let borrowed = unsafe { borrow_stream(0, owner.cu_stream().cast()) }?;
    // Launchers take a plain reference too.
    let plain: &CudaStream = &borrowed;
    let (x, mut y) = (upload(&borrowed, &[1f32; 4096])?, upload(plain, &[0f32; 4096])?);
    let add = |len: i32, y: &mut _| cpp::saxpy::checked(plain, 1.0, &x, y, len);
    let best = Tuner::new("add", &[]).flush_l2(true).choose(plain, 0, &[4097, 64], &y, add)?;
    add(best, &mut y)?;
    assert_eq!(download(plain, &y)?, [&[1.0; 64][..], &[0.0; 4032]].concat());
    assert!(!Timer::new().time(plain, || add(best, &mut y))?.median.is_zero());
    Ok(())
}

fn sampled<T: Texel>(
    stream: &Stream,
    texels: [T; 6],
    sampling: Sampling,
    places: &[(f32, f32)],
) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    let texture = Texture::new(stream, &upload(stream, &texels)?, [3, 2], sampling)?;
    let places = upload(stream, &Vec::from_iter(places.iter().map(|&(x, y)| Float2 { x, y })))?;
    let mut found = stream.alloc_zeros(places.len())?;
    // SAFETY: there is a thread for each place, and the texture lives until they have ended.
    unsafe {
        cpp::sample(
            stream,
            Launch::new(1, places.len() as u32),
            texture.object(),
            &places,
            &mut found,
        )
    }?;
    drop(texture);
    Ok(download(stream, &found)?)
}

fn textures_are_sampled_as_asked(stream: &Stream) -> Outcome {
    let (texels, plain) = ([1f32, 2.0, 3.0, 5.0, 6.0, 7.0], Sampling::new());
    let places = [(2.5, 0.5), (0.5, 1.5), (9.0, 9.0), (1.0, 1.0)];
    assert_eq!(sampled(stream, texels, plain, &places)?, [3.0, 5.0, 7.0, 6.0]);
    assert_eq!(
        sampled(stream, texels, plain.linear(true).edge(Edge::Zero), &places)?,
        [3.0, 5.0, 0.0, 3.5]
    );
    let (unit, beyond) = (plain.unit_coordinates(true), [(1.1, 0.25)]);
    assert_eq!(sampled(stream, texels, unit.edge(Edge::Wrap), &beyond)?, [1.0]);
    assert_eq!(sampled(stream, texels, unit.edge(Edge::Mirror), &beyond)?, [3.0]);
    let bytes = [0u8, 0, 255, 0, 0, 0];
    assert_eq!(sampled(stream, bytes, plain.unit_values(true), &places[..2])?, [1.0, 0.0]);

    assert_has(
        sampled(stream, bytes, plain.linear(true), &places).unwrap_err(),
        &["`unit_values`"],
    );
    assert_has(
        sampled(stream, texels, plain.edge(Edge::Wrap), &places).unwrap_err(),
        &["`unit_coordinates`"],
    );
    let short = Texture::new(stream, &upload(stream, &texels)?, [4, 2], plain);
    assert_has(short.unwrap_err(), &["6 texels", "[4, 2]"]);
    Ok(())
}

fn a_volume_of_integers(stream: &Stream) -> Outcome {
    let texels = upload(stream, &Vec::from_iter((0..2 * 3 * 4).map(|i| [i, 100 + i])))?;
    let texture = Texture::new::<[u32; 2], _, 3>(stream, &texels, [2, 3, 4], Sampling::new())?;
    let mut found = upload(stream, &[UInt2::default()])?;
    // SAFETY: one thread writes one element, and the texture outlives the download.
    unsafe {
        cpp::sample_volume(stream, one_thread(), texture.object(), 1.5, 2.5, 2.5, &mut found)
    }?;
    assert_eq!(download(stream, &found)?, [UInt2 { x: 17, y: 117 }]);
    Ok(())
}
