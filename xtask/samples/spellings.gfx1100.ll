; Code that is easy to print in a way that llvm-mc refuses, or reads differently from lanec's assembler.
target triple = "amdgcn-amd-amdhsa"

@other_name = alias float (half, half), ptr @mixed_with_constant

define float @mixed_with_constant(half %x, half %y) {
  %wide_x = fpext half %x to float
  %wide_y = fpext half %y to float
  %sum = call float @llvm.fma.f32(float %wide_x, float %wide_y, float 1.0)
  ret float %sum
}

@0 = internal addrspace(1) global i32 0

define void @to_numbered_global(i32 %x) {
  store i32 %x, ptr addrspace(1) @0
  ret void
}
