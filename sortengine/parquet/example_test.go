package parquet_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/parquet"
)

type City struct {
	Name       string `parquet:"name"`
	Country    string `parquet:"country"`
	Population int64  `parquet:"population"`
}

// writeCities returns a new directory with the file cities.parquet.
func writeCities() string {
	dir, err := os.MkdirTemp("", "cities")
	if err == nil {
		err = parquetgo.WriteFile(filepath.Join(dir, "cities.parquet"),
			[]City{{"Lyon", "FR", 520_000}, {"Berlin", "DE", 3_700_000}, {"Paris", "FR", 2_100_000}})
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

func Example() {
	dir := writeCities()
	defer os.RemoveAll(dir)
	in := sortengine.Files(filepath.Join(dir, "cities.parquet"))
	out := sortengine.Output{Path: filepath.Join(dir, "sorted.parquet")}

	_, err := sortengine.Sort(context.Background(), out, in, sortengine.Options{
		Format:            parquet.Format{Keys: []parquet.Key{{Name: "population", Descending: true}}},
		OutputCompression: sortengine.Zstd,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(parquetgo.ReadFile[City](out.Path))
	// Output: [{Berlin DE 3700000} {Paris FR 2100000} {Lyon FR 520000}] <nil>
}

// The files of each country go to a directory of their own, as Hive, Spark and DuckDB expect.
func Example_partitioned() {
	dir := writeCities()
	defer os.RemoveAll(dir)
	in := sortengine.Files(filepath.Join(dir, "cities.parquet"))
	out := sortengine.Output{Path: filepath.Join(dir, "by-country")}

	_, err := sortengine.Sort(context.Background(), out, in, sortengine.Options{
		Format:      parquet.Format{Keys: []parquet.Key{{Name: "name"}}},
		PartitionBy: []string{"country"},
		MaxFileSize: 128 << 20,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(fs.Glob(os.DirFS(out.Path), "*/*"))
	// Output: [country=DE/part-00000.parquet country=FR/part-00000.parquet] <nil>
}
