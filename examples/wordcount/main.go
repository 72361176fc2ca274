// Wordcount writes each word of its input with a tab and its count.
//
//	go run ./examples/wordcount IN OUTDIR
package main

import (
	"context"
	"log"
	"os"

	"github.com/terasort/terasort/mapreduce"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: wordcount IN OUTDIR")
	}
	job := mapreduce.Job[int64, []byte, []byte, int64, []byte, int64]{
		Input:    mapreduce.Combined(mapreduce.TextInput{}),
		Mapper:   mapreduce.TokenCountMapper[int64](),
		Combiner: mapreduce.SumReducer[[]byte, int64](),
		Reducer:  mapreduce.SumReducer[[]byte, int64](),
	}
	if _, err := job.Run(context.Background(), os.Args[2], os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
