; A generic pointer uses its object's space wherever every way to it agrees.

@tile = internal addrspace(3) global [4 x i32] undef

; run: @through_a_loop(-> [i32 3])
define ptx_kernel void @through_a_loop(ptr %out) {
  ; check sm: st.shared
  ; check sm: st.global
  ; check-not sm: cvta.shared
entry:
  %first = addrspacecast ptr addrspace(3) @tile to ptr
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %stepped, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %stepped = getelementptr i32, ptr %p, i64 1
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %done
done:
  %last = load i32, ptr %p
  store i32 %last, ptr %out
  ret void
}

; run: @either_space([i32 5] -> [5], false)
; run: @either_space([i32 5] -> [7], true)
define ptx_kernel void @either_space(ptr %global, i1 %is_shared) {
  ; check sm: cvta.shared
  %shared = addrspacecast ptr addrspace(3) @tile to ptr
  store i32 7, ptr %shared
  %p = select i1 %is_shared, ptr %shared, ptr %global
  %x = load i32, ptr %p
  store i32 %x, ptr %global
  ret void
}

; Without its constant, the address lies before the first byte of shared memory.
; run: @index_counts_down([i32 0, 0] -> [7, 0], true, 1)
; run: @index_counts_down([i32 5, 6] -> [5, 6], false, 1)
define ptx_kernel void @index_counts_down(ptr %global, i1 %is_shared, i32 %i) {
  %shared = addrspacecast ptr addrspace(3) @tile to ptr
  store i32 7, ptr %shared
  %p = select i1 %is_shared, ptr %shared, ptr %global
  %back = sub nsw i32 1, %i
  %at = getelementptr inbounds i32, ptr %p, i32 %back
  %x = load i32, ptr %at
  store i32 %x, ptr %global
  ret void
}
