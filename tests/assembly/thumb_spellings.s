@ Thumb as it is written by hand. Each branch states its width, as we do not work out the shortest.
@ TRIPLES: armv7a-linux-gnueabihf
	.syntax unified
	.fpu vfpv3
	.thumb
	.globl start
	.thumb_func
start:	push {r4-r7, lr}
	adds r0, r1
	adds r0, #200
	add r0, r8
	add r0, r1, #4095
	add r0, sp, #16
	sub sp, #8
	add.w r0, r0, r1
	ands r0, r1
	and r0, r1, #0xff00ff00
	orn r0, r1
	mov r0, #1
	movs r0, #1
	mov r0, #0x1234
	lsls r0, r1
	lsls r0, r1, #3
	lsr r0, r8, r1
	muls r0, r1, r0
	negs r0, r1
	cmp r0, #1
	itete hi
	movhi r0, #1
	addls r0, r1, r2
	lslhi r0, r0, #1
	ldrls r0, [r1]
	cbz r0, 1f
	it eq
	bxeq lr
	ldr r0, [r1], #4
	strb r0, [r1, #-1]!
	ldrh r0, [r1, #-2]
	ldrd r0, r3, [r2, #8]
	ldmia r0!, {r1, r2}
	ldm r0, {r0, r1}
	stmdb r0!, {r4-r11, lr}
	vstmdb r0!, {s16-s31}
	vpush {s16-s17}
	mrs r0, apsr
	cpsid i
	dmb ish
	.inst.n 0xbf00
	.inst.w 0xf3af8000
1:	adr.w r0, 2f
	ldr.n r1, 2f
	bne.n 1b
	b.w elsewhere
	bl elsewhere
	movw r0, #:lower16:start
	movt r0, #:upper16:start
	pop {r4-r7, pc}
	pop {pc}
	.p2align 2, 0
2:	.word start

	.code 32
	.type wide, %function
wide:	it eq
	moveq r0, #1
	bx lr

	.code 16
	.type narrow, %function
narrow:	bx lr
	.thumb_set other, narrow
