#include "textflag.h"

// func Prefetch(b []byte, offsets []uint32)
TEXT ·Prefetch(SB), NOSPLIT, $0-48
	MOVQ  b_base+0(FP), SI
	MOVQ  offsets_base+24(FP), DI
	MOVQ  offsets_len+32(FP), CX
	TESTQ CX, CX
	JZ    done

next:
	MOVL       (DI), AX
	PREFETCHT0 (SI)(AX*1)
	ADDQ       $4, DI
	DECQ       CX
	JNZ        next

done:
	RET
