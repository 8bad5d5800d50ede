// Instances that are compiled in parts and assembled in pieces, with both kinds of shared memory.
extern __shared__ int room[];

template <int FACTOR> __global__ void mirror(int* x, int room_len) {
    __shared__ int own[32];
    own[threadIdx.x] = x[threadIdx.x];
    room[room_len - 1 - threadIdx.x] = x[threadIdx.x] * FACTOR;
    __syncthreads();
    x[threadIdx.x] = own[31 - threadIdx.x] + room[room_len - 32 + threadIdx.x];
}

template <int FACTOR> __global__ void mirror_alone(int* x, int room_len) {
    room[threadIdx.x] = room[room_len - 1 - threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = room[31 - threadIdx.x] + room[room_len - 32 + threadIdx.x] * FACTOR;
}
