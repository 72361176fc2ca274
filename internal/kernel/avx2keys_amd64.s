//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define VECTOR(name, value) \
	DATA  name<>+0(SB)/8, $value \
	DATA  name<>+8(SB)/8, $value \
	GLOBL name<>(SB), RODATA|NOPTR, $16

VECTOR(zeroDigits, 0x3030303030303030)
VECTOR(nines, 0x0909090909090909)
VECTOR(nibbleFactors, 0x0110011001100110)

// encodeDecimal appends the key of the number in the CX bytes at SI to the R8 bytes at DI, and
// increases R8. X7 holds the separator in each byte, and R15 is 1 for descending order, or 0. It
// sets R9 to the size of the number, or to 0. It overwrites AX to DX, SI, R10, R11, X0 and X1.
TEXT encodeDecimal<>(SB), NOSPLIT|NOFRAME, $0-0
	TESTQ   CX, CX
	JEQ     reject
	XORL    R9, R9
	CMPB    (SI), $0x2D
	SETEQ   R9                  // the size of the sign
	SUBQ    R9, CX
	MOVL    $16, AX
	CMPQ    CX, AX
	CMOVQGT AX, CX

	// Bit i of a mask corresponds to byte i after the sign.
	VMOVDQU      (SI)(R9*1), X0
	VPCMPEQB     X0, X7, X1
	VPMOVMSKB    X1, BX
	VPCMPEQB     zeroDigits<>(SB), X0, X1
	VPMOVMSKB    X1, DX
	VPSUBB       zeroDigits<>(SB), X0, X0
	VPMINUB      nines<>(SB), X0, X1
	VPCMPEQB     X0, X1, X1
	VPMOVMSKB    X1, AX
	BZHIL        CX, AX, AX     // digits
	BZHIL        CX, BX, BX     // separators

	// Each digit becomes a nibble from 1 to 10, and any other byte 0.
	VPSUBB     X1, X0, X0
	VPAND      X1, X0, X0
	VPMADDUBSW nibbleFactors<>(SB), X0, X0
	VPACKUSWB  X0, X0, X0
	VMOVQ      X0, SI
	BSWAPQ     SI

	MOVL   AX, CX
	NOTL   CX
	TZCNTL CX, R10              // the size of the integer part
	BLSIL  CX, R11
	ANDL   R11, BX
	XORL   BX, CX
	TZCNTL CX, CX               // the end of the number
	CMPL   CX, $16
	JGE    reject
	BZHIL  CX, AX, AX
	TESTL  AX, AX
	JEQ    reject
	MOVL   R9, BX
	ADDQ   CX, R9
	ANDNL  AX, DX, AX           // nonzero digits
	JEQ    zero
	XORL   R15, BX
	NEGQ   BX                   // the bits to invert

	// Clear the nibbles after the last nonzero digit.
	LZCNTL AX, CX
	LEAL   -64(CX*4), CX
	SHRXQ  CX, SI, SI
	SHLXQ  CX, SI, SI

	// Remove the nibble of the separator.
	LEAL  (R10*4), CX
	MOVQ  $-1, DX
	SHRXQ CX, DX, DX
	ANDNQ SI, DX, R11
	SHLQ  $4, SI
	ANDQ  DX, SI
	ORQ   R11, SI

	// Remove leading zeros. The separator does not count as one.
	TZCNTL AX, AX
	CMPL   R10, AX
	SBBL   $0, AX
	LEAL   (AX*4), CX
	SHLXQ  CX, SI, SI
	SUBL   AX, R10
	ADDL   $const_DecimalZeroExponent, R10
	XORL   BX, R10
	MOVB   R10, (DI)(R8*1)

	// The key has the exponent, and the digits up to and including a nibble 0.
	TZCNTQ SI, AX
	ORL    $3, AX
	ADDL   $4, AX
	SHRL   $3, AX
	XORQ   BX, SI
	BSWAPQ SI
	MOVQ   SI, 1(DI)(R8*1)
	ADDQ   $10, R8
	SUBQ   AX, R8
	RET

zero:
	MOVL R15, BX
	NEGL BX
	XORL $const_DecimalZero, BX
	MOVB BX, (DI)(R8*1)
	INCQ R8
	RET

