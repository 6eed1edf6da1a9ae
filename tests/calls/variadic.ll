; Further arguments lie one after another, each at its own alignment.

define internal i64 @sum(i32 %first, ...) noinline {
  %list = alloca ptr
  %copy = alloca ptr
  call void @llvm.va_start(ptr %list)
  %word = va_arg ptr %list, i32
  call void @llvm.va_copy(ptr %copy, ptr %list)
  %long = va_arg ptr %copy, i64
  %again = va_arg ptr %list, i64
  call void @llvm.va_end(ptr %copy)
  call void @llvm.va_end(ptr %list)
  %words = add i32 %first, %word
  %wide = zext i32 %words to i64
  %longs = add i64 %long, %again
  %total = add i64 %wide, %longs
  ret i64 %total
}

; run: @caller(20, 0x100000000) == 0x200000015
define i64 @caller(i32 %word, i64 %long) {
  %total = call i64 (i32, ...) @sum(i32 1, i32 %word, i64 %long)
  ret i64 %total
}
