; Comdats of each kind, what goes with them, and addresses that are relative to a place or to the image. Two copies of
; this are linked, and each has a constructor that goes with a comdat.
; ONLY: windows
; TWICE:

$any = comdat any
$function = comdat any
$exact = comdat exactmatch
$sized = comdat samesize
$table = comdat largest
$main = comdat any
$runs = comdat any

@any = linkonce_odr global i32 7, comdat
@member = internal constant i32 3, comdat($any)
@exact = weak_odr constant i32 4, comdat
@sized = weak_odr global i32 5, comdat
@0 = private constant [2 x i32] [i32 1, i32 6], comdat($table)
@table = alias i32, getelementptr (i32, ptr @0, i32 1)
@runs = linkonce_odr global i32 0, comdat
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @initialize, ptr @any }]

@__ImageBase = external global i8
@distance = internal constant i32 sub (i32 ptrtoint (ptr @sized to i32), i32 ptrtoint (ptr @distance to i32))
@inImage = internal constant i32 sub (i32 ptrtoint (ptr @sized to i32), i32 ptrtoint (ptr @__ImageBase to i32))

define internal void @initialize() comdat($any) {
  %before = load i32, ptr @runs
  %after = add i32 %before, 1
  store i32 %after, ptr @runs
  ret void
}

; Returns 1 if the word is not as expected.
define linkonce_odr i32 @function(ptr %pointer, i32 %expected) uwtable "frame-pointer"="all" comdat {
  %value = load volatile i32, ptr %pointer
  %wrong = icmp ne i32 %value, %expected
  %count = zext i1 %wrong to i32
  ret i32 %count
}

define weak_odr i32 @main() comdat {
  %a = call i32 @function(ptr @any, i32 7)
  %b = call i32 @function(ptr @member, i32 3)
  %c = call i32 @function(ptr @exact, i32 4)
  %d = call i32 @function(ptr @table, i32 6)
  %e = call i32 @function(ptr @runs, i32 1)
  %distance = load volatile i32, ptr @distance
  %near = getelementptr i8, ptr @distance, i32 %distance
  %f = call i32 @function(ptr %near, i32 5)
  %offset = load volatile i32, ptr @inImage
  %far = getelementptr i8, ptr @__ImageBase, i32 %offset
  %g = call i32 @function(ptr %far, i32 5)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %abcd = add i32 %ab, %cd
  %efg = add i32 %ef, %g
  %all = add i32 %abcd, %efg
  ret i32 %all
}
