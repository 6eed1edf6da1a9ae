; y[i] = a * x[i] + y[i], with one thread for each element.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @saxpy(i32 %n, float %a, ptr noalias readonly %x, ptr noalias %y) {
entry:
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %size
  %i = add i32 %first, %thread
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %work, label %done

work:
  %index = zext i32 %i to i64
  %x.address = getelementptr inbounds float, ptr %x, i64 %index
  %y.address = getelementptr inbounds float, ptr %y, i64 %index
  %x.value = load float, ptr %x.address
  %y.value = load float, ptr %y.address
  %product = fmul contract float %a, %x.value
  %sum = fadd contract float %product, %y.value
  store float %sum, ptr %y.address
  br label %done

done:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
