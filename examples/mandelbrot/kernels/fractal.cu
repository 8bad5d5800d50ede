struct View {
    uint2 pixels;
    double2 corner;
    double step;
    unsigned max_iterations;
};

__constant__ uchar4 palette[64];

// Colours each pixel by how soon its point escapes, and those that never do black.
__global__ void render(View view, uchar4* image) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= view.pixels.x || y >= view.pixels.y) return;
    double2 c = {view.corner.x + x * view.step, view.corner.y + y * view.step}, z = {0, 0};
    unsigned count = 0;
    for (; count < view.max_iterations && z.x * z.x + z.y * z.y <= 4; ++count) {
        z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
    }
    image[y * view.pixels.x + x] = count < view.max_iterations ? palette[count % 64] : uchar4{0, 0, 0, 255};
}
