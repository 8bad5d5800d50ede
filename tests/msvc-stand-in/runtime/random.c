/* bcryptprimitives.dll, which Rust's library imports and Wine 8 lacks. */
unsigned char SystemFunction036(void* buffer, unsigned long length);

__declspec(dllexport) int ProcessPrng(void* buffer, unsigned long long length) {
    return SystemFunction036(buffer, length);
}
