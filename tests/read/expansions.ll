; Intrinsics that the reader builds from other operations. The interpreter shares the reader, so the values are stated.

; run: @three_way(-1, 1) == <-1, 1>
; run: @three_way(5, 5) == <0, 0>
define <2 x i8> @three_way(i32 %x, i32 %y) {
  %signed = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
  %unsigned = call i8 @llvm.ucmp.i8.i32(i32 %x, i32 %y)
  %first = insertelement <2 x i8> poison, i8 %signed, i32 0
  %both = insertelement <2 x i8> %first, i8 %unsigned, i32 1
  ret <2 x i8> %both
}

; run: @fixed_product(24, -40) == -60
; run: @fixed_product(127, 127) == 127
; run: @fixed_product(127, -128) == -128
define i8 @fixed_product(i8 %x, i8 %y) {
  %r = call i8 @llvm.smul.fix.sat.i8(i8 %x, i8 %y, i32 4)
  ret i8 %r
}

; run: @fixed_quotient(24, 8) == 48
; run: @fixed_quotient(100, 1) == 255
define i8 @fixed_quotient(i8 %x, i8 %y) {
  %r = call i8 @llvm.udiv.fix.sat.i8(i8 %x, i8 %y, i32 4)
  ret i8 %r
}

; run: @fraction(-2.75) == -0.75
; run: @fraction(0xFF800000) == 0x80000000
define float @fraction(float %x) {
  %both = call { float, float } @llvm.modf.f32(float %x)
  %r = extractvalue { float, float } %both, 0
  ret float %r
}

; run: @nearest(-2.5) == -3
define i64 @nearest(double %x) {
  %r = call i64 @llvm.llround.i64.f64(double %x)
  ret i64 %r
}

; run: @splices(<1, 2, 3, 4>, <5, 6, 7, 8>) == <4, 2, 5, 3, 6, 4, 7, 5>
define <8 x i8> @splices(<4 x i8> %x, <4 x i8> %y) {
  %right = call <4 x i8> @llvm.vector.splice.v4i8(<4 x i8> %x, <4 x i8> %y, i32 -1)
  %left = call <4 x i8> @llvm.vector.splice.left.v4i8(<4 x i8> %x, <4 x i8> %y, i32 1)
  %r = call <8 x i8> @llvm.vector.interleave2.v8i8(<4 x i8> %right, <4 x i8> %left)
  ret <8 x i8> %r
}

; run: @odd_lanes_reversed(<1, 2, 3, 4>) == <1, 2, 4, 2>
define <4 x i8> @odd_lanes_reversed(<4 x i8> %x) {
  %both = call { <2 x i8>, <2 x i8> } @llvm.vector.deinterleave2.v4i8(<4 x i8> %x)
  %odd = extractvalue { <2 x i8>, <2 x i8> } %both, 1
  %reversed = call <2 x i8> @llvm.vector.reverse.v2i8(<2 x i8> %odd)
  %r = call <4 x i8> @llvm.vector.insert.v4i8.v2i8(<4 x i8> %x, <2 x i8> %reversed, i64 2)
  ret <4 x i8> %r
}

; run: @aligned_down(0x123F) == 0x1230
define i64 @aligned_down(i64 %address) {
  %pointer = inttoptr i64 %address to ptr
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %pointer, i64 -16)
  %r = ptrtoint ptr %masked to i64
  ret i64 %r
}

; run: @carryless(0x83, 0x03) == 0x85
define i8 @carryless(i8 %x, i8 %y) {
  %r = call i8 @llvm.clmul.i8(i8 %x, i8 %y)
  ret i8 %r
}

; run: @compressed(<1, 2, 3, 4>, 10) == <2, 4, 9, 9>
; run: @compressed(<1, 2, 3, 4>, 15) == <1, 2, 3, 4>
define <4 x i16> @compressed(<4 x i16> %x, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  %r = call <4 x i16> @llvm.experimental.vector.compress.v4i16(<4 x i16> %x, <4 x i1> %mask, <4 x i16> splat (i16 9))
  ret <4 x i16> %r
}

; run: @leading_empty_lanes(<0, 0, 7, 0>) == 2
; run: @leading_empty_lanes(<0, 0, 0, 0>) == 4
define i32 @leading_empty_lanes(<4 x i8> %x) {
  %r = call i32 @llvm.experimental.cttz.elts.i32.v4i8(<4 x i8> %x, i1 false)
  ret i32 %r
}

; Only the total is fixed, not which lane takes what.
; run: @partial_sums(<100, 200>, <1, 2, 3, 4>) == 310
define i32 @partial_sums(<2 x i32> %start, <4 x i32> %x) {
  %sums = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v4i32(<2 x i32> %start, <4 x i32> %x)
  %r = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %sums)
  ret i32 %r
}
