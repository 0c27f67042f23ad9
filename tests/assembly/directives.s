// What every target's assembler takes.
// TRIPLES: armv7a-linux-gnueabihf bpfel bpfeb
	.p2align 3
	.data
	.globl numbers, external
	.type numbers, %object
numbers:
	.byte 1, -1, 255, 'a', '\n', 0b101, 017, 0xFf
	.short -32768; .2byte 2; .long 3; .4byte 4UL; .quad -5; .8byte 0xffffffffffffffff
	.long 1 + 2 * 3, (1 + 2) * 3, 1 | 2 + 1, 1 << 2 + 1, 7 / -2, 7 % 4, ~0, !5, !0, - -4
	.long 1 < 2, 2 <= 1, 1 == 1, 1 <> 1, 1 && 2, 0 || 0, 6 ^ 3, 6 & 3
	.quad -8 >> 1
	.float 1.5, -0.25
	.double 1e10
	.uleb128 0, 127, 128, 624485
	.sleb128 63, 64, -64, -65, -123456
	.ascii "a;b@c#d//e/*f", "\t\"\\\101\x42"
	.asciz "", "end"
	.zero 3
	.space 2, 0xaa
	.fill 2, 2, 0x1234
	.fill 3
	.balign 8, 0xee
	.p2align 6, , 2
	.size numbers, . - numbers

/* Labels, and what waits
   for them. */
1:	.long 1f - 1b, 2f - 1b
1:	.long (2f - 1b) / 2, later & 0xff
2:	.balign 4
	.long external + 4, other - 8
	.set later, 0x1234
"a name; with spaces": .long "a name; with spaces" - numbers

	.set count, 0
	.rept 3
	.rept 2
	.byte count
	.set count, count + 1
	.endr
	.endr
	.rept 0
	.error "never"
	.endr
	.equ sum, count + 1
	.equiv once, sum * 2
	.irp value, 1, 2 + 3, once
	.byte \value
	.endr
	.irpc digit, 789
	.byte \digit
	.endr

	.macro pair first:req, second=9
	.byte \first, \second
	.endm
	pair 1
	pair 2 3
	pair second=4, first=5
	pair (1 + 1), 2 + 2
	.macro down n, rest:vararg
	.ifeq \n
	.byte \rest
	.exitm
	.endif
step\n\()_made: .byte 0
	down 0, \rest
	.endm
	down 7, 1, 2
	.purgem pair

	.if 0
	.if 1
	.byte 1
	.else
	.byte 2
	.endif
	.elseif count == 6
	.byte 3
	.else
	.byte 4
	.endif
	.ifc a b , a b; .byte 5; .endif
	.ifnc a, b; .byte 6; .endif
	.ifdef numbers; .byte 7; .endif
	.ifndef missing; .byte 8; .endif
	.ifb; .byte 9; .endif
	.ifgt -1; .byte 10; .endif

	.section .rodata.strings, "aMS", %progbits, 1
	.string "merged"
	.pushsection .grouped, "awG", %progbits, member, comdat
	.weak member
	.protected member
member:	.long 1
	.popsection
	.string "again"
	.section .bss.zeros
	.space 100
	.previous
	.string "more"
	.section .tdata, "awT", %progbits
	.globl perThread
perThread: .long 2

	.globl alias, absolute
	.set alias, numbers + 4
	.size alias, 2
	.set absolute, 77
	.comm shared, 12, 4
	.local private
	.comm private, 8, 8
	.ident "made by a test"
