//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
)

// runHelper runs a subcommand of "bench helper", which the shell commands of cases call.
func runHelper(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "copy":
		return copyFile(args[1], args[2])
	case len(args) == 2 && args[0] == "read":
		return copyFile(args[1], "")
	case len(args) == 2 && args[0] == "to-pipe":
		return copyToPipe(args[1])
	case len(args) == 2 && args[0] == "from-pipe":
		return copyFromPipe(args[1])
	case len(args) == 3 && args[0] == "write":
		size, err := strconv.ParseInt(args[1], 10, 64)
		return errors.Join(err, transferDirect(nil, args[2], size))
	case len(args) == 2 && args[0] == "touch":
		return touchMemory(args[1])
	case len(args) == 3 && args[0] == "s3copy":
		return copyObject(context.Background(), args[1], args[2])
	case len(args) == 2 && args[0] == "s3get":
		return downloadObject(context.Background(), args[1])
	case len(args) == 1 && args[0] == "sum-lines":
		return printLineChecksum(os.Stdout, os.Stdin)
	case len(args) == 4 && args[0] == "generate":
		return generateRecords(args[1], args[2], args[3])
	}
	return fmt.Errorf("unknown helper %q", args)
}

// touchMemory faults in that many MiB, so that a virtual machine has obtained
// the pages from its host before the timed run.
func touchMemory(mebibytes string) error {
	n, err := strconv.Atoi(mebibytes)
	if err != nil {
		return err
	}
	arena, err := budget.Reserve(n << 20)
	if err != nil {
		return err
	}
	arena.UseHugePages()
	var group errgroup.Group
	for chunk := range slices.Chunk(arena.Region(), n<<20/runtime.NumCPU()) {
		group.Go(func() error { clear(chunk); return nil })
	}
	return group.Wait()
}
