; Each constructor and destructor is listed under a name that ends in its priority, for the loader to sort.
; check -O0: _101[1] = {start};
; check -O0: _65535[1] = {stop};
; check -O0: .weak .global .align 8 .u32 __init_array_start[2];
; check -O0: .weak .entry nvptx$device$init() .maxntid 1
; check -O0: .weak .entry nvptx$device$fini() .maxntid 1
target triple = "nvptx64-nvidia-cuda"

@state = global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr @state }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @stop, ptr null }]

define internal void @start() {
  store i32 1, ptr @state
  ret void
}

define internal void @stop() {
  store i32 0, ptr @state
  ret void
}
