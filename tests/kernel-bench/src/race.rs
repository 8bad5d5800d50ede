//! Times a kernel and its twin in turns, once both have given the same result.

use std::sync::Arc;

use gpu_runtime::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits};
use gpu_runtime::{Error, download, upload};

const ROUNDS: usize = 15;
const LAUNCHES: usize = 5;
const COMPARED: usize = 1 << 20;
/// The size of the device copy that speeds are compared with.
pub const BYTES: usize = 256 << 20;

pub type Stream = Arc<CudaStream>;
/// A launch that writes to this buffer.
pub type Work<'a, T> = &'a dyn Fn(&mut CudaSlice<T>) -> Result<(), Error>;

/// One row of a table.
pub struct Race<'a> {
    pub stream: &'a Stream,
    pub name: &'a str,
    /// The length of the output.
    pub len: usize,
    /// How many bytes the kernel reads and writes, if its speed is that of the memory.
    pub bytes: Option<usize>,
}

impl Race<'_> {
    /// Compares the ends of the outputs.
    pub fn run<T: Copy + DeviceRepr + ValidAsZeroBits + Into<f64>>(
        &self,
        rust: Work<T>,
        twin: Work<T>,
    ) -> Result<(), Error> {
        let end = |output: &CudaSlice<T>| {
            download(self.stream, &output.slice(self.len.saturating_sub(COMPARED)..))
        };
        let outputs = [self.stream.alloc_zeros(self.len)?, self.stream.alloc_zeros(self.len)?];
        self.compare_and_time(rust, twin, outputs, |output| {
            Ok(end(output)?.into_iter().map(Into::into).collect())
        })
    }

    /// Compares the numbers that `comparable` makes of each whole output.
    pub fn run_with<T: Copy + Default>(
        &self,
        rust: Work<T>,
        twin: Work<T>,
        comparable: impl Fn(Vec<T>) -> Vec<f64>,
    ) -> Result<(), Error> {
        let zeros = vec![T::default(); self.len];
        let outputs = [upload(self.stream, &zeros)?, upload(self.stream, &zeros)?];
        self.compare_and_time(rust, twin, outputs, |output| {
            download(self.stream, output).map(&comparable)
        })
    }

    fn compare_and_time<T>(
        &self,
        rust: Work<T>,
        twin: Work<T>,
        mut outputs: [CudaSlice<T>; 2],
        read: impl Fn(&CudaSlice<T>) -> Result<Vec<f64>, Error>,
    ) -> Result<(), Error> {
        rust(&mut outputs[0])?;
        twin(&mut outputs[1])?;
        let (ours, theirs) = (read(&outputs[0])?, read(&outputs[1])?);
        let scale = theirs.iter().map(|value| value.abs()).sum::<f64>() / theirs.len() as f64;
        let differs = ours
            .iter()
            .zip(&theirs)
            .position(|(a, b)| a.is_nan() || (a - b).abs() > 0.01 * b.abs() + 0.001 * scale);
        assert!(
            scale > 0.0 && differs.is_none(),
            "{} differs from its twin at {differs:?}",
            self.name
        );

        let (from, mut to) =
            (self.stream.alloc_zeros::<u8>(BYTES)?, self.stream.alloc_zeros(BYTES)?);
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            times[0].push(self.time(|| rust(&mut outputs[0]))?);
            times[1].push(self.time(|| twin(&mut outputs[0]))?);
            times[2].push(self.time(|| Ok(self.stream.memcpy_dtod(&from, &mut to)?))?);
        }
        let [rust, twin, copy] =
            times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1);
        let share = self.bytes.map(|bytes| {
            format!("{:.0}%", 100.0 * (bytes as f32 / rust) / (2.0 * BYTES as f32 / copy))
        });
        println!(
            "| {} | {rust:.0} | {twin:.0} | {:.2} | {} |",
            self.name,
            rust / twin,
            share.unwrap_or_default()
        );
        Ok(())
    }

    /// The microseconds of one launch. An earlier one keeps the GPU busy while the timed ones are queued.
    fn time(&self, mut launch: impl FnMut() -> Result<(), Error>) -> Result<f32, Error> {
        launch()?;
        let start = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        (0..LAUNCHES).try_for_each(|_| launch())?;
        Ok(start.elapsed_ms(&self.stream.record_event(Some(CU_EVENT_DEFAULT))?)? * 1000.0
            / LAUNCHES as f32)
    }
}
