package column

import (
	"fmt"

	"github.com/terasort/terasort/internal/fault"
)

// ErrInvalidValue marks a value that does not have its column's type, whatever the notation.
var ErrInvalidValue = fault.New(fault.ErrBadInput, "invalid value")

func (e *Encoder) newInvalidValueError(value []byte, cause error) error {
	var n number
	var d date
	advice := fmt.Sprintf("--null %.60q if it stands for a missing value", string(value))
	switch s := e.spec; {
	case s.Type == Num && n.parseAny(value) != 0 && !s.Reading.HasFixedDecimal:
		cause = fmt.Errorf("%w with the decimal separator %q", cause, s.Decimal)
		advice = "--decimal " + string('.'+','-s.Decimal)
	case s.Type != Date:
	case s.DateFormat != "":
		cause = fmt.Errorf("%w in the format %q", cause, s.DateFormat)
	case s.DateOrder != "" && d.parse(value) && d.order == "":
		cause = fmt.Errorf("%w in the order %s", cause, s.DateOrder)
		advice = "another --date-order"
	case getCalendarWords().classifyLikeness(value) != notDateLike:
		advice = "--date-format"
	}
	return e.spec.NewValueError(ErrInvalidValue, value, cause.Error(), advice)
}

// NewValueError returns an error of the given kind about one value of the column.
func (s *Spec) NewValueError(kind error, value []byte, problem, advice string) error {
	return fault.New(kind, "column %q: %.60q %s; use %s, or -k '%[1]s:text'", s.Name, string(value), problem, advice)
}

// newNotationError reports a value whose notation is not the column's, or is
// ambiguous. Other values may resolve that, unless all have been profiled.
func (e *Encoder) newNotationError(value []byte, problem, advice string) error {
	kind := fault.ErrBadInput
	if e.prediction != nil {
		kind = ErrMisprediction
	}
	return e.spec.NewValueError(kind, value, problem, advice)
}
