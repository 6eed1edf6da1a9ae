; A double is rounded to the nearest integer and converted to i64. The rounded value needs no
; further truncation.
; Right result: 2.5 gives 2, and -5000000000.75 gives -5000000001.
; run: @nearest<<<2>>>([double 2.5, -5000000000.75], -> [i64 2, -5000000001])
; check sm: cvt.rni.s64.f64
; check-not sm: cvt.rzi

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare double @llvm.rint.f64(double)

define ptx_kernel void @nearest(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %x.addr = getelementptr inbounds double, ptr addrspace(1) %in, i64 %i
  %x = load double, ptr addrspace(1) %x.addr
  %whole = call double @llvm.rint.f64(double %x)
  %r = fptosi double %whole to i64
  %out.addr = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %i
  store i64 %r, ptr addrspace(1) %out.addr
  ret void
}
