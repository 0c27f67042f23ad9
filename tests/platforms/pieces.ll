; What must hold when the linker moves each definition by itself: aliases, distances, and private definitions that
; follow a weak one.

@array = global [3 x i32] [i32 10, i32 20, i32 30]
@third = alias i32, getelementptr (i32, ptr @array, i32 2)
@weak = weak global i32 1
@private = private global i32 6
@"a name; with # odd, characters" = global i32 5
@distance = internal global i32 sub (i32 ptrtoint (ptr @private to i32), i32 ptrtoint (ptr @distance to i32))
@sameFunction = alias i32 (ptr, i32), ptr @differs

define i32 @differs(ptr %pointer, i32 %expected) noinline {
  %value = load volatile i32, ptr %pointer
  %wrong = icmp ne i32 %value, %expected
  %count = zext i1 %wrong to i32
  ret i32 %count
}

define private i32 @passOn(ptr %pointer, i32 %expected) noinline {
  %count = tail call i32 @sameFunction(ptr %pointer, i32 %expected)
  ret i32 %count
}

; Returns the number of checks that fail.
define i32 @main() {
  %a = call i32 @passOn(ptr @third, i32 30)
  %b = call i32 @differs(ptr @"a name; with # odd, characters", i32 5)
  %distance = load volatile i32, ptr @distance
  %near = getelementptr i8, ptr @distance, i32 %distance
  %c = call i32 @differs(ptr %near, i32 6)
  %ab = add i32 %a, %b
  %all = add i32 %ab, %c
  ret i32 %all
}
