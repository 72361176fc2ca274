package pipeline

import (
	"errors"
	"fmt"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/sortengine/record"
)

func (s *Spec) hasGroupKeys() bool {
	grouper, isGrouper := s.Format.(record.Grouper)
	return isGrouper && grouper.HasGroupKeys()
}

// validateGroups checks the options that filter groups, before the format is prepared.
func (s *Spec) validateGroups() error {
	switch {
	case s.Top < 0:
		return fmt.Errorf("invalid Options.Top %d: must be at least 0", s.Top)
	case s.Top > 0 && !s.hasGroupKeys():
		return errors.New("--top requires --group-by; for the first records of all, use --head")
	case s.Duplicates && s.Unique && s.hasGroupKeys():
		return errors.New("--duplicates with --group-by cannot be combined with -u; " +
			"for one record of each group, use --top 1")
	}
	return nil
}

func (s *Spec) addGroupOperations(operations *operator.Config) {
	operations.Top = s.Top
	operations.KeepsDuplicatesOnly = s.Duplicates
	if s.Duplicates && s.Unique { // as in uniq -d
		operations.IsUnique = false
		operations.Top = 1
	}
	if grouper, isGrouper := s.Format.(record.Grouper); isGrouper && operations.FiltersGroups() {
		operations.GroupKeyLength = grouper.NewGroupKeyLength()
	}
}

// validateGroupOperations rejects a prepared format whose groups cannot be filtered.
func validateGroupOperations(operations *operator.Config) error {
	switch {
	case !operations.FiltersGroups():
	case operations.Combine != nil:
		return fault.New(
			fault.ErrOptions,
			"--top and --duplicates cannot be combined with --count or a record.Combiner",
		)
	case operations.Layout.TieBreak && operations.GroupKeyLength == nil:
		return fault.New(
			fault.ErrOptions,
			"Options.Duplicates requires that a format with TieBreak is a record.Grouper",
		)
	}
	return nil
}
