; A signed dot product of four bytes picked from both words of two 8-byte vectors: x1*y0 + x4*y2 +
; x3*y5 + x6*y7. Turning it into byte permutes and one dot instruction must keep the pairs
; together.
; Right result: x[t] = <1,2,3,4,5,6,7,8> and y[t] = <10,20,-30,40,50,60,70,-80> give out[t] =
; -450.
; run: @dot([i8 1, 2, 3, 4, 5, 6, 7, 8], [i8 10, 20, -30, 40, 50, 60, 70, -80], -> [i32 -450])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @dot(ptr addrspace(1) %x, ptr addrspace(1) %y, ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %a.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %x, i64 %i
  %a = load <8 x i8>, ptr addrspace(1) %a.addr
  %b.addr = getelementptr inbounds <8 x i8>, ptr addrspace(1) %y, i64 %i
  %b = load <8 x i8>, ptr addrspace(1) %b.addr
  %a0 = extractelement <8 x i8> %a, i32 1
  %b0 = extractelement <8 x i8> %b, i32 0
  %wa0 = sext i8 %a0 to i32
  %wb0 = sext i8 %b0 to i32
  %m0 = mul i32 %wa0, %wb0
  %a1 = extractelement <8 x i8> %a, i32 4
  %b1 = extractelement <8 x i8> %b, i32 2
  %wa1 = sext i8 %a1 to i32
  %wb1 = sext i8 %b1 to i32
  %m1 = mul i32 %wa1, %wb1
  %s1 = add i32 %m0, %m1
  %a2 = extractelement <8 x i8> %a, i32 3
  %b2 = extractelement <8 x i8> %b, i32 5
  %wa2 = sext i8 %a2 to i32
  %wb2 = sext i8 %b2 to i32
  %m2 = mul i32 %wa2, %wb2
  %s2 = add i32 %s1, %m2
  %a3 = extractelement <8 x i8> %a, i32 6
  %b3 = extractelement <8 x i8> %b, i32 7
  %wa3 = sext i8 %a3 to i32
  %wb3 = sext i8 %b3 to i32
  %m3 = mul i32 %wa3, %wb3
  %s3 = add i32 %s2, %m3
  %out.addr = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 %s3, ptr addrspace(1) %out.addr
  ret void
}
