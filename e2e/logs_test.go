package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/s3test"
)

func TestMultilineRecordsAreReadFromS3(t *testing.T) {
	t.Parallel()
	const recordCount = 100_000
	formatRecord := func(n int) string { return fmt.Sprintf("@%06d\n at %d\n", n, n) }
	var input, expected strings.Builder
	for i := range recordCount {
		input.WriteString(formatRecord(i * 7919 % recordCount))
		expected.WriteString(formatRecord(i))
	}
	server := s3test.NewServer()
	defer server.Close()
	bucket := server.NewBucket(s3test.Traits{})
	bucket.PutObjects(map[string]string{"in": input.String()})
	for _, flags := range []string{
		"--record-start ^@ -k1.2:num", "--record-start ^@ --work-dir work", "--record-lines 2 --work-dir work",
	} {
		arguments := strings.Fields("lines -o out " + flags + " " + bucket.URL + "/in")
		command := exec.CommandContext(t.Context(), "terasort", arguments...)
		command.Dir = t.TempDir()
		command.Env = append(os.Environ(), s3test.Env(server.URL)...)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", flags, err, output)
		}
		if string(readFile(t, command.Dir, "out")) != expected.String() {
			t.Errorf("%s: the output differs", flags)
		}
	}
}
