; Loops that index a stack array are unrolled, nest by nest, and the array then lives in registers.
; check-not sm: .local
; check-not sm: bra

; run: @table_sum(3) == 1764
define i32 @table_sum(i32 %scale) {
entry:
  %table = alloca [48 x i32], addrspace(5)
  br label %row
row:
  %i = phi i32 [ 0, %entry ], [ %i.next, %row.end ]
  %i.next = add i32 %i, 1
  %more.rows = icmp ult i32 %i, 6
  br i1 %more.rows, label %column, label %sum
column:
  %j = phi i32 [ 0, %row ], [ %j.next, %cell ]
  %more.columns = icmp slt i32 %j, 8
  br i1 %more.columns, label %cell, label %row.end
cell:
  %at = getelementptr [8 x i32], ptr addrspace(5) %table, i32 %i, i32 %j
  %j.next = add i32 %j, 1
  %product = mul i32 %i.next, %j
  %scaled = mul i32 %product, %scale
  store i32 %scaled, ptr addrspace(5) %at
  br label %column
row.end:
  br label %row
sum:
  %k = phi i32 [ 47, %row ], [ %k.next, %sum ]
  %total = phi i32 [ 0, %row ], [ %total.next, %sum ]
  %from = getelementptr i32, ptr addrspace(5) %table, i32 %k
  %term = load i32, ptr addrspace(5) %from
  %total.next = add i32 %total, %term
  %k.next = add i32 %k, -1
  %done = icmp eq i32 %k, 0
  br i1 %done, label %end, label %sum
end:
  ret i32 %total.next
}

; A counter that halves is followed round by round.
; run: @halving(1) == 31
define i32 @halving(i32 %x) {
entry:
  br label %test
test:
  %step = phi i32 [ 16, %entry ], [ %half, %body ]
  %total = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp sgt i32 %step, 0
  br i1 %more, label %body, label %end
body:
  %term = mul i32 %step, %x
  %next = add i32 %total, %term
  %half = ashr i32 %step, 1
  br label %test
end:
  ret i32 %total
}
