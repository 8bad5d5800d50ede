; Written for LLVM 7, so that libNVVM reads it too.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@scale = addrspace(4) externally_initialized global float 1.0

declare i32 @thread_index()
declare float @__nv_sinf(float)
declare float @__nv_sqrtf(float)

; For each x, writes its scaled sine, its square root and its half.
define void @apply(float* %x, float* %y, i32 %n) {
  %i = call i32 @thread_index()
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %work, label %done
work:
  %from = getelementptr float, float* %x, i32 %i
  %value = load float, float* %from
  %scale = load float, float addrspace(4)* @scale
  %sine = call float @__nv_sinf(float %value)
  %scaled = fmul float %sine, %scale
  %root = call float @__nv_sqrtf(float %value)
  %half = fmul float %value, 0.5
  %first = mul i32 %i, 3
  %to0 = getelementptr float, float* %y, i32 %first
  %to1 = getelementptr float, float* %to0, i32 1
  %to2 = getelementptr float, float* %to0, i32 2
  store float %scaled, float* %to0
  store float %root, float* %to1
  store float %half, float* %to2
  br label %done
done:
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*, float*, i32)* @apply, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
