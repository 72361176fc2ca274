package sortengine_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

var archiveFlag = flag.String("keep-work-dirs", "", "write interrupted jobs to this `archive`, for later releases")

// An archivedJob is a job that a release interrupted. The archive holds:
//
//	NAME/          its work directory
//	NAME.output/   what it had published in /d
//	NAME.sha256    the digest of that release's output for the whole job
type archivedJob struct {
	name      string
	options   sortengine.Options
	header    string
	inputSize int
	makeRow   func(*rand.Rand) string

	// The job stopped after taskCount tasks of stage, or all of them if that is 0.
	stage     sortengine.Stage
	taskCount int
	// isPublished says whether an interrupted commit had published the output.
	isPublished bool

	// lastFile is set instead for a job that one call of Sort ran until that file existed.
	lastFile string
	// batchedCount counts its finished tasks that have no document of their own.
	batchedCount int
	// minVersion is the first archive that has the job.
	minVersion string
}

// formatRows fills template with a name, a number, a month, a day and a fraction.
func formatRows(template string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		return fmt.Sprintf(template, pickRandom(r, "a", "B", "ab"), r.IntN(23)-11, 1+r.IntN(2), r.IntN(2), r.IntN(3))
	}
}

// padRows puts one of values into template. The padding keeps the archive small,
// because it compresses and the checksum of each record's block does not.
func padRows(template string, values ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		return fmt.Sprintf(template+"\n", pickRandom(r, values...), fmt.Sprintf("x%-300d", r.IntN(1000)))
	}
}

// listKeyJobs returns jobs that stopped after one map task. The keys of the
// remaining tasks must agree with the archived ones, whatever inference would now choose.
func listKeyJobs() (jobs []archivedJob) {
	add := func(name string, format record.Format, header string, makeRow func(*rand.Rand) string) {
		jobs = append(jobs, archivedJob{
			name: name, options: sortengine.Options{Format: format}, header: header, inputSize: 36 << 10,
			makeRow: makeRow, stage: sortengine.StageMap, taskCount: 1,
		})
	}
	var lineKeys []record.LineKey
	for spec := range strings.FieldsSeq("1,1fr 2,2n 3,3g 4,4h 5,5V 6,6M") {
		key, _ := record.ParseLineKey(spec)
		lineKeys = append(lineKeys, key)
	}
	fields := []record.Field{{Length: 2, Descending: true}, {Offset: 2, Length: 4, Type: record.Int}}
	add("lines", record.Lines{Keys: lineKeys}, "", formatRows("%[1]s %[2]d.%[5]d %[3]de1 %[4]dK v1.%[5]d jan\n"))
	add("count", record.Lines{Count: true}, "", formatRows("%[1]s%[2]d                %[3]d%[4]d\n"))
	add("csv", record.CSV{NoHeader: true, Keys: parseColumns("1:text", "3:date:desc", "2:num", "4:natural")}, "",
		formatRows("%[1]s,%[2]d.%[5]d,2026-0%[3]d-1%[4]dT00:00:00.%[5]dZ,f%[5]d\n"))
	add("jsonl", record.JSONL{Keys: parseColumns("a", "c:date", "b:desc")}, "",
		formatRows(`{"a":"%[1]s","b":%[2]d.%[5]d,"c":"2026-0%[3]d-1%[4]d"}`+"\n"))
	add("fixed", record.Fixed{Size: 16, Keys: fields}, "", formatRows("%2s%4d%d%d%d       "))

	timestamps := []string{
		"2026-01-01T01:00:00+09:00", "2025-12-31T20:00:00-08:00", "2026-01-01T00:00:00Z", "2025-12-31T23:30:00+01:00",
	}
	addUntyped := func(name string, nulls []string, values ...string) {
		add(name, record.CSV{Keys: parseColumns("key"), Nulls: nulls}, "key,padding\n", padRows("%s,%s", values...))
	}
	addUntyped("csv-untyped-number", nil, "9", "10", "-2.5", "1e3", "100", "")
	addUntyped("csv-untyped-date", nil, "13/01/2020", "01/11/2019", "02/03/2019", "25/12/2018", "")
	addUntyped("csv-untyped-timestamp", nil, timestamps...)
	addUntyped("csv-untyped-text", nil, "pear", "Apple", "apple", "Émile", "NA", " ", "")
	addUntyped("csv-untyped-mixed", nil, "9", "10", "100", "22", "3", "TBD")
	addUntyped("csv-untyped-syslog", nil, "Oct 17 09:40:00", "Feb  3 11:00:00", "Dec  1 00:00:01", "Apr 20 23:59:59")
	addUntyped("csv-null", []string{"missing", "-1"}, "9", "10", "missing", "-1", "-7", "100")
	add("jsonl-untyped-timestamp", record.JSONL{Keys: parseColumns("key")}, "",
		padRows(`{"key":%q,"padding":%q}`, timestamps...))
	return jobs
}

