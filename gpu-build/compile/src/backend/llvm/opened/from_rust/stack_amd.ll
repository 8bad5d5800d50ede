; What `stack.ll` needs of AMD's GPUs. Their stack grows upwards from zero, so its addresses are negated.

; Its own frame starts where the caller's ends. `llvm.stacksave` gives a scaled address on some chips.
define internal i64 @stack_pointer() noinline {
  %pointer = alloca i32, addrspace(5)
  %offset = ptrtoint ptr addrspace(5) %pointer to i64
  %negated = sub i64 0, %offset
  ret i64 %negated
}

; The dispatch packet has the stack's size at byte 24. HIP gives at most 16 KiB. If it gave less than that and less
; than gpu-runtime asked for, LLVM has found a bound for the stack, and nothing needs a check.
define internal i64 @stack_end(ptr addrspace(1) %variable, i64 %size) alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %field = getelementptr i8, ptr addrspace(4) %packet, i32 24
  %narrow = load i32, ptr addrspace(4) %field
  %given = zext i32 %narrow to i64
  %floor = sub i64 0, %given
  %expected = call i64 @llvm.umin.i64(i64 %size, i64 16384)
  %is_open = icmp uge i64 %given, %expected
  %known = select i1 %is_open, i64 %floor, i64 -4611686018427387904
  ret i64 %known
}
