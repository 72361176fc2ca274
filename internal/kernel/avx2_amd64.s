//go:build !purego

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"
#include "keylocator_amd64.h"

// MATCH_CLASS compares the block in Y0 and Y1 with element index of the classes at DI.
#define MATCH_CLASS(index, low, high) \
	VPBROADCASTB index(DI), high \
	VPCMPEQB     Y0, high, low   \
	VPCMPEQB     Y1, high, high

// MOVE_MASK sets AX to the bitmap of Y2 and Y3.
#define MOVE_MASK \
	VPMOVMSKB Y2, AX  \
	VPMOVMSKB Y3, BX  \
	SHLQ      $32, BX \
	ORQ       BX, AX

// func matchClasses(c *ByteClasses, block *[64]byte) (first, second, third, fourth uint64)
TEXT ·matchClasses(SB), NOSPLIT, $0-48
	CMPB    ·hasAVX2(SB), $0
	JEQ     fallback
	MOVQ    c+0(FP), DI
	MOVQ    block+8(FP), SI
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	MATCH_CLASS(0, Y2, Y3)
	MOVE_MASK
	MOVQ    AX, first+16(FP)
	MATCH_CLASS(1, Y2, Y3)
	MOVE_MASK
	MOVQ    AX, second+24(FP)
	MATCH_CLASS(2, Y2, Y3)
	MOVE_MASK
	MOVQ    AX, third+32(FP)
	MATCH_CLASS(3, Y2, Y3)
	MATCH_CLASS(4, Y4, Y5)
	VPOR    Y4, Y2, Y2
	VPOR    Y5, Y3, Y3
	MOVE_MASK
	MOVQ    AX, fourth+40(FP)
	VZEROUPPER
	RET

fallback:
	JMP ·matchClassesGo(SB)

// PUT_ENTRY writes entry index at R11 for the record from R8 to the first delimiter in the
// bitmap AX, and advances both. If AX is 0, the entry and R8 are invalid.
#define PUT_ENTRY(index) \
	TZCNTQ AX, CX                                     \
	BLSRQ  AX, AX                                     \
	LEAL   1(DX)(CX*1), CX                            \
	MOVQ   $0, (index*Entry__size+Entry_Prefix)(R11)  \
	MOVL   R8, (index*Entry__size+Entry_Off)(R11)     \
	SUBL   CX, R8                                     \
	NEGL   R8                                         \
	MOVL   R8, (index*Entry__size+Entry_Len)(R11)     \
	MOVL   CX, R8