// listStageJobs returns jobs that stopped after the map stage.
func listStageJobs() []archivedJob {
	makeRow := func(r *rand.Rand) string { return fmt.Sprintf("%06d%394s\n", r.IntN(1e6), "") }
	makeLongRow := func(r *rand.Rand) string { return fmt.Sprintf("%06d%1994s", r.IntN(1e6), "") }
	file := sortengine.Options{Verify: true}
	directory := sortengine.Options{Reducers: 4, OutputCompression: sortengine.Gzip, Memory: 12 << 20}
	// A merge round needs more than 65,536 pairs of a map task and a reduce task.
	format := record.Fixed{Size: 2000, Keys: []record.Field{{Length: 6}}}
	large := sortengine.Options{Format: format, Memory: 256 << 10}
	jobs := []archivedJob{
		{name: "reduce-file", options: file, stage: sortengine.StageReduce, taskCount: 1},
		{name: "reduce-directory", options: directory, stage: sortengine.StageReduce, taskCount: 2},
		{name: "commit-file", options: file, stage: sortengine.StageCommit},
		{name: "commit-file-published", options: file, stage: sortengine.StageCommit, isPublished: true},
		{name: "commit-directory", options: directory, stage: sortengine.StageCommit},
		{name: "commit-directory-published", options: directory, stage: sortengine.StageCommit, isPublished: true},
	}
	for i := range jobs {
		jobs[i].inputSize = 48 << 10
		jobs[i].makeRow = makeRow
	}
	return append(jobs, archivedJob{
		name: "merge", options: large, inputSize: 4200 << 10, makeRow: makeLongRow, stage: sortengine.StageMerge,
	})
}

// listLocalJobs returns jobs with drafts, batches, and runs that omit their keys.
func listLocalJobs() []archivedJob {
	table := sortengine.Options{Format: record.CSV{Keys: parseColumns("key")}, Memory: 256 << 10}
	directory := table
	directory.Reducers = 4
	compressed := table
	compressed.OutputCompression = sortengine.Gzip
	compressed.Memory = 12 << 20
	versionKey, _ := record.ParseLineKey("1V")
	longKeys := sortengine.Options{
		Format: record.Lines{Keys: []record.LineKey{versionKey}}, Memory: 256 << 10, SpillCompression: sortengine.S2,
	}
	jobs := []archivedJob{
		{name: "draft", options: table, lastFile: "/draft/draft-00000.json"},
		{name: "batch-file", options: table, lastFile: "/batch-file/batch-00000.json", batchedCount: 1},
		{name: "batch-directory", options: directory, lastFile: "/batch-directory/batch-00000.json", batchedCount: 1},
		{name: "linked-published", options: table, lastFile: "/d/out", batchedCount: 2},
		{name: "merged-published", options: compressed, lastFile: "/d/out"},
		{name: "omitted-keys", options: longKeys, lastFile: "/omitted-keys/plan.json"},
	}
	for i := range jobs {
		jobs[i].minVersion = "v3"
		jobs[i].inputSize = 72 << 10
		jobs[i].header = "key,padding\n"
		jobs[i].makeRow = padRows("%s,%s", "9", "10", "-2.5", "1e3", "100", "22", "3", "7", "51", "64", "1000")
	}
	jobs[len(jobs)-1].makeRow = formatRows("%[1]s-%[2]d.%[3]d.%[4]d.%[5]d-1.1.1.1\n")
	return jobs
}

func listArchivedJobs() []archivedJob {
	return slices.Concat(listKeyJobs(), listStageJobs(), listLocalJobs())
}

// setUp returns a disk with the job's input, and the job's options.
func (a archivedJob) setUp() (*storagetest.FS, sortengine.Options) {
	input := []byte(a.header)
	for r := newRandom(1); len(input) < a.inputSize; {
		input = append(input, a.makeRow(r)...)
	}
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", input)
	options := a.options
	options.Storage = disk
	options.Memory = max(options.Memory, 32<<10)
	options.Parallel = 1
	options.WorkDir = "/" + a.name
	return disk, options
}

// digestOutput covers the records and their division into partitions, but not their compression.
func digestOutput(t *testing.T, disk *storagetest.FS) string {
	hash := sha256.New()
	for _, part := range readPartitions(disk, "/d/out") {
		fmt.Fprintf(hash, "%q", gunzipIfCompressed(t, part))
	}
	return fmt.Sprintf("%x\n", hash.Sum(nil))
}

func gunzipIfCompressed(t *testing.T, content string) string {
	if !strings.HasPrefix(content, "\x1f\x8b") {
		return content
	}
	return string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(content)))(t)))(t))
}

func TestWorkDirsOfReleasesResume(t *testing.T) {
	t.Parallel()
	if *archiveFlag != "" {
		writeArchive(t, *archiveFlag)
	}
	for _, version := range []string{"v1", "v2", "v3", "v4"} {
		t.Run(version, func(t *testing.T) { resumeArchivedJobs(t, version) })
	}
}

