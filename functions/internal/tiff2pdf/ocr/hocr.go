package ocr

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// An element is one of hOCR: a page, an area, a paragraph, a line or a word.
type element struct {
	Class    string    `xml:"class,attr"`
	Title    string    `xml:"title,attr"`
	Dir      string    `xml:"dir,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// number returns the value at an index of one of the element's properties, or 0 and false.
func (e *element) number(property string, index int) (float64, bool) {
	for part := range strings.SplitSeq(e.Title, ";") {
		if fields := strings.Fields(part); len(fields) > index+1 && fields[0] == property {
			if v, err := strconv.ParseFloat(fields[index+1], 64); err == nil && math.Abs(v) < 1e9 {
				return v, true
			}
		}
	}
	return 0, false
}

func (e *element) box() (b Box) {
	for i := range b {
		v, _ := e.number("bbox", i)
		b[i] = int(v)
	}
	return Box{b[0], b[1], max(b[2], b[0]+1), max(b[3], b[1]+1)}
}

func (e *element) content() string {
	text := e.Text
	for _, child := range e.Children { // such as <em>
		text += child.content()
	}
	return text
}

// parsePage returns the paragraphs of the element of one page.
func parsePage(hocr []byte) (paragraphs []Paragraph, err error) {
	// What XML cannot hold, and the marks of direction, which have no place on the page.
	hocr = bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return -1
		}
		return r
	}, hocr)
	var page element
	if err := xml.Unmarshal(hocr, &page); err != nil {
		return nil, fmt.Errorf("tesseract's result cannot be read: %w", err)
	}
	for _, area := range page.Children {
		for _, e := range area.Children {
			p := Paragraph{Box: e.box(), RightToLeft: e.Dir == "rtl"}
			for _, line := range e.Children {
				if l := parseLine(&line); len(l.Words) > 0 {
					p.Lines = append(p.Lines, l)
				}
			}
			if len(p.Lines) > 0 {
				paragraphs = append(paragraphs, p)
			}
		}
	}
	return paragraphs, nil
}

func parseLine(e *element) Line {
	l := Line{Box: e.box()}
	width, height := l.Box[2]-l.Box[0], l.Box[3]-l.Box[1]
	slope, level := e.number("baseline", 0)
	if angle, turned := e.number("textangle", 0); turned {
		l.Turns = int(math.Round(angle/90)) & 3
	} else if (!level || math.Abs(slope) > 1) && height > width { // it was read downwards
		l.Turns = 3
	} else if level {
		baseline, _ := e.number("baseline", 1)
		descent, _ := e.number("x_descenders", 0)
		l.Slope, l.Foot = slope, math.Round(baseline+descent)
	}
	if l.Turns%2 == 1 {
		height = width
	}
	// The size is a guess if the line has no letters of full height, and may be a wild one.
	size, _ := e.number("x_size", 0)
	if l.Size = math.Round(size); l.Size < 1 || l.Size > 1.5*float64(height) {
		l.Size, l.Foot, l.Slope = float64(height), 0, 0
	}
	for _, word := range e.Children {
		if text := strings.Join(strings.Fields(word.content()), ""); text != "" && word.Class == "ocrx_word" {
			confidence, _ := word.number("x_wconf", 0)
			l.Words = append(l.Words, Word{text, word.box(), min(max(int(confidence), 0), 100)})
		}
	}
	return l
}
