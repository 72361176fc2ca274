package sortengine_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// Each country gets a directory, and its rows are divided among files of at most 30 bytes.
func ExampleSort_layout() {
	dir, err := os.MkdirTemp("", "cities")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	in := []sortengine.Input{{Reader: strings.NewReader("name,country\nParis,FR\nBerlin,DE\nMarseille,FR\n")}}

	_, err = sortengine.Sort(context.Background(), sortengine.Output{Path: dir}, in, sortengine.Options{
		Format:      record.CSV{Keys: []record.Column{{Name: "name"}}},
		PartitionBy: []string{"country"},
		MaxFileSize: 30,
	})
	if err != nil {
		panic(err)
	}
	paths, _ := fs.Glob(os.DirFS(dir), "*/*")
	fmt.Println(strings.Join(paths, "\n"))
	// Output:
	// country=DE/part-00000.csv
	// country=FR/part-00000.csv
	// country=FR/part-00001.csv
}