reject:
	XORL R9, R9
	RET

// func appendDecimal(dst, text []byte, separator byte, isDescending bool) (result []byte, size int)
TEXT ·appendDecimal(SB), NOSPLIT|NOFRAME, $0-88
	CMPB ·hasAVX2(SB), $0
	JEQ  fallback
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ dst_cap+16(FP), R9
	LEAQ 9(R8), AX
	CMPQ AX, R9
	JGT  fallback
	CMPQ text_cap+40(FP), $16
	JLE  fallback
	MOVQ DI, result_base+56(FP)
	MOVQ R9, result_cap+72(FP)
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	VPBROADCASTB separator+48(FP), X7
	MOVBLZX      isDescending+49(FP), R15
	CALL encodeDecimal<>(SB)
	MOVQ R8, result_len+64(FP)
	MOVQ R9, size+80(FP)
	RET

fallback:
	JMP ·appendDecimalGo(SB)

// func appendDecimals(b *KeyBatch, data []byte, fields *FieldColumn, options *DecimalOptions) RowSet
TEXT ·appendDecimals(SB), NOSPLIT|NOFRAME, $0-56
	CMPB ·hasAVX2(SB), $0
	JEQ  fallback
	MOVQ b+0(FP), R12
	LEAQ KeyBatch_keys(R12), DI
	MOVQ fields+32(FP), R13
	MOVQ options+40(FP), AX
	VPBROADCASTB DecimalOptions_Separator(AX), X7
	MOVBLZX      DecimalOptions_IsDescending(AX), R15
	MOVQ $0, ret+48(FP)
	XORL R14, R14               // the index of the record
	JMP  test

field:
	MOVL  Field_Off(R13)(R14*8), SI
	LEAQ  16(SI), AX
	CMPQ  AX, data_cap+24(FP)
	JGE   skip
	ADDQ  data_base+8(FP), SI
	MOVL  Field_Len(R13)(R14*8), CX
	MOVL  KeyBatch_sizes(R12)(R14*4), R8
	CALL  encodeDecimal<>(SB)
	TESTL R9, R9
	JEQ   skip
	CMPL  R8, $const_maxBatchKeySize
	JGT   skip
	CMPL  R9, Field_Len(R13)(R14*8)
	JNE   inexact

accept:
	MOVL R8, KeyBatch_sizes(R12)(R14*4)

next:
	ADDQ $const_batchKeyStride, DI
	INCQ R14

test:
	CMPQ R14, KeyBatch_Count(R12)
	JLT  field
	RET

inexact:
	MOVQ options+40(FP), AX
	CMPB DecimalOptions_IsExact(AX), $0
	JEQ  accept

skip:
	MOVQ ret+48(FP), AX
	BTSQ R14, AX
	MOVQ AX, ret+48(FP)
	JMP  next

fallback:
	JMP ·appendDecimalsGo(SB)

#define BROADCAST(value, reg) \
	MOVL         value, AX \
	VMOVD        AX, X0    \
	VPBROADCASTB X0, reg

// func appendTexts(b *KeyBatch, data []byte, fields *FieldColumn, options *TextOptions) RowSet
TEXT ·appendTexts(SB), NOSPLIT, $0-56
	CMPB    ·hasAVX2(SB), $0
	JEQ     fallback
	MOVQ    b+0(FP), R12
	LEAQ    KeyBatch_keys(R12), DI
	MOVQ    fields+32(FP), R13
	MOVQ    options+40(FP), BX
	MOVWLZX TextOptions_Prefix(BX), R9
	MOVBLZX TextOptions_PrefixSize(BX), R10
	MOVBLZX TextOptions_IsDescending(BX), R15
	NEGL    R15                 // the bits to invert
	MOVBLZX TextOptions_FoldsCase(BX), BX
	SHLL    $5, BX              // the bit to invert in lower-case letters
	BROADCAST($0x05, Y2)        // moves 'z' to the largest signed byte
	BROADCAST($0x65, Y3)        // 'a'-1, with that bias
	BROADCAST(BX, Y4)
	BROADCAST($1, Y5)
	BROADCAST(R15, Y6)
	XORL    R11, R11            // the skipped records
	XORL    R14, R14            // the index of the record
	JMP     test

