package parquet

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/terasort/terasort/internal/fault"
)

// geoKey is the key of GeoParquet's metadata. That has the bounding box and the geometry
// types of one file's rows, by which readers skip the file.
const geoKey = "geo"

// geoMetadata is the JSON value of geoKey.
type geoMetadata struct {
	Columns map[string]map[string]jsontext.Value `json:"columns"`
	Rest    map[string]jsontext.Value            `json:",embed"`
}

// parseGeoMetadata fails unless value describes columns.
func parseGeoMetadata(value string) (metadata geoMetadata, isValid bool) {
	err := json.Unmarshal([]byte(value), &metadata)
	return metadata, err == nil && len(metadata.Columns) > 0
}

// compareGeoMetadata rejects a file whose coordinates have another meaning than those of the first input.
func (s *footerSummary) compareGeoMetadata(file *inputFile, firstName string) error {
	firstValue, index := findMetadata(s.metadata, geoKey)
	if index < 0 {
		return nil
	}
	value, _ := findMetadata(file.metadata, geoKey)
	if value == firstValue {
		return nil
	}
	first, _ := parseGeoMetadata(firstValue)
	other, _ := parseGeoMetadata(value)
	for name, column := range other.Columns {
		firstID := identifyReferenceSystem(first.Columns[name]["crs"])
		id := identifyReferenceSystem(column["crs"])
		if firstID != nil && id != nil && !bytes.Equal(firstID, id) {
			return fault.New(fault.ErrBadInput, "the column %q has the coordinate reference system %s in %s, "+
				"but %s in %s", name, firstID, firstName, id, file.Name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasOtherGeometries = true
	return nil
}

// identifyReferenceSystem returns the canonical JSON of the identifier in a PROJJSON definition, or nil.
func identifyReferenceSystem(definition jsontext.Value) jsontext.Value {
	var system struct {
		ID jsontext.Value `json:"id"`
	}
	if json.Unmarshal(definition, &system) != nil || system.ID.Canonicalize() != nil {
		return nil
	}
	return system.ID
}

// generalizeGeoMetadata returns pairs without the claims of geoKey about the rows.
func generalizeGeoMetadata(pairs [][]byte) [][]byte {
	value, index := findMetadata(pairs, geoKey)
	metadata, isValid := parseGeoMetadata(value)
	if !isValid {
		return pairs
	}
	for _, column := range metadata.Columns {
		delete(column, "bbox")
		if _, found := column["geometry_types"]; found {
			column["geometry_types"] = jsontext.Value("[]") // unknown
		}
	}
	generalized, _ := json.Marshal(metadata, json.Deterministic(true)) // its parts were parsed as JSON
	return replaceMetadata(pairs, index, geoKey, string(generalized))
}
