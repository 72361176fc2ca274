//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "keylocator_amd64.h"

// These routines use only SSE2, which every amd64 processor has.

// func scatter(dst, src []Entry, next []uint32, lo uint64, shift uint)
TEXT ·scatter(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R8
	MOVQ next_base+48(FP), BX
	MOVQ lo+72(FP), R9
	MOVQ shift+80(FP), CX
	JMP  test

entry:
	MOVQ  Entry_Prefix(SI), AX
	MOVOU (SI), X0
	SUBQ  R9, AX
	SHRQ  CX, AX
	MOVL  (BX)(AX*4), DX
	LEAL  1(DX), R10
	MOVL  R10, (BX)(AX*4)
	SHLQ  $4, DX
	MOVOU X0, (DI)(DX*1)
	PREFETCHT0 64(DI)(DX*1)
	ADDQ  $Entry__size, SI

test:
	DECQ R8
	JGE  entry
	RET

#define MATCH16(offset, reg) \
	MOVOU    offset(SI), X1 \
	PCMPEQB  X0, X1         \
	PMOVMSKB X1, reg        \
	SHLQ     $offset, reg

// func match(masks []uint64, data []byte, b byte)
TEXT ·match(SB), NOSPLIT, $0-49
	MOVQ      masks_base+0(FP), DI
	MOVQ      masks_len+8(FP), CX
	MOVQ      data_base+24(FP), SI
	MOVBLZX   b+48(FP), AX
	MOVD      AX, X0
	PUNPCKLBW X0, X0
	PUNPCKLBW X0, X0
	PSHUFL    $0, X0, X0
	JMP       test

block:
	MATCH16(0, AX)
	MATCH16(16, BX)
	MATCH16(32, DX)
	MATCH16(48, R8)
	ORQ  BX, AX
	ORQ  R8, DX
	ORQ  DX, AX
	MOVQ AX, (DI)
	ADDQ $64, SI
	ADDQ $8, DI

test:
	DECQ CX
	JGE  block
	RET

#define MATCH16_ANY(offset, reg) \
	MOVOU    offset(SI), X3 \
	MOVO     X3, X4         \
	MOVO     X3, X5         \
	PCMPEQB  X0, X3         \
	PCMPEQB  X1, X4         \
	PCMPEQB  X2, X5         \
	POR      X4, X3         \
	POR      X5, X3         \
	PMOVMSKB X3, reg        \
	SHLQ     $offset, reg

// func matchAny(s *ByteSet, block *[64]byte) uint64
TEXT ·matchAny(SB), NOSPLIT, $0-24
	MOVQ  s+0(FP), DI
	MOVQ  block+8(FP), SI
	MOVOU (DI), X0
	MOVOU 16(DI), X1
	MOVOU 32(DI), X2
	MATCH16_ANY(0, AX)
	MATCH16_ANY(16, BX)
	MATCH16_ANY(32, DX)
	MATCH16_ANY(48, R8)
	ORQ   BX, AX
	ORQ   R8, DX
	ORQ   DX, AX
	MOVQ  AX, ret+16(FP)
	RET

// func prefetch(data []byte, entries []Entry, skip int)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVQ data_base+0(FP), SI
	ADDQ skip+48(FP), SI
	MOVQ entries_base+24(FP), BX
	MOVQ entries_len+32(FP), CX
	JMP  test

entry:
	MOVL Entry_Off(BX), AX
	PREFETCHT0 (SI)(AX*1)
	ADDQ $Entry__size, BX

test:
	DECQ CX
	JGE  entry
	RET

// func countOrderedKeys(locator *keyLocator, data []byte, entries []Entry, maxComparison int) int
TEXT ·countOrderedKeys(SB), NOSPLIT, $0-72
	MOVQ locator+0(FP), R14
	MOVQ data_base+8(FP), R10
	MOVQ data_len+16(FP), R11
	LEAQ -32(R10)(R11*1), R11   // limit for the end of a key
	MOVQ entries_base+32(FP), BX
	MOVQ entries_len+40(FP), R12
	SHLQ $4, R12
	ADDQ BX, R12                // end of entries

entry:
	MOVQ DI, SI                 // the previous key, and its size
	MOVQ R9, R8
	LOCATE_KEY(R14, R10, DI, R9)
	LEAQ (DI)(R9*1), AX
	CMPQ AX, R11
	JGT  done
	CMPQ BX, entries_base+32(FP)
	JEQ  next
	MOVQ    R8, R13
	CMPQ    R9, R8
	CMOVQLT R9, R13             // the size of the shorter key
	XORL    CX, CX              // length of the keys' common prefix

loop32:
	MOVOU    (SI)(CX*1), X0
	MOVOU    16(SI)(CX*1), X1
	MOVOU    (DI)(CX*1), X2
	MOVOU    16(DI)(CX*1), X3
	PCMPEQB  X2, X0
	PCMPEQB  X3, X1
	PMOVMSKB X0, AX
	PMOVMSKB X1, DX
	SHLQ     $16, DX
	ORQ      DX, AX
	NOTQ     AX
	TZCNTQ   AX, AX             // the first difference, or 32; older processors execute this as BSF
	MOVQ     R13, DX
	SUBQ     CX, DX
	CMPQ     DX, AX
	CMOVQLT  DX, AX
	ADDQ     AX, CX
	CMPQ     AX, $32
	JEQ      loop32

	// Compare the first differing bytes, or the sizes if one key is a prefix of the other.
	MOVBLZX (SI)(CX*1), AX
	MOVBLZX (DI)(CX*1), DX
	CMPQ    CX, R13
	CMOVQEQ R8, AX
	CMOVQEQ R9, DX
	XORL    CX, CX
	SUBQ    DX, AX
	SETEQ   CX                  // duplicateKey or distinctKey
	CMPQ    AX, maxComparison+56(FP)
	JGT     done
	MOVQ    CX, Entry_Prefix(BX)

next:
	ADDQ $Entry__size, BX
	CMPQ BX, R12
	JLT  entry

done:
	SUBQ entries_base+32(FP), BX
	SHRQ $4, BX
	MOVQ BX, ret+64(FP)
	RET

// INSERT merges the entry at SI, in AX and BX, into the ordered window of three entries in
// R8 to R13, and moves the smallest of the four to CX and DX.
#define INSERT_STAGE(prefix, location, smallerPrefix, smallerLocation, abovePrefix, aboveLocation) \
	MOVQ    prefix, smallerPrefix     \
	MOVQ    location, smallerLocation \
	CMPQ    AX, prefix                \
	CMOVQCS AX, smallerPrefix         \
	CMOVQCS BX, smallerLocation       \
	CMOVQCC abovePrefix, prefix       \
	CMOVQCC aboveLocation, location

#define INSERT \
	MOVQ (SI), AX                             \
	MOVQ 8(SI), BX                            \
	ADDQ $Entry__size, SI                     \
	INSERT_STAGE(R12, R13, CX, DX, AX, BX)    \
	INSERT_STAGE(R10, R11, R14, R15, CX, DX)  \
	INSERT_STAGE(R8, R9, CX, DX, R14, R15)

// func insertionSort(dst, src []Entry)
TEXT ·insertionSort(SB), NOSPLIT, $0-48
	MOVQ src_len+32(FP), AX
	CMPQ AX, $3
	JGE  start
	JMP  ·insertionSortGo(SB)

start:
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	SHLQ $4, AX
	ADDQ SI, AX
	MOVQ AX, src_len+32(FP)     // all registers are in use, so this holds the end of src,
	MOVQ $0, src_cap+40(FP)     // and this the largest prefix in dst

	// The first three entries displace placeholders with the prefix 0.
	XORL R8, R8
	XORL R10, R10
	XORL R12, R12
	INSERT
	INSERT
	INSERT
	JMP  test

entry:
	INSERT
	CMPQ CX, src_cap+40(FP)
	JCS  insertInMemory
	MOVQ CX, src_cap+40(FP)
	MOVQ CX, (DI)
	MOVQ DX, 8(DI)

inserted:
	ADDQ $Entry__size, DI

test:
	CMPQ SI, src_len+32(FP)
	JCS  entry
	MOVQ R8, (DI)
	MOVQ R9, 8(DI)
	MOVQ R10, 16(DI)
	MOVQ R11, 24(DI)
	MOVQ R12, 32(DI)
	MOVQ R13, 40(DI)
	RET

insertInMemory:
	MOVQ DI, AX
	MOVQ -16(AX), R14

move:
	MOVQ -8(AX), R15
	MOVQ R14, (AX)
	MOVQ R15, 8(AX)
	SUBQ $Entry__size, AX
	CMPQ AX, dst_base+0(FP)
	JEQ  store
	MOVQ -16(AX), R14
	CMPQ CX, R14
	JCS  move

store:
	MOVQ CX, (AX)
	MOVQ DX, 8(AX)
	JMP  inserted

// COPY_TEXT copies the 16 bytes at offset DX, and inverts the bits of X4 in lower-case
// letters. It sets the bits of AX for the bytes that are 0 or 1.
#define COPY_TEXT \
	MOVOU    (SI)(DX*1), X0 \
	MOVO     X0, X1         \
	PADDB    X2, X1         \
	PCMPGTB  X3, X1         \
	PAND     X4, X1         \
	PXOR     X0, X1         \
	MOVOU    X1, (DI)(DX*1) \
	PSUBUSB  X5, X0         \
	PCMPEQB  X6, X0         \
	PMOVMSKB X0, AX

#define VECTOR(name, value) \
	DATA  name<>+0(SB)/8, $value \
	DATA  name<>+8(SB)/8, $value \
	GLOBL name<>(SB), RODATA|NOPTR, $16

VECTOR(letterBias, 0x0505050505050505)     // moves 'z' to the largest signed byte
VECTOR(belowLetters, 0x6565656565656565)   // 'a'-1, with that bias
VECTOR(caseBits, 0x2020202020202020)
VECTOR(ones, 0x0101010101010101)

// func appendPlainText(dst, text []byte, foldsCase bool) (result []byte, ok bool)
TEXT ·appendPlainText(SB), NOSPLIT, $0-81
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ dst_cap+16(FP), R9
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	LEAQ 16(R8)(CX*1), AX
	CMPQ AX, R9
	JGT  fallback
	CMPQ text_cap+40(FP), $16
	JLT  fallback
	MOVQ DI, result_base+56(FP)
	MOVQ R9, result_cap+72(FP)
	ADDQ R8, DI
	MOVOU letterBias<>(SB), X2
	MOVOU belowLetters<>(SB), X3
	MOVOU ones<>(SB), X5
	PXOR  X4, X4
	PXOR  X6, X6
	CMPB  foldsCase+48(FP), $0
	JEQ   copy
	MOVOU caseBits<>(SB), X4

copy:
	XORL DX, DX
	CMPQ CX, $16
	JGT  long
	COPY_TEXT
	BTSL   CX, AX
	TZCNTL AX, AX
	CMPL   AX, CX
	JNE    needsEscape

done:
	MOVB $0, (DI)(CX*1)
	LEAQ 1(R8)(CX*1), AX
	MOVQ AX, result_len+64(FP)
	MOVB $1, ok+80(FP)
	RET

long:
	LEAQ -16(CX), BX

loop:
	COPY_TEXT
	TESTL AX, AX
	JNE   needsEscape
	ADDQ  $16, DX
	CMPQ  DX, BX
	JLT   loop
	MOVQ  BX, DX                // the last load overlaps the previous one
	COPY_TEXT
	TESTL AX, AX
	JEQ   done

needsEscape:
	MOVQ R8, result_len+64(FP)
	MOVB $0, ok+80(FP)
	RET

fallback:
	JMP ·appendPlainTextGo(SB)

// func readCPUID(leaf uint32) (eax, ebx uint32)
TEXT ·readCPUID(SB), NOSPLIT, $0-16
	MOVL leaf+0(FP), AX
	XORL CX, CX
	CPUID
	MOVL AX, eax+8(FP)
	MOVL BX, ebx+12(FP)
	RET
