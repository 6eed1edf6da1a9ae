; The PTX version rises to what inline assembly needs: a guarded `bmsk` came in 7.6.
; cpus: sm_80
; check -O0: .version 7.6

define i32 @mask(i32 %width, i1 %applies) {
  %r = call i32 asm "{ mov.b32 $0, 0;\0A@$2 bmsk.clamp.b32 $0, 0, $1; }", "=&r,r,b"(i32 %width, i1 %applies)
  ret i32 %r
}
