@ Other ways to write ARM's instructions.
@ TRIPLES: armv7a-linux-gnueabihf
	.syntax unified
	.arm
	.fpu vfpv3
	.arch_extension idiv
	.globl start
	.type start, %function
start:	.fnstart
	.save {r4, r6-r7, lr}
	PUSH {R4-R6, LR}
	.setfp fp, sp
	.pad #16
	nop
	shift = 2
	addcs r0, ip, #0xff000000
	movcc r0, 1
	addal r0, r1
	adds r0, r1, lsl #2
	add r0, r0, #-4
	sub r0, #-4
	and r0, r1, #0xffffff00
	mov r0, #-1
	mov r0, #0x1234
	mvn r0, #-2
	cmp r0, #-1
	neg r0, r1
	lsl r0, r1, #shift
	lsrs r0, r1, r2
	asreq r0, #31
	lsl r0, r1, #0
	mul r0, r1
	.rept 3
	nop
	add r0, r0, #shift
	shift = shift + 1
	.endr
	.rept 2
2:	nop
	b 2b
	mul r0, r1, r2
	.endr
	sdiv r0, r1, r2
	movw r0, #:lower16:0x12345678
	movt r0, :upper16:0x12345678
	movw r0, :lower16:external
	movt r0, #:upper16:(external + 4)
	add r0, r1, #end - table
	ldr r0, [r1]
	ldrb r0, [sl, #-1]!
	str r0, [sb], #4
	ldrd r0, r1, [r2]
	ldrex r0, [r1]
	vldr d0, [r0]
	vmov.f32 s0, #1.0
	ldmia r0!, {r1-r3}
	stmfd sp!, {r1, r2}
	pop {pc}
	pop {r4, sl, pc}
	vpush {d8-d15}
	dmb
	dsb ishst
	isb sy
	swi 0
	mrc p15, 0, r0, c13, c0, 3
	mrs r0, cpsr
	.inst 0xe7f001f2
	adr r0, table
	ldr r0, table
	ldr r0, =0x12345678
	ldr r1, =external
1:	bls 1b
	blt 1f
	bl external
1:	b external + 8
	.fnend
	.align
	.p2align 6
table:	.word external(GOT_PREL), external - .
end:
