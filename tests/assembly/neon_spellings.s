@ Other ways to write NEON's instructions.
@ TRIPLES: armv7a-linux-gnueabihf thumbv7a-linux-gnueabihf
	.syntax unified
	.fpu neon
	.p2align 2
	vadd.u8 q0, q1, q2
	vshl.s16 d0, d1, #3
	vdup.f32 q3, d5[1]
	vand.u32 q0, q1, q15
	vmov q8, q9
	vmov d0, d17
	vmov.s32 r0, d1[1]
	vmov.u8 q0, #0x80
	vclt.s16 d0, d1, d2
	vacle.f32 q0, q1, q2
	vld1.u8 {d0-d3}, [r0 :128]!
	vld3.16 {d29-d31}, [r1], r2
	vst1.f32 {d5-d6}, [r0]
	vst1.32 {q10}, [r0]
	vld1.8 {q1, q2}, [r3]
	vtbl.8 d0, {d1-d4}, d9
