package pdf

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Metadata describes a file. Empty fields are left out.
type Metadata struct {
	Title      string
	Identifier string
	Date       string // in ISO 8601, as PDF/A demands
	DateText   string // a date in any other form
}

const producer = "Drover"

// printable replaces what XML cannot hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, text)
}

func (m Metadata) xmp() []byte {
	var b bytes.Buffer
	b.WriteString(`<?xpacket begin="` + "\ufeff" + `" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/" xmlns:pdf="http://ns.adobe.com/pdf/1.3/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<pdfaid:part>2</pdfaid:part><pdfaid:conformance>B</pdfaid:conformance>
`)
	for _, field := range [][3]string{
		{`<pdf:Producer>`, producer, `</pdf:Producer>`},
		{`<dc:title><rdf:Alt><rdf:li xml:lang="x-default">`, m.Title, `</rdf:li></rdf:Alt></dc:title>`},
		{`<dc:identifier>`, m.Identifier, `</dc:identifier>`},
		{`<dc:date><rdf:Seq><rdf:li>`, m.Date, `</rdf:li></rdf:Seq></dc:date>`},
		{`<dc:coverage>`, m.DateText, `</dc:coverage>`},
	} {
		if field[1] != "" {
			b.WriteString(field[0])
			_ = xml.EscapeText(&b, []byte(printable(field[1]))) // writing to memory cannot fail
			b.WriteString(field[2] + "\n")
		}
	}
	b.WriteString("</rdf:Description></rdf:RDF></x:xmpmeta>\n<?xpacket end=\"r\"?>")
	return b.Bytes()
}

// info repeats the title for viewers that do not read XMP, if it fits a string.
func (m Metadata) info() []byte {
	b := []byte("/Producer(" + producer + ")")
	if title := utf16.Encode([]rune(printable(m.Title))); len(title) > 0 && len(title) < 16000 {
		b = append(b, "/Title<feff"...)
		for _, unit := range title {
			b = fmt.Appendf(b, "%04x", unit)
		}
		b = append(b, '>')
	}
	return b
}
