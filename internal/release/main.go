// Release builds the archives of a release, with their checksums. Run it in the
// repository's root:
//
//	go run ./internal/release -version v1.0.0
package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var commands = []string{"teragen", "terasort", "teravalidate"}

const defaultTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	version := flag.String("version", "dev", "the release's `name`")
	targets := flag.String("targets", defaultTargets, "comma-separated `GOOS/GOARCH` pairs to build for")
	out := flag.String("out", "dist", "the `directory` to write to")
	flag.Parse()
	if err := buildRelease(*version, strings.Split(*targets, ","), *out); err != nil {
		log.Fatal(err)
	}
}

func buildRelease(version string, targets []string, out string) error {
	for _, target := range targets {
		if strings.Count(target, "/") != 1 {
			return fmt.Errorf("invalid -targets value %q: expected GOOS/GOARCH, such as linux/amd64", target)
		}
	}
	tempDir, err := os.MkdirTemp("", "terasort-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	commonDir := filepath.Join(tempDir, "shared")
	if err := errors.Join(os.MkdirAll(out, 0o777), collectCommonFiles(commonDir, version)); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		goos, goarch, _ := strings.Cut(target, "/")
		name := fmt.Sprintf("terasort-%s-%s-%s", version, goos, goarch)
		root := filepath.Join(tempDir, target)
		if err := os.CopyFS(filepath.Join(root, name), os.DirFS(commonDir)); err != nil {
			return err
		}
		env := []string{"GOOS=" + goos, "GOARCH=" + goarch}
		binDir := filepath.Join(root, name, "bin") + "/"
		if _, err := runGo(env, "build", buildLinkerFlags(version), "-o", binDir, "./cmd/..."); err != nil {
			return err
		}
		writeArchive := writeTarGz
		extension := ".tar.gz"
		if goos == "windows" {
			writeArchive = writeZip
			extension = ".zip"
		} else if err := addSortLink(filepath.Join(root, name)); err != nil {
			return err
		}
		file, err := os.Create(filepath.Join(out, name+extension))
		if err != nil {
			return err
		}
		hash := sha256.New()
		if err := errors.Join(writeArchive(io.MultiWriter(file, hash), root), file.Close()); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", hash.Sum(nil), name+extension)
		fmt.Println(file.Name())
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

// addSortLink adds the link under which terasort stands in for sort. It is outside
// bin, so that only users who put its directory on the PATH get it.
func addSortLink(archiveRoot string) error {
	directory := filepath.Join(archiveRoot, "libexec", "terasort")
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	return os.Symlink("../../bin/terasort", filepath.Join(directory, "sort"))
}

func buildLinkerFlags(version string) string {
	return "-ldflags=-s -w -X github.com/terasort/terasort/internal/cli.version=" + version
}

// runGo runs the go command for a static build, and returns what it prints.
func runGo(env []string, verb string, args ...string) (string, error) {
	cmd := exec.Command("go", append([]string{verb, "-trimpath"}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0"})
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", strings.Join(cmd.Args[1:], " "), err)
	}
	return string(output), nil
}

// collectCommonFiles writes to dir the files that every archive contains besides the binaries.
func collectCommonFiles(dir, version string) error {
	if err := os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")); err != nil {
		return err
	}
	shareDir := filepath.Join(dir, "share")
	for _, command := range commands {
		_, err := runGo(nil, "run", "-tags=manual", buildLinkerFlags(version), "./cmd/"+command, "manual", shareDir)
		if err != nil {
			return err
		}
	}
	const moduleFormat = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
	modules, err := runGo(nil, "list", "-deps", "-f", moduleFormat, "./cmd/...")
	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE"} {
		err = errors.Join(err, copyFile(filepath.Join(dir, name), name))
	}
	for line := range strings.Lines(modules) {
		module, source, _ := strings.Cut(strings.TrimSpace(line), " ")
		licenses, _ := filepath.Glob(filepath.Join(source, "*LICENSE*"))
		notices, _ := filepath.Glob(filepath.Join(source, "NOTICE*"))
		for _, notice := range append(licenses, notices...) {
			err = errors.Join(err, copyFile(filepath.Join(shareDir, "licenses", module, filepath.Base(notice)), notice))
		}
	}
	return err
}

func copyFile(destination, source string) error {
	content, err := os.ReadFile(source)
	return errors.Join(err, os.MkdirAll(filepath.Dir(destination), 0o777), os.WriteFile(destination, content, 0o666))
}

func writeTarGz(w io.Writer, dir string) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, dir string) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
}
