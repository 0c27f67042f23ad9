; Two small objects that live together both fit in the memory of a large one that is dead by then.
; RUN: --verify
target triple = "bpfel"

declare void @use(ptr, ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @nested() {
  %large = alloca [512 x i8], align 8
  %first = alloca i32, align 4
  %second = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr %large)
  call void @use(ptr %large, ptr null)
  call void @llvm.lifetime.end.p0(ptr %large)
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %first, ptr %second)
  call void @llvm.lifetime.end.p0(ptr %second)
  call void @llvm.lifetime.end.p0(ptr %first)
  ret void
}
