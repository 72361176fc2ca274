package e2e

import (
	"bytes"
	"syscall"
	"testing"

	"github.com/terasort/terasort/internal/testenv"
)

// The output is a hard link to a file that was created in the work directory.
func TestLinkedOutputHasTheAttributesOfAnyOther(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustRunShell(t, dir, "teragen 100 in; mkdir shared; echo old >private; chmod 600 private")
	// The owner and user 7 may read and write, and the file's group nothing.
	acl := []byte("\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\x07\x00\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff")
	if syscall.Setxattr(dir+"/shared", "system.posix_acl_default", acl, 0) != nil {
		testenv.SkipUnavailable(t, "access control lists")
	}
	mustRunShell(t, dir, `terasort in shared/expected; terasort --work-dir work in shared/out
		terasort --work-dir work --force in private; cmp shared/out shared/expected; cmp private shared/expected
		test "$(stat -c %a,%h shared/out private | xargs)" = "$(stat -c %a,%h shared/expected) 600,1"`)
	actual := make([]byte, len(acl))
	_, err := syscall.Getxattr(dir+"/shared/out", "system.posix_acl_access", actual)
	if err != nil || !bytes.Equal(actual, acl) {
		t.Errorf("got the ACL %x and error %v, expected the directory's default %x", actual, err, acl)
	}
}
