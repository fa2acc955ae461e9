package output

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

// Whatever is written reads back, and whatever is read is what the standard library reads.
func FuzzEntry(f *testing.F) {
	for _, text := range []string{"a/b.pdf", "é \"\\\n\u2028<", "\xe9", `{"version":1,"output":"a","inputs":[{"bytes":"1"}]}`, `{"version":1,"output":"a","inputs":null,"x":[]}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseEntry([]byte(text)); err == nil && json.Unmarshal([]byte(text), new(Entry)) != nil {
			t.Errorf("%q is taken for an entry", text)
		}
		valid := strings.ToValidUTF8(text, "?")
		want := Entry{
			Version: formatVersion, Output: "o" + text, OutputBytes: exact("o" + text), Bytes: 1 << 60, SHA256: "0a", XXH128: "0b", Pages: 2,
			Repairs: []string{valid}, Fields: contents{"title": valid}, Inputs: []EntryInput{{File: text, Bytes: 9, SHA256: "0c"}, {}}, Stamp: valid, Recipe: "0d",
		}
		if got, err := parseEntry(want.Append(nil)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Fatalf("%+v is read as %+v, %v", want, got, err)
		}
		for _, fields := range []contents{want.Fields, nil} { // manifests keep hashes of this
			want.Fields = fields
			if want.Source() != xxh3.HashString(fmt.Sprintf(`0d %q %q 0c "" `, fields, text)) {
				t.Errorf("the source of %+v has changed", want)
			}
		}
	})
}
