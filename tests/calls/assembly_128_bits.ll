; A `q` operand is one register of 128 bits, which came in PTX 8.3.
; cpus: sm_80
; check -O0: .version 8.3
; check -O0: mov.b128 %q0, %q1;

define i128 @copy(i128 %x) {
  %r = call i128 asm "mov.b128 $0, $1;", "=q,q"(i128 %x)
  ret i128 %r
}
