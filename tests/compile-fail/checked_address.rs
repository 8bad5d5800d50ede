// A checked launcher takes no address, whose length it cannot know.
include!("../prelude.rs");

fn case(stream: &CudaStream, y: &mut CudaSlice<f32>) {
    kernels::saxpy::checked(stream, 2.0, &Ptr::<f32>::null(), y, 1);
}
