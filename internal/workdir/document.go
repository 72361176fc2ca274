package workdir

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
)

// A Document is anything that a work directory stores as JSON.
type Document interface {
	Draft | Plan | TaskResult | RunsResult | ReduceResult | BatchResult | CommitStart | CommitResult
}

// An envelope is how a document is stored.
type envelope struct {
	Version int    `json:"Version"`
	JobID   string `json:"Job"`
	// Checksum is the XXH64 of Body.
	Checksum string         `json:"Check"`
	Body     jsontext.Value `json:"Body"`
}

// envelopePrefix distinguishes a document of any version from a user's file.
var envelopePrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{"Version":\d+,"Job":"`) })

// documentOptions keep nil distinct from empty: nil Splits mean one output file,
// and empty Splits a directory of one partition.
var documentOptions = json.JoinOptions(
	json.FormatNilSliceAsNull(true),
	json.FormatNilMapAsNull(true),
	json.Deterministic(true),
	// Detecting duplicates would copy every name of a format's ranks, beyond the memory limit.
	jsontext.AllowDuplicateNames(true),
)

// errNameClash reports a file that has a document's name but no envelope.
var errNameClash = errors.New("the job needs this name, but the file is not terasort's")

func computeChecksum(body []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(body)) }

func computeJobID(body []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(body)) }

// Save publishes a document, unless another attempt has done so first. A draft
// and a plan identify themselves by their hash; see SaveDraft and SavePlan.
func (d *Directory) Save[D Document](ctx context.Context, name string, doc *D) error {
	body, err := json.Marshal(doc, documentOptions)
	if err != nil {
		return err
	}
	id := d.selectID(name)
	if id == "" || name == PlanName || name == DraftName {
		id = computeJobID(body)
	}
	if d.jobID == "" && d.draftID == "" && name != DraftName {
		d.jobID = id
	}
	e := envelope{Version: formatVersion, JobID: id, Checksum: computeChecksum(body), Body: body}
	content, err := json.Marshal(e, documentOptions)
	if err != nil {
		return err
	}
	err = commit.WriteFile(ctx, d.FS, d.NewTarget(name), append(content, '\n'))
	if errors.Is(err, fault.ErrExists) {
		return nil
	}
	return err
}

// SaveDraft publishes draft with a new nonce. It returns the stored draft, whose ID d adopts.
// That is another process's if it was saved first, and nil if it has been removed already.
func (d *Directory) SaveDraft(ctx context.Context, draft *Draft) (*Draft, error) {
	draft.Nonce = rand.Text()
	if err := d.Save(ctx, DraftName, draft); err != nil {
		return nil, err
	}
	return d.LoadDraft()
}

// SavePlan publishes plan. If d has a draft, LoadPlan then accepts any plan of that draft.
func (d *Directory) SavePlan(ctx context.Context, plan *Plan) error {
	plan.DraftID = d.draftID
	return d.Save(ctx, PlanName, plan)
}

// selectID returns the ID that the document with the given name must have, or "" if none is known yet.
func (d *Directory) selectID(name string) string {
	if strings.HasPrefix(name, string(StageDraft)) {
		return cmp.Or(d.draftID, d.jobID)
	}
	return cmp.Or(d.jobID, d.draftID)
}

// NewOtherJobError returns the error for a document that belongs to another job.
func (d *Directory) NewOtherJobError(name string) error {
	return fault.New(fault.ErrOptions,
		"%s: it belongs to another job; empty the work directory or use another", d.Join(name))
}

// Load reads a document and reports whether it exists. The first one loaded
// identifies the job.
func (d *Directory) Load[D Document](name string, doc *D) (found bool, _ error) {
	e, err := d.readEnvelope(name)
	expectedID := d.selectID(name)
	if errors.Is(err, errNameClash) && expectedID != "" { // planning has verified that the name was free
		err = fmt.Errorf("%s: %w", d.Join(name), run.NewCorruptionError("a document has no envelope"))
	}
	if err != nil {
		return false, storage.IgnoreMissing(err)
	}
	plan, isPlan := any(doc).(*Plan)
	isFirstPlan := isPlan && d.jobID == ""
	if !isFirstPlan && expectedID != "" && e.JobID != expectedID {
		return false, d.NewOtherJobError(name)
	}
	if err := json.Unmarshal(e.Body, doc, documentOptions); err != nil {
		return false, fmt.Errorf("%s: %w", d.Join(name), run.NewCorruptionError(err.Error()))
	}
	switch {
	case isFirstPlan && d.draftID != "" && plan.DraftID != d.draftID:
		return false, d.NewOtherJobError(name)
	case isFirstPlan:
		d.jobID = e.JobID
		d.draftID = plan.DraftID
	case expectedID == "" && name == DraftName:
		d.draftID = e.JobID
	case expectedID == "":
		d.jobID = e.JobID
	}
	return true, nil
}

func (d *Directory) readEnvelope(name string) (e envelope, _ error) {
	path := d.Join(name)
	content, err := d.readDocument(path)
	if errors.Is(err, errNameClash) {
		return e, fault.New(fault.ErrOptions, "%s: %w; move it or use another work directory", path, err)
	} else if err != nil {
		return e, err
	}
	err = json.Unmarshal(content, &e, documentOptions)
	if err == nil && (e.Version < minFormatVersion || e.Version > formatVersion) {
		return e, fault.New(fault.ErrOptions, "%s: it has format version %d, and this program reads versions "+
			"up to %d; use the release that planned the job", path, e.Version, formatVersion)
	}
	if err != nil || e.Checksum != computeChecksum(e.Body) {
		return e, fmt.Errorf("%s: %w", path, run.NewCorruptionError("a document fails its checksum"))
	}
	return e, nil
}

// readDocument returns the content of a file that starts with an envelope, if
// the memory limit allows decoding it.
func (d *Directory) readDocument(path string) (content []byte, err error) {
	var info storage.Info // for an object, it is not worth a request
	if !storage.IsURL(path) {
		if info, err = d.FS.Stat(path); err != nil {
			return nil, err
		} else if !info.Mode.IsRegular() { // opening a FIFO would block
			return nil, errNameClash
		}
	}
	file, err := storage.OpenReader(d.FS, path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader := bufio.NewReader(file)
	prefix, err := reader.Peek(32)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !envelopePrefix().Match(prefix) {
		return nil, errNameClash
	}
	limit := max(d.MemoryLimit, minDocumentMemory)
	if heapSize := heapPerDocumentByte * info.Size; heapSize > limit {
		return nil, &fault.MemoryError{What: "reading " + path, Need: 2 * heapSize}
	}
	if content, err = io.ReadAll(io.LimitReader(reader, limit/heapPerDocumentByte+1)); err != nil {
		return nil, err
	}
	if heapSize := estimateDecodingHeap(content); heapSize > limit {
		return nil, &fault.MemoryError{What: "reading " + path, Need: 2 * heapSize}
	}
	return content, nil
}

const (
	// minDocumentMemory is available for a document however low the memory limit is.
	minDocumentMemory = 16 << 20
	// heapPerDocumentByte covers the file's content, its Body and the decoded strings.
	heapPerDocumentByte = 3
)

// estimateDecodingHeap also counts objects and array elements, which can take
// far more memory than their JSON.
func estimateDecodingHeap(content []byte) int64 {
	const heapPerObject, heapPerElement = 128, 24
	return heapPerDocumentByte*int64(len(content)) +
		heapPerObject*int64(bytes.Count(content, []byte("{"))) +
		heapPerElement*int64(bytes.Count(content, []byte(",")))
}
