; Which section each kind of variable goes in.
; RUN: -relocation-model=pic | sed -n '/\.section/,$p'
; RUN: -relocation-model=pic -filetype=obj | llvm-readelf-22 -Srsg -
; RUN: -data-sections | grep -F .section
target triple = "armv7a-unknown-linux-gnueabihf"

$group = comdat any

@data = global i32 1
@zeros = internal global [100 x i8] zeroinitializer, align 16
@common = common global i64 0, align 8
@readOnly = hidden constant i16 2
@relocated = protected constant ptr @imported
@relative = constant i32 sub (i32 ptrtoint (ptr @zeros to i32), i32 ptrtoint (ptr @relative to i32))
@string = private unnamed_addr constant [7 x i8] c"a \22b\22\0A\00"
@wideString = private unnamed_addr constant [2 x i32] [i32 65, i32 0], align 4
@number = private unnamed_addr constant double 1.0
@pointers = weak global [3 x ptr] [ptr @string, ptr getelementptr (i8, ptr @string, i32 2), ptr @optional]
@threadData = thread_local global i32 3
@threadZeros = thread_local global i32 0
@grouped = linkonce_odr global i32 0, comdat($group)
@kept = internal global i32 4
@named = global i32 5, section "my section"
@namedConstant = constant i32 6, section "my section"
@namedZeros = global i32 0, section ".bss.mine"
@note = constant i32 7, section ".note.mine"
@byPragma = global i32 0 #0
@second = alias ptr, getelementptr (ptr, ptr @pointers, i32 1)

@imported = external global i32
@optional = extern_weak global i32
@unused = external hidden global i32
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"

attributes #0 = { "bss-section"="my_zeros" "data-section"="my_data" }
