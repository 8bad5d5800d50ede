!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<8x8xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>

gpu.module @hopper {
  llvm.mlir.global internal @barrier() {addr_space = 3 : i32, alignment = 8 : i64} : i64
  memref.global "private" @tile : memref<8x8xf32, 3> {alignment = 128 : i64}
  memref.global "private" @halves : memref<24x16xf16, 3> {alignment = 16 : i64}

  // Reverses 128 values through shared memory, with an mbarrier between the writes and the reads.
  gpu.func @reverse(%values: memref<128xf32>) workgroup(%staged: memref<128xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %c127 = arith.constant 127 : index
    %phase = arith.constant 0 : i32
    %ticks = arith.constant 1000000 : i32
    %threads = arith.constant 128 : i32
    %thread = gpu.thread_id x
    %is_first = arith.cmpi eq, %thread, %c0 : index
    %barrier = llvm.mlir.addressof @barrier : !llvm.ptr<3>
    %anywhere = llvm.addrspacecast %barrier : !llvm.ptr<3> to !llvm.ptr
    nvvm.mbarrier.init %anywhere, %threads, predicate = %is_first : !llvm.ptr, i32, i1
    gpu.barrier
    %own = memref.load %values[%thread] : memref<128xf32>
    memref.store %own, %staged[%thread] : memref<128xf32, 3>
    %state = nvvm.mbarrier.arrive %anywhere : !llvm.ptr -> i64
    nvvm.mbarrier.try_wait.parity %anywhere, %phase, %ticks : !llvm.ptr, i32, i32
    %opposite = arith.subi %c127, %thread : index
    %theirs = memref.load %staged[%opposite] : memref<128xf32, 3>
    memref.store %theirs, %values[%thread] : memref<128xf32>
    gpu.return
  }

  // With one thread, fetches the 8 by 8 tile that starts at row 2 and column 4.
  gpu.func @fetch(%map: !map, %out: memref<8x8xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %bytes = arith.constant 256 : index
    %ticks = arith.constant 1000000 : index
    %phase = arith.constant false
    %zero = arith.constant 0.0 : f32
    %tile = memref.get_global @tile : memref<8x8xf32, 3>
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1 : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %bytes : !barriers
    nvgpu.tma.async.load %map[%c4, %c2], %barriers[%c0] to %tile : !map, !barriers -> memref<8x8xf32, 3>
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %phase, %ticks : !barriers
    %values = vector.transfer_read %tile[%c0, %c0], %zero : memref<8x8xf32, 3>, vector<8x8xf32>
    vector.transfer_write %values, %out[%c0, %c0] : vector<8x8xf32>, memref<8x8xf32>
    gpu.return
  }

  // With one warp, multiplies the first 16 rows by the transpose of the last 8, on the tensor cores.
  gpu.func @multiply(%rows: memref<24x16xf32>, %product: memref<16x8xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c24 = arith.constant 24 : index
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %lane = gpu.thread_id x
    %halves = memref.get_global @halves : memref<24x16xf16, 3>
    %has_row = arith.cmpi ult, %lane, %c24 : index
    scf.if %has_row {
      %row = vector.load %rows[%lane, %c0] : memref<24x16xf32>, vector<16xf32>
      %rounded = arith.truncf %row : vector<16xf32> to vector<16xf16>
      vector.store %rounded, %halves[%lane, %c0] : memref<24x16xf16, 3>, vector<16xf16>
    }
    gpu.barrier
    %a_row = affine.apply affine_map<(l) -> (l mod 16)>(%lane)
    %a_column = affine.apply affine_map<(l) -> (l floordiv 16 * 8)>(%lane)
    %b_row = affine.apply affine_map<(l) -> (16 + l mod 8)>(%lane)
    %b_column = affine.apply affine_map<(l) -> (l floordiv 8 mod 2 * 8)>(%lane)
    %a = nvgpu.ldmatrix %halves[%a_row, %a_column] {transpose = false, numTiles = 4 : i32} : memref<24x16xf16, 3> -> vector<4x2xf16>
    %b = nvgpu.ldmatrix %halves[%b_row, %b_column] {transpose = false, numTiles = 2 : i32} : memref<24x16xf16, 3> -> vector<2x2xf16>
    %d = nvgpu.mma.sync(%a, %b, %zeros) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %upper_row = affine.apply affine_map<(l) -> (l floordiv 4)>(%lane)
    %lower_row = affine.apply affine_map<(l) -> (l floordiv 4 + 8)>(%lane)
    %column = affine.apply affine_map<(l) -> (l mod 4 * 2)>(%lane)
    %upper = vector.extract %d[0] : vector<2xf32> from vector<2x2xf32>
    %lower = vector.extract %d[1] : vector<2xf32> from vector<2x2xf32>
    vector.store %upper, %product[%upper_row, %column] : memref<16x8xf32>, vector<2xf32>
    vector.store %lower, %product[%lower_row, %column] : memref<16x8xf32>, vector<2xf32>
    gpu.return
  }
}
