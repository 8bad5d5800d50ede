//! Adds two ops to candle. They run on candle's own stream and tensors, with no `unsafe` and no copy.

use std::ops::Range;

use candle_core::{
    CpuStorage, CudaStorage, CustomOp1, CustomOp2, Device, Error, Layout, Result, Shape, Tensor,
};
use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}

/// Where a tensor's elements are in its storage.
fn elements(layout: &Layout) -> Result<Range<usize>> {
    let (start, end) =
        layout.contiguous_offsets().ok_or_else(|| Error::msg("the tensor must be contiguous"))?;
    Ok(start..end)
}

struct SwiGlu;

impl CustomOp2 for SwiGlu {
    fn name(&self) -> &'static str {
        "swiglu"
    }

    fn cpu_fwd(
        &self,
        gate: &CpuStorage,
        layout: &Layout,
        up: &CpuStorage,
        up_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let gate = &gate.as_slice::<f32>()?[elements(layout)?];
        let up = &up.as_slice::<f32>()?[elements(up_layout)?];
        let out = gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up);
        Ok((CpuStorage::F32(out.collect()), layout.shape().clone()))
    }

    fn cuda_fwd(
        &self,
        gate: &CudaStorage,
        layout: &Layout,
        up: &CudaStorage,
        up_layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        let (device, n) = (gate.device.clone(), layout.shape().elem_count());
        let gate = gate.as_cuda_slice::<f32>()?.slice(elements(layout)?);
        let up = up.as_cuda_slice::<f32>()?.slice(elements(up_layout)?);
        let mut out = device.alloc_zeros::<f32>(n)?;
        kernels::cpp::swiglu::checked(&device.cuda_stream(), &gate, &up, &mut out, n)
            .map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(out, device), layout.shape().clone()))
    }
}

struct Mish;

impl CustomOp1 for Mish {
    fn name(&self) -> &'static str {
        "mish"
    }

    fn cpu_fwd(&self, x: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let y = x.as_slice::<f32>()?[elements(layout)?].iter().copied().map(op_kernels::mish_of);
        Ok((CpuStorage::F32(y.collect()), layout.shape().clone()))
    }

    fn cuda_fwd(&self, x: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        let (device, n) = (x.device.clone(), layout.shape().elem_count());
        let x = x.as_cuda_slice::<f32>()?.slice(elements(layout)?);
        let mut y = device.alloc_zeros::<f32>(n)?;
        kernels::rust::mish(&device.cuda_stream(), Launch::for_len(n), &x, &mut y)
            .map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(y, device), layout.shape().clone()))
    }
}

/// Both ops, between a product and a sum of candle's own.
fn layer(x: &Tensor, weights: &Tensor, has_custom_ops: bool) -> Result<Tensor> {
    let both = x.matmul(weights)?;
    let half = both.dim(0)? / 2;
    let (gate, up) = (both.narrow(0, 0, half)?, both.narrow(0, half, half)?);
    let activated = if has_custom_ops {
        gate.apply_op2_no_bwd(&up, &SwiGlu)?.apply_op1_no_bwd(&Mish)?
    } else {
        let gated = (gate.silu()? * up)?;
        (&gated * (gated.exp()? + 1.0)?.log()?.tanh()?)?
    };
    activated + 1.0
}

fn main() -> Result<()> {
    let x = Tensor::randn(0f32, 1.0, (602, 64), &Device::Cpu)?;
    let weights = Tensor::randn(0f32, 0.1, (64, 333), &Device::Cpu)?;
    let expected = layer(&x, &weights, false)?;
    let gpu = Device::new_cuda(0)?;
    for device in [&Device::Cpu, &gpu] {
        let found = layer(&x.to_device(device)?, &weights.to_device(device)?, true)?;
        let error =
            (found.to_device(&Device::Cpu)? - &expected)?.abs()?.max_all()?.to_scalar::<f32>()?;
        assert!(error < 1e-4, "the largest error is {error}");
        println!(
            "on {:?}, the layer with custom ops matches the CPU, within {error:e}",
            device.location()
        );
    }

    let (gate, short) = (x.to_device(&gpu)?, weights.to_device(&gpu)?);
    let breach = gate.apply_op2_no_bwd(&short, &SwiGlu).expect_err("`up` is too short");
    println!("with tensors of two sizes: {breach}");
    Ok(())
}
