; gpu-device's operations on AMD's GPUs. The module `device::machine` there says what each does.

define internal i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z) alwaysinline {
  %is_x = icmp eq i32 %axis, 0
  %is_y = icmp eq i32 %axis, 1
  %y_or_z = select i1 %is_y, i32 %y, i32 %z
  %chosen = select i1 %is_x, i32 %x, i32 %y_or_z
  ret i32 %chosen
}

define i32 @__gpu_thread_idx(i32 %axis) alwaysinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define i32 @__gpu_block_idx(i32 %axis) alwaysinline {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

; The dispatch packet has the block's sizes from byte 4, the grid's in threads from byte 12, and all
; of the block's shared memory at byte 28.
define i32 @__gpu_block_dim(i32 %axis) alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %sizes = getelementptr i8, ptr addrspace(4) %packet, i32 4
  %field = getelementptr i16, ptr addrspace(4) %sizes, i32 %axis
  %narrow = load i16, ptr addrspace(4) %field
  %size = zext i16 %narrow to i32
  ret i32 %size
}

define i32 @__gpu_grid_dim(i32 %axis) alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %sizes = getelementptr i8, ptr addrspace(4) %packet, i32 12
  %field = getelementptr i32, ptr addrspace(4) %sizes, i32 %axis
  %threads = load i32, ptr addrspace(4) %field
  %block = call i32 @__gpu_block_dim(i32 %axis)
  %blocks = udiv i32 %threads, %block
  ret i32 %blocks
}

define i32 @__gpu_dynamic_shared_bytes() alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %field = getelementptr i8, ptr addrspace(4) %packet, i32 28
  %all = load i32, ptr addrspace(4) %field
  %fixed = call i32 @llvm.amdgcn.groupstaticsize()
  %bytes = sub i32 %all, %fixed
  ret i32 %bytes
}

define i32 @__gpu_is_nvidia() alwaysinline {
  ret i32 0
}

define i64 @__gpu_opaque(i64 %number) alwaysinline {
  ret i64 %number
}

define float @__gpu_fast_exp2(float %x) alwaysinline {
  %power = call float @llvm.amdgcn.exp2.f32(float %x)
  ret float %power
}

; This is 1 - 2 / (e^2x + 1).
define float @__gpu_fast_tanh.late(float %x) alwaysinline {
  %exponent = fmul float %x, 0x4007154760000000
  %power = call float @llvm.amdgcn.exp2.f32(float %exponent)
  %sum = fadd float %power, 1.0
  %reciprocal = call float @llvm.amdgcn.rcp.f32(float %sum)
  %tanh = call float @llvm.fma.f32(float %reciprocal, float -2.0, float 1.0)
  ret float %tanh
}

define void @__gpu_barrier.alone() alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define i32 @__gpu_checked_barrier.alone() alwaysinline convergent {
  call void @__gpu_barrier.alone()
  ret i32 1
}

declare i32 @__ockl_wgred_or_i32(i32) convergent

; Returns 1 if no thread arrived at a plain barrier. The reduction has no barrier in a block of one
; wavefront.
define internal i32 @vote(i32 %is_plain) alwaysinline convergent {
  call void @__gpu_barrier.alone()
  %any = call i32 @__ockl_wgred_or_i32(i32 %is_plain)
  %none = xor i32 %any, 1
  ret i32 %none
}

define void @__gpu_barrier.voting() alwaysinline convergent {
  %none = call i32 @vote(i32 1)
  ret void
}

define i32 @__gpu_checked_barrier.voting() alwaysinline convergent {
  %none = call i32 @vote(i32 0)
  ret i32 %none
}

; The thread's number in its wavefront, which is one warp or two.
define internal i32 @in_wavefront() alwaysinline {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %number = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  ret i32 %number
}

; For each wavefront, the lanes that were at its latest barrier.
@at_barrier = internal addrspace(3) global [32 x i64] undef, align 8

