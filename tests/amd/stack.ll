; Stack objects that are large, over-aligned, or sized at run time, each lane in its own way.
target triple = "amdgcn-amd-amdhsa"

define internal void @scribble(i32 %x) noinline {
  %own = alloca [8 x i32], addrspace(5)
  store volatile <8 x i32> splat (i32 -1), ptr addrspace(5) %own, align 4
  ret void
}

; run: @dynamic(0, 5) == 5
; run: @dynamic(200, 5) == 5
define i32 @dynamic(i8 %index, i32 %x) {
  %last = zext i8 %index to i32
  %count = add i32 %last, 1
  %top = call ptr addrspace(5) @llvm.stacksave.p5()
  %array = alloca i32, i32 %count, align 64, addrspace(5)
  %entry = getelementptr i32, ptr addrspace(5) %array, i32 %last
  store volatile i32 %x, ptr addrspace(5) %entry
  call void @scribble(i32 %x)
  %kept = load volatile i32, ptr addrspace(5) %entry
  call void @llvm.stackrestore.p5(ptr addrspace(5) %top)
  ret i32 %kept
}

define internal i32 @misalignment() noinline {
  %large = alloca [1500 x i32], addrspace(5)
  %aligned = alloca i32, align 256, addrspace(5)
  %far = getelementptr i32, ptr addrspace(5) %large, i32 1499
  store volatile ptr addrspace(5) %aligned, ptr addrspace(5) %far
  call void @scribble(i32 0)
  %address = load volatile i32, ptr addrspace(5) %far
  %low = and i32 %address, 255
  ret i32 %low
}

; run: @aligned(3) == 3
define i32 @aligned(i32 %x) {
  %low = call i32 @misalignment()
  %sum = add i32 %low, %x
  ret i32 %sum
}
