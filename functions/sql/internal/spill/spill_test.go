package spill

import (
	"fmt"
	"reflect"
	"testing"

	"example.com/drover/functions/sql/internal/flowtest"
	"example.com/drover/functions/table/column"
)

func TestScatteredRowsComeBackFromFilesInOrder(t *testing.T) {
	types, task := []column.Type{column.Int.Type(), column.Text.Type()}, &flowtest.Task{TB: t}
	files := []*File{NewFile(task, types), NewFile(task, types), NewFile(task, types)}
	scatter := NewScatter(types, len(files), func(p int, b *column.Batch) error { return files[p].Write(b) })
	rows, want := column.NewStore(types), make([][][]string, len(files))
	for i := range 10000 {
		rows.Add(column.Value{Int: int64(i)}, column.Value{Text: fmt.Sprint("row ", i)})
		want[i%2] = append(want[i%2], []string{fmt.Sprint(i), fmt.Sprint("row ", i)})
	}
	err := rows.Each(func(b *column.Batch) error {
		for i := range b.Len {
			scatter.Choose(i, i%2)
		}
		return scatter.Add(b)
	})
	if err != nil || scatter.Flush() != nil {
		t.Fatal(err)
	}
	for p, file := range files {
		var got flowtest.Rows
		if err := file.Each(got.Push); err != nil || !reflect.DeepEqual(got.Rows, want[p]) {
			t.Errorf("partition %d has %d rows of %d, or others: %v", p, len(got.Rows), len(want[p]), err)
		}
		file.Close()
	}
}
