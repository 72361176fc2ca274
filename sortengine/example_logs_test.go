package sortengine_test

import (
	"context"
	"log"
	"os"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// Each stack trace stays with its line, and the time zones differ.
func ExampleMerge_logs() {
	inputs := []sortengine.Input{
		newTextInput("2026-04-03T09:00:00Z ERROR failed\n  at Main.main\n2026-04-03T11:00:00Z INFO stopped\n"),
		newTextInput("2026-04-03T12:00:00+02:00 INFO started\n"),
	}
	format := record.Lines{RecordStart: `^\d{4}-`, Keys: []record.LineKey{{Type: record.Date}}, Stable: true}
	output := sortengine.Output{Writer: os.Stdout}
	options := sortengine.Options{Format: format}
	if _, err := sortengine.Merge(context.Background(), output, inputs, options); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2026-04-03T09:00:00Z ERROR failed
	//   at Main.main
	// 2026-04-03T12:00:00+02:00 INFO started
	// 2026-04-03T11:00:00Z INFO stopped
}

func ExampleSort_locale() {
	inputs := []sortengine.Input{newTextInput("Åke\nZoe\némile\nadam\n")}
	options := sortengine.Options{Format: record.Lines{Locale: "sv"}}
	output := sortengine.Output{Writer: os.Stdout}
	if _, err := sortengine.Sort(context.Background(), output, inputs, options); err != nil {
		log.Fatal(err)
	}
	// Output:
	// adam
	// émile
	// Zoe
	// Åke
}
