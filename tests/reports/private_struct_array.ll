; A private array of four two-float structs, read at a run-time index. Eight registers hold it; no
; scratch memory is needed.
; Right result: sides[t] = 3.0 gives out[t] = 0.0, 0.0, 3.0, 3.0 for t mod 4 = 0, 1, 2, 3.
; run: @corner_height<<<4>>>([float 3.0 x 4], -> [float 0.0, 0.0, 3.0, 3.0])

target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()

%Point = type { float, float }

define amdgpu_kernel void @corner_height(ptr addrspace(1) %sides, ptr addrspace(1) %out) {
  %corners = alloca [4 x %Point], align 4, addrspace(5)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %i = zext i32 %tid to i64
  %s.addr = getelementptr inbounds float, ptr addrspace(1) %sides, i64 %i
  %s = load float, ptr addrspace(1) %s.addr
  %x0 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 0, i32 0
  %y0 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 0, i32 1
  store float 0.0, ptr addrspace(5) %x0
  store float 0.0, ptr addrspace(5) %y0
  %x1 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 1, i32 0
  %y1 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 1, i32 1
  store float %s, ptr addrspace(5) %x1
  store float 0.0, ptr addrspace(5) %y1
  %x2 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 2, i32 0
  %y2 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 2, i32 1
  store float %s, ptr addrspace(5) %x2
  store float %s, ptr addrspace(5) %y2
  %x3 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 3, i32 0
  %y3 = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 3, i32 1
  store float 0.0, ptr addrspace(5) %x3
  store float %s, ptr addrspace(5) %y3
  %k = and i32 %tid, 3
  %y = getelementptr inbounds %Point, ptr addrspace(5) %corners, i32 %k, i32 1
  %r = load float, ptr addrspace(5) %y
  %out.addr = getelementptr inbounds float, ptr addrspace(1) %out, i64 %i
  store float %r, ptr addrspace(1) %out.addr
  ret void
}