define internal ptr addrspace(3) @own_lanes_at_barrier() alwaysinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %width = call i32 @__gpu_block_dim(i32 0)
  %height = call i32 @__gpu_block_dim(i32 1)
  %earlier_rows = mul i32 %z, %height
  %row = add i32 %earlier_rows, %y
  %start = mul i32 %row, %width
  %thread = add i32 %start, %x
  %number = call i32 @in_wavefront()
  %first = sub i32 %thread, %number
  %index = lshr i32 %first, 5
  %place = getelementptr i64, ptr addrspace(3) @at_barrier, i32 %index
  ret ptr addrspace(3) %place
}

define void @__gpu_keeps_step.begin() alwaysinline {
  %place = call ptr addrspace(3) @own_lanes_at_barrier()
  store atomic i64 -1, ptr addrspace(3) %place syncscope("wavefront") monotonic, align 8
  ret void
}

; The empty statements keep the optimiser from merging the checks of two branches.
define i32 @__gpu_keeps_step.late() alwaysinline convergent {
  call void asm sideeffect "", "~{memory}"() convergent nomerge
  %place = call ptr addrspace(3) @own_lanes_at_barrier()
  %before = load atomic i64, ptr addrspace(3) %place syncscope("wavefront") monotonic, align 8
  %present = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  store atomic i64 %present, ptr addrspace(3) %place syncscope("wavefront") monotonic, align 8
  call void asm sideeffect "", "~{memory}"() convergent nomerge
  %either = or i64 %before, %present
  %is_no_new_lane = icmp eq i64 %either, %before
  %answer = zext i1 %is_no_new_lane to i32
  ret i32 %answer
}

define i32 @__gpu_shuffle(i32 %source, i32 %value, i32 %operand) alwaysinline convergent {
  %number = call i32 @in_wavefront()
  %lane = and i32 %number, 31
  %first = and i32 %number, 32
  %below = sub i32 %lane, %operand
  %above = add i32 %lane, %operand
  %flipped = xor i32 %lane, %operand
  %axis = sub i32 %source, 1
  %relative = call i32 @along(i32 %axis, i32 %below, i32 %above, i32 %flipped)
  %is_absolute = icmp eq i32 %source, 0
  %wanted = select i1 %is_absolute, i32 %operand, i32 %relative
  %exists = icmp ult i32 %wanted, 32
  %read = select i1 %exists, i32 %wanted, i32 %lane
  %thread = or i32 %first, %read
  %address = shl i32 %thread, 2
  %result = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %result
}

define i32 @__gpu_ballot(i32 %condition) alwaysinline convergent {
  %holds = icmp ne i32 %condition, 0
  %all = call i64 @llvm.amdgcn.ballot.i64(i1 %holds)
  %number = call i32 @in_wavefront()
  %first = and i32 %number, 32
  %shift = zext i32 %first to i64
  %own = lshr i64 %all, %shift
  %lanes = trunc i64 %own to i32
  ret i32 %lanes
}

@format = private constant [3 x i8] c"%s\00"
declare i64 @__ockl_printf_begin(i64)
declare i64 @__ockl_printf_append_string_n(i64, ptr, i64, i32)

define void @__gpu_print(ptr %text, i64 %len) {
  %begun = call i64 @__ockl_printf_begin(i64 0)
  %formatted = call i64 @__ockl_printf_append_string_n(i64 %begun, ptr @format, i64 3, i32 0)
  %ended = call i64 @__ockl_printf_append_string_n(i64 %formatted, ptr %text, i64 %len, i32 1)
  ret void
}

; HIP answers a trap by ending the process. So the wavefront only ends, and the host finds the panic's record.
define void @__gpu_trap() alwaysinline noreturn convergent {
  call void @llvm.amdgcn.endpgm()
  unreachable
}

@kernel_name = internal addrspace(3) global i64 undef, align 8

define void @__gpu_kernel_name.store(ptr %name) alwaysinline {
  %address = ptrtoint ptr %name to i64
  store atomic i64 %address, ptr addrspace(3) @kernel_name syncscope("workgroup") monotonic, align 8
  ret void
}

define ptr @__gpu_kernel_name.load() alwaysinline {
  %address = load atomic i64, ptr addrspace(3) @kernel_name syncscope("workgroup") monotonic, align 8
  %name = inttoptr i64 %address to ptr
  ret ptr %name
}
