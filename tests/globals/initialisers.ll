; Initialisers that hold addresses, and names that an assembler cannot spell.

@"é.numbers" = addrspace(1) global [3 x i16] [i16 1, i16 2, i16 3]
@0 = internal addrspace(1) global ptr addrspace(1) getelementptr (i16, ptr addrspace(1) @"é.numbers", i64 2)
@itself = internal addrspace(1) global { ptr addrspace(1), i32 } { ptr addrspace(1) @itself, i32 7 }
@packed = addrspace(1) global <{ i8, ptr addrspace(1) }> <{ i8 9, ptr addrspace(1) @"é.numbers" }>
@sentinel = addrspace(1) global ptr inttoptr (i32 -1 to ptr)
@middle = internal alias i16, getelementptr (i16, ptr addrspace(1) @"é.numbers", i64 1)

; ptxas has a use of its own for this name.
; check-not sm: .u32 A7[
@A7 = addrspace(1) global i32 0

; These two must not become one name.
@a.b = addrspace(1) global i32 10
@a_$_b = addrspace(1) global i32 1

; run: @into_an_array() == 3
define i16 @into_an_array() {
  %p = load ptr addrspace(1), ptr addrspace(1) @0
  %x = load i16, ptr addrspace(1) %p
  ret i16 %x
}

; run: @round_to_itself() == 7
define i32 @round_to_itself() {
  %p = load ptr addrspace(1), ptr addrspace(1) @itself
  %field = getelementptr i8, ptr addrspace(1) %p, i64 8
  %x = load i32, ptr addrspace(1) %field
  ret i32 %x
}

; run: @at_an_odd_place() == 1
define i16 @at_an_odd_place() {
  %field = getelementptr i8, ptr addrspace(1) @packed, i64 1
  %p = load ptr addrspace(1), ptr addrspace(1) %field, align 1
  %x = load i16, ptr addrspace(1) %p
  ret i16 %x
}

; run: @from_a_narrow_number() == 0xFFFFFFFF
define i64 @from_a_narrow_number() {
  %bits = load i64, ptr addrspace(1) @sentinel
  ret i64 %bits
}

; run: @through_an_alias() == 2
define i16 @through_an_alias() {
  %x = load i16, ptr addrspace(1) @middle
  ret i16 %x
}

; run: @like.names() == 9
define i32 @like.names() {
  %x = load i32, ptr addrspace(1) @a.b
  %y = load i32, ptr addrspace(1) @a_$_b
  %difference = sub i32 %x, %y
  ret i32 %difference
}