field:
	MOVL  Field_Off(R13)(R14*8), SI
	MOVL  Field_Len(R13)(R14*8), CX
	LEAQ  32(SI)(CX*1), AX
	CMPQ  AX, data_cap+24(FP)
	JGT   skip
	ADDQ  data_base+8(FP), SI
	MOVL  KeyBatch_sizes(R12)(R14*4), R8
	MOVW  R9, (DI)(R8*1)
	ADDQ  R10, R8
	LEAQ  (R8)(CX*1), BX        // the offset of the NUL
	CMPQ  BX, $const_maxBatchKeySize
	JGE   skip
	TESTL CX, CX
	JEQ   empty

copy:
	VMOVDQU   (SI), Y0
	VPADDB    Y2, Y0, Y1
	VPCMPGTB  Y3, Y1, Y1
	VPAND     Y4, Y1, Y1
	VPXOR     Y0, Y1, Y1
	VPXOR     Y6, Y1, Y1
	VMOVDQU   Y1, (DI)(R8*1)
	VPMINUB   Y5, Y0, Y1
	VPCMPEQB  Y0, Y1, Y1
	VPMOVMSKB Y1, AX
	TZCNTL    AX, AX            // the first byte that is 0 or 1, or 32
	CMPL      AX, CX
	JLT       more

accept:
	MOVB R15, (DI)(BX*1)
	INCL BX
	MOVL BX, KeyBatch_sizes(R12)(R14*4)

next:
	ADDQ $const_batchKeyStride, DI
	INCQ R14

test:
	CMPQ R14, KeyBatch_Count(R12)
	JLT  field
	MOVQ R11, ret+48(FP)
	VZEROUPPER
	RET

more:
	ADDQ $32, SI
	ADDQ $32, R8
	SUBL $32, CX
	CMPL AX, $32
	JEQ  copy
	JMP  skip

empty:
	TESTL R10, R10
	JEQ   accept

skip:
	BTSQ R14, R11
	JMP  next

fallback:
	JMP ·appendTextsGo(SB)

// func addFrames(dst *Buffer, b *KeyBatch, data []byte, start, end int) int
TEXT ·addFrames(SB), NOSPLIT, $0-64
	MOVQ  start+40(FP), R14     // the index of the record
	CMPB  ·hasAVX2(SB), $0
	JEQ   done
	MOVQ  dst+0(FP), R15
	MOVQ  Buffer_memory(R15), DI
	MOVQ  Buffer_size(R15), R8
	MOVQ  (Buffer_memory+8)(R15), R9
	MOVQ  Buffer_count(R15), AX
	SHLQ  $4, AX
	SUBQ  AX, R9
	LEAQ  (DI)(R9*1), R10       // the last entry
	SUBQ  AX, R9
	SUBQ  $(const_EntryCost+64), R9         // limit for the end of a frame
	MOVQ  b+8(FP), R12
	IMUL3Q $const_batchKeyStride, R14, R13
	LEAQ  KeyBatch_keys(R12)(R13*1), R13
	JMP   test

record:
	LEAQ (R14)(R14*1), AX
	MOVL (KeyBatch_Records+Entry_Off)(R12)(AX*8), SI
	MOVL (KeyBatch_Records+Entry_Len)(R12)(AX*8), CX
	CMPL CX, $const_longHeaderTag
	JCC  stop
	LEAQ 64(SI)(CX*1), AX
	CMPQ AX, data_cap+32(FP)
	JGT  stop
	ADDQ data_base+16(FP), SI
	MOVL KeyBatch_sizes(R12)(R14*4), BX
	LEAQ const_ShortHeader(BX)(CX*1), AX
	LEAQ (R8)(AX*1), R11
	CMPQ R11, R9
	JGT  stop
	SUBQ $Entry__size, R10
	MOVQ $0, Entry_Prefix(R10)
	MOVL R8, Entry_Off(R10)
	MOVL AX, Entry_Len(R10)
	LEAQ const_ShortHeader(DI)(R8*1), DX
	MOVB BX, -2(DX)
	MOVB CX, -1(DX)
	XORL AX, AX

copyKey:
	VMOVDQU (R13)(AX*1), Y0
	VMOVDQU Y0, (DX)(AX*1)
	ADDL    $32, AX
	CMPL    AX, BX
	JLT     copyKey
	ADDQ    BX, DX

