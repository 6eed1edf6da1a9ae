; With so few SGPRs, the callee's address is in a register that each call overwrites, and is needed again after it.

define i32 @step(i32 %x) noinline {
  %tripled = mul i32 %x, 3
  %next = add i32 %tripled, 1
  ret i32 %next
}

; run: @thrice(2) == 67
define i32 @thrice(i32 %x) "amdgpu-num-sgpr"="32" {
  %once = call i32 @step(i32 %x)
  %twice = call i32 @step(i32 %once)
  %thrice = call i32 @step(i32 %twice)
  ret i32 %thrice
}
