package record

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"reflect"
	"sync"
)

// registry maps the name of each format that can be stored to its type.
var registry sync.Map

func init() {
	Register[Fixed]("fixed")
	Register[Lines]("lines")
	Register[countedLines]("tallied lines") // the name is part of the work directory format
	Register[CSV]("csv")
	Register[JSONL]("jsonl")
	Register[countedCSV]("counted csv")
	Register[countedJSONL]("counted jsonl")
	Register[Join]("join")
	Register[preparedJoin]("prepared join")
}

// Register lets formats of type F be stored in a plan under a name, which a
// sort with a work directory needs. All settings of F must survive a round trip
// through encoding/json. Every program that runs the job's tasks must register it.
func Register[F Format](name string) { registry.Store(name, reflect.TypeFor[F]()) }

type storedFormat struct {
	Name     string         `json:"Name"`
	Settings jsontext.Value `json:"Settings"`
}

// Marshal returns a registered format as JSON.
func Marshal(f Format) (_ []byte, err error) {
	var s storedFormat
	for name, formatType := range registry.Range {
		if formatType == reflect.TypeOf(f) {
			s.Name = name.(string)
		}
	}
	if s.Name == "" {
		return nil, fmt.Errorf("a plan cannot hold a format of type %T; see record.Register", f)
	}
	// Formats are stored as encoding/json stores them, except that it replaces invalid UTF-8.
	s.Settings, err = jsonv2.Marshal(f, json.DefaultOptionsV1(), jsontext.AllowInvalidUTF8(false))
	if err != nil {
		return nil, fmt.Errorf("a plan can hold only names and values that are UTF-8: %w", err)
	}
	return json.Marshal(s)
}

// Unmarshal returns the format that Marshal stored.
func Unmarshal(data []byte) (Format, error) {
	var s storedFormat
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	formatType, ok := registry.Load(s.Name)
	if !ok {
		return nil, fmt.Errorf("this program does not know the format %q", s.Name)
	}
	f := reflect.New(formatType.(reflect.Type))
	err := json.Unmarshal(s.Settings, f.Interface())
	return f.Elem().Interface().(Format), err
}
