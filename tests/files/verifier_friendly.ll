; Each of these shapes once gave code that the kernel's verifier rejected.
; RUN: -mcpu=v4 --verify
target triple = "bpfel"

declare void @use(ptr, i64)

; A negation would lose the bounds.
define i32 @all_ones(i32 %x) {
  %set = icmp ne i32 %x, 0
  %mask = sext i1 %set to i32
  ret i32 %mask
}

; After a division, the verifier no longer knows that the upper half is zero.
define i64 @quotient(i32 %x, i32 %y) {
  %q = udiv i32 %x, %y
  %wide = zext i32 %q to i64
  ret i64 %wide
}

; It can bound a product.
define i16 @third(i16 zeroext %x) {
  %q = udiv i16 %x, 3
  ret i16 %q
}

; A pointer can be subtracted from a number only in 32 bits.
define i32 @distance(i64 %number, ptr %p) {
  %address = ptrtoint ptr %p to i64
  %difference = sub i64 %number, %address
  %low = trunc i64 %difference to i32
  ret i32 %low
}

; A slot is tracked only if it is written whole, and an undefined argument keeps what its register holds.
define void @whole_slot() {
  %pair = alloca [2 x i32], align 8
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 1, ptr %pair, align 8
  store i32 0, ptr %second, align 4
  call void @use(ptr %pair, i64 poison)
  ret void
}
