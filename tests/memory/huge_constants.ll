; Storing a huge constant costs no code for each of its elements.

define void @zeros(ptr %p) {
  ; check-once sm -O0: st.
  store [100000000000 x i8] zeroinitializer, ptr %p
  ret void
}

define void @nothing(ptr %p) {
  ; check-not sm -O0: st.
  store [100000000000 x i8] poison, ptr %p
  ret void
}
