; Groups, keyed constructors, aliases with offsets, relative pointers and names that need quotes.
; WITH: support/comdats.cpp
target triple = "armv7a-unknown-linux-gnueabihf"

$shared = comdat any
$sharedFunction = comdat any
$"only a name" = comdat any
$kept = comdat nodeduplicate

@shared = linkonce_odr global i32 7, comdat
@member = internal global i32 3, comdat($"only a name")
@kept = global i32 4, comdat
@constructions = external global i32
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @initialize, ptr @shared },
  { i32, ptr, ptr } { i32 65535, ptr @initialize, ptr @constructions }]

@array = private global [3 x i32] [i32 10, i32 20, i32 30]
@third = alias i32, getelementptr (i32, ptr @array, i32 2)
@"a name; with # odd, characters" = global i32 5
@"1st" = internal global i32 6
@distance = internal constant i32 sub (i32 ptrtoint (ptr @"1st" to i32), i32 ptrtoint (ptr @distance to i32))

declare i32 @construct()
declare ptr @addressFromGcc()
declare i32 @valueFromGcc()

define internal void @initialize() comdat($shared) {
  call i32 @construct()
  ret void
}

define linkonce_odr i32 @sharedFunction() comdat {
  %value = load i32, ptr @shared
  ret i32 %value
}

define private i32 @"load it"(ptr %pointer, i32 %expected) {
  %value = load volatile i32, ptr %pointer
  %wrong = icmp ne i32 %value, %expected
  %count = zext i1 %wrong to i32
  ret i32 %count
}

; Returns the number of checks that fail.
define i32 @main() {
  store i32 8, ptr @shared
  %theirs = call i32 @valueFromGcc()
  %a = call i32 @"load it"(ptr @shared, i32 %theirs)
  %b = call i32 @"load it"(ptr @constructions, i32 1)
  %c = call i32 @"load it"(ptr @member, i32 3)
  %d = call i32 @"load it"(ptr @kept, i32 4)
  %e = call i32 @"load it"(ptr @third, i32 30)
  %f = call i32 @"load it"(ptr @"a name; with # odd, characters", i32 5)
  %offset = load volatile i32, ptr @distance
  %target = getelementptr i8, ptr @distance, i32 %offset
  %g = call i32 @"load it"(ptr %target, i32 6)
  %address = call ptr @addressFromGcc()
  %differs = icmp ne ptr %address, @sharedFunction
  %h = zext i1 %differs to i32
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %gh = add i32 %g, %h
  %abcd = add i32 %ab, %cd
  %efgh = add i32 %ef, %gh
  %all = add i32 %abcd, %efgh
  ret i32 %all
}
