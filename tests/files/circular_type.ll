; RUN: -filetype=obj
target triple = "bpfel"

@v = global i32 0, !dbg !DIGlobalVariableExpression(var: !DIGlobalVariable(name: "v", type: !3))

!3 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3)

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/nowhere")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 3, spFlags: DISPFlagDefinition, unit: !0)
