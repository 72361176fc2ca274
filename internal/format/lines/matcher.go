package lines

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/terasort/terasort/internal/memo"
)

// A matcher tests whether lines match a regular expression. Package regexp takes longer
// for a line than the rest of a sort does, so ASCII goes through a deterministic automaton
// (DFA), with one table lookup per byte. A line that leaves it falls back to the library.
type matcher struct {
	regexp *regexp.Regexp
	// states is indexed by a stateID.
	states []dfaState
}

type dfaState struct {
	next         [256]stateID
	acceptsAtEnd bool
}

type stateID uint8

// The first three states are final.
const (
	undecided stateID = iota
	accepted
	rejected
	initialState
)

const (
	maxStateCount = 256
	// maxDFAProgramSize bounds the time for building a DFA, in instructions of the compiled expression.
	maxDFAProgramSize = 500
)

var matchers memo.Cache[*matcher]

func loadMatcher(pattern string) (*matcher, error) { return matchers.Load(pattern, compileMatcher) }

func compileMatcher(pattern string) (*matcher, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("invalid --record-start %q: %w", pattern, err)
	}
	// regexp.Compile has taken the same steps.
	tree, _ := syntax.Parse(pattern, syntax.Perl)
	program, _ := syntax.Compile(tree.Simplify())
	m := &matcher{regexp: compiled}
	if len(program.Inst) <= maxDFAProgramSize {
		m.states = buildDFA(program)
	}
	return m, nil
}

func (m *matcher) matchLine(line []byte) bool {
	state := m.runDFA(line)
	if state >= initialState {
		return m.states[state].acceptsAtEnd
	}
	return state == accepted || state == undecided && m.regexp.Match(line)
}

// matchPrefix reports whether every line that starts with prefix is known to match.
func (m *matcher) matchPrefix(prefix []byte) bool { return m.runDFA(prefix) == accepted }

// runDFA returns the state after text, or an earlier one that is final.
func (m *matcher) runDFA(text []byte) stateID {
	if m.states == nil {
		return undecided
	}
	state := initialState
	for _, c := range text {
		if state = m.states[state].next[c]; state < initialState {
			break
		}
	}
	return state
}

// A threadSet is a state of the nondeterministic automaton: the instructions that are waiting for the next character.
type threadSet struct {
	instructions []uint32
	// previous stands for all characters that ^ and \b treat like the preceding one.
	previous rune
}

// buildDFA is the subset construction. Transitions on other bytes than ASCII, and
// to states beyond maxStateCount, remain undecided.
func buildDFA(program *syntax.Prog) []dfaState {
	const textBoundary = -1
	isAnchored := program.StartCond()&syntax.EmptyBeginText != 0
	states := make([]dfaState, initialState)
	sets := append(make([]threadSet, initialState), threadSet{previous: textBoundary})
	findState := func(set threadSet) stateID {
		if isAnchored && len(set.instructions) == 0 {
			return rejected
		}
		index := slices.IndexFunc(sets, func(other threadSet) bool {
			return other.previous == set.previous && slices.Equal(other.instructions, set.instructions)
		})
		switch {
		case index >= 0:
			return stateID(index)
		case len(sets) == maxStateCount:
			return undecided
		}
		sets = append(sets, set)
		return stateID(len(sets) - 1)
	}
	for len(states) < len(sets) {
		set := sets[len(states)]
		var state dfaState
		_, state.acceptsAtEnd = set.advance(program, textBoundary)
		for c := range rune(utf8.RuneSelf) {
			state.next[c] = accepted
			if next, isMatch := set.advance(program, c); !isMatch {
				state.next[c] = findState(next)
			}
		}
		states = append(states, state)
	}
	return states
}

// advance returns the threads after the character c, and whether a match ends before it.
// A new thread starts at every character.
func (s threadSet) advance(program *syntax.Prog, c rune) (next threadSet, isMatch bool) {
	context := syntax.EmptyOpContext(s.previous, c)
	var isVisited [maxDFAProgramSize]bool
	for stack := append(slices.Clip(s.instructions), uint32(program.Start)); len(stack) > 0; {
		index := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if isVisited[index] {
			continue
		}
		isVisited[index] = true
		switch instruction := &program.Inst[index]; instruction.Op {
		case syntax.InstMatch:
			return next, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^context == 0 {
				stack = append(stack, instruction.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if instruction.MatchRune(c) {
				next.instructions = append(next.instructions, instruction.Out)
			}
		case syntax.InstFail:
		}
	}
	slices.Sort(next.instructions)
	next.instructions = slices.Compact(next.instructions)
	switch {
	case syntax.IsWordChar(c):
		next.previous = 'a'
	case c == '\n':
		next.previous = '\n'
	default:
		next.previous = ' '
	}
	return next, false
}
