__constant__ int coefficients[3];

__device__ int horner(int x) {
    return (coefficients[0] * x + coefficients[1]) * x + coefficients[2];
}
