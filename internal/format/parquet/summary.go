package parquet

import (
	"context"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// A footerSummary is what the footers of some inputs with one schema say.
type footerSummary struct {
	schema *schema
	// metadata is that of the first input, and firstChunks those of the first row group that has rows.
	metadata    [][]byte
	firstChunks []format.ColumnChunk
	rowGroups   [][]int64

	mu              sync.Mutex
	firstChunkInput int
	sizes           inputSizes
	hasBloomFilter  map[int]bool
	// hasOtherGeometries says that the GeoParquet metadata of the first input does not describe all others.
	hasOtherGeometries bool
	// dictionaries is used only for a single input with several row groups.
	dictionaries dictionaryComparison
	// cellsSize estimates the size of all rows in records.
	cellsSize float64
}

// summarizeFooters reads the footers of inputs, of which there is at least one.
func summarizeFooters(ctx context.Context, job *columnar.Job, inputs []columnar.Input) (*footerSummary, error) {
	s := &footerSummary{
		rowGroups: make([][]int64, len(inputs)), firstChunkInput: len(inputs), hasBloomFilter: map[int]bool{},
	}
	var firstArrowSchema arrowSchema
	addInput := func(index int) error {
		file, err := openFile(inputs[index], job.Memory)
		if err != nil {
			return err
		}
		defer file.close()
		if index == 0 {
			s.metadata = file.metadata
			firstArrowSchema = parseArrowSchema(file.metadata)
			if len(inputs) == 1 && len(file.rowCounts) > 1 {
				s.dictionaries.columns = firstArrowSchema.listNarrowDictionaries()
				s.dictionaries.hashByColumn = map[int]uint64{}
			}
			if s.schema, err = parseSchema(file.schema); err != nil {
				return file.wrapError(err)
			}
		}
		if difference := describeDifference(s.schema.elements, file.schema); difference != "" {
			return fault.New(fault.ErrBadInput,
				"the schemas of %s and %s differ: %s", inputs[0].Name, file.Name, difference)
		}
		if err := firstArrowSchema.compareDurationUnits(file, inputs[0].Name); err != nil {
			return err
		}
		if err := compareSparkCalendars(s.metadata, file, inputs[0].Name); err != nil {
			return err
		}
		if err := s.compareGeoMetadata(file, inputs[0].Name); err != nil {
			return err
		}
		s.rowGroups[index] = file.rowCounts
		return file.wrapError(s.addRowGroups(ctx, job, file, index))
	}
	if err := addInput(0); err != nil {
		return nil, err
	}
	err := storage.RunConcurrently(job.Concurrency, len(inputs)-1, func(i int) error { return addInput(i + 1) })
	s.metadata = adaptArrowDictionaries(s.metadata, len(inputs) > 1 || s.dictionaries.hasDifference)
	if s.hasOtherGeometries {
		s.metadata = generalizeGeoMetadata(s.metadata)
	}
	return s, err
}

func (s *footerSummary) addRowGroups(ctx context.Context, job *columnar.Job, file *inputFile, inputIndex int) error {
	share, _ := computeMemoryShares(job.Resources)
	for groupIndex, rowCount := range file.rowCounts {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if rowCount == 0 {
			continue
		}
		chunks, err := file.parseChunks(groupIndex, len(s.schema.columns))
		if err != nil {
			return err
		}
		all := make([]*format.ColumnMetaData, len(chunks))
		for i := range chunks {
			all[i] = &chunks[i].MetaData
			if c := &s.schema.columns[i]; all[i].NumValues < rowCount || all[i].Type != c.physical {
				return newCorruptError("column %q of row group %d has an invalid count or type", c.name, groupIndex)
			}
		}
		if err := s.dictionaries.addRowGroup(file, chunks); err != nil {
			return err
		}
		plan := newPagePlan(all)
		sizes := inputSizes{Footer: file.footerSize, MaxPages: plan.computeMaxSize()}
		if err := plan.measurePages(file, share/(job.Workers+2)); err != nil {
			return err
		}
		sizes.MinPages = plan.computeMinSize()
		sizes.PreferredPages = plan.computeSize(unlimitedPageSize)
		sizes.MaxPages = max(sizes.MaxPages, sizes.PreferredPages)
		s.addRowGroup(inputIndex, chunks, sizes)
	}
	return nil
}

func (s *footerSummary) addRowGroup(inputIndex int, chunks []format.ColumnChunk, sizes inputSizes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes.include(sizes)
	if inputIndex < s.firstChunkInput {
		s.firstChunkInput = inputIndex
		s.firstChunks = chunks
	}
	for i := range chunks {
		chunk := &chunks[i].MetaData
		if chunk.BloomFilterOffset > 0 {
			s.hasBloomFilter[i] = true
		}
		s.cellsSize += estimateCellsSize(&s.schema.columns[i], chunk)
	}
}

func estimateCellsSize(c *column, chunk *format.ColumnMetaData) float64 {
	const typicalDictionaryValueSize = 12
	entryCount := float64(chunk.NumValues)
	levelsSize := entryCount * float64(min(c.maxDefinition, 1)+min(c.maxRepetition, 1))
	if c.width > 0 {
		return levelsSize + entryCount*float64(c.width)
	}
	if size := chunk.SizeStatistics.UnencodedByteArrayDataBytes; size > 0 {
		return levelsSize + entryCount + float64(size)
	}
	return levelsSize + max(float64(chunk.TotalUncompressedSize), typicalDictionaryValueSize*entryCount)
}
