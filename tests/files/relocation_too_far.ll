; RUN: -filetype=obj
; RUN: -filetype=asm
target triple = "bpfel"

@"llvm.big:0:40000$0:1" = external global i64, !llvm.preserve.access.index !3

define i64 @f(ptr %base) !dbg !2 {
  %offset = load i64, ptr @"llvm.big:0:40000$0:1"
  %field = getelementptr i8, ptr %base, i64 %offset
  %value = load i64, ptr %field
  ret i64 %value
}

!3 = !DICompositeType(tag: DW_TAG_structure_type, name: "big", size: 320064)

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/nowhere")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 3, spFlags: DISPFlagDefinition, unit: !0)
