; A frame over the limit is blamed on its function, and lists the variables in it.
; RUN: -filetype=null
target triple = "bpfel"

declare void @g(ptr, ptr, ptr)

define void @f() !dbg !2 {
  %declared = alloca [400 x i8]
  %assigned = alloca [200 x i8]
  %nameless = alloca i64
    #dbg_declare(ptr %declared, !3, !DIExpression(), !5)
    #dbg_assign(i1 poison, !4, !DIExpression(), !6, ptr %assigned, !DIExpression(), !5)
  call void @g(ptr %declared, ptr %assigned, ptr %nameless), !dbg !5
  ret void, !dbg !5
}

!3 = !DILocalVariable(name: "path", scope: !2, file: !1, line: 4)
!4 = !DILocalVariable(name: "name", scope: !2, file: !1, line: 5)
!5 = !DILocation(line: 6, scope: !2)
!6 = distinct !DIAssignID()

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/nowhere")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 3, spFlags: DISPFlagDefinition, unit: !0)
