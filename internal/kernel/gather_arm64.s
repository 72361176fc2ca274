//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// gather prefetches the record of the entry that is this many bytes ahead.
#define PREFETCH_DISTANCE (24*Entry__size)

// func gather(dst, data []byte, entries []Entry) (n, size int)
TEXT ·gather(SB), NOSPLIT, $0-88
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	ADD  R0, R1
	SUB  $16, R1                // limit for the end of a record in dst
	MOVD data_base+24(FP), R2
	MOVD data_len+32(FP), R3
	SUB  $16, R3                // limit for the end offset of a record in data
	MOVD entries_base+48(FP), R4
	MOVD entries_len+56(FP), R5
	ADD  R5<<4, R4, R5          // end of entries
	SUB  $PREFETCH_DISTANCE, R5, R6         // end of the entries that have a successor to prefetch

next:
	CMP   R6, R4
	BGE   last
	MOVWU (PREFETCH_DISTANCE+Entry_Off)(R4), R7
	MOVWU (PREFETCH_DISTANCE+Entry_Len)(R4), R8
	ADD   R2, R7
	PRFM  (R7), PLDL1KEEP
	ADD   R8>>1, R7, R9
	PRFM  8(R9), PLDL1KEEP      // the middle, or near the end of a short record's 16-byte load
	ADD   R8, R7
	SUB   $1, R7
	PRFM  (R7), PLDL1KEEP
	B     record

last:
	CMP R5, R4
	BGE done

record:
	MOVWU Entry_Off(R4), R7
	MOVWU Entry_Len(R4), R8
	ADD   R7, R8, R9
	CMP   R3, R9
	BGT   done
	ADD   R0, R8, R10           // end of the record in dst
	CMP   R1, R10
	BGT   done
	ADD   R2, R7

	// The last load ends at the end of the record and overlaps the previous load.
	// Reading further could stall on a cache line that was not prefetched.
	CMP   $32, R8
	BGT   loop32
	SUBS  $16, R8
	CSEL  LT, ZR, R8, R8
	ADD   R8, R7, R9
	ADD   R0, R8
	FMOVQ (R7), F0
	FMOVQ (R9), F1
	FMOVQ F0, (R0)
	FMOVQ F1, (R8)
	B     copied

loop32:
	FLDPQ.P 32(R7), (F0, F1)
	FSTPQ.P (F0, F1), 32(R0)
	SUB     $32, R8
	CMP     $32, R8
	BGT     loop32
	ADD     R8, R7
	FLDPQ   -32(R7), (F0, F1)
	FSTPQ   (F0, F1), -32(R10)

copied:
	MOVD R10, R0
	ADD  $Entry__size, R4
	B    next

done:
	MOVD entries_base+48(FP), R5
	SUB  R5, R4
	LSR  $4, R4
	MOVD R4, n+72(FP)
	MOVD dst_base+0(FP), R1
	SUB  R1, R0
	MOVD R0, size+80(FP)
	RET

// func prefetch(data []byte, entries []Entry, skip int)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVD data_base+0(FP), R0
	MOVD skip+48(FP), R1
	ADD  R1, R0
	MOVD entries_base+24(FP), R2
	MOVD entries_len+32(FP), R3
	CBZ  R3, done

entry:
	MOVWU Entry_Off(R2), R4
	ADD   R0, R4
	PRFM  (R4), PLDL1KEEP
	ADD   $Entry__size, R2
	SUB   $1, R3
	CBNZ  R3, entry

done:
	RET
