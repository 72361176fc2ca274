//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// gather prefetches the record of the entry that is this many bytes ahead.
#define PREFETCH_DISTANCE (24*Entry__size)

// func gather(dst, data []byte, entries []Entry) (n, size int)
TEXT ·gather(SB), NOSPLIT, $0-88
	CMPB ·hasAVX2(SB), $0
	JEQ  fallback
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	LEAQ -16(DI)(R8*1), R8      // limit for the end of a record in dst
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R9
	SUBQ $16, R9                // limit for the end offset of a record in data
	MOVQ entries_base+48(FP), BX
	MOVQ entries_len+56(FP), R10
	SHLQ $4, R10
	ADDQ BX, R10                // end of entries
	LEAQ -PREFETCH_DISTANCE(R10), R11       // end of the entries that have a successor to prefetch
	XORL R12, R12

next:
	CMPQ BX, R11
	JGE  last
	MOVL (PREFETCH_DISTANCE+Entry_Off)(BX), AX
	MOVL (PREFETCH_DISTANCE+Entry_Len)(BX), CX
	ADDQ SI, AX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(CX*1)
	SHRQ $1, CX
	PREFETCHT0 8(AX)(CX*1)      // the middle, or near the end of a short record's 16-byte load
	JMP  record

last:
	CMPQ BX, R10
	JGE  done

record:
	MOVL Entry_Off(BX), AX
	MOVL Entry_Len(BX), CX
	LEAQ (AX)(CX*1), DX
	CMPQ DX, R9
	JGT  done
	LEAQ (DI)(CX*1), DX
	CMPQ DX, R8
	JGT  done
	ADDQ SI, AX

	// The last load ends at the end of the record and overlaps the previous load.
	// Reading further could stall on a cache line that was not prefetched.
	CMPQ    CX, $32
	JLT     short
	CMPQ    CX, $128
	JGT     loop64

	// Clamping the offsets makes one sequence serve all sizes from 32 to 128.
tail:
	SUBQ    $32, CX
	MOVL    $32, R13
	MOVL    $64, R14
	CMPQ    CX, R13
	CMOVQLT CX, R13
	CMPQ    CX, R14
	CMOVQLT CX, R14
	VMOVDQU (AX), Y0
	VMOVDQU (AX)(R13*1), Y1
	VMOVDQU (AX)(R14*1), Y2
	VMOVDQU (AX)(CX*1), Y3
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, (DI)(R13*1)
	VMOVDQU Y2, (DI)(R14*1)
	VMOVDQU Y3, (DI)(CX*1)
	MOVQ    DX, DI
	ADDQ    $Entry__size, BX
	JMP     next

loop64:
	VMOVDQU (AX), Y0
	VMOVDQU 32(AX), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, AX
	ADDQ    $64, DI
	SUBQ    $64, CX
	CMPQ    CX, $128
	JGT     loop64
	JMP     tail

short:
	SUBQ    $16, CX
	CMOVQLT R12, CX
	VMOVDQU (AX), X0
	VMOVDQU (AX)(CX*1), X1
	VMOVDQU X0, (DI)
	VMOVDQU X1, (DI)(CX*1)
	MOVQ DX, DI
	ADDQ $Entry__size, BX
	JMP  next

done:
	VZEROUPPER
	SUBQ entries_base+48(FP), BX
	SHRQ $4, BX
	MOVQ BX, n+72(FP)
	SUBQ dst_base+0(FP), DI
	MOVQ DI, size+80(FP)
	RET

fallback:
	JMP ·gatherGo(SB)
