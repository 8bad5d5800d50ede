; gpu-device's operations on NVIDIA's GPUs. The module `device::machine` there says what each does.

define internal i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z) alwaysinline {
  %is_x = icmp eq i32 %axis, 0
  %is_y = icmp eq i32 %axis, 1
  %y_or_z = select i1 %is_y, i32 %y, i32 %z
  %chosen = select i1 %is_x, i32 %x, i32 %y_or_z
  ret i32 %chosen
}

define i32 @__gpu_thread_idx(i32 %axis) alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define i32 @__gpu_block_idx(i32 %axis) alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define i32 @__gpu_block_dim(i32 %axis) alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define i32 @__gpu_grid_dim(i32 %axis) alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %chosen = call i32 @along(i32 %axis, i32 %x, i32 %y, i32 %z)
  ret i32 %chosen
}

define i32 @__gpu_is_nvidia() alwaysinline {
  ret i32 1
}

define i64 @__gpu_opaque(i64 %number) alwaysinline {
  %same = call i64 asm "", "=l,0"(i64 %number) nounwind willreturn memory(none)
  ret i64 %same
}

define float @__gpu_fast_exp2(float %x) alwaysinline {
  %power = call float asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %power
}

@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
declare i32 @__nvvm_reflect(ptr)

define i32 @__gpu_arch.late() alwaysinline {
  %times_ten = call i32 @__nvvm_reflect(ptr @arch)
  %arch = udiv i32 %times_ten, 10
  ret i32 %arch
}

define float @__gpu_fast_tanh.late(float %x) alwaysinline {
  %arch = call i32 @__gpu_arch.late()
  %has_instruction = icmp uge i32 %arch, 75
  br i1 %has_instruction, label %instruction, label %library
instruction:
  %fast = call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %fast
library:
  %exact = call float @__nv_tanhf(float %x)
  ret float %exact
}

declare float @__nv_tanhf(float)

; LLVM numbers each copy of the statement as it prints it. Without `nomerge`, it could join those of two branches first.
define i32 @__gpu_call_site() alwaysinline convergent {
  %site = call i32 asm sideeffect "mov.u32 $0, ${:uid};", "=r,~{memory}"() convergent nomerge nounwind
  ret i32 %site
}

define i32 @__gpu_shared_address(ptr %pointer) alwaysinline {
  %shared = addrspacecast ptr %pointer to ptr addrspace(3)
  %address = ptrtoint ptr addrspace(3) %shared to i32
  ret i32 %address
}

define i32 @__gpu_dynamic_shared_bytes() alwaysinline {
  %bytes = call i32 asm "mov.u32 $0, %dynamic_smem_size;", "=r"() nounwind willreturn memory(none)
  ret i32 %bytes
}

; Unlike `bar.sync`, these barriers are defined where the threads of a warp take different branches.
define void @__gpu_barrier.alone() alwaysinline convergent {
  call void asm sideeffect "barrier.sync 0;", "~{memory}"() convergent nounwind
  ret void
}

define i32 @__gpu_checked_barrier.alone() alwaysinline convergent {
  call void @__gpu_barrier.alone()
  ret i32 1
}

; Returns 1 if no thread arrived at a plain barrier.
define internal i32 @vote(i32 %is_plain) alwaysinline convergent {
  %none = call i32 asm sideeffect
      "{ .reg .pred p; setp.ne.u32 p, $1, 0; barrier.red.or.pred p, 0, p; selp.u32 $0, 0, 1, p; }",
      "=r,r,~{memory}"(i32 %is_plain) convergent nounwind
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

define i32 @__gpu_shuffle(i32 %source, i32 %value, i32 %operand) alwaysinline convergent {
  switch i32 %source, label %lane [i32 1, label %below  i32 2, label %above  i32 3, label %flipped]
lane:
  %of_lane = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %value, i32 %operand, i32 31)
  ret i32 %of_lane
below:
  %of_below = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %value, i32 %operand, i32 0)
  ret i32 %of_below
above:
  %of_above = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %value, i32 %operand, i32 31)
  ret i32 %of_above
flipped:
  %of_flipped = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %value, i32 %operand, i32 31)
  ret i32 %of_flipped
}

define i32 @__gpu_ballot(i32 %condition) alwaysinline convergent {
  %holds = icmp ne i32 %condition, 0
  %lanes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %holds)
  ret i32 %lanes
}

@format = private constant [3 x i8] c"%s\00"
declare i32 @vprintf(ptr, ptr)

define void @__gpu_print(ptr %text, i64 %len) {
  %arguments = alloca ptr
  store ptr %text, ptr %arguments
  %count = call i32 @vprintf(ptr @format, ptr %arguments)
  ret void
}

define void @__gpu_trap() alwaysinline noreturn {
  call void @llvm.trap()
  unreachable
}

@kernel_name = internal addrspace(3) global i64 undef, align 8

define void @__gpu_kernel_name.store(ptr %name) alwaysinline {
  %address = ptrtoint ptr %name to i64
  store atomic i64 %address, ptr addrspace(3) @kernel_name syncscope("block") monotonic, align 8
  ret void
}

define ptr @__gpu_kernel_name.load() alwaysinline {
  %address = load atomic i64, ptr addrspace(3) @kernel_name syncscope("block") monotonic, align 8
  %name = inttoptr i64 %address to ptr
  ret ptr %name
}