// func scanBlocks(dst []Entry, data []byte, from int, delimiter byte) (n, next, offset int)
TEXT ·scanBlocks(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ from+48(FP), DX        // the offset of the block
	MOVQ DX, R12                // the offset of the next record
	CMPB ·hasAVX2(SB), $0
	JEQ  done
	MOVQ dst_len+8(FP), R9
	SHLQ $4, R9
	LEAQ (-3*Entry__size)(DI)(R9*1), R9     // limit for the end of the valid entries
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R10
	SUBQ $64, R10               // limit for the offset of a block
	VPBROADCASTB delimiter+56(FP), Y0

	// Writing a fixed number of entries, valid or not, makes the branches predictable.
block:
	CMPQ       DX, R10
	JGT        stop
	PREFETCHT0 2048(SI)(DX*1)
	VPCMPEQB   (SI)(DX*1), Y0, Y2
	VPCMPEQB   32(SI)(DX*1), Y0, Y3
	MOVE_MASK
	POPCNTQ    AX, BX
	SHLQ       $4, BX
	ADDQ       DI, BX
	CMPQ       BX, R9
	JGT        stop
	MOVQ       DI, R11
	MOVQ       BX, DI
	MOVL       R12, R8
	LEAQ       64(DX), R13
	LZCNTQ     AX, CX
	MOVQ       R13, BX
	SUBQ       CX, BX
	TESTQ      AX, AX
	CMOVQNE    BX, R12
	PUT_ENTRY(0)
	PUT_ENTRY(1)
	JMP        test

more:
	PUT_ENTRY(2)
	PUT_ENTRY(3)
	PUT_ENTRY(4)
	PUT_ENTRY(5)
	ADDQ $(4*Entry__size), R11

test:
	TESTQ AX, AX
	JNE   more
	MOVQ  R13, DX
	JMP   block

stop:
	VZEROUPPER

done:
	SUBQ dst_base+0(FP), DI
	SHRQ $4, DI
	MOVQ DI, n+64(FP)
	MOVQ R12, next+72(FP)
	MOVQ DX, offset+80(FP)
	RET

// The 32 bytes at offset 32-n mask the first n bytes of a window.
DATA  windowMasks<>+0(SB)/8, $-1
DATA  windowMasks<>+8(SB)/8, $-1
DATA  windowMasks<>+16(SB)/8, $-1
DATA  windowMasks<>+24(SB)/8, $-1
GLOBL windowMasks<>(SB), RODATA|NOPTR, $64

DATA  byteSwap<>+0(SB)/8, $0x0001020304050607
DATA  byteSwap<>+8(SB)/8, $0x08090A0B0C0D0E0F
GLOBL byteSwap<>(SB), RODATA|NOPTR, $16

// packKeys prefetches the key of the entry that is this many bytes ahead.
#define PREFETCH_DISTANCE (24*Entry__size)

// PACK_WORD adds the selected bits of the window's word at offset to the prefix in CX.
#define PACK_WORD(offset) \
	MOVQ  offset(R15), AX                                                    \
	PEXTQ (prefixPacker_selection+bitSelection_masks+offset)(DI), AX, AX     \
	IMULQ (prefixPacker_selection+bitSelection_factors+offset)(DI), AX       \
	ORQ   AX, CX

// func packKeys(p *prefixPacker, locator *keyLocator, data []byte, entries []Entry) int
TEXT ·packKeys(SB), NOSPLIT, $64-72
	NO_LOCAL_POINTERS
	MOVQ p+0(FP), DI
	MOVQ locator+8(FP), R14
	MOVQ data_base+16(FP), R10
	MOVQ data_len+24(FP), R11
	LEAQ -const_packWindowSize(R10)(R11*1), R11    // limit for the start of a window
	MOVQ entries_base+40(FP), BX
	MOVQ entries_len+48(FP), R12
	SHLQ $4, R12
	ADDQ BX, R12                // end of entries
	MOVQ (prefixPacker_bounds+minMax_lo)(DI), R8
	MOVQ (prefixPacker_bounds+minMax_hi)(DI), R9
	LEAQ windowMasks<>(SB), R13
	LEAQ 31(SP), R15
	ANDQ $-32, R15              // aligned memory for the window
	VBROADCASTI128 byteSwap<>(SB), Y1
	VMOVDQU        prefixPacker_reference(DI), Y2
	VMOVDQU        prefixPacker_differences(DI), Y3

entry:
	LEAQ PREFETCH_DISTANCE(BX), AX
	CMPQ AX, R12
	JGE  load
	MOVL Entry_Off(AX), AX
	ADDQ keyLocator_skip(R14), AX
	PREFETCHT0 (R10)(AX*1)
	PREFETCHT0 (const_packWindowSize-1)(R10)(AX*1)

load:
	LOCATE_KEY(R14, R10, SI, CX)
	CMPQ    SI, R11
	JGT     done
	XORL    AX, AX
	MOVL    $const_packWindowSize, DX
	SUBQ    CX, DX
	CMOVQLT AX, DX
	VMOVDQU (SI), Y0
	VPAND   (R13)(DX*1), Y0, Y0
	VPSHUFB Y1, Y0, Y0
	VMOVDQA Y0, (R15)
	VPXOR   Y2, Y0, Y0
	VPOR    Y0, Y3, Y3

	MOVQ    (prefixPacker_selection+bitSelection_maxTag)(DI), AX
	CMPQ    CX, AX
	CMOVQGT AX, CX
	PACK_WORD(0)
	PACK_WORD(8)
	PACK_WORD(16)
	PACK_WORD(24)
	MOVQ    CX, Entry_Prefix(BX)
	CMPQ    CX, R8
	CMOVQCS CX, R8
	CMPQ    R9, CX
	CMOVQCS CX, R9
	ADDQ    $Entry__size, BX
	CMPQ    BX, R12
	JLT     entry

done:
	VMOVDQU Y3, prefixPacker_differences(DI)
	VZEROUPPER
	MOVQ R8, (prefixPacker_bounds+minMax_lo)(DI)
	MOVQ R9, (prefixPacker_bounds+minMax_hi)(DI)
	SUBQ entries_base+40(FP), BX
	SHRQ $4, BX
	MOVQ BX, ret+64(FP)
	RET
