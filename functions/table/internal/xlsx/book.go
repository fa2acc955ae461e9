package xlsx

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"example.com/drover/functions/table/format"
)

// A part that unpacks to more than freeBytes, and maxRatio times its size, is taken
// for a bomb: sheets shrink some tenfold. Only sheets may be larger than maxHeld,
// since only they are not held in memory, and no row may be.
const (
	freeBytes = 16 << 20
	maxRatio  = 200
	maxHeld   = format.MaxRowBytes
	readBytes = 1 << 20
)

// A book is a workbook, apart from its cells.
type book struct {
	parts  map[string]*zip.File // by name, in lower case
	sheets []sheet
	shared []string // as cells
	styles []style
	epoch  int64 // the day that is numbered 0
}

type sheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	Link  string `xml:"id,attr"`
	part  string
}

// A link is a relationship of one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// Is reports whether a zip archive is a workbook, or is too damaged to tell.
func Is(file *io.SectionReader) bool {
	b, err := unzip(file)
	return err != nil || b.parts["xl/workbook.xml"] != nil || b.parts["xl/workbook.bin"] != nil
}

func unzip(file *io.SectionReader) (*book, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("the workbook or archive is cut short or damaged: %w", err)
	}
	archive.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(r, int(min(file.Size(), readBytes))))
	})
	b := &book{parts: map[string]*zip.File{}}
	for _, f := range archive.File {
		if f.CompressedSize64 <= uint64(file.Size()) {
			b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
		}
	}
	return b, nil
}

func openBook(file *io.SectionReader) (*book, error) {
	b, err := unzip(file)
	if err != nil {
		return nil, err
	}
	if b.parts["xl/workbook.bin"] != nil {
		return nil, errors.New("this is an .xlsb workbook: save it as .xlsx")
	}
	var main struct {
		Settings struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheet `xml:"sheets>sheet"`
	}
	var links struct {
		All []link `xml:"Relationship"`
	}
	if err := errors.Join(b.decode("xl/workbook.xml", &main), b.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	if b.epoch = epoch1900; main.Settings.From1904 {
		b.epoch = epoch1904
	}
	parts := map[string]string{}
	for _, l := range links.All {
		part, absolute := strings.CutPrefix(l.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch kind := path.Base(l.Type); {
		case kind == "worksheet":
			parts[l.ID] = part
		case kind == "sharedStrings" && b.shared == nil:
			err = b.readShared(part)
		case kind == "styles" && b.styles == nil:
			err = b.readStyles(part)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, s := range main.Sheets {
		if s.part = parts[s.Link]; s.part != "" {
			b.sheets = append(b.sheets, s)
		}
	}
	return b, nil
}

// candidates returns the sheet of some name or, for "", those that are not hidden.
func (b *book) candidates(name string) ([]sheet, error) {
	if name == "" {
		return slices.DeleteFunc(slices.Clone(b.sheets), func(s sheet) bool { return s.State != "" && s.State != "visible" }), nil
	}
	if i := format.Find(names(b.sheets), name); i >= 0 {
		return b.sheets[i : i+1], nil
	}
	return nil, fmt.Errorf("no sheet %q; the workbook has %.40q", name, names(b.sheets))
}

func names(sheets []sheet) (all []string) {
	for _, s := range sheets {
		all = append(all, s.Name)
	}
	return all
}

// A part is an XML file of the archive, being read.
type part struct {
	*xml.Decoder
	name  string
	limit *io.LimitedReader
}

func (b *book) open(name string) (*part, error) {
	f := b.parts[strings.ToLower(name)]
	if f == nil {
		return nil, fmt.Errorf("the workbook is damaged: it lacks %s", name)
	}
	if f.UncompressedSize64 > max(freeBytes, maxRatio*f.CompressedSize64) { // package zip holds it to that size
		return nil, fmt.Errorf("%s in the workbook unpacks to over %d times its size, which is refused", name, maxRatio)
	}
	r, err := f.Open()
	p := &part{name: name, limit: &io.LimitedReader{R: r, N: maxHeld}}
	p.Decoder = xml.NewDecoder(bufio.NewReaderSize(p.limit, int(min(f.UncompressedSize64, readBytes))))
	return p, p.blame(err)
}

func (p *part) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case p.limit.N <= 0:
		return fmt.Errorf("%s in the workbook is too large to hold in memory: save the sheet as CSV", p.name)
	}
	return fmt.Errorf("the workbook is damaged in %s: %w", p.name, err)
}

// end reads the rest, so that the checksum is checked.
func (p *part) end() error {
	_, err := io.Copy(io.Discard, p.limit.R)
	return p.blame(err)
}

func (b *book) decode(name string, v any) error {
	p, err := b.open(name)
	if err != nil {
		return err
	}
	p.limit.N = freeBytes * 4
	if err := p.Decode(v); err != nil {
		return p.blame(err)
	}
	return p.end()
}

// next returns the next element that starts before one of some name ends, or false.
func (p *part) next(within string) (xml.StartElement, bool, error) {
	for {
		token, err := p.RawToken()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if start, ok := token.(xml.StartElement); ok || err != nil {
			return start, ok, p.blame(err)
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == within {
			return xml.StartElement{}, false, nil
		}
	}
}

// each calls fn for the elements that start before one of some name ends.
func (p *part) each(within string, fn func(xml.StartElement) error) error {
	for {
		start, ok, err := p.next(within)
		if ok {
			err = fn(start)
		}
		if !ok || err != nil {
			return err
		}
	}
}

// text returns what the element that has just started holds.
func (p *part) text() (string, error) {
	var text []byte
	for {
		switch token, err := p.RawToken(); t := token.(type) {
		case xml.CharData:
			text = append(text, t...)
		case nil, xml.EndElement:
			return string(text), p.blame(err)
		}
	}
}

// richText joins the runs of a string, without the guides to its pronunciation.
func (p *part) richText(within string) (string, error) {
	var all strings.Builder
	err := p.each(within, func(e xml.StartElement) error {
		switch e.Name.Local {
		case "rPh":
			return p.each("rPh", func(xml.StartElement) error { return nil })
		case "t":
			run, err := p.text()
			all.WriteString(run)
			return err
		}
		return nil
	})
	return unescape(all.String()), err
}

func (b *book) readShared(name string) error {
	p, err := b.open(name)
	if err != nil {
		return err
	}
	b.shared = []string{}
	err = p.each("sst", func(e xml.StartElement) error {
		if e.Name.Local != "si" {
			return nil
		}
		text, err := p.richText("si")
		b.shared = append(b.shared, textCell+text)
		return err
	})
	if err != nil {
		return err
	}
	return p.end()
}