copyRecord:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU Y0, (DX)
	VMOVDQU Y1, 32(DX)
	ADDQ    $64, SI
	ADDQ    $64, DX
	SUBL    $64, CX
	JGT     copyRecord
	MOVQ    R11, R8
	SUBQ    $const_EntryCost, R9
	ADDQ    $const_batchKeyStride, R13
	INCQ    R14

test:
	CMPQ R14, end+48(FP)
	JLT  record

stop:
	VZEROUPPER
	MOVQ R8, Buffer_size(R15)
	MOVQ R14, AX
	SUBQ start+40(FP), AX
	ADDQ AX, Buffer_count(R15)

done:
	MOVQ R14, ret+56(FP)
	RET

#define MATCH_ANY(offset, reg) \
	VMOVDQU   offset(SI), Y0 \
	VPCMPEQB  Y0, Y4, Y1     \
	VPCMPEQB  Y0, Y5, Y2     \
	VPCMPEQB  Y0, Y6, Y0     \
	VPOR      Y1, Y2, Y1     \
	VPOR      Y0, Y1, Y0     \
	VPMOVMSKB Y0, reg

// func locateFields(b *KeyBatch, data []byte, fields *FieldColumn, r *FieldRange) RowSet
TEXT ·locateFields(SB), NOSPLIT, $0-56
	CMPB ·hasAVX2(SB), $0
	JEQ  fallback
	MOVQ b+0(FP), R12
	MOVQ fields+32(FP), R13
	MOVQ r+40(FP), R15
	MOVQ FieldRange_Separators(R15), AX
	VPBROADCASTB (AX), Y4
	VPBROADCASTB 16(AX), Y5
	VPBROADCASTB 32(AX), Y6
	MOVQ FieldRange_SeparatorSize(R15), R10
	LEAQ -1(R10), R9            // all ones if only the first of adjacent separators ends a field
	XORL R11, R11               // the skipped records
	XORL R14, R14               // the index of the record
	JMP  test

record:
	LEAQ (R14)(R14*1), AX
	MOVL (KeyBatch_Records+Entry_Off)(R12)(AX*8), DI
	MOVL (KeyBatch_Records+Entry_Len)(R12)(AX*8), R8
	DECL R8                     // the size of the line
	LEAQ 64(DI), SI
	CMPQ SI, data_cap+24(FP)
	JGT  skip
	MOVQ data_base+8(FP), SI
	ADDQ DI, SI
	MATCH_ANY(0, AX)
	MATCH_ANY(32, BX)
	SHLQ $32, BX
	ORQ  BX, AX
	LEAQ 1(AX)(AX*1), BX
	ANDQ R9, BX
	ANDNQ AX, BX, AX            // the ends of fields

	// The end of the line, if it is in the block, ends the last field.
	BZHIQ   R8, AX, BX
	BTSQ    R8, BX
	CMPL    R8, $64
	CMOVQCS BX, AX

	XORL DX, DX                 // the start of the range
	XORL CX, CX                 // the index of the field that the lowest bit of AX ends
	JMP  testFirst

beforeFirst:
	TZCNTQ AX, DX
	JCS    skip
	ADDL   R10, DX
	BLSRQ  AX, AX
	INCQ   CX

testFirst:
	CMPQ CX, FieldRange_First(R15)
	JLT  beforeFirst
	SUBQ FieldRange_Last(R15), CX
	JGT  found                  // the range ends with the line
	JEQ  last

beforeLast:
	BLSRQ AX, AX
	JEQ   skip
	INCQ  CX
	JNE   beforeLast

last:
	TZCNTQ AX, R8
	JCS    skip

found:
	SUBL DX, R8
	JCS  skip
	ADDL DX, DI
	MOVL DI, Field_Off(R13)(R14*8)
	MOVL R8, Field_Len(R13)(R14*8)

next:
	INCQ R14

test:
	CMPQ R14, KeyBatch_Count(R12)
	JLT  record
	MOVQ R11, ret+48(FP)
	VZEROUPPER
	RET

skip:
	BTSQ R14, R11
	JMP  next

fallback:
	JMP ·locateFieldsGo(SB)
