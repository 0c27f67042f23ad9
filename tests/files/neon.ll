; Wide registers are joined and split without copies, lanes are loaded in place, and an access steps its base.
; RUN: --verify | grep -E '^[a-z]|^.v'
target triple = "armv8a-unknown-linux-gnueabihf"

define void @exchange(ptr %to, ptr %from) {
  %all = call {<16 x i8>, <16 x i8>, <16 x i8>} @llvm.arm.neon.vld3.v16i8.p0(ptr %from, i32 8)
  %a = extractvalue {<16 x i8>, <16 x i8>, <16 x i8>} %all, 0
  %b = extractvalue {<16 x i8>, <16 x i8>, <16 x i8>} %all, 1
  %c = extractvalue {<16 x i8>, <16 x i8>, <16 x i8>} %all, 2
  %d = lshr <16 x i8> %b, splat (i8 1)
  call void @llvm.arm.neon.vst3.p0.v16i8(ptr %to, <16 x i8> %a, <16 x i8> %d, <16 x i8> %c, i32 1)
  ret void
}

define <4 x i32> @halves(<8 x i16> %x) {
  %low = shufflevector <8 x i16> %x, <8 x i16> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %high = shufflevector <8 x i16> %x, <8 x i16> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %a = sext <4 x i16> %low to <4 x i32>
  %b = sext <4 x i16> %high to <4 x i32>
  %product = mul <4 x i32> %a, %b
  ret <4 x i32> %product
}

define <8 x i16> @upper_lane(<8 x i16> %x, ptr %p) {
  %lane = load i16, ptr %p
  %y = insertelement <8 x i16> %x, i16 %lane, i32 6
  ret <8 x i16> %y
}

define ptr @past(ptr %p, <4 x i32> %x) {
  store <4 x i32> %x, ptr %p, align 16
  %next = getelementptr i8, ptr %p, i32 16
  ret ptr %next
}

define ptr @by(ptr %p, i32 %stride, <8 x i8> %x, <8 x i8> %y) {
  call void @llvm.arm.neon.vst2lane.p0.v8i8(ptr %p, <8 x i8> %x, <8 x i8> %y, i32 3, i32 1)
  %next = getelementptr i8, ptr %p, i32 %stride
  ret ptr %next
}

; Three lanes have no halves, though one lane has a register.
define <3 x i64> @odd(i192 %bits) {
  %x = bitcast i192 %bits to <3 x i64>
  ret <3 x i64> %x
}

declare {<16 x i8>, <16 x i8>, <16 x i8>} @llvm.arm.neon.vld3.v16i8.p0(ptr, i32)
declare void @llvm.arm.neon.vst3.p0.v16i8(ptr, <16 x i8>, <16 x i8>, <16 x i8>, i32)
declare void @llvm.arm.neon.vst2lane.p0.v8i8(ptr, <8 x i8>, <8 x i8>, i32, i32)
