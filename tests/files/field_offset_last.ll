; The offset of an array within a structure is folded into the store, and takes no register in the loop.
; RUN: --verify
target triple = "bpfel"

define ptr @clear(ptr %record, i64 %count) {
entry:
  %array = getelementptr i8, ptr %record, i64 40
  br label %loop

loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr i8, ptr %array, i64 %index
  store volatile i8 0, ptr %element
  %next = add i64 %index, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop

exit:
  ret ptr %record
}
