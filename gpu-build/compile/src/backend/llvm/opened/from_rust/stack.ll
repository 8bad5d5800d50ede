; Checks of a thread's stack, which grows downwards. All threads have the same addresses for theirs.

@stack_floor = internal addrspace(3) global i64 undef, align 8
@stack_kernel = internal addrspace(3) global i64 undef, align 8

declare void @__gpu_report_overflow(ptr)

define internal i64 @stack_pointer() alwaysinline {
  %pointer = call i64 asm sideeffect "stacksave.u64 $0;", "=l"()
  ret i64 %pointer
}

; gpu-runtime puts the bytes that the kernel has beyond its own frame at the variable's start.
define void @__gpu_stack.begin(ptr addrspace(1) %variable, ptr %kernel) alwaysinline {
  %room = load volatile i64, ptr addrspace(1) %variable, align 8
  %pointer = call i64 @stack_pointer()
  %floor = sub i64 %pointer, %room
  %is_told = icmp ne i64 %room, 0
  %known = select i1 %is_told, i64 %floor, i64 -4611686018427387904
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
