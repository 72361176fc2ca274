package pipeline

import (
	"errors"

	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/shuffle"
	"github.com/terasort/terasort/sortengine/record"
)

// This file has the options that replace the order of the keys: KeepOrder and Shuffle.

// reorderRecordSizeDivisor lowers the maximum record size, since records are copied on the heap.
const reorderRecordSizeDivisor = 16

// dropsRecords reports whether the keys decide which records are written.
func (s *Spec) dropsRecords() bool { return s.Unique || s.Top > 0 || s.Duplicates }

// ShufflesInput reports whether the keys are those of a permutation, instead of the format's.
func (s *Spec) ShufflesInput() bool { return s.Shuffle && !s.dropsRecords() }

// reorders reports whether the output has another order than that of the format's keys.
func (s *Spec) reorders() bool { return s.Shuffle || s.KeepOrder }

func (s *Spec) validateOrder() error {
	switch {
	case s.Seed != nil && !s.Shuffle:
		return errors.New("--seed requires --shuffle")
	case s.KeepOrder && s.Shuffle:
		return errors.New("--keep-order cannot be combined with --shuffle")
	case s.KeepOrder && !s.dropsRecords():
		return errors.New("--keep-order requires -u, --top or --duplicates")
	case s.KeepOrder && s.Verify:
		return errors.New("--verify cannot be combined with --keep-order")
	case s.Shuffle && s.Splits != nil:
		return errors.New("--shuffle cannot be combined with --splits; use --reducers")
	case s.Shuffle && s.dropsRecords() && s.Reducers > 1:
		return errors.New("--shuffle with -u, --top or --duplicates cannot be combined with --reducers; " +
			"pipe their result into a second command that shuffles")
	}
	return nil
}

// adaptLayoutToOrder returns the layout of the frames that a reader of orderreader.go makes, if there is one.
// Its KeyLength only serves to estimate their size.
func (s *Spec) adaptLayoutToOrder(layout record.Layout) record.Layout {
	switch {
	case s.ShufflesInput():
		layout.KeyLength = shuffle.KeySize
		layout.TieBreak = false
	case !s.KeepOrder:
		return layout
	case layout.InPlace:
		layout.KeyLength += operator.PositionSize
	}
	layout.InPlace = false
	return layout
}

// isLineItsKey reports whether a record is its key and a terminator.
func isLineItsKey(layout record.Layout) bool { return layout.InPlace && layout.Size == 0 }

func (s *Spec) addReorder(operations *operator.Config) {
	if !s.reorders() || s.ShufflesInput() {
		return
	}
	operations.Reorder = &operator.Reorder{Seed: s.Seed}
	if layout := s.Format.Layout(); s.KeepOrder && isLineItsKey(layout) {
		operations.Reorder.Terminator = []byte(layout.Terminator)
	} else if s.KeepOrder {
		operations.Layout.Trailer += operator.PositionSize
	}
}

// ComputeShufflePoints returns the split points that divide a shuffle of recordCount records evenly.
func (s *Spec) ComputeShufflePoints(recordCount int64, partitionCount int) [][]byte {
	permutation := shuffle.NewPermutation(*s.Seed)
	return permutation.ComputeSplitPoints(recordCount, partitionCount)
}
