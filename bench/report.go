//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"text/tabwriter"
)

// A result holds the measurements of a case. Times are in seconds and sizes in bytes.
type result struct {
	Name  string  `json:"name"`
	Seed  uint64  `json:"seed"`
	Scale float64 `json:"scale"`
	// Seconds is the duration of the whole case, with data generation and validation.
	Seconds float64 `json:"seconds"`
	Rows    []row   `json:"implementations"`
	Ratios  []ratio `json:"ratios"`
	Error   string  `json:"error,omitempty"`
}

// A row summarizes the runs of one implementation. Wall and CPU are medians, and sizes are maximums.
type row struct {
	Name        string  `json:"name"`
	RunCount    int     `json:"runs"`
	Wall        float64 `json:"wall"`
	MinWall     float64 `json:"fastest"`
	MaxWall     float64 `json:"slowest"`
	CPU         float64 `json:"cpu"`
	PeakMemory  int64   `json:"peak_memory"`
	InputSize   int64   `json:"input_size"`
	OutputSize  int64   `json:"output_size"`
	WrittenSize int64   `json:"written_size"`
}

// readResults returns no results if path does not exist.
func readResults(path string) (results []result, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &results)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s for -append: %w", path, err)
	}
	return results, nil
}

// writeResults writes name.json, and name.svg if there is a headline case.
func writeResults(name string, results []result) error {
	err := writeJSON(name+".json", results)
	if headline, found := selectHeadline(results); found {
		err = errors.Join(err, os.WriteFile(name+".svg", drawChart(headline), 0o666))
	}
	return err
}

func computeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// summarizeCase omits the implementations without measurements, and the targets that need them.
func summarizeCase(c benchmarkCase, measurements [][]measurement) (r result) {
	for i, impl := range c.implementations {
		if len(measurements[i]) > 0 {
			r.Rows = append(r.Rows, summarizeRuns(impl.name, measurements[i]))
		}
	}
	for _, t := range c.targets {
		if evaluated := t.evaluate(r.Rows); evaluated != nil {
			r.Ratios = append(r.Ratios, *evaluated)
		}
	}
	return r
}

func summarizeRuns(name string, measurements []measurement) row {
	r := row{Name: name, RunCount: len(measurements)}
	var wallTimes, cpuTimes []float64
	for _, m := range measurements {
		wallTimes = append(wallTimes, m.wallSeconds)
		cpuTimes = append(cpuTimes, m.cpuSeconds)
		r.PeakMemory = max(r.PeakMemory, m.peakMemory)
		r.InputSize = max(r.InputSize, m.inputSize)
		r.OutputSize = max(r.OutputSize, m.outputSize)
		r.WrittenSize = max(r.WrittenSize, m.writtenSize)
	}
	r.Wall = computeMedian(wallTimes)
	r.MinWall = slices.Min(wallTimes)
	r.MaxWall = slices.Max(wallTimes)
	r.CPU = computeMedian(cpuTimes)
	return r
}

func (r result) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 8, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s (%.0f s)\twall s\trange\tCPU s\tpeak MiB\twritten MB\truns\n", r.Name, r.Seconds)
	for _, row := range r.Rows {
		fmt.Fprintf(w, "  %s\t%.2f\t%.2f-%.2f\t%.3f\t%d\t%d\t%d\n", row.Name,
			row.Wall, row.MinWall, row.MaxWall, row.CPU, row.PeakMemory>>20, row.WrittenSize/1e6, row.RunCount)
	}
	for _, ratio := range r.Ratios {
		fmt.Fprintf(w, "  %s\t%.2f\t%s\t%s\n", ratio.Name, ratio.Value, ratio.Target, ratio.describeStatus())
	}
	_ = w.Flush()
}
