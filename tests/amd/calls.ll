; Arguments in registers and on the stack, large results, and values that must outlive a call.
target triple = "amdgcn-amd-amdhsa"

define internal i32 @weigh(<36 x i32> %words, i8 signext %byte, <3 x half> %halves, <4 x i8> %bytes, i64 %wide) noinline {
  %first = extractelement <36 x i32> %words, i32 0
  %last = extractelement <36 x i32> %words, i32 35
  %b = sext i8 %byte to i32
  %half = extractelement <3 x half> %halves, i32 2
  %h = fptosi half %half to i32
  %lane = extractelement <4 x i8> %bytes, i32 3
  %l = zext i8 %lane to i32
  %upper = lshr i64 %wide, 32
  %u = trunc i64 %upper to i32
  %s1 = sub i32 %last, %first
  %s2 = add i32 %s1, %b
  %s3 = add i32 %s2, %h
  %s4 = add i32 %s3, %l
  %s5 = add i32 %s4, %u
  ret i32 %s5
}

; run: @on_the_stack(1000, -3) == 1210
define i32 @on_the_stack(i32 %x, i8 %byte) {
  %words = insertelement <36 x i32> splat (i32 1), i32 %x, i32 35
  %r = call i32 @weigh(<36 x i32> %words, i8 signext %byte, <3 x half> <half 1.0, half 2.0, half 9.0>, <4 x i8> <i8 1, i8 2, i8 3, i8 200>, i64 21474836480)
  ret i32 %r
}

define internal { i8, [40 x i32], i16 } @spread(i32 %x) noinline {
  %narrow = trunc i32 %x to i16
  %a = insertvalue { i8, [40 x i32], i16 } zeroinitializer, i8 7, 0
  %b = insertvalue { i8, [40 x i32], i16 } %a, i32 %x, 1, 39
  %c = insertvalue { i8, [40 x i32], i16 } %b, i16 %narrow, 2
  ret { i8, [40 x i32], i16 } %c
}

; run: @large_result(0x10005) == 0x10011
define i32 @large_result(i32 %x) {
  %all = call { i8, [40 x i32], i16 } @spread(i32 %x)
  %byte = extractvalue { i8, [40 x i32], i16 } %all, 0
  %word = extractvalue { i8, [40 x i32], i16 } %all, 1, 39
  %short = extractvalue { i8, [40 x i32], i16 } %all, 2
  %b = zext i8 %byte to i32
  %s = zext i16 %short to i32
  %some = add i32 %b, %s
  %sum = add i32 %some, %word
  ret i32 %sum
}

define internal i32 @less(i32 %a, i32 %b, i32 inreg %scale) noinline {
  %difference = sub i32 %a, %b
  %scaled = mul i32 %difference, %scale
  ret i32 %scaled
}

; Each argument is needed again after the call, in the other's register.
; run: @outlives(10, 3) == 61
define i32 @outlives(i32 %a, i32 %b) {
  %one = call i32 @less(i32 %b, i32 %a, i32 inreg 1)
  %two = call i32 @less(i32 %a, i32 %b, i32 inreg 2)
  %same = call i32 @less(i32 %a, i32 %a, i32 inreg 5)
  %three = call i32 @less(i32 %two, i32 %b, i32 inreg 4)
  %s1 = add i32 %one, %two
  %s2 = add i32 %s1, %three
  %s3 = add i32 %s2, %same
  %s4 = add i32 %s3, %a
  ret i32 %s4
}

define internal i32 @pick(ptr addrspace(5) byval([5 x i32]) align 4 %table, i32 %index) noinline {
  store i32 9, ptr addrspace(5) %table
  %entry = getelementptr i32, ptr addrspace(5) %table, i32 %index
  %word = load volatile i32, ptr addrspace(5) %entry
  ret i32 %word
}

; run: @by_value(0) == 10
; run: @by_value(3) == 5
define i32 @by_value(i2 %index) {
  %table = alloca [5 x i32], align 4, addrspace(5)
  store [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5], ptr addrspace(5) %table
  %wide = zext i2 %index to i32
  %picked = call i32 @pick(ptr addrspace(5) byval([5 x i32]) align 4 %table, i32 %wide)
  %kept = load volatile i32, ptr addrspace(5) %table
  %sum = add i32 %picked, %kept
  ret i32 %sum
}
