package format

// A Side is one of the two inputs of a join. In a diff, the left is the old one.
type Side uint8

// The sides.
const (
	Left Side = iota
	Right
)

// sideBit is set in the last byte of a right record during the sort. That byte is an ASCII terminator.
const sideBit = 0x80

// MarkRight marks a record, or the frame that ends with it, as one of the right side.
func MarkRight(record []byte) { record[len(record)-1] |= sideBit }

// GetSide returns the side of a record during the sort.
func GetSide(record []byte) Side { return Side(record[len(record)-1] / sideBit) }

// AppendUnmarked appends a record of either side as it was read.
func AppendUnmarked(dst, record []byte) []byte {
	dst = append(dst, record...)
	dst[len(dst)-1] &^= sideBit
	return dst
}

// A JoinType says which records a join writes. Package record documents the values.
type JoinType string

// The types of joins.
const (
	InnerJoin JoinType = "inner"
	LeftJoin  JoinType = "left"
	RightJoin JoinType = "right"
	FullJoin  JoinType = "full"
	SemiJoin  JoinType = "semi"
	AntiJoin  JoinType = "anti"
	Diff      JoinType = "diff"
)

// A Change labels a record in the output of a diff.
type Change string

// The changes. Removed and Before are for old records.
const (
	Removed Change = "removed"
	Added   Change = "added"
	Before  Change = "before"
	After   Change = "after"
)

// GetChangeSide returns the side whose records have a change.
func GetChangeSide(change Change) Side {
	if change == Removed || change == Before {
		return Left
	}
	return Right
}

// A JoinWriter formats the output of a join or a diff. It belongs to one goroutine.
// A joined record consists of a left part and a right part.
type JoinWriter interface {
	// HasNullKey reports whether any value in key is null.
	HasNullKey(key []byte) bool
	AppendLeftPart(dst, left []byte) ([]byte, error)
	// AppendMissingLeftPart appends the left part for a right record without a match.
	AppendMissingLeftPart(dst, right []byte) ([]byte, error)
	// AppendRightPart includes the line ending. right is nil for a left record without a match.
	AppendRightPart(dst, right []byte) ([]byte, error)

	// IsIdentical reports whether two records have the same identity.
	IsIdentical(left, right []byte) bool
	// AppendIdentity appends what a diff compares of a record.
	AppendIdentity(dst, record []byte, side Side) []byte
	AppendChange(dst []byte, change Change, record []byte) ([]byte, error)
}

// CombinesRecords reports whether the output has records that are made of both sides.
func CombinesRecords(joinType JoinType) bool {
	return joinType != SemiJoin && joinType != AntiJoin && joinType != Diff
}
