memref.global "private" @first : memref<1xf32> = dense<0.0>

func.func private @axpy(%a: f32, %x: f32, %y: f32) -> f32 {
  %product = arith.mulf %a, %x : f32
  %sum = arith.addf %product, %y : f32
  return %sum : f32
}

// Two steps, each on the GPU.
func.func @steps(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %half = arith.constant 0.5 : f32
  %negated = arith.negf %a : f32
  // Sets `y` to `a * x + y`, and remembers the first result.
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %start = arith.muli %bx, %sx : index
    %i = arith.addi %start, %tx : index
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      // The body uses its values in another order than the function has them.
      %old = memref.load %y[%i] : memref<?xf32>
      %value = memref.load %x[%i] : memref<?xf32>
      %new = func.call @axpy(%a, %value, %old) : (f32, f32, f32) -> f32
      memref.store %new, %y[%i] : memref<?xf32>
      %is_first = arith.cmpi eq, %i, %c0 : index
      scf.if %is_first {
        %first = memref.get_global @first : memref<1xf32>
        memref.store %new, %first[%c0] : memref<1xf32>
      }
    }
    gpu.terminator
  }
  %done = gpu.launch async blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %first = memref.get_global @first : memref<1xf32>
    %remembered = memref.load %first[%c0] : memref<1xf32>
    %offset = arith.mulf %remembered, %negated : f32
    %old = memref.load %y[%tx] : memref<?xf32>
    %new = func.call @axpy(%half, %old, %offset) : (f32, f32, f32) -> f32
    memref.store %new, %y[%tx] : memref<?xf32>
    gpu.terminator
  }
  gpu.wait [%done]
  return
}
