; Atomic instructions do not reach a thread's own stack, so a generic pointer that may point there is tested first.

define internal i64 @add(ptr %p, i64 %x) noinline {
  %old = atomicrmw add ptr %p, i64 %x monotonic
  ret i64 %old
}

; run: @through_a_call([i64 10] -> [15], 5) == 17
define i64 @through_a_call(ptr %global, i64 %x) {
  %own = alloca i64
  store i64 2, ptr %own
  %ignored = call i64 @add(ptr %own, i64 %x)
  %old = call i64 @add(ptr %global, i64 %x)
  %now = load i64, ptr %own
  %sum = add i64 %old, %now
  ret i64 %sum
}

; The test goes again once the address is seen to be the object's, and so does the object.
; run: @found_by_promotion(3) == 3
; run: @found_by_promotion(4) == 4
define i8 @found_by_promotion(i8 %x) {
  ; check-not sm: atom
  ; check-not sm: .local
  %object = alloca i8
  %holder = alloca ptr
  store i8 1, ptr %object
  store ptr %object, ptr %holder
  %p = load ptr, ptr %holder
  %outcome = cmpxchg ptr %p, i8 1, i8 %x seq_cst seq_cst
  %now = load i8, ptr %object
  ret i8 %now
}

; A kernel with no stack objects can have no such pointer.
define ptx_kernel void @no_stack(ptr %table) {
  ; check-not sm -O0: isspacep
  %p = load ptr, ptr %table
  %old = atomicrmw add ptr %p, i32 1 monotonic
  ret void
}