func resumeArchivedJobs(t *testing.T, version string) {
	files := unpackArchive(t, must(os.ReadFile("testdata/work-"+version+".zip"))(t))
	for _, job := range listArchivedJobs() {
		if version < job.minVersion {
			continue
		}
		t.Run(job.name, func(t *testing.T) {
			disk, options := job.setUp()
			for name, content := range filterByPrefix(files, job.name+".output/") {
				disk.Put("/d"+strings.TrimPrefix(name, job.name+".output"), []byte(content))
			}
			finishedCount := 0
			for name, content := range filterByPrefix(files, job.name+"/") {
				disk.Put("/"+name, []byte(content))
				if must(path.Match("*/*-?????.json", name))(t) {
					finishedCount++
				}
			}
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			if stats.TasksReused != finishedCount+job.batchedCount || finishedCount == 0 {
				t.Errorf("%d tasks were reused, expected %d", stats.TasksReused, finishedCount)
			}
			requireEqual(t, digestOutput(t, disk), files[job.name+".sha256"])
		})
	}
}

// nestedSuffix marks an archive in the archive, whose many small files are compressed together.
const nestedSuffix = ".zip.zst"

func unpackArchive(t *testing.T, data []byte) map[string]string {
	files := map[string]string{}
	archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))(t)
	for _, file := range archive.File {
		content := must(fs.ReadFile(archive, file.Name))(t)
		if !strings.HasSuffix(file.Name, nestedSuffix) {
			files[file.Name] = string(content)
			continue
		}
		decoder := must(zstd.NewReader(nil))(t)
		maps.Copy(files, unpackArchive(t, must(decoder.DecodeAll(content, nil))(t)))
		decoder.Close()
	}
	return files
}

func packArchive(t *testing.T, files map[string]string, method uint16) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry := must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: method}))(t)
		must(io.WriteString(entry, files[name]))(t)
	}
	must(0, archive.Close())(t)
	return buffer.Bytes()
}

func writeArchive(t *testing.T, archivePath string) {
	files := map[string]string{}
	for _, job := range listArchivedJobs() {
		disk, options := job.setUp()
		options.WorkDir = ""
		options.Memory = 16 << 20
		must(sortFile(t, "/d/out", "/d/in", options))(t)
		files[job.name+".sha256"] = digestOutput(t, disk)

		contents := job.runUntilInterrupted(t)
		for name, content := range filterByPrefix(contents, "/d/out") {
			files[job.name+".output"+strings.TrimPrefix(name, "/d")] = content
		}
		workFiles := map[string]string{}
		for name, content := range filterByPrefix(contents, "/"+job.name+"/") {
			workFiles[name[1:]] = content
		}
		if len(workFiles) < 100 {
			maps.Copy(files, workFiles)
			continue
		}
		encoder := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression)))(t)
		files[job.name+nestedSuffix] = string(encoder.EncodeAll(packArchive(t, workFiles, zip.Store), nil))
	}
	must(0, os.WriteFile(archivePath, packArchive(t, files, zip.Deflate), 0o644))(t)
}

// runUntilInterrupted returns the disk's contents at the job's point of interruption.
func (a archivedJob) runUntilInterrupted(t *testing.T) map[string]string {
	disk, options := a.setUp()
	if a.lastFile != "" {
		interruptOnceExists(t, disk, a.lastFile, "/d/out", options)
		return disk.Contents()
	}
	planOptions := options
	if a.stage == sortengine.StageMerge {
		planOptions.Memory = 16 << 10 // the size of a map task
		planOptions.MaxRecord = 2000
	}
	output := sortengine.Output{Path: "/d/out"}
	tasks := must(sortengine.Plan(t.Context(), output, sortengine.Files("/d/in"), planOptions))(t)
	if a.taskCount >= tasks.Count(a.stage) {
		t.Fatalf("%s has too few %s tasks: %+v", a.name, a.stage, tasks)
	}
	var mutex sync.Mutex
	var snapshot map[string]string
	for _, stage := range stages[:slices.Index(stages, a.stage)+1] {
		count := tasks.Count(stage)
		if stage == a.stage {
			count = cmp.Or(a.taskCount, count)
		}
		if stage == sortengine.StageCommit {
			disk.Before = func(string, string) error {
				mutex.Lock()
				defer mutex.Unlock()
				contents := disk.Contents()
				_, isCommitting := contents[options.WorkDir+"/committing.json"]
				if snapshot == nil && isCommitting && a.isPublished == (len(filterByPrefix(contents, "/d/out")) > 0) {
					snapshot = contents
				}
				return nil
			}
		}
		for index := range count {
			must(sortengine.RunTask(t.Context(), sortengine.Task{Stage: stage, Index: index}, options))(t)
		}
	}
	if a.stage == sortengine.StageCommit {
		return snapshot
	}
	return disk.Contents()
}
