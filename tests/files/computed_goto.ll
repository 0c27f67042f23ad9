; The address of a block is loaded from a table in .jumptables, whose entries are offsets in the code. llc's output has
; the same loads, the same gotox and the same tables.
; RUN: -mcpu=v4
; RUN: -mcpu=v4 -filetype=obj | llvm-objdump-22 -r -s -j .text -j .jumptables -
; RUN: -mcpu=v3
target triple = "bpfel"

@targets = private constant [2 x ptr] [ptr blockaddress(@indexed, %one), ptr blockaddress(@indexed, %two)]

define i64 @indexed(i64 %i) {
  %entry = getelementptr ptr, ptr @targets, i64 %i
  %target = load ptr, ptr %entry
  indirectbr ptr %target, [label %one, label %two]
one:
  ret i64 1
two:
  ret i64 2
}

define i64 @chosen(i1 zeroext %first) {
  %target = select i1 %first, ptr blockaddress(@chosen, %one), ptr blockaddress(@chosen, %two)
  indirectbr ptr %target, [label %one, label %two]
one:
  ret i64 1
two:
  ret i64 2
}
