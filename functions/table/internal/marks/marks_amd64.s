#include "textflag.h"

// MASK sets a bit of out for each mark among 32 bytes.
#define MASK(offset, out) \
	VMOVDQU   offset(SI)(CX*1), Y3; \
	VPCMPEQB  Y3, Y0, Y4; \
	VPCMPEQB  Y3, Y1, Y5; \
	VPCMPEQB  Y3, Y2, Y3; \
	VPOR      Y4, Y5, Y4; \
	VPOR      Y4, Y3, Y3; \
	VPMOVMSKB Y3, out

// TAKE stores the position of the lowest bit of AX, or rubbish, and clears the bit.
#define TAKE(offset) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   CX, BX; \
	MOVW   BX, offset(R9)

#define SPLAT(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// func findAVX2(x *Index, data *byte, size int, separator byte) int
TEXT ·findAVX2(SB), NOSPLIT, $0-40
	MOVQ    x+0(FP), DI
	MOVQ    data+8(FP), SI
	MOVQ    size+16(FP), DX
	MOVBLZX separator+24(FP), AX
	SPLAT(X0, Y0)
	MOVL    $0x22, AX
	SPLAT(X1, Y1)
	MOVL    $0x0A, AX
	SPLAT(X2, Y2)
	XORL    CX, CX

block:
	MASK(0, AX)
	MASK(32, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	POPCNTQ AX, R8
	MOVQ    DI, R9
	LEAQ    (DI)(R8*2), DI

	// A fixed batch, whose excess the next block overwrites, spares a branch for each bit.
batch:
	TAKE(0)
	TAKE(2)
	TAKE(4)
	TAKE(6)
	TAKE(8)
	TAKE(10)
	TAKE(12)
	TAKE(14)
	TAKE(16)
	TAKE(18)
	TAKE(20)
	TAKE(22)
	TAKE(24)
	TAKE(26)
	ADDQ  $28, R9
	TESTQ AX, AX
	JNZ   batch

	ADDQ $64, CX
	CMPQ CX, DX
	JB   block

	VZEROUPPER
	SUBQ x+0(FP), DI
	SHRQ $1, DI
	MOVQ DI, ret+32(FP)
	RET
