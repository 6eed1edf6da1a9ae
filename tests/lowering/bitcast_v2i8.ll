; Bit casts between a pair of bytes and a 16-bit scalar. Lane 0 is the low byte.
; Right result: the values given with each function, and no stack memory anywhere.
; check-not sm -O0: .local

; <0x1234, 0x5678> gives 0x7834.
; run: @pack_low_bytes(<i16 0x1234, i16 0x5678>) == 0x7834
define i16 @pack_low_bytes(<2 x i16> %pair) {
  ; check-once sm: prmt.b32
  ; check-not sm: and.
  ; check-not sm: cvt.
  %bytes = trunc <2 x i16> %pair to <2 x i8>
  %packed = bitcast <2 x i8> %bytes to i16
  ret i16 %packed
}

; 0xAB12 gives <0x0012, 0x00AB>.
; run: @unpack_bytes(0xAB12) == <0x0012, 0x00AB>
define <2 x i16> @unpack_bytes(i16 %packed) {
  ; check-once sm: prmt.b32
  ; check-not sm: and.
  %bytes = bitcast i16 %packed to <2 x i8>
  %pair = zext <2 x i8> %bytes to <2 x i16>
  ret <2 x i16> %pair
}

; <0x00, 0x3C> gives 1.0.
; run: @bytes_to_half(<0x00, 0x3C>) == 1.0
define half @bytes_to_half(<2 x i8> %bytes) {
  %r = bitcast <2 x i8> %bytes to half
  ret half %r
}

; 1.0 gives <0x00, 0x3C>.
; run: @half_to_bytes(1.0) == <0x00, 0x3C>
define <2 x i8> @half_to_bytes(half %x) {
  %r = bitcast half %x to <2 x i8>
  ret <2 x i8> %r
}
