package tiff2pdf

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/mr"
)

// sidecars writes a document's text beside it, page by page.
type sidecars struct {
	plain, alto *bufio.Writer // where wanted; they keep their first errors
	columns     bool
	blocks      int
}

func newSidecars(d *mr.Document, columns bool) *sidecars {
	s := &sidecars{columns: columns}
	if w := d.Companion(textExt); w != nil {
		s.plain = bufio.NewWriter(w)
	}
	if w := d.Companion(altoExt); w != nil {
		s.alto = bufio.NewWriter(w)
	}
	return s
}

func (s *sidecars) add(l *leaf) {
	if s.plain != nil {
		writePlain(s.plain, l)
	}
	if s.alto != nil {
		s.writeALTO(l)
	}
}

func (s *sidecars) close() (err error) {
	if s.plain != nil {
		err = s.plain.Flush()
	}
	if s.alto != nil {
		s.printf("</Layout>\n</alto>\n")
		err = errors.Join(err, s.alto.Flush())
	}
	return err
}

// writePlain puts an empty line between paragraphs, and a line with a form feed between pages.
func writePlain(w io.Writer, l *leaf) {
	var paragraphs []string
	for _, text := range l.texts {
		for _, p := range text.Paragraphs {
			var b strings.Builder
			for _, line := range p.Lines {
				for i, word := range line.Words {
					if i > 0 {
						b.WriteByte(' ')
					}
					b.WriteString(word.Text)
				}
				b.WriteByte('\n')
			}
			paragraphs = append(paragraphs, b.String())
		}
	}
	if l.number > 1 {
		_, _ = io.WriteString(w, "\f\n")
	}
	_, _ = io.WriteString(w, strings.Join(paragraphs, "\n"))
}

func (s *sidecars) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.alto, format, args...) }

func escaped(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // writing to memory cannot fail
	return b.String()
}

const altoStart = `<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description>
<MeasurementUnit>%s</MeasurementUnit>
<Processing ID="ocr"><processingSoftware><softwareName>%s</softwareName><softwareVersion>%s</softwareVersion></processingSoftware></Processing>
</Description>
<Layout>
`

// writeALTO measures in the pixels of the upright scan or, where scans share a page, in 1200ths of an inch.
func (s *sidecars) writeALTO(l *leaf) {
	unit, width, height := "pixel", float64(l.from[0].pixels.X), float64(l.from[0].pixels.Y)
	if s.columns {
		unit, width, height = "inch1200", math.Round(l.width*1200/72), math.Round(l.height*1200/72)
	} else if l.from[0].Orientation >= 5 {
		width, height = height, width
	}
	if name, version, _ := strings.Cut(l.texts[0].Engine, " "); l.number == 1 {
		s.printf(altoStart, unit, escaped(name), escaped(version))
	}
	s.printf(`<Page ID="page%d" PHYSICAL_IMG_NR="%[1]d" WIDTH="%.0f" HEIGHT="%.0f">`+"\n"+`<PrintSpace HPOS="0" VPOS="0" WIDTH="%.0[2]f" HEIGHT="%.0[3]f">`+"\n", l.number, width, height)
	for i, text := range l.texts {
		at := l.scans[i]
		place := func(b ocr.Box) string {
			x := func(v int) float64 {
				return math.Round((at.X + at.Width*float64(v)/float64(text.Width)) * width / l.width)
			}
			y := func(v int) float64 {
				return math.Round((at.Y + at.Height*float64(v)/float64(text.Height)) * height / l.height)
			}
			return fmt.Sprintf(`HPOS="%.0f" VPOS="%.0f" WIDTH="%.0f" HEIGHT="%.0f"`, x(b[0]), y(b[1]), x(b[2])-x(b[0]), y(b[3])-y(b[1]))
		}
		for _, p := range text.Paragraphs {
			s.writeBlock(p, place)
		}
	}
	s.printf("</PrintSpace>\n</Page>\n")
}

func (s *sidecars) writeBlock(p ocr.Paragraph, place func(ocr.Box) string) {
	s.blocks++
	s.printf(`<TextBlock ID="block%d" %s`, s.blocks, place(p.Box))
	if len(p.Lines) > 0 && p.Lines[0].Turns != 0 {
		s.printf(` ROTATION="%d"`, 90*p.Lines[0].Turns)
	}
	s.printf(">\n")
	for _, line := range p.Lines {
		s.printf("<TextLine %s>\n", place(line.Box))
		for i, word := range line.Words {
			if i > 0 {
				s.printf("<SP/>\n")
			}
			s.printf(`<String CONTENT="%s" %s WC="%.2f"/>`, escaped(word.Text), place(word.Box), float64(word.Confidence)/100)
		}
		s.printf("\n</TextLine>\n")
	}
	s.printf("</TextBlock>\n")
}
