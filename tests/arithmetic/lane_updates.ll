; An insert may reuse its operand's pieces, but not while anything still reads the old lanes.

; run: @running_sum(<1, 2, 3>) == <1, 3, 6>
define <3 x i32> @running_sum(<3 x i32> %x) {
  %first = extractelement <3 x i32> %x, i32 0
  %second = extractelement <3 x i32> %x, i32 1
  %two = add i32 %first, %second
  %y = insertelement <3 x i32> %x, i32 %two, i32 1
  %so_far = extractelement <3 x i32> %y, i32 1
  %third = extractelement <3 x i32> %y, i32 2
  %three = add i32 %so_far, %third
  %z = insertelement <3 x i32> %y, i32 %three, i32 2
  ret <3 x i32> %z
}

; run: @swap(<1, 2>, 7) == <2, 7>
define <2 x i32> @swap(<2 x i32> %x, i32 %new) {
  %y = insertelement <2 x i32> %x, i32 %new, i32 0
  %first = extractelement <2 x i32> %y, i32 0
  %second = extractelement <2 x i32> %y, i32 1
  %half = insertelement <2 x i32> %y, i32 %second, i32 0
  %both = insertelement <2 x i32> %half, i32 %first, i32 1
  ret <2 x i32> %both
}

; run: @old_lane_read_later(<1, 2>, 7) == <0, 7>
define <2 x i32> @old_lane_read_later(<2 x i32> %x, i32 %new) {
  %y = insertelement <2 x i32> %x, i32 %new, i32 0
  %cleared = insertelement <2 x i32> %y, i32 0, i32 0
  %old = extractelement <2 x i32> %y, i32 0
  %both = insertelement <2 x i32> %cleared, i32 %old, i32 1
  ret <2 x i32> %both
}
