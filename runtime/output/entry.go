package output

import (
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"
)

// parseEntry reads a line of a manifest. An update reads millions, so the usual fields are
// picked out directly, which takes a third of the time of a decoding by reflection.
func parseEntry(line []byte) (*Entry, error) {
	text, e := string(line), new(Entry)
	if !gjson.Valid(text) || !eachField(gjson.Parse(text), e, e.read) || e.Version != formatVersion || e.Output == "" {
		return nil, errUnreadable
	}
	if e.OutputBytes != nil {
		e.Output = string(e.OutputBytes)
	}
	if e.OfBytes != nil {
		e.Of = string(e.OfBytes)
	}
	for i, in := range e.Inputs {
		if in.FileBytes != nil {
			e.Inputs[i].File = string(in.FileBytes)
		}
	}
	return e, nil
}

// eachField gives an object's fields to read, and decodes into v those that read does not take.
func eachField(object gjson.Result, v any, read func(name string, value gjson.Result) bool) (ok bool) {
	ok = object.IsObject()
	object.ForEach(func(name, value gjson.Result) bool {
		ok = ok && (read(name.Str, value) || json.Unmarshal([]byte("{"+name.Raw+":"+value.Raw+"}"), v) == nil)
		return ok
	})
	return ok
}

func (e *Entry) read(name string, value gjson.Result) (ok bool) {
	switch name {
	case "version":
		return readNumber(&e.Version, value)
	case "bytes":
		return readNumber(&e.Bytes, value)
	case "pages":
		return readNumber(&e.Pages, value)
	case "output":
		return readText(&e.Output, value)
	case "sha256":
		return readText(&e.SHA256, value)
	case "xxh128":
		return readText(&e.XXH128, value)
	case "stamp":
		return readText(&e.Stamp, value)
	case "recipe":
		return readText(&e.Recipe, value)
	case "inputs":
		e.Inputs, ok = []EntryInput{}, value.IsArray()
		value.ForEach(func(_, input gjson.Result) bool {
			e.Inputs = append(e.Inputs, EntryInput{})
			in := &e.Inputs[len(e.Inputs)-1]
			ok = ok && eachField(input, in, in.read)
			return ok
		})
	}
	return ok
}

func (in *EntryInput) read(name string, value gjson.Result) bool {
	switch name {
	case "file":
		return readText(&in.File, value)
	case "bytes":
		return readNumber(&in.Bytes, value)
	case "sha256":
		return readText(&in.SHA256, value)
	}
	return false
}

// readText takes a string that has no escapes.
func readText(to *string, value gjson.Result) bool {
	plain := value.Type == gjson.String && len(value.Raw) == len(value.Str)+2
	if plain {
		*to = value.Str
	}
	return plain
}

func readNumber[T int | int64](to *T, value gjson.Result) bool {
	n, err := strconv.ParseInt(value.Raw, 10, 64)
	if err == nil {
		*to = T(n)
	}
	return err == nil
}
