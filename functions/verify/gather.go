package verify

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"example.com/drover/functions/mr"
)

// A key is one of these and then a name. They sort in this order.
const (
	extensionKey = 'e' // one that the manifest's inputs have; every partition gets it
	manifestKey  = 'm' // a line that cannot be read
	outputKey    = 'o'
	sourceKey    = 's'
)

// A sighting is what the manifest, or the storage, says of a file.
type sighting struct {
	Found  bool   `json:"f,omitempty"`
	Bytes  int64  `json:"b"`
	SHA256 string `json:"s,omitempty"`
	// Place is a found file's location, or the output that lists an input.
	Place  []byte `json:"p,omitempty"`
	Damage string `json:"d,omitempty"`
}

func (s sighting) emit(t *mr.Task, kind byte, name string) {
	value, _ := json.Marshal(s) // it has only text and numbers
	t.Emit(append([]byte{kind}, name...), value)
}

// An entry is as much of a line of the manifest as all releases have written.
type entry struct {
	Version int
	Output  string
	Exact   []byte `json:"output_base64"`
	Bytes   int64
	SHA256  string
	Stale   string
	Inputs  []struct {
		File   string
		Exact  []byte `json:"file_base64"`
		Bytes  int64
		SHA256 string
	}
}

func exactly(name string, exact []byte) string {
	if exact != nil {
		return string(exact)
	}
	return name
}

// list emits what the manifest says of each file.
func list(t *mr.Task) error {
	sources, seen := t.Options.Has("input"), map[string]bool{}
	return t.Pieces(func(p *mr.Piece) error {
		number := int64(-1)
		return p.Lines(func(line []byte) error {
			var e entry
			switch number++; {
			case strings.TrimSpace(string(line)) == "":
				return nil
			case json.Unmarshal(line, &e) != nil || e.Version < 1 || e.Output == "" || e.SHA256 == "":
				sighting{Place: []byte(p.Path), Damage: p.Position(number) + " is not an entry"}.emit(t, manifestKey, fmt.Sprintf("%016x%016x", p.Offset, number))
				return nil
			case e.Version > 1:
				return mr.Fatal(fmt.Errorf("it was written by a later release: format version %d", e.Version))
			}
			if e.Stale != "" {
				t.Count(mr.Note+"outputs that the manifest marks stale", 1)
			}
			output := exactly(e.Output, e.Exact)
			sighting{Bytes: e.Bytes, SHA256: e.SHA256}.emit(t, outputKey, output)
			for i := 0; sources && i < len(e.Inputs); i++ {
				in := e.Inputs[i]
				name := exactly(in.File, in.Exact)
				sighting{Bytes: in.Bytes, SHA256: in.SHA256, Place: []byte(output)}.emit(t, sourceKey, name)
				if ext := extensionOf(name); !seen[ext] {
					seen[ext] = true
					for partition := range t.Partitions {
						t.EmitTo(partition, append([]byte{extensionKey}, ext...), nil)
					}
				}
			}
			return nil
		})
	})
}

// extensionOf returns one spelling of a name's extension. Those of TIFF count as one.
func extensionOf(name string) string {
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case ".tiff", ".btf", ".tf8":
		return ".tif"
	default:
		return ext
	}
}

// read emits what each file holds.
func read(t *mr.Task) error {
	return t.Pieces(func(p *mr.Piece) error {
		kind := byte(sourceKey)
		if p.Input == folderInput {
			kind = outputKey
		}
		sighting{Found: true, Bytes: p.Size, SHA256: p.SHA256, Place: []byte(p.Path), Damage: p.Damage}.emit(t, kind, p.Name)
		return nil
	})
}
