; Neighbouring accesses become one only if it cannot fault and neither is volatile, on any path that shares them.
; RUN: -mtriple=thumbv7m-none-eabi | grep -E "^[a-z]|^.(ldr|str)"

define void @aligned(ptr %p, i32 %a, i32 %b) {
  %q = getelementptr i8, ptr %p, i32 4
  store i32 %a, ptr %p, align 4
  store i32 %b, ptr %q, align 4
  ret void
}

define void @second_volatile(ptr %p, i32 %a, i32 %b) {
  %q = getelementptr i8, ptr %p, i32 4
  store i32 %a, ptr %p, align 4
  store volatile i32 %b, ptr %q, align 4
  ret void
}

define void @unaligned_on_one_path(ptr %p, i32 %a, i32 %b, i1 zeroext %c) optsize {
  %q = getelementptr i8, ptr %p, i32 4
  br i1 %c, label %first, label %second, !prof !0
first:
  call void asm sideeffect "nop", ""()
  store i32 %a, ptr %p, align 4
  store i32 %b, ptr %q, align 4
  ret void
second:
  call void asm sideeffect "yield", ""()
  store i32 %a, ptr %p, align 1
  store i32 %b, ptr %q, align 1
  ret void
}

!0 = !{!"branch_weights", i32 9, i32 1}
