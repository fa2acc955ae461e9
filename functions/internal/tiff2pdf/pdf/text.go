package pdf

import (
	"fmt"
	"math"
	"unicode/utf8"
)

// A Word is text that can be found and copied, and is not seen. Lengths are in
// points, from the top left corner of its image.
type Word struct {
	Text         string  // as it stands from left to right
	X, Y         float64 // of the corner that is its lower left when it is upright
	Length, Size float64 // along the line, and across it
	Turns        int     // quarters of a circle, against the clock
	Spaced       bool    // another word follows on the line
}

// narrowest is the least width of a character, as a share of the size. Readers
// take closer ones to be printed over one another.
const narrowest = 0.12

// appendWords adds the operators that show an image's words, given where its top left corner is.
func (w *Writer) appendWords(content []byte, words []Word, left, top, scale float64) []byte {
	if len(words) == 0 {
		return content
	}
	if w.font.ref == 0 {
		w.font = font{ref: w.reserve(), codes: map[rune]uint16{}}
	}
	round := func(v float64) float64 { return math.Round(v*100) / 100 }
	content = append(content, "BT 3 Tr\n"...)
	var size float64
	for _, word := range words {
		if s := max(round(word.Size*scale), 0.01); s != size {
			size = s
			content = fmt.Appendf(content, "/T %s Tf\n", numbers(size))
		}
		cos, sin := [4]float64{1, 0, -1, 0}[word.Turns&3], [4]float64{0, 1, 0, -1}[word.Turns&3]
		rise := size * descent / 1000
		x, y := left+word.X*scale-sin*rise, top-word.Y*scale+cos*rise
		each := max(word.Length*scale/float64(max(utf8.RuneCountInString(word.Text), 1))/size, narrowest)
		content = fmt.Appendf(content, "%s Tz %s Tm<", numbers(round(100*each*1000/glyphWidth)), numbers(cos, sin, -sin, cos, round(x), round(y)))
		if word.Spaced {
			word.Text += " "
		}
		for _, r := range word.Text {
			content = fmt.Appendf(content, "%04x", w.font.code(r))
		}
		content = append(content, ">Tj\n"...)
	}
	return append(content, "ET\n"...)
}
