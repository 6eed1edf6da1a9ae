; Recursive and indirect calls, and an argument that is a copy.

; run: @factorial(5) == 120
define i32 @factorial(i3 %n) {
entry:
  %is_last = icmp eq i3 %n, 0
  br i1 %is_last, label %last, label %more
last:
  ret i32 1
more:
  %fewer = sub i3 %n, 1
  %rest = call i32 @factorial(i3 %fewer)
  %wide = zext i3 %n to i32
  %product = mul i32 %rest, %wide
  ret i32 %product
}

define internal signext i8 @negate(i8 signext %x) {
  %negated = sub i8 0, %x
  ret i8 %negated
}

define internal signext i8 @double(i8 signext %x) {
  %doubled = add i8 %x, %x
  ret i8 %doubled
}

@table = internal addrspace(1) global [2 x ptr] [ptr @negate, ptr @double]

; run: @indirect(false, 100) == -100
; run: @indirect(true, 100) == -56
define i32 @indirect(i1 %which, i8 %x) {
  %index = zext i1 %which to i64
  %entry = getelementptr ptr, ptr addrspace(1) @table, i64 %index
  %callee = load ptr, ptr addrspace(1) %entry
  %result = call signext i8 %callee(i8 signext %x)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

define internal i32 @spoil(ptr byval([2 x i32]) align 4 %pair) noinline {
  %first = load i32, ptr %pair
  store volatile i32 0, ptr %pair
  ret i32 %first
}

; run: @by_value([i32 4, 5] -> [4, 5]) == 4
define i32 @by_value(ptr %pair) {
  %first = call i32 @spoil(ptr byval([2 x i32]) align 4 %pair)
  ret i32 %first
}
