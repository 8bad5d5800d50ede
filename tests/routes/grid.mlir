module attributes {gpu.container_module} {
  gpu.module @grid {
    // Sets `out[i, j]` to `a * sin(x[i]) + j`, with a thread for each row.
    gpu.func @outer(%x: memref<?xf32>, %out: memref<?x?xf32, strided<[?, ?], offset: ?>>, %a: f32, %columns: index) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %i = gpu.global_id x
      %rows = memref.dim %x, %zero : memref<?xf32>
      %inside = arith.cmpi ult, %i, %rows : index
      scf.if %inside {
        %value = memref.load %x[%i] : memref<?xf32>
        %sine = math.sin %value : f32
        %scaled = arith.mulf %a, %sine : f32
        scf.for %j = %zero to %columns step %one {
          %whole = arith.index_cast %j : index to i32
          %real = arith.sitofp %whole : i32 to f32
          %sum = arith.addf %scaled, %real : f32
          memref.store %sum, %out[%i, %j] : memref<?x?xf32, strided<[?, ?], offset: ?>>
        }
      }
      gpu.return
    }
  }
}
