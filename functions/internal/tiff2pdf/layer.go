package tiff2pdf

import (
	"cmp"
	"slices"

	"golang.org/x/text/unicode/bidi"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/internal/tiff2pdf/pdf"
)

// leastGap is the least room between words, as a share of their size.
const leastGap = 0.15

// layer places a text's words on a scan of some size in points. Each word stands level,
// also on a slanting line, since readers break a word whose letters differ in height.
func layer(text *ocr.Text, width, height float64) (words []pdf.Word) {
	sx, sy := width/float64(text.Width), height/float64(text.Height)
	var size float64
	for _, paragraph := range text.Paragraphs {
		// Readers join lines, and the halves of a broken word, only if their sizes are equal.
		// So a paragraph gets one, and the next another, or they might join whole columns too.
		usual, before := medianSize(paragraph.Lines), size
		if size = usual; within(usual, 0.94*before, 1.06*before) {
			size = 0.93 * min(usual, before)
		}
		for _, l := range paragraph.Lines {
			if within(l.Size, 0.75*usual, 1.25*usual) {
				l.Size = size
			}
			turns := l.Turns & 3
			along, across := sx, sy
			if turns%2 == 1 {
				along, across = sy, sx
			}
			line := righted(l.Box, turns)
			leftFirst := slices.Clone(l.Words)
			if paragraph.RightToLeft || slices.ContainsFunc(l.Words, func(w ocr.Word) bool { return has(w.Text, bidi.R, bidi.AL) }) {
				slices.SortStableFunc(leftFirst, func(a, b ocr.Word) int { return cmp.Compare(righted(a.Box, turns)[0], righted(b.Box, turns)[0]) })
			}
			for i, w := range leftFirst {
				box := righted(w.Box, turns)
				if i+1 < len(leftFirst) { // readers run words together that touch
					box[2] = max(min(box[2], righted(leftFirst[i+1].Box, turns)[0]-leastGap*l.Size), box[0]+(box[2]-box[0])/3)
				}
				x, y := box[0], line[3]+l.Foot+l.Slope*((box[0]+box[2])/2-line[0])
				if middle := (box[1] + box[3]) / 2; y < middle || y-l.Size > middle { // it is not on the line after all
					y = middle + l.Size/2
				}
				for range turns {
					x, y = y, -x
				}
				words = append(words, pdf.Word{
					Text: asShown(w.Text, paragraph.RightToLeft), X: x * sx, Y: y * sy, Length: (box[2] - box[0]) * along, Size: l.Size * across,
					Turns: turns, Spaced: i < len(leftFirst)-1,
				})
			}
		}
	}
	return words
}

func medianSize(lines []ocr.Line) float64 {
	if len(lines) == 0 {
		return 0
	}
	return slices.SortedFunc(slices.Values(lines), func(a, b ocr.Line) int { return cmp.Compare(a.Size, b.Size) })[len(lines)/2].Size
}

// righted returns a box as it lies once the page is turned so that its line is upright.
func righted(b ocr.Box, turns int) [4]float64 {
	for range turns {
		b = ocr.Box{-b[3], b[0], -b[1], b[2]}
	}
	return [4]float64{float64(b[0]), float64(b[1]), float64(b[2]), float64(b[3])}
}

func is(r rune, classes ...bidi.Class) bool {
	properties, _ := bidi.LookupRune(r)
	return slices.Contains(classes, properties.Class())
}

func has(word string, classes ...bidi.Class) bool {
	return slices.ContainsFunc([]rune(word), func(r rune) bool { return is(r, classes...) })
}

// asShown returns a word's characters from left to right, which is how a PDF holds them
// and what readers undo. Within a word that runs the other way, numbers and Latin do not.
func asShown(word string, rightToLeft bool) string {
	if !has(word, bidi.R, bidi.AL) && (!rightToLeft || has(word, bidi.L)) {
		return word
	}
	runes := []rune(word)
	slices.Reverse(runes)
	for start := 0; start < len(runes); start++ {
		if !is(runes[start], bidi.L, bidi.EN, bidi.AN, bidi.ET) {
			continue
		}
		last := start
		for i := start; i < len(runes) && !is(runes[i], bidi.R, bidi.AL); i++ {
			if is(runes[i], bidi.L, bidi.EN, bidi.AN, bidi.ET) {
				last = i
			}
		}
		slices.Reverse(runes[start : last+1])
		start = last
	}
	return string(runes)
}
