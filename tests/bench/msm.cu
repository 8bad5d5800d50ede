// sppark is headers alone. This instantiates its multi-scalar multiplication for BLS12-381.
#include <cuda.h>

#include <ff/bls12-381.hpp>

#include <ec/jacobian_t.hpp>
#include <ec/xyzz_t.hpp>

// The header takes these four names as given.
using point_t = jacobian_t<fp_t>;
using bucket_t = xyzz_t<fp_t>;
using affine_t = bucket_t::affine_t;
using scalar_t = fr_t;

#include <msm/pippenger.cuh>

#ifndef __CUDA_ARCH__
extern "C" int multiply_and_sum(point_t* sum, const affine_t* points, const scalar_t* scalars, size_t count) {
    return mult_pippenger<bucket_t>(sum, points, count, scalars, false).code;
}
#endif
