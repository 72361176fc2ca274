//go:build !linux

package cli

// ReleaseCodePages has an effect only on Linux.
func ReleaseCodePages() {}
