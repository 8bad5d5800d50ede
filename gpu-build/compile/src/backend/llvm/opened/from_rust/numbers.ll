; Operations on numbers that stable Rust cannot write. A `half` or a `bfloat` is passed as its bits.

define i16 @__gpu_replace.f32_to_f16(float %x) {
  %half = fptrunc float %x to half
  %bits = bitcast half %half to i16
  ret i16 %bits
}

define float @__gpu_replace.f16_to_f32(i16 %bits) {
  %half = bitcast i16 %bits to half
  %x = fpext half %half to float
  ret float %x
}

define i16 @__gpu_replace.f32_to_bf16(float %x) {
  %half = fptrunc float %x to bfloat
  %bits = bitcast bfloat %half to i16
  ret i16 %bits
}

; The optimiser joins a shift with the one that takes the number out of a word, which it does not do for `fpext`.
define float @__gpu_replace.bf16_to_f32(i16 %bits) {
  %low = zext i16 %bits to i32
  %high = shl i32 %low, 16
  %x = bitcast i32 %high to float
  ret float %x
}

define i16 @__gpu_replace.add_bf16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %result = fadd bfloat %x, %y
  %bits = bitcast bfloat %result to i16
  ret i16 %bits
}

define i16 @__gpu_replace.subtract_bf16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %result = fsub bfloat %x, %y
  %bits = bitcast bfloat %result to i16
  ret i16 %bits
}

define i16 @__gpu_replace.multiply_bf16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to bfloat
  %y = bitcast i16 %b to bfloat
  %result = fmul bfloat %x, %y
  %bits = bitcast bfloat %result to i16
  ret i16 %bits
}

define float @__gpu_replace.sqrt_f32(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  ret float %root
}

define float @__gpu_replace.fma_f32(float %x, float %y, float %z) {
  %result = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %result
}

define i16 @__gpu_replace.f64_to_f16(double %x) {
  %half = fptrunc double %x to half
  %bits = bitcast half %half to i16
  ret i16 %bits
}

define double @__gpu_replace.f16_to_f64(i16 %bits) {
  %half = bitcast i16 %bits to half
  %x = fpext half %half to double
  ret double %x
}

define double @__gpu_replace.sqrt_f64(double %x) {
  %root = call double @llvm.sqrt.f64(double %x)
  ret double %root
}

define double @__gpu_replace.fma_f64(double %x, double %y, double %z) {
  %result = call double @llvm.fma.f64(double %x, double %y, double %z)
  ret double %result
}

define i16 @__gpu_replace.add_f16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to half
  %y = bitcast i16 %b to half
  %result = fadd half %x, %y
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @__gpu_replace.subtract_f16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to half
  %y = bitcast i16 %b to half
  %result = fsub half %x, %y
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @__gpu_replace.multiply_f16(i16 %a, i16 %b) {
  %x = bitcast i16 %a to half
  %y = bitcast i16 %b to half
  %result = fmul half %x, %y
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @__gpu_replace.divide_f16(i16 %a, i16 %b) {
  %x = call float @__gpu_replace.f16_to_f32(i16 %a)
  %y = call float @__gpu_replace.f16_to_f32(i16 %b)
  %result = fdiv float %x, %y
  %bits = call i16 @__gpu_replace.f32_to_f16(float %result)
  ret i16 %bits
}
