; A broken promise makes one value poison. It must not spoil other values, nor one that is frozen.

; The remainder shares the quotient, whose divisor turns out to be a constant only after promotion.
; run: @remainder_beside_exact_quotient(23) == 2
; run: @remainder_beside_exact_quotient(21) == 3
define i32 @remainder_beside_exact_quotient(i32 %x) {
  %slot = alloca i32
  store i32 7, ptr %slot
  %y = load i32, ptr %slot
  %q = udiv exact i32 %x, %y
  %r = urem i32 %x, %y
  %divides = icmp eq i32 %r, 0
  %result = select i1 %divides, i32 %q, i32 %r
  ret i32 %result
}

; Whatever the frozen value is, its masked bits are below 4.
define i32 @frozen_beyond_its_range(i32 %a, i32 %b) {
  ; check sm -O0: and.b32
  %x = call range(i32 0, 4) i32 @llvm.umin.i32(i32 %a, i32 %b)
  %frozen = freeze i32 %x
  %low = and i32 %frozen, 3
  ret i32 %low
}

; The sum wraps. Only its twin promises not to, so the constant must stay inside the extension.
; run: @index_beside_nsw_twin([i8 7], 0x7FFFFFFF, 0x80000000) == 7
define i8 @index_beside_nsw_twin(ptr %p, i32 %i, i64 %bias) {
  %promised = add nsw i32 %i, 1
  %wrapping = add i32 %i, 1
  %base = getelementptr i8, ptr %p, i64 %bias
  %at = getelementptr i8, ptr %base, i32 %wrapping
  %x = load i8, ptr %at
  ret i8 %x
}

; run: @frozen_undef_is_one_value() == 0
define i32 @frozen_undef_is_one_value() {
  %x = freeze i32 undef
  %none = sub i32 %x, %x
  ret i32 %none
}
