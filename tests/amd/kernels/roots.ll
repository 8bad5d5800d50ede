target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()
declare float @__ocml_sqrt_f32(float)

; Each thread of one block takes a square root.
define amdgpu_kernel void @roots(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %x, i32 %i
  %value = load float, ptr addrspace(1) %from
  %root = call float @__ocml_sqrt_f32(float %value)
  %to = getelementptr float, ptr addrspace(1) %y, i32 %i
  store float %root, ptr addrspace(1) %to
  ret void
}
