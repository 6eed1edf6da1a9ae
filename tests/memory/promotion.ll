; A stack object that is only loaded and stored lives in registers, whatever types it is reached by.

; run: @across_a_loop(4) == 6
define i32 @across_a_loop(i32 %n) {
  ; check-not sm: .local
entry:
  %total = alloca i32
  store i32 0, ptr %total
  %limit = and i32 %n, 7
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = load i32, ptr %total
  %after = add i32 %before, %i
  store i32 %after, ptr %total
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  %result = load i32, ptr %total
  ret i32 %result
}

; run: @byte_of_a_double(1.0, true) == 0xBFF0000000000000
; run: @byte_of_a_double(1.0, false) == 0x3FF0000000000000
define i64 @byte_of_a_double(double %x, i1 %negates) {
  ; check-not sm: .local
entry:
  %union = alloca double
  store double %x, ptr %union
  br i1 %negates, label %change, label %done
change:
  %top = getelementptr i8, ptr %union, i64 7
  store i8 -65, ptr %top
  br label %done
done:
  %bits = load i64, ptr %union
  ret i64 %bits
}

; run: @copied_whole(-2, 1.5) == -2
define i32 @copied_whole(i16 %x, float %y) {
  ; check-not sm: .local
  %first = alloca { float, i16 }
  %second = alloca { float, i16 }
  %field = getelementptr i8, ptr %first, i64 4
  store float %y, ptr %first
  store i16 %x, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %second, ptr align 4 %first, i64 8, i1 false)
  %copy = getelementptr i8, ptr %second, i64 4
  %short = load i16, ptr %copy
  %wide = sext i16 %short to i32
  ret i32 %wide
}

; run: @address_kept_on_the_stack(9) == 9
define i32 @address_kept_on_the_stack(i32 %x) {
  ; check-not sm: .local
  %object = alloca i32
  %holder = alloca ptr
  store ptr %object, ptr %holder
  %address = load ptr, ptr %holder
  store i32 %x, ptr %address
  %result = load i32, ptr %object
  ret i32 %result
}

define internal void @set(ptr %p, i32 %x) noinline {
  store i32 %x, ptr %p
  ret void
}

; run: @address_escapes(9) == 9
define i32 @address_escapes(i32 %x) {
  ; check sm: .local
  %object = alloca i32
  store i32 1, ptr %object
  call void @set(ptr %object, i32 %x)
  %result = load i32, ptr %object
  ret i32 %result
}

; run: @volatile_stays(9) == 9
define i32 @volatile_stays(i32 %x) {
  ; check sm: st.local
  %object = alloca i32
  store volatile i32 %x, ptr %object
  %result = load volatile i32, ptr %object
  ret i32 %result
}
