# Loose spacing, numbers of either sign, and jumps by count.
# TRIPLES: bpfel bpfeb
	.p2align 3
start:	r1=r2; w1+=-1
	r1 = 0xffffffff
	w1 = 0x80000000
	r1 = 1 << 4 - 2
	r1 = 0x8000000000000000 ll
	r1 = external ll
	r1 = -r1
	r1 s>>= 3
	r1 = *(u64*)(r10 -8)
	r1 = *(s16 *)(r10 + 8)
	*(u32*)(r10-4 + 2) = w1
	*(u8 *)(r1 + 0) = 255
	lock *(u64 *)(r1 + 8) += r2
	r0 = *(u16 *)skb[12]
	r0 = *(u8 *)skb[r7]
	r1 = addr_space_cast(r2, 0, 1)
1:	if r1 s<= -1 goto +2
	if w1 & 4 goto 1b
	if r1 > r2 goto 1f
	goto -1
	gotol start
	may_goto 1f
2:	.byte 0xe5, 0
	.long ((1f - 2b - 8) / 8) & 0xffff
	.short 0
	call 5
	call external
1:	exit
