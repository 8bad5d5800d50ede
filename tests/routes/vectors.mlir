#shared = #gpu.address_space<workgroup>

gpu.module @vectors {
  // Sets `product` to `a` times the transpose of `b`, and `sums` to the sum of each of its rows.
  gpu.func @multiply(%a: memref<4x4xf32>, %b: memref<4x4xf32>, %product: memref<4x4xf32>, %sums: memref<4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %zero_row = arith.constant dense<0.0> : vector<4xf32>
    %zero_tile = arith.constant dense<0.0> : vector<4x4xf32>
    %left = vector.transfer_read %a[%c0, %c0], %zero : memref<4x4xf32>, vector<4x4xf32>
    %tile = vector.transfer_read %b[%c0, %c0], %zero : memref<4x4xf32>, vector<4x4xf32>
    %right = vector.transpose %tile, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
    %result = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]
    } %left, %right, %zero_tile : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
    vector.transfer_write %result, %product[%c0, %c0] : vector<4x4xf32>, memref<4x4xf32>
    %by_row = vector.multi_reduction <add>, %result, %zero_row [1] : vector<4x4xf32> to vector<4xf32>
    vector.store %by_row, %sums[%c0] : memref<4xf32>, vector<4xf32>
    gpu.return
  }

  // Each of 8 threads reads 4 values, with -1 for those past the end, and hands them to the thread
  // opposite. That one writes the running sums of the first 3.
  gpu.func @mirror(%x: memref<?xf32>, %y: memref<32xf32>) workgroup(%tile: memref<32xf32, #shared>) kernel {
    %c4 = arith.constant 4 : index
    %c28 = arith.constant 28 : index
    %padding = arith.constant -1.0 : f32
    %zero = arith.constant dense<0.0> : vector<f32>
    %thread = gpu.thread_id x
    %own = arith.muli %thread, %c4 : index
    %opposite = arith.subi %c28, %own : index
    %read = vector.transfer_read %x[%own], %padding : memref<?xf32>, vector<4xf32>
    vector.transfer_write %read, %tile[%opposite] : vector<4xf32>, memref<32xf32, #shared>
    gpu.barrier
    %handed = vector.load %tile[%own] : memref<32xf32, #shared>, vector<4xf32>
    %running, %total = vector.scan <add>, %handed, %zero {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    %three = vector.constant_mask [3] : vector<4xi1>
    vector.mask %three { vector.transfer_write %running, %y[%own] {in_bounds = [true]} : vector<4xf32>, memref<32xf32> } : vector<4xi1>
    gpu.return
  }
}
