; Copies and fills of any length and alignment.

; run: @move([i8 1, 2, 3, 4, 5, 6] -> [1, 1, 2, 3, 4, 6], 1, 0, 4)
; run: @move([i8 1, 2, 3, 4, 5, 6] -> [2, 3, 4, 5, 5, 6], 0, 1, 4)
; run: @move([i8 1, 2] -> [1, 2], 0, 1, 0)
define void @move(ptr %p, i8 %to, i8 %from, i8 %length) {
  %target = getelementptr i8, ptr %p, i8 %to
  %source = getelementptr i8, ptr %p, i8 %from
  call void @llvm.memmove.p0.p0.i8(ptr %target, ptr %source, i8 %length, i1 false)
  ret void
}

; Going backwards, the odd bytes at the end go before the words.
; run: @move_words_up([i8 1, 2, 3, 4, 5, 6, 0 x 4] -> [1, 2, 3, 4, 1, 2, 3, 4, 5, 6], 6)
define void @move_words_up(ptr %p, i8 %length) {
  %target = getelementptr i8, ptr %p, i64 4
  call void @llvm.memmove.p0.p0.i8(ptr align 4 %target, ptr align 4 %p, i8 %length, i1 false)
  ret void
}

; run: @short_copy([i8 0 x 20] -> [7 x 19, 0], [i8 7 x 20])
define void @short_copy(ptr %to, ptr %from) {
  ; check-not sm -O0: bra
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 19, i1 false)
  ret void
}

; run: @fill([i8 0 x 12] -> [9 x 11, 0], 9, 11)
define void @fill(ptr %to, i8 %byte, i8 %length) {
  call void @llvm.memset.p0.i8(ptr align 8 %to, i8 %byte, i8 %length, i1 false)
  ret void
}

; A value too large for registers is copied by a loop, and the two places may overlap.
; run: @whole_array([i32 1, 2 x 299, 3] -> [1, 1, 2 x 299])
define void @whole_array(ptr %from) {
  ; check sm -O0: bra
  %to = getelementptr i32, ptr %from, i64 1
  %all = load [300 x i32], ptr %from
  store [300 x i32] %all, ptr %to
  ret void
}

; The value is the one from before the write.
; run: @whole_array_then_write([i64 5 x 128] -> [0, 5 x 127], -> [i64 5 x 128])
define void @whole_array_then_write(ptr %from, ptr %to) {
  %all = load [128 x i64], ptr %from
  store i64 0, ptr %from
  store [128 x i64] %all, ptr %to
  ret void
}
