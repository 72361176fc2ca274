// LOCATE_KEY sets key and size to the address and size of the key bytes of the entry at
// BX, given a *keyLocator and the base of data. It overwrites AX.
#define LOCATE_KEY(locator, data, key, size) \
	MOVL    Entry_Off(BX), key                   \
	MOVL    Entry_Len(BX), size                  \
	ADDQ    data, key                            \
	CMPB    keyLocator_isFramed(locator), $0     \
	JEQ     located                              \
	MOVBLZX (key), AX                            \
	CMPL    AX, $const_longHeaderTag             \
	JNE     hasKeySize                           \
	MOVL    1(key), AX                           \
	ADDQ    $(const_longHeaderSize-const_ShortHeader), key  \
	SUBQ    $(const_longHeaderSize-const_ShortHeader), size \
hasKeySize:                                      \
	CMPB    keyLocator_usesKeySize(locator), $0  \
	CMOVQNE AX, size                             \
located:                                         \
	ADDQ    keyLocator_skip(locator), key        \
	SUBQ    keyLocator_trim(locator), size
