; A lane that is off touches no memory: here it lies beyond the buffer.

; run: @load([i16 1, 2], 3) == <1, 2, 9, 9>
define <4 x i16> @load(ptr %p, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  %x = call <4 x i16> @llvm.masked.load.v4i16.p0(ptr align 2 %p, <4 x i1> %mask, <4 x i16> splat (i16 9))
  ret <4 x i16> %x
}

; run: @store([i32 0, 0, 0] -> [1, 0, 3], 5)
define void @store(ptr %p, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  call void @llvm.masked.store.v4i32.p0(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr align 4 %p, <4 x i1> %mask)
  ret void
}

; run: @expand([i8 1, 2], 10) == <0, 1, 0, 2>
define <4 x i8> @expand(ptr %p, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  %x = call <4 x i8> @llvm.masked.expandload.v4i8(ptr %p, <4 x i1> %mask, <4 x i8> zeroinitializer)
  ret <4 x i8> %x
}

; Where two lanes meet, the later one stays.
; run: @scatter([i32 0, 0] -> [0, 3], <1, 1000, 1, 1000>, 5)
define void @scatter(ptr %p, <4 x i32> %indices, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  %places = getelementptr i32, ptr %p, <4 x i32> %indices
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x ptr> align 4 %places, <4 x i1> %mask)
  ret void
}
