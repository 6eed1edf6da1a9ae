; Two global list nodes point at each other. Even threads read the first node, odd threads the
; second; each follows one link.
; Right result: out[0] = 22 and out[1] = 11.
; run: @follow<<<2>>>(-> [i32 22, 11])

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

%Node = type { ptr addrspace(1), i32 }

@first = addrspace(1) global %Node { ptr addrspace(1) @second, i32 11 }
@second = addrspace(1) global %Node { ptr addrspace(1) @first, i32 22 }

define ptx_kernel void @follow(ptr addrspace(1) %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %tid to i64
  %odd = trunc i32 %tid to i1
  %node = select i1 %odd, ptr addrspace(1) @second, ptr addrspace(1) @first
  %next = load ptr addrspace(1), ptr addrspace(1) %node
  %field = getelementptr inbounds %Node, ptr addrspace(1) %next, i32 0, i32 1
  %r = load i32, ptr addrspace(1) %field
  %out.addr = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 %r, ptr addrspace(1) %out.addr
  ret void
}
