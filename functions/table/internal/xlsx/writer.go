package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// The limits of a sheet.
const (
	maxRows       = 1 << 20
	maxCharacters = 1<<15 - 1
	maxDigits     = 15
)

const (
	schemas   = "http://schemas.openxmlformats.org/"
	mainSpace = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	linkTypes = schemas + "officeDocument/2006/relationships"
	linkSpace = `xmlns="` + schemas + `package/2006/relationships"`
	mediaType = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// frame is all the parts but the sheet. Its cell formats are in the order of the styles.
var frame = [...]struct{ name, content string }{
	{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + mediaType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + mediaType + `styles+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + mediaType + `worksheet+xml"/></Types>`},
	{"_rels/.rels", `<Relationships ` + linkSpace + `><Relationship Id="rId1" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + mainSpace + ` xmlns:r="` + linkTypes + `"><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", `<Relationships ` + linkSpace + `>` +
		`<Relationship Id="rId1" Type="` + linkTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + mainSpace + `>` +
		`<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>` +
		`<cellXfs count="4"><xf xfId="0"/><xf numFmtId="164" xfId="0" applyNumberFormat="1"/>` +
		`<xf numFmtId="165" xfId="0" applyNumberFormat="1"/><xf numFmtId="21" xfId="0" applyNumberFormat="1"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
	{"xl/worksheets/sheet1.xml", `<worksheet ` + mainSpace + `>`},
}

type writer struct {
	archive *zip.Writer
	sheet   io.Writer
	fields  []column.Field
	letters []string
	rows    int
	out     []byte
}

// NewWriter returns a writer of a workbook with one sheet. Text is never taken for
// a formula, and a number or a date that a spreadsheet would change is written as text.
func NewWriter(to io.Writer, fields []column.Field) (_ format.Writer, err error) {
	if len(fields) > format.MaxColumns {
		return nil, format.ErrColumns
	}
	w := &writer{archive: zip.NewWriter(to), fields: fields}
	w.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	for _, part := range frame {
		if w.sheet, err = w.archive.Create(part.name); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w.sheet, xml.Header+part.content); err != nil {
			return nil, err
		}
	}
	// A date that is wider than its column shows as ####.
	w.out = fmt.Appendf(w.out, `<cols><col min="1" max="%d" width="20" customWidth="1"/></cols><sheetData>`, max(len(fields), 1))
	for i := range fields {
		w.letters = append(w.letters, letters(i))
	}
	return w, w.row(func(i int) (column.Type, column.Value) { return column.Text.Type(), column.Value{Text: fields[i].Name} })
}

func (w *writer) Write(b *column.Batch) error {
	if w.rows+b.Len > maxRows {
		return fmt.Errorf("a sheet holds at most %d rows below its header: write CSV or Parquet", maxRows-1)
	}
	for row := range b.Len {
		if err := w.row(func(i int) (column.Type, column.Value) { return w.fields[i].Type, b.Columns[i].Value(row) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) row(cell func(i int) (column.Type, column.Value)) error {
	w.rows++
	number := strconv.Itoa(w.rows)
	w.put(`<row r="`, number, `">`)
	for i, f := range w.fields {
		if t, v := cell(i); !v.Null {
			w.put(`<c r="`, w.letters[i], number)
			if err := w.cell(t, v); err != nil {
				return fmt.Errorf("column %q cannot be written to a sheet: %w", f.Name, err)
			}
		}
	}
	w.put("</row>")
	return w.flush()
}

func (w *writer) put(texts ...string) {
	for _, text := range texts {
		w.out = append(w.out, text...)
	}
}

func (w *writer) flush() error {
	_, err := w.sheet.Write(w.out)
	w.out = w.out[:0]
	return err
}

func (w *writer) cell(t column.Type, v column.Value) error {
	if serial, s := serialOf(t, v); s != plainStyle {
		w.put(`" s="`, strconv.Itoa(int(s)), `"><v>`, strconv.FormatFloat(serial, 'f', -1, 64), "</v></c>")
		return nil
	}
	switch text := column.String(t, v); {
	case t.Kind == column.Bool:
		w.put(`" t="b"><v>`, strconv.Itoa(int(v.Int)), "</v></c>")
	case t.Storage() == column.Floats && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0),
		(t.Kind == column.Int || t.Kind == column.Decimal) && len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")) <= maxDigits:
		w.put(`"><v>`, text, "</v></c>")
	case !utf8.ValidString(text):
		return column.ErrNotUTF8
	case len(text) > maxCharacters && len(utf16.Encode([]rune(text))) > maxCharacters:
		return fmt.Errorf("a cell holds at most %d characters: shorten it, or write CSV or Parquet", maxCharacters)
	default:
		w.put(`" t="inlineStr"><is><t xml:space="preserve">`)
		w.escape(text)
		w.put("</t></is></c>")
	}
	return nil
}

// serialOf returns plainStyle for what is no date or time that a sheet can hold.
func serialOf(t column.Type, v column.Value) (float64, style) {
	days, micros, s := v.Int, int64(0), dateStyle
	switch t.Kind {
	case column.Time:
		return float64(v.Int) / column.MicrosPerDay, timeStyle
	case column.Date:
	case column.TimestampNS:
		v.Int, _ = column.FloorDiv(v.Int, 1000)
		fallthrough
	case column.Timestamp, column.TimestampTZ:
		days, micros = column.FloorDiv(v.Int, column.MicrosPerDay)
		s = timestampStyle
	default:
		return 0, plainStyle
	}
	if days < epoch1900+march1900 || days > lastDay {
		return 0, plainStyle
	}
	return float64(days-epoch1900) + float64(micros)/column.MicrosPerDay, s
}

func (w *writer) escape(text string) {
	for i, r := range text {
		switch {
		case r == '<', r == '>', r == '&', r == '\r':
			w.out = fmt.Appendf(w.out, "&#%d;", r)
		case r < ' ' && r != '\n' && r != '\t', r == 0xfffe, r == 0xffff, looksEscaped(text[i:]):
			w.out = fmt.Appendf(w.out, "_x%04X_", r)
		default:
			w.out = utf8.AppendRune(w.out, r)
		}
	}
}

func (w *writer) Close() error {
	w.put("</sheetData></worksheet>")
	if err := w.flush(); err != nil {
		return err
	}
	return w.archive.Close()
}
