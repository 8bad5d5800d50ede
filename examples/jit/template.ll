target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare double @__nv_FUNCTION(double)

define void @map(double* %values) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr double, double* %values, i32 %i
  %x = load double, double* %at
  %y = call double @__nv_FUNCTION(double %x)
  store double %y, double* %at
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (double*)* @map, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
