; What `stack.ll` needs of NVIDIA's GPUs.

define internal i64 @stack_pointer() alwaysinline {
  %pointer = call i64 asm sideeffect "stacksave.u64 $0;", "=l"()
  ret i64 %pointer
}

; gpu-runtime puts the bytes that the kernel has beyond its own frame at the variable's start.
define internal i64 @stack_end(ptr addrspace(1) %variable, i64 %size) alwaysinline {
  %room = load volatile i64, ptr addrspace(1) %variable, align 8
  %pointer = call i64 @stack_pointer()
  %floor = sub i64 %pointer, %room
  %is_told = icmp ne i64 %room, 0
  %known = select i1 %is_told, i64 %floor, i64 -4611686018427387904
  ret i64 %known
}
