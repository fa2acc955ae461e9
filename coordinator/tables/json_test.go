package tables

import (
	"slices"
	"testing"

	"example.com/drover/functions/table/cells"
)

func TestValuesKeepTheirBytes(t *testing.T) {
	for given, want := range map[string]string{
		`"\ud83d\uDE00"`: "😀", `"\\ud800"`: `\ud800`, `"\ud7ff"`: "\ud7ff", `12345678901234567890.10`: "12345678901234567890.10", `[1, "a"]`: `[1, "a"]`,
		`"\udcff"`: "", `"\\\uD83Dx"`: "", `"\ud83d\ud83d\ude00"`: "", "\"\xff\"": "",
	} {
		row, err := parseChange([]byte(`{"columns": {"v": `+given+`}}`), "k", 0)
		if got, _ := row.Value("v"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s is stored as %q: %v", given, got, err)
		}
	}
}

func FuzzRowsComeBackFromJSON(f *testing.F) {
	f.Add("k", "f:c", `\ud800"`)
	f.Add("\xff", "\x00", "")
	f.Add("k", "c", `[{"row": "a", "columns": {"b": null}, "time": 3}, {"delete": true}]`)
	f.Fuzz(func(t *testing.T, key, column, value string) {
		_, _ = ParseChanges([]byte(value))
		for time, versions := range []bool{false, true} {
			row := cells.Row{Key: key, Cells: []cells.Cell{{Column: column, Value: value, Time: int64(time)}}}
			back, err := ParseChanges(cells.AppendJSON(nil, row, versions))
			if err != nil || len(back) != 1 || back[0].Key != key || !slices.Equal(back[0].Cells, row.Cells) {
				t.Errorf("%v comes back as %v, %v", row, back, err)
			}
		}
	})
}
