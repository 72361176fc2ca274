package sortengine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/key"
	"github.com/terasort/terasort/sortengine/record"
)

func newTextInput(s string) sortengine.Input {
	return sortengine.Input{Path: "text", Reader: strings.NewReader(s)}
}

func ExampleSort() {
	in := newTextInput("city,people\nOslo,717710\nLagos,15388000\nBern,134794\n")
	options := sortengine.Options{Format: record.CSV{Keys: []record.Column{{Name: "people", Descending: true}}}}
	output := sortengine.Output{Writer: os.Stdout}
	if _, err := sortengine.Sort(context.Background(), output, []sortengine.Input{in}, options); err != nil {
		log.Fatal(err)
	}
	// Output:
	// city,people
	// Lagos,15388000
	// Oslo,717710
	// Bern,134794
}

// Records here are a digit and that many bytes, ordered by those bytes.
func ExampleSort_customFormat() {
	options := sortengine.Options{Format: record.Custom{
		Size: func(data []byte) int { return 1 + int(data[0]-'0') },
		Key:  func(dst, record []byte) ([]byte, error) { return key.String(dst, record[1:]), nil },
	}}
	inputs := []sortengine.Input{newTextInput("4pear3fig5apple")}
	_, err := sortengine.Sort(context.Background(), sortengine.Output{Writer: os.Stdout}, inputs, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output: 5apple3fig4pear
}

func ExampleSort_latestPerKey() {
	in := newTextInput("user,day\nann,2026-01-02\nbob,2026-01-01\nann,2026-01-05\n")
	format := record.CSV{
		GroupBy: []record.Column{{Name: "user"}},
		Keys:    []record.Column{record.ParseColumn("day:desc")},
	}
	options := sortengine.Options{Format: format, Top: 1, KeepOrder: true}
	_, err := sortengine.Sort(
		context.Background(),
		sortengine.Output{Writer: os.Stdout},
		[]sortengine.Input{in},
		options,
	)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// user,day
	// bob,2026-01-01
	// ann,2026-01-05
}

func ExampleSort_shuffle() {
	inputs := []sortengine.Input{newTextInput("0\n1\n2\n3\n")}
	options := sortengine.Options{Shuffle: true, Seed: new(uint64(42))}
	_, err := sortengine.Sort(context.Background(), sortengine.Output{Writer: os.Stdout}, inputs, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0
	// 2
	// 3
	// 1
}

func ExampleSort_join() {
	inputs := []sortengine.Input{newTextInput("user,item\n2,tea\n1,jam\n"), newTextInput("id,city\n1,Oslo\n")}
	options := sortengine.Options{Format: record.Join{
		Left:  record.CSV{Keys: []record.Column{{Name: "user"}}},
		Right: record.CSV{Keys: []record.Column{{Name: "id"}}},
		Type:  record.LeftJoin,
	}}
	stats, err := sortengine.Sort(context.Background(), sortengine.Output{Writer: os.Stdout}, inputs, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stats.Outcomes[sortengine.UnmatchedLeft], "unmatched")
	// Output:
	// user,item,city
	// 1,jam,Oslo
	// 2,tea,
	// 1 unmatched
}

func ExampleSort_diff() {
	inputs := []sortengine.Input{newTextInput("id,city\n1,Oslo\n2,Bern\n"), newTextInput("city,id\nBern,2\nRiga,1\n")}
	format := record.Join{Left: record.CSV{Keys: []record.Column{{Name: "id"}}}, Type: record.Diff}
	options := sortengine.Options{Format: format}
	_, err := sortengine.Sort(context.Background(), sortengine.Output{Writer: os.Stdout}, inputs, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// change,id,city
	// before,1,Oslo
	// after,1,Riga
}

func ExampleMerge() {
	inputs := []sortengine.Input{newTextInput("a\nc\n"), newTextInput("b\nc\n")}
	options := sortengine.Options{Unique: true}
	_, err := sortengine.Merge(context.Background(), sortengine.Output{Writer: os.Stdout}, inputs, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// a
	// b
	// c
}

func ExampleCheck() {
	err := sortengine.Check(context.Background(), newTextInput("a\nc\nb\n"), sortengine.Options{})
	if disorder, ok := errors.AsType[*sortengine.Disorder](err); ok {
		fmt.Printf("record %d: %s", disorder.Number, disorder.Record)
	}
	// Output: record 3: b
}

func ExampleSplitPoints() {
	in := newTextInput("b\nabc\nabd\nbcd\nabcd\nefg\nhii\nafd\nrrr\nmnk\n")
	points, err := sortengine.SplitPoints(context.Background(), []sortengine.Input{in}, sortengine.Options{Reducers: 4})
	fmt.Printf("%s %v\n", points, err)
	// Output: [abd bcd mnk] <nil>
}

func ExampleSorter() {
	type score struct {
		Team   string
		Points int64
	}
	// Order by points, descending, and then by team.
	encodeKey := func(dst []byte, s score) []byte {
		return key.String(key.Descending(key.Int(dst, s.Points), len(dst)), s.Team)
	}
	sorter := sortengine.NewSorter(context.Background(), encodeKey, nil, sortengine.Options{Memory: 64 << 20})
	for _, s := range []score{{"red", 7}, {"green", 12}, {"blue", 7}} {
		if err := sorter.Add(s); err != nil {
			log.Fatal(err)
		}
	}
	for s, err := range sorter.All() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(s.Team, s.Points)
	}
	// Output:
	// green 12
	// blue 7
	// red 7
}
