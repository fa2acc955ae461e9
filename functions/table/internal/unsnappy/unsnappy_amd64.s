#include "textflag.h"

// func usual(dst, src *byte, d, s, dLimit, sLimit int, steps *[256]step) (dNext, sNext int)
//
// DI and SI are the positions, R12 and R13 their limits, and R11 the start of dst.
// Of a copy, AX is the tag, BX the offset, DX the length, R8 where its bytes come
// from, and R9 how many bytes follow the tag.
TEXT ·usual(SB), NOSPLIT, $0-72
	MOVQ dst+0(FP), R11
	MOVQ src+8(FP), AX
	MOVQ d+16(FP), DI
	MOVQ s+24(FP), SI
	MOVQ dLimit+32(FP), R12
	MOVQ sLimit+40(FP), R13
	MOVQ steps+48(FP), R10
	ADDQ R11, DI
	ADDQ R11, R12
	ADDQ AX, SI
	ADDQ AX, R13

	PCALIGN $64
step:
	MOVBLZX (SI), AX
	MOVL    AX, R9
	ANDL    $3, R9
	JNE     copy
	SHRL    $2, AX
	MOVOU   1(SI), X0
	MOVOU   X0, (DI)
	CMPL    AX, $16
	JGE     literal

passed:
	LEAQ    2(SI)(AX*1), SI
	LEAQ    1(DI)(AX*1), DI
	MOVBLZX (SI), AX
	MOVL    AX, R9
	ANDL    $3, R9
	JEQ     check

copy:
	MOVL    1(SI), BX
	ANDL    (R10)(AX*8), BX
	MOVWLZX 4(R10)(AX*8), CX
	MOVWLZX 6(R10)(AX*8), DX
	ADDL    CX, BX
	MOVQ    DI, R8
	SUBQ    BX, R8
	CMPQ    R8, R11
	JLT     done
	CMPL    BX, DX
	JLT     overlap
	MOVOU   (R8), X0
	MOVOU   X0, (DI)
	CMPL    DX, $16
	JGT     long

next:
	ADDQ DX, DI
	LEAQ 1(SI)(R9*1), SI

check:
	CMPQ DI, R12
	JGE  done
	CMPQ SI, R13
	JLT  step
	JMP  done

literal:
	CMPL  AX, $60
	JGE   done
	MOVOU 17(SI), X0
	MOVOU 33(SI), X1
	MOVOU 49(SI), X2
	MOVOU X0, 16(DI)
	MOVOU X1, 32(DI)
	MOVOU X2, 48(DI)
	JMP   passed

long:
	MOVOU 16(R8), X0
	MOVOU 32(R8), X1
	MOVOU 48(R8), X2
	MOVOU X0, 16(DI)
	MOVOU X1, 32(DI)
	MOVOU X2, 48(DI)
	JMP   next

overlap:
	XORL CX, CX
	CMPL BX, $8
	JLT  short
	JGT  words
	MOVQ (R8), X0

	// One number of eight bytes, repeated.
	PUNPCKLQDQ X0, X0
	MOVOU      X0, (DI)
	MOVOU      X0, 16(DI)
	MOVOU      X0, 32(DI)
	MOVOU      X0, 48(DI)
	JMP        next

words:
	MOVQ (R8)(CX*1), AX
	MOVQ AX, (DI)(CX*1)
	ADDL $8, CX
	CMPL CX, DX
	JLT  words
	JMP  next

	// Fill a word with the pattern, and store it at each multiple of the offset that a doubling gives.
short:
	TESTL BX, BX
	JEQ   done
	LEAL  (BX*8), CX
	MOVQ  $-1, AX
	SHLQ  CX, AX
	NOTQ  AX
	ANDQ  (R8), AX

double:
	MOVL CX, BX
	MOVQ AX, R8
	SHLQ CX, R8
	ORQ  R8, AX
	ADDL CX, CX
	CMPL CX, $64
	JLT  double
	CMOVLEQ CX, BX
	SHRL $3, BX
	XORL CX, CX

repeat:
	MOVQ AX, (DI)(CX*1)
	ADDL BX, CX
	CMPL CX, DX
	JLT  repeat
	JMP  next

done:
	SUBQ R11, DI
	SUBQ src+8(FP), SI
	MOVQ DI, dNext+56(FP)
	MOVQ SI, sNext+64(FP)
	RET
