; Every helper, so that ptxas sees each of them.

define ptx_kernel void @exponential_float(ptr %out, float %a, float %b) {
  %exp = call float @llvm.exp(float %a)
  %exp2 = call float @llvm.exp2(float %exp)
  %exp10 = call float @llvm.exp10(float %exp2)
  %log = call float @llvm.log(float %exp10)
  %log2 = call float @llvm.log2(float %log)
  %log10 = call float @llvm.log10(float %log2)
  %sinh = call float @llvm.sinh(float %log10)
  %cosh = call float @llvm.cosh(float %sinh)
  %tanh = call float @llvm.tanh(float %cosh)
  %r = call float @llvm.pow(float %tanh, float %b)
  store float %r, ptr %out
  ret void
}

define ptx_kernel void @circular_float(ptr %out, float %a, float %b) {
  %sin = call float @llvm.sin(float %a)
  %cos = call float @llvm.cos(float %sin)
  %tan = call float @llvm.tan(float %cos)
  %asin = call float @llvm.asin(float %tan)
  %acos = call float @llvm.acos(float %asin)
  %atan = call float @llvm.atan(float %acos)
  %r = call float @llvm.atan2(float %atan, float %b)
  store float %r, ptr %out
  ret void
}

define ptx_kernel void @exact_float(ptr %out, float %a, float %b, i32 %c) {
  %rest = frem float %a, %b
  %r = call float @llvm.ldexp(float %rest, i32 %c)
  store float %r, ptr %out
  ret void
}

define ptx_kernel void @exponential_double(ptr %out, double %a, double %b) {
  %exp = call double @llvm.exp(double %a)
  %exp2 = call double @llvm.exp2(double %exp)
  %exp10 = call double @llvm.exp10(double %exp2)
  %log = call double @llvm.log(double %exp10)
  %log2 = call double @llvm.log2(double %log)
  %log10 = call double @llvm.log10(double %log2)
  %sinh = call double @llvm.sinh(double %log10)
  %cosh = call double @llvm.cosh(double %sinh)
  %tanh = call double @llvm.tanh(double %cosh)
  %r = call double @llvm.pow(double %tanh, double %b)
  store double %r, ptr %out
  ret void
}

define ptx_kernel void @circular_double(ptr %out, double %a, double %b) {
  %sin = call double @llvm.sin(double %a)
  %cos = call double @llvm.cos(double %sin)
  %tan = call double @llvm.tan(double %cos)
  %asin = call double @llvm.asin(double %tan)
  %acos = call double @llvm.acos(double %asin)
  %atan = call double @llvm.atan(double %acos)
  %r = call double @llvm.atan2(double %atan, double %b)
  store double %r, ptr %out
  ret void
}

define ptx_kernel void @exact_double(ptr %out, double %a, double %b, i32 %c) {
  %rest = frem double %a, %b
  %r = call double @llvm.ldexp(double %rest, i32 %c)
  store double %r, ptr %out
  ret void
}

define ptx_kernel void @division(ptr %out, i128 %a, i128 %b) {
  %r = sdiv i128 %a, %b
  store i128 %r, ptr %out
  ret void
}

define ptx_kernel void @quad(ptr %out, double %a, i64 %b) {
  %x = fpext double %a to fp128
  %y = sitofp i64 %b to fp128
  %sum = fadd fp128 %x, %y
  %ratio = fdiv fp128 %sum, %y
  %root = call fp128 @llvm.sqrt(fp128 %ratio)
  %whole = call fp128 @llvm.ceil(fp128 %root)
  %r = fptoui fp128 %whole to i128
  store i128 %r, ptr %out
  ret void
}
