static __global__ void fill_row(int* row, int value) {
    row[threadIdx.x] = value;
}

// Each thread launches a grid for one row of a triangle, whose row i holds i + 1 copies of i.
__global__ void triangle(int* cells) {
    int i = threadIdx.x;
    fill_row<<<1, i + 1>>>(cells + i * (i + 1) / 2, i);
}
