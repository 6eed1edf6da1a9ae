; Arithmetic on pairs of $T: a high part, and a small correction that carries the precision on.
; The exact errors of sums and products are Knuth's and Dekker's.

; A product that is rounded even where the options let any product fuse with a sum.
define $T @product($T %a, $T %b) alwaysinline {
  %product = call $T @llvm.fma($T %a, $T %b, $T -0.0)
  ret $T %product
}

define $T @product_error($T %a, $T %b, $T %product) alwaysinline {
  %minus = fneg $T %product
  %error = call $T @llvm.fma($T %a, $T %b, $T %minus)
  ret $T %error
}

; For an a that is zero or the larger.
define $T @ordered_sum_error($T %a, $T %b, $T %sum) alwaysinline {
  %taken = fsub $T %a, %sum
  %error = fadd $T %taken, %b
  ret $T %error
}

define $T @sum_error($T %a, $T %b, $T %sum) alwaysinline {
  %b.part = fsub $T %sum, %a
  %a.part = fsub $T %sum, %b.part
  %a.error = fsub $T %a, %a.part
  %b.error = fsub $T %b, %b.part
  %error = fadd $T %a.error, %b.error
  ret $T %error
}

; The correction of the product of two pairs, given the product of their high parts.
define $T @product_correction($T %a, $T %a.low, $T %b, $T %b.low, $T %product) alwaysinline {
  %error = call $T @product_error($T %a, $T %b, $T %product)
  %partial = call $T @llvm.fma($T %a, $T %b.low, $T %error)
  %low = call $T @llvm.fma($T %a.low, $T %b, $T %partial)
  ret $T %low
}

; What is left of one pair after taking q times another.
define $T @residue($T %n, $T %n.low, $T %d, $T %d.low, $T %q) alwaysinline {
  %minus = fneg $T %q
  %high = call $T @llvm.fma($T %minus, $T %d, $T %n)
  %low = call $T @llvm.fma($T %minus, $T %d.low, $T %n.low)
  %residue = fadd $T %high, %low
  ret $T %residue
}

; The quotient of two sums, rounded once.
define $T @quotient($T %n.first, $T %n.second, $T %d.first, $T %d.second) alwaysinline {
  %n = fadd $T %n.first, %n.second
  %n.low = call $T @sum_error($T %n.first, $T %n.second, $T %n)
  %d = fadd $T %d.first, %d.second
  %d.low = call $T @sum_error($T %d.first, $T %d.second, $T %d)
  %inverse = fdiv arcp afn $T 1.0, %d
  %q = call $T @product($T %n, $T %inverse)
  %residue = call $T @residue($T %n, $T %n.low, $T %d, $T %d.low, $T %q)
  %quotient = call $T @llvm.fma($T %residue, $T %inverse, $T %q)
  ret $T %quotient
}

define $T @negated_if($T %x, i1 %condition) alwaysinline {
  %minus = fneg $T %x
  %result = select i1 %condition, $T %minus, $T %x
  ret $T %result
}

define i1 @has_sign($T %x) alwaysinline {
  %bits = bitcast $T %x to $I
  %sign = icmp slt $I %bits, 0
  ret i1 %sign
}
