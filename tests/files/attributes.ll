; Build attributes follow the features of the functions, and the module's flags.
; RUN: -O2 | grep -E 'arch|fpu|attribute'
; RUN: -mattr=+neon,+vfp4,+hwdiv-arm,+strict-align,+reserve-r9 -relocation-model=pic | grep -E 'arch|fpu|attribute'
; RUN: -filetype=obj | sh -c "llvm-readelf-22 -A - | grep -E 'TagName|Description'"
target triple = "armv7a-unknown-linux-gnueabihf"

define void @f() nounwind "target-features"="+vfp3d16,-d32,-neon" {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"wchar_size", i32 2}
!1 = !{i32 1, !"min_enum_size", i32 1}
