; An error names the line of the instruction that causes it.
; RUN: -filetype=null
target triple = "bpfel"

declare void @g(i64, i64, i64, i64, i64, i64)

define void @f(i64 %x) !dbg !2 {
  %y = add i64 %x, 1, !dbg !DILocation(line: 4, scope: !2)
  call void @g(i64 %y, i64 2, i64 3, i64 4, i64 5, i64 6), !dbg !DILocation(line: 5, scope: !2)
  ret void, !dbg !DILocation(line: 6, scope: !2)
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/nowhere")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 3, spFlags: DISPFlagDefinition, unit: !0)
