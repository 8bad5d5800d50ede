; Checks of a thread's stack, which grows downwards. All threads have the same addresses for theirs.

@stack_floor = internal addrspace(3) global i64 undef, align 8
@stack_kernel = internal addrspace(3) global i64 undef, align 8

declare void @__gpu_report_overflow(ptr)

; The variable has so many bytes, which gpu-runtime adds to the stack.
define void @__gpu_stack.begin(ptr addrspace(1) %variable, i64 %size, ptr %kernel) alwaysinline {
  %known = call i64 @stack_end(ptr addrspace(1) %variable, i64 %size)
  store atomic i64 %known, ptr addrspace(3) @stack_floor syncscope("block") monotonic, align 8
  %name = ptrtoint ptr %kernel to i64
  store atomic i64 %name, ptr addrspace(3) @stack_kernel syncscope("block") monotonic, align 8
  ret void
}

; Turns the checks off, for a kernel that reaches a checked call only while it reports a panic.
define void @__gpu_stack.unlimited() alwaysinline {
  store atomic i64 -4611686018427387904, ptr addrspace(3) @stack_floor syncscope("block") monotonic, align 8
  ret void
}

define void @__gpu_stack.check(i64 %bytes) alwaysinline {
  %pointer = call i64 @stack_pointer()
  %floor = load atomic i64, ptr addrspace(3) @stack_floor syncscope("block") monotonic, align 8
  %room = sub i64 %pointer, %floor
  %fits = icmp sge i64 %room, %bytes
  br i1 %fits, label %done, label %overflow
overflow:
  %name = load atomic i64, ptr addrspace(3) @stack_kernel syncscope("block") monotonic, align 8
  %kernel = inttoptr i64 %name to ptr
  call void @__gpu_report_overflow(ptr %kernel)
  unreachable
done:
  ret void
}
