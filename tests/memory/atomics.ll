; Atomic operations that have no instruction are compare-and-swap loops, which leave the rest of their word alone.

; run: @byte_sums<<<64>>>([i8 9, 250, 9, 9] -> [9, 58, 9, 9])
define ptx_kernel void @byte_sums(ptr addrspace(1) %word) {
  %byte = getelementptr i8, ptr addrspace(1) %word, i64 1
  %old = atomicrmw add ptr addrspace(1) %byte, i8 1 monotonic
  ret void
}

; run: @short_minimum([i16 -9, 3] -> [-9, -4], -4) == 3
define i16 @short_minimum(ptr addrspace(1) %word, i16 %x) {
  %short = getelementptr i16, ptr addrspace(1) %word, i64 1
  %old = atomicrmw min ptr addrspace(1) %short, i16 %x acq_rel
  ret i16 %old
}

; run: @byte_exchange([i8 1, 2, 3, 4] -> [1, 2, 7, 4], 3) == true
; run: @byte_exchange([i8 1, 2, 3, 4] -> [1, 2, 3, 4], 4) == false
define i1 @byte_exchange(ptr addrspace(1) %word, i8 %expected) {
  %byte = getelementptr i8, ptr addrspace(1) %word, i64 2
  %outcome = cmpxchg ptr addrspace(1) %byte, i8 %expected, i8 7 release monotonic
  %swapped = extractvalue { i8, i1 } %outcome, 1
  ret i1 %swapped
}

; run: @nand([i64 12] -> [-9], 10) == 12
define i64 @nand(ptr addrspace(1) %p, i64 %x) {
  %old = atomicrmw nand ptr addrspace(1) %p, i64 %x monotonic
  ret i64 %old
}

; run: @count_down([i64 0] -> [5], 5) == 0
; run: @count_down([i64 9] -> [5], 5) == 9
; run: @count_down([i64 5] -> [4], 5) == 5
define i64 @count_down(ptr addrspace(1) %p, i64 %x) {
  %old = atomicrmw udec_wrap ptr addrspace(1) %p, i64 %x monotonic
  ret i64 %old
}

; The loop compares bits, so it ends on a NaN too.
; run: @float_maximum([float nan] -> [2.0], 2.0)
define void @float_maximum(ptr addrspace(1) %p, float %x) {
  %old = atomicrmw fmax ptr addrspace(1) %p, float %x monotonic
  ret void
}

; run: @subtract([i32 7] -> [4], 3) == 7
define i32 @subtract(ptr addrspace(1) %p, i32 %x) {
  ; check sm_80 -O0: atom.acquire.sys.global.add.u32
  ; check-not sm: .cas
  %old = atomicrmw sub ptr addrspace(1) %p, i32 %x acquire
  ret i32 %old
}
