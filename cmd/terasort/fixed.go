package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/sortengine/record"
)

// runFixed sorts fixed-width records. Without -o, the last argument is the output.
func (t *textFlags) runFixed(cmd *cobra.Command, args []string, format record.Fixed) error {
	t.opts.Format = format
	paths := args
	outputPath := t.output
	switch {
	case len(args) == 0:
		paths = []string{"-"}
	case t.output == "" && !t.printSplits:
		paths = args[:len(args)-1]
		outputPath = args[len(args)-1]
	}
	// In "terasort *.dat" and "terasort -m a b", the last argument may be meant as an input.
	isOutputAmbiguous := len(paths) < len(args) && outputPath != "-" && (len(paths) > 1 || t.merge)
	if isOutputAmbiguous && t.opts.Force {
		return fmt.Errorf("--force with several inputs or -m requires -o OUT; the last argument, %q, is unchanged",
			outputPath)
	}
	if err := t.open(cmd, paths, outputPath); err != nil {
		return err
	}
	hasSplits := t.opts.Splits != nil
	if t.output == "" && outputPath != "-" && !t.isPartitioned() && slices.ContainsFunc(paths, t.isDirectory) {
		t.opts.Reducers = max(t.opts.Reducers, 1)
	}
	if t.simplePartitioner && !hasSplits {
		t.opts.Splits = computeEvenSplits(t.opts.Reducers, format.Reverse)
	}
	t.opts.Force = t.opts.Force || t.output != "" && !t.isPartitioned()
	err := t.runSort(cmd.Context(), outputPath, paths)
	if isOutputAmbiguous && errors.Is(err, fault.ErrExists) {
		return fmt.Errorf("the last argument, %q, is the output but already contains data; "+
			"with -o OUT, all arguments are inputs", outputPath)
	}
	return err
}

// computeEvenSplits divides the range of the first three key bytes evenly, as Hadoop's
// simple partitioner does.
func computeEvenSplits(partitionCount int, reverse bool) [][]byte {
	points := [][]byte{}
	width := int(math.Ceil(float64(float32(1<<24) / float32(partitionCount))))
	for i := 1; i < partitionCount; i++ {
		v := min(i*width, 1<<24-1)
		points = append(points, []byte{byte(v >> 16), byte(v >> 8), byte(v), 0, 0, 0, 0, 0, 0, 0})
	}
	if reverse {
		slices.Reverse(points)
	}
	return points
}
