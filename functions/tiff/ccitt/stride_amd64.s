#include "go_asm.h"
#include "textflag.h"

// PEEK loads the bits from pos on, the first of them on top. It changes CX.
#define PEEK(pos, dst) \
	MOVQ   pos, CX; \
	SHRQ   $3, CX; \
	MOVQ   (SI)(CX*1), dst; \
	BSWAPQ dst; \
	MOVL   pos, CX; \
	ANDL   $7, CX; \
	SHLXQ  CX, dst, dst

// TAKE passes a word. The next look-up need not wait for the load, which only tops up the bits.
#define TAKE(pos, size) \
	PEEK(pos, R9); \
	SHLXQ size, R9, R9; \
	ADDQ  size, pos

// RUN adds a run to x, with the words of the colour at BX, from the position R13 on.
#define RUN(again, x) \
again: \
	SHRQ    $(64-const_longestWord), R9; \
	MOVWLZX (BX)(R9*2), DX; \
	MOVL    DX, AX; \
	ANDL    $15, AX; \
	JZ      done; \
	TAKE(R13, AX); \
	SHRL    $4, DX; \
	ADDL    DX, x; \
	CMPL    x, width+24(FP); \
	JGE     done; \
	CMPL    DX, $64; \
	JAE     again

// func usual(c *cursor, data *byte, ref *int32, width int32, strides *[1 << strideBits]stride, runs *[2][1 << longestWord]uint16)
TEXT ·usual(SB), NOSPLIT, $16-48
	MOVQ c+0(FP), AX
	MOVQ data+8(FP), SI
	MOVQ cursor_pos(AX), R8
	MOVL cursor_a0(AX), R10
	MOVQ ref+16(FP), R11
	MOVQ cursor_b(AX), BX
	LEAQ (R11)(BX*4), R11        // b1
	MOVQ cursor_row(AX), DI
	MOVQ cursor_row+16(AX), BX
	LEAQ -32(DI)(BX*4), BX
	MOVQ BX, room-8(SP)          // the last place for a vector
	MOVQ DI, first-16(SP)
	MOVQ cursor_row+8(AX), BX
	LEAQ (DI)(BX*4), DI          // the next change
	MOVQ strides+32(FP), R12
	VMOVDQU before<>(SB), Y7
	PEEK(R8, R9)
	JMP  next

skip:
	ADDQ $8, R11

next:
	CMPL (R11), R10
	JLE  skip
	CMPQ DI, room-8(SP)
	JGT  done
	MOVQ R9, BX
	SHRQ $(64-const_strideBits), BX
	SHLQ $4, BX
	MOVBLZX stride_size(R12)(BX*1), AX
	ADDQ R12, BX
	TESTL AX, AX
	JZ   other

	// Each change must be past the last, and leave the next above as the next word's b1.
	VPMOVSXBD stride_moves(BX), Y0
	VPADDD    (R11), Y0, Y0
	VMOVDQU   Y0, (DI)
	VMOVD     R10, X1
	VPERMD    Y0, Y7, Y2
	VPBLENDD  $1, Y1, Y2, Y2
	VPCMPGTD  Y2, Y0, Y2
	VMOVDQU   4(R11), Y3
	VPCMPGTD  Y0, Y3, Y3
	VMOVDQU   -4(R11), Y4
	VPCMPGTD  Y0, Y4, Y4
	VPAND     Y2, Y3, Y3
	VPANDN    Y3, Y4, Y3
	VMOVMSKPS Y3, DX
	NOTL      DX
	TZCNTL    DX, DX               // the moves that are so
	MOVBLZX   stride_made(BX), R13
	CMPL      DX, R13
	JB        some
	MOVBLZX   stride_used(BX), R14
	MOVBLSX   stride_last(BX), R15
	ADDL      -4(R11)(R14*4), R15
	MOVL      R13, DX
	CMPL      R15, width+24(FP)
	JGE       some
	TAKE(R8, AX)
	MOVL R15, R10
	LEAQ (DI)(R13*4), DI
	LEAQ (R11)(R14*4), R11
	JMP  next

other:
	MOVQ R9, AX
	SHRQ $61, AX
	CMPL AX, $1
	JNE  done
	MOVQ R8, R13
	MOVL $3, AX
	TAKE(R13, AX)
	MOVQ DI, BX
	SUBQ first-16(SP), BX
	ANDL $4, BX
	SHLL $(const_longestWord-1), BX
	ADDQ runs+40(FP), BX
	MOVL R10, R14
	RUN(one, R14)
	SUBQ runs+40(FP), BX
	XORL $(2<<const_longestWord), BX
	ADDQ runs+40(FP), BX
	MOVL R14, R15
	RUN(two, R15)
	CMPL R14, R10
	JEQ  done
	CMPL R15, R14
	JEQ  done
	MOVL R14, (DI)
	MOVL R15, 4(DI)
	ADDQ $8, DI
	MOVL R15, R10
	MOVQ R13, R8

	// One time in five b1 moves on, which is too often for a branch.
	LEAQ    8(R11), AX
	CMPL    (R11), R10
	CMOVQLE AX, R11
	JMP     next

some:
	TESTL DX, DX
	JZ    done
	LEAQ  (DI)(DX*4), DI
	LEAQ  (R11)(DX*4), R11
	MOVL  -4(DI), R10
	LEAL  -4(DX*4), DX
	SHRXL DX, stride_ends(BX), AX
	ANDL  $15, AX
	ADDQ  AX, R8

done:
	MOVQ c+0(FP), AX
	MOVQ R8, cursor_pos(AX)
	MOVL R10, cursor_a0(AX)
	SUBQ ref+16(FP), R11
	SHRQ $2, R11
	MOVQ R11, cursor_b(AX)
	SUBQ first-16(SP), DI
	SHRQ $2, DI
	MOVQ DI, cursor_row+8(AX)
	VZEROUPPER
	RET

// For each lane, the one before.
DATA before<>+0(SB)/8, $0x0000000000000000
DATA before<>+8(SB)/8, $0x0000000200000001
DATA before<>+16(SB)/8, $0x0000000400000003
DATA before<>+24(SB)/8, $0x0000000600000005
GLOBL before<>(SB), RODATA|NOPTR, $32
