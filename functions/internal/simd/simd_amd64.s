#include "textflag.h"

// func detectAVX2() bool
TEXT ·detectAVX2(SB), NOSPLIT, $0-1
	MOVB $0, ret+0(FP)
	XORL AX, AX
	CPUID
	CMPL AX, $7
	JB   done

	// POPCNT, OSXSAVE and AVX.
	MOVL $1, AX
	CPUID
	NOTL CX
	TESTL $(1<<23 | 1<<27 | 1<<28), CX
	JNZ  done

	// The system saves the XMM and YMM registers.
	XORL CX, CX
	XGETBV
	NOTL AX
	TESTL $6, AX
	JNZ  done

	// BMI1, AVX2 and BMI2.
	MOVL $7, AX
	XORL CX, CX
	CPUID
	NOTL BX
	TESTL $(1<<3 | 1<<5 | 1<<8), BX
	SETEQ ret+0(FP)

done:
	RET

// The separator, if any, with each low nibble.
DATA separatorTable<>+0(SB)/8, $0xFFFFFFFFFFFFFF20
DATA separatorTable<>+8(SB)/8, $0xFFFF0D0CFF0A09FF
GLOBL separatorTable<>(SB), RODATA|NOPTR, $16

// EDGES stores at DI the positions of the low 8 bits of AX, counted from those in
// R10, and moves all three on.
#define EDGES \
	MOVBLZX AX, DX; \
	SHRQ    $8, AX; \
	MOVQ    (R11)(DX*8), BX; \
	ADDQ    R10, BX; \
	MOVQ    BX, (DI); \
	POPCNTL DX, DX; \
	ADDQ    DX, DI; \
	ADDQ    R12, R10

// func findEdgesAVX2(text []byte, edges *Edges, positions *[256]uint64) uint8
TEXT ·findEdgesAVX2(SB), NOSPLIT, $0-41
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX  // bytes left
	MOVQ edges+24(FP), DI    // the next edge
	XORL R8, R8              // bytes done
	XORL R9, R9              // 1 if the last byte was in a word
	XORL R10, R10
	MOVQ positions+32(FP), R11
	MOVQ $0x0808080808080808, R12
	VBROADCASTI128 separatorTable<>(SB), Y0

block:
	VMOVDQU   (SI)(R8*1), Y1
	VMOVDQU   32(SI)(R8*1), Y2
	VPSHUFB   Y1, Y0, Y3
	VPSHUFB   Y2, Y0, Y4
	VPCMPEQB  Y1, Y3, Y3
	VPCMPEQB  Y2, Y4, Y4
	VPMOVMSKB Y3, BX
	VPMOVMSKB Y4, DX
	SHLQ      $32, DX
	ORQ       DX, BX
	NOTQ      BX
	BZHIQ     CX, BX, BX     // a bit for each byte of a word
	LEAQ      (R9)(BX*2), AX
	XORQ      BX, AX         // a bit for each edge
	SHRQ      $63, BX
	MOVQ      BX, R9
	EDGES; EDGES; EDGES; EDGES; EDGES; EDGES; EDGES; EDGES

	ADDQ $64, R8
	SUBQ $64, CX
	JG   block

	MOVB R8, (DI) // ends a word that fills the last block
	ADDQ R9, DI
	SUBQ edges+24(FP), DI
	MOVB DI, ret+40(FP)
	VZEROUPPER
	RET

// PATTERNS leaves in dst the patterns that allow each of 32 bytes at position i.
#define PATTERNS(i, low, high, dst) \
	VMOVDQU i(SI)(AX*1), Y9; \
	VPSRLW  $4, Y9, Y10; \
	VPAND   Y8, Y9, Y9; \
	VPAND   Y8, Y10, Y10; \
	VPSHUFB Y9, low, Y9; \
	VPSHUFB Y10, high, Y10; \
	VPAND   Y9, Y10, dst

// func skipRefusedAVX2(f *Filter, text []byte) int
TEXT ·skipRefusedAVX2(SB), NOSPLIT, $0-40
	MOVQ f+0(FP), DX
	MOVQ text_base+8(FP), SI
	MOVQ text_len+16(FP), CX
	SUBQ $(32+3), CX
	VBROADCASTI128 (DX), Y0
	VBROADCASTI128 16(DX), Y1
	VBROADCASTI128 32(DX), Y2
	VBROADCASTI128 48(DX), Y3
	VBROADCASTI128 64(DX), Y4
	VBROADCASTI128 80(DX), Y5
	VBROADCASTI128 96(DX), Y6
	VBROADCASTI128 112(DX), Y7
	MOVL  $0x0F, AX
	VMOVD AX, X8
	VPBROADCASTB X8, Y8
	VPXOR Y13, Y13, Y13
	MOVQ  $-32, AX

next:
	ADDQ $32, AX
	CMPQ AX, CX
	JG   done
	PATTERNS(0, Y0, Y1, Y11)
	PATTERNS(1, Y2, Y3, Y12)
	VPAND Y12, Y11, Y11
	PATTERNS(2, Y4, Y5, Y12)
	VPAND Y12, Y11, Y11
	PATTERNS(3, Y6, Y7, Y12)
	VPTEST Y12, Y11
	JZ     next

	VPAND     Y12, Y11, Y11
	VPCMPEQB  Y13, Y11, Y11
	VPMOVMSKB Y11, BX
	NOTL      BX
	TZCNTL    BX, BX
	ADDQ      BX, AX

done:
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET
