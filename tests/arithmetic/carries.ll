; A carry that the source finds by comparing comes from the addition itself.

; run: @two_words(-1, 5, 1) == <0, 6>
; run: @two_words(-2, 5, 1) == <-1, 5>
define <2 x i32> @two_words(i32 %low, i32 %high, i32 %step) {
  ; check-not sm: setp
  %sum = add i32 %low, %step
  %wrapped = icmp ugt i32 %low, %sum
  %carry = zext i1 %wrapped to i32
  %top = add i32 %carry, %high
  %half = insertelement <2 x i32> poison, i32 %sum, i32 0
  %both = insertelement <2 x i32> %half, i32 %top, i32 1
  ret <2 x i32> %both
}

; The upper word is not ready when the lower is added.
; run: @upper_word_comes_later(-1, 2) == 4
define i64 @upper_word_comes_later(i64 %x, i64 %y) {
  %sum = add i64 %x, %y
  %high = mul i64 %sum, 3
  %wrapped = icmp ult i64 %sum, %y
  %carry = zext i1 %wrapped to i64
  %top = add i64 %high, %carry
  ret i64 %top
}

; This comparison also holds when nothing is added, so it is no carry.
; run: @not_a_carry(0, 9, 5) == 6
define i32 @not_a_carry(i32 %x, i32 %y, i32 %high) {
  %sum = add i32 %x, %y
  %wrapped = icmp ule i32 %sum, %y
  %carry = zext i1 %wrapped to i32
  %top = add i32 %high, %carry
  ret i32 %top
}
