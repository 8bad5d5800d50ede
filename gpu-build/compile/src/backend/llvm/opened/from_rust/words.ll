; Wide loads and stores. The optimiser would take an integer or a struct apart, merge the parts with those
; of the unaligned branch, and keep the lower alignment. It leaves a vector whole, if that is frozen.

define void @__gpu_load_word(ptr %from, ptr %to, i64 %bytes) alwaysinline {
  switch i64 %bytes, label %one [i64 8, label %two  i64 16, label %four]
one:
  %loaded1 = load <1 x i32>, ptr %from, align 4
  %word1 = freeze <1 x i32> %loaded1
  store <1 x i32> %word1, ptr %to, align 1
  ret void
two:
  %loaded2 = load <2 x i32>, ptr %from, align 8
  %word2 = freeze <2 x i32> %loaded2
  store <2 x i32> %word2, ptr %to, align 1
  ret void
four:
  %loaded4 = load <4 x i32>, ptr %from, align 16
  %word4 = freeze <4 x i32> %loaded4
  store <4 x i32> %word4, ptr %to, align 1
  ret void
}

define void @__gpu_store_word(ptr %from, ptr %to, i64 %bytes) alwaysinline {
  switch i64 %bytes, label %one [i64 8, label %two  i64 16, label %four]
one:
  %word1 = load <1 x i32>, ptr %from, align 1
  store <1 x i32> %word1, ptr %to, align 4
  ret void
two:
  %word2 = load <2 x i32>, ptr %from, align 1
  store <2 x i32> %word2, ptr %to, align 8
  ret void
four:
  %word4 = load <4 x i32>, ptr %from, align 1
  store <4 x i32> %word4, ptr %to, align 16
  ret void
}
