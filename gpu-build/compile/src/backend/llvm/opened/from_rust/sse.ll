; The instructions of SSE and SSE2 that vector libraries use, and for which LLVM has intrinsics of the host's.

; If either is a NaN, or both are zero, these give the second.
define <4 x float> @__gpu_replace.sse.min.ps(<4 x float> %a, <4 x float> %b) {
  %is_first = fcmp olt <4 x float> %a, %b
  %least = select <4 x i1> %is_first, <4 x float> %a, <4 x float> %b
  ret <4 x float> %least
}

define <4 x float> @__gpu_replace.sse.max.ps(<4 x float> %a, <4 x float> %b) {
  %is_first = fcmp ogt <4 x float> %a, %b
  %most = select <4 x i1> %is_first, <4 x float> %a, <4 x float> %b
  ret <4 x float> %most
}

; The low two bits choose a relation, and the third negates it.
define <4 x float> @__gpu_replace.sse.cmp.ps(<4 x float> %a, <4 x float> %b, i8 %code) alwaysinline {
  %equal = fcmp oeq <4 x float> %a, %b
  %less = fcmp olt <4 x float> %a, %b
  %at_most = fcmp ole <4 x float> %a, %b
  %unordered = fcmp uno <4 x float> %a, %b
  %bit0 = trunc i8 %code to i1
  %code1 = lshr i8 %code, 1
  %bit1 = trunc i8 %code1 to i1
  %code2 = lshr i8 %code, 2
  %bit2 = trunc i8 %code2 to i1
  %low = select i1 %bit0, <4 x i1> %less, <4 x i1> %equal
  %high = select i1 %bit0, <4 x i1> %unordered, <4 x i1> %at_most
  %plain = select i1 %bit1, <4 x i1> %high, <4 x i1> %low
  %negated = xor <4 x i1> %plain, splat (i1 true)
  %holds = select i1 %bit2, <4 x i1> %negated, <4 x i1> %plain
  %mask = sext <4 x i1> %holds to <4 x i32>
  %bits = bitcast <4 x i32> %mask to <4 x float>
  ret <4 x float> %bits
}

; A value that is out of range gives the lowest integer.
define <4 x i32> @__gpu_replace.sse2.cvttps2dq(<4 x float> %a) {
  %size = call <4 x float> @llvm.fabs.v4f32(<4 x float> %a)
  %fits = fcmp olt <4 x float> %size, splat (float 2147483648.0)
  %whole = fptosi <4 x float> %a to <4 x i32>
  %result = select <4 x i1> %fits, <4 x i32> %whole, <4 x i32> splat (i32 -2147483648)
  ret <4 x i32> %result
}
