; Neighbouring accesses become one, unless something between them may touch the same bytes or orders memory.

; run: @swap_pair([i32 1, 2] -> [2, 1])
define ptx_kernel void @swap_pair(ptr addrspace(1) %p) {
  ; check-once sm: ld.global
  ; check-once sm: st.global
  %q = getelementptr i32, ptr addrspace(1) %p, i64 1
  %x = load i32, ptr addrspace(1) %p, align 8
  %y = load i32, ptr addrspace(1) %q
  store i32 %x, ptr addrspace(1) %q
  store i32 %y, ptr addrspace(1) %p, align 8
  ret void
}

; run: @signed_and_unsigned_bytes([i8 -1, -1], -> [i32 254])
define ptx_kernel void @signed_and_unsigned_bytes(ptr addrspace(1) %p, ptr addrspace(1) %out) {
  ; check-once sm: ld.global
  %q = getelementptr i8, ptr addrspace(1) %p, i64 1
  %x = load i8, ptr addrspace(1) %p, align 2
  %y = load i8, ptr addrspace(1) %q
  %signed = sext i8 %x to i32
  %unsigned = zext i8 %y to i32
  %sum = add i32 %signed, %unsigned
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

; run: @not_aligned([i32 0, 0] -> [1, 2])
define ptx_kernel void @not_aligned(ptr addrspace(1) %p) {
  ; check-not sm: .v2
  %q = getelementptr i32, ptr addrspace(1) %p, i64 1
  store i32 1, ptr addrspace(1) %p, align 4
  store i32 2, ptr addrspace(1) %q, align 4
  ret void
}

; With i = 1 the store changes what the second load reads.
; run: @load_after_store([i32 1, 2, 0] -> [1, 9, 10], 1)
define ptx_kernel void @load_after_store(ptr addrspace(1) %p, i64 %i) {
  %second = getelementptr i32, ptr addrspace(1) %p, i64 1
  %third = getelementptr i32, ptr addrspace(1) %p, i64 2
  %any = getelementptr i32, ptr addrspace(1) %p, i64 %i
  %x = load i32, ptr addrspace(1) %p, align 8
  store i32 9, ptr addrspace(1) %any
  %y = load i32, ptr addrspace(1) %second
  %sum = add i32 %x, %y
  store i32 %sum, ptr addrspace(1) %third
  ret void
}

; With i = 0 the load reads what the first store wrote.
; run: @store_before_load([i32 0, 0] -> [5, 5], 0)
define ptx_kernel void @store_before_load(ptr addrspace(1) %p, i64 %i) {
  %second = getelementptr i32, ptr addrspace(1) %p, i64 1
  %any = getelementptr i32, ptr addrspace(1) %p, i64 %i
  store i32 5, ptr addrspace(1) %p, align 8
  %x = load i32, ptr addrspace(1) %any
  store i32 %x, ptr addrspace(1) %second
  ret void
}

; run: @interleaved_but_apart([i32 1, 2], -> [i32 1, 2])
define ptx_kernel void @interleaved_but_apart(ptr addrspace(1) noalias readonly %from, ptr addrspace(1) noalias %to) {
  ; check sm: ld.global.nc.v2
  ; check sm: st.global.v2
  %from1 = getelementptr i32, ptr addrspace(1) %from, i64 1
  %to1 = getelementptr i32, ptr addrspace(1) %to, i64 1
  %x = load i32, ptr addrspace(1) %from, align 8
  store i32 %x, ptr addrspace(1) %to, align 8
  %y = load i32, ptr addrspace(1) %from1
  store i32 %y, ptr addrspace(1) %to1
  ret void
}

; run: @fenced_or_volatile([i32 0 x 4] -> [1, 2, 3, 4])
define ptx_kernel void @fenced_or_volatile(ptr addrspace(1) %p) {
  ; check-not sm: .v2
  ; check-not sm: .v4
  %second = getelementptr i32, ptr addrspace(1) %p, i64 1
  %third = getelementptr i32, ptr addrspace(1) %p, i64 2
  %fourth = getelementptr i32, ptr addrspace(1) %p, i64 3
  store i32 1, ptr addrspace(1) %p, align 16
  fence release
  store i32 2, ptr addrspace(1) %second
  store volatile i32 3, ptr addrspace(1) %third, align 8
  store volatile i32 4, ptr addrspace(1) %fourth
  ret void
}
