package xlsx

import (
	"archive/zip"
	"io"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/formattest"
)

func read(data string, options ...string) (formattest.Table, error) {
	o := mr.Options{}
	for i := 0; i < len(options); i += 2 {
		o[options[i]] = options[i+1 : i+2]
	}
	return formattest.Read{Reader: Reader, Data: data, SplitSize: 1 + len(data)/2, Request: format.Request{Options: o}}.Run()
}

// bookOf returns a workbook whose sheet has some XML.
func bookOf(t testing.TB, sheet string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for i, part := range frame {
		if i == len(frame)-1 {
			part.content += "<sheetData>" + sheet + "</sheetData></worksheet>"
		}
		w, _ := archive.Create(part.name)
		_, _ = io.WriteString(w, part.content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestReport(t *testing.T) {
	want := "name|zip|amount|day|at|opens|paid\n" +
		"a & b|1234|1.234|2024-03-03|2024-03-01 00:00:00|09:03:00|false\n" +
		"half bold|5678|NULL|2024-03-04|2024-03-01 01:00:07|09:04:00|true\n" +
		"c\r_x0041_|9012|0.100|2024-03-05|2024-03-01 02:00:14|09:05:00|false\n"
	for _, name := range []string{"report.xlsx", "report-1904.xlsx"} {
		data := formattest.File(t, name)
		got, err := read(data, "skip-footer", "1")
		if err != nil || got.String() != want || got.Columns[1].Type.Kind != column.Text || !strings.Contains(got.How, `"Other"`) {
			t.Fatalf("%s: %v\n%s", name, err, got)
		}
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), "line 8") || !strings.Contains(err.Error(), "--skip-footer 1") {
			t.Errorf("the totals: %v", err)
		}
		if got, err := read(data, "sheet", "other"); err != nil || got.String() != "n\n1\ntwo\n3\n" || !strings.Contains(got.Columns[0].Because, "row 3") {
			t.Errorf("the other sheet: %v, %+v", err, got)
		}
		if _, err := read(data, "sheet", "none"); err == nil || !strings.Contains(err.Error(), `"Sales"`) {
			t.Errorf("a missing sheet: %v", err)
		}
	}
}

const header = `<row><c t="inlineStr"><is><t>n</t><rPh><t>guide</t></rPh></is></c></row>`

func TestRefusals(t *testing.T) {
	one := `<row><c><v>1</v></c></row>`
	whole := bookOf(t, header+one)
	for want, data := range map[string]string{
		"cut short":          whole[:len(whole)-30],
		"times its size":     bookOf(t, strings.Repeat(" ", freeBytes+1)),
		"without its result": bookOf(t, header+one+`<row><c><f>A2+1</f><v/></c></row>`+one),
		"outside the table":  bookOf(t, header+strings.Repeat(one, sampleRows)+`<row><c r="C9"><v>1</v></c></row>`+one),
		"out of place":       bookOf(t, header+`<row><c r="ZZZZZZZZZZZZZZZZ2"><v>1</v></c></row>`),
		`holds "7"`:          bookOf(t, header+`<row><c t="s"><v>7</v></c></row>`),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func write(fields []column.Field, rows ...[]column.Value) (string, error) {
	var file strings.Builder
	w, err := NewWriter(&file, fields)
	if err == nil {
		err = formattest.Write(w, fields, rows, column.BatchRows)
	}
	return file.String(), err
}

func TestWhatIsWrittenComesBack(t *testing.T) {
	var fields []column.Field
	var row []column.Value
	for _, c := range []struct {
		column.Type
		column.Value
	}{
		{column.Text.Type(), column.Value{Text: "=1+1"}},
		{column.Text.Type(), column.Value{Text: "42"}},
		{column.Text.Type(), column.Value{Text: " <a>\x00\r\n_x000D_ "}},
		{column.Int.Type(), column.Value{Int: -7}},
		{column.Int.Type(), column.Value{Int: 1<<62 + 1}},
		{column.DecimalOf(9, 2), column.Value{Int: 1234}},
		{column.Double.Type(), column.Value{Float: 1e-20}},
		{column.Bool.Type(), column.Value{Int: 1}},
		{column.Date.Type(), column.Value{Int: 19000}},
		{column.Date.Type(), column.Value{Int: -30000}},
		{column.Timestamp.Type(), column.Value{Int: 1700000000123456}},
		{column.Time.Type(), column.Value{Int: 3600e6}},
		{column.Int.Type(), column.NullValue},
	} {
		fields, row = append(fields, column.Field{Name: letters(len(row)), Type: c.Type}), append(row, c.Value)
	}
	data, err := write(fields, row, row)
	if err != nil {
		t.Fatal(err)
	}
	got, err := read(data)
	if err != nil {
		t.Fatal(err)
	}
	want := "=1+1|42| <a>\x00\r\n_x000D_ |-7|4611686018427387905|12.34|1e-20|true|2022-01-08|1887-11-12|2023-11-14 22:13:20.123456|01:00:00|NULL"
	types := "VARCHAR, VARCHAR, VARCHAR, BIGINT, VARCHAR, DECIMAL(18,2), DOUBLE, BOOLEAN, DATE, VARCHAR, TIMESTAMP, TIME, NULL"
	if len(got.Lines) != 2 || got.Lines[1] != want || got.Types() != types {
		t.Errorf("%q of %s", got.Lines, got.Types())
	}
}

func TestLimitsOfASheet(t *testing.T) {
	fields := []column.Field{{Name: "c", Type: column.Text.Type()}}
	for want, text := range map[string]string{"--encoding": "\xe9", "32767 characters": strings.Repeat("😀", 1<<14)} {
		if _, err := write(fields, []column.Value{{Text: text}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	w, _ := NewWriter(io.Discard, fields)
	if err := w.Write(&column.Batch{Len: maxRows}); err == nil || !strings.Contains(err.Error(), "1048575 rows") {
		t.Error(err)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(header + `<row r="3"><c r="B3" s="2"><v>1.5</v></c><c t="b"><v>1</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row>`)
	f.Fuzz(func(t *testing.T, sheet string) { formattest.Survives(t, Reader, bookOf(t, sheet)) })
}
