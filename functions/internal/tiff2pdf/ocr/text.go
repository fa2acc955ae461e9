// Package ocr has Tesseract find the words of pages, and holds what it has found.
package ocr

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/klauspost/compress/zlib"
)

// A Text is the words of one upright scan. Lengths are in the pixels of the
// picture that was read, from its top left corner.
type Text struct {
	Version    int         `json:"version"`
	Key        string      `json:"key"` // of the [Sheet]
	Engine     string      `json:"engine"`
	Languages  string      `json:"languages"`
	Width      int         `json:"width"`
	Height     int         `json:"height"`
	Paragraphs []Paragraph `json:"paragraphs,omitempty"`
}

// A Box is left, top, right and bottom.
type Box [4]int

// A Paragraph has lines in the order of reading.
type Paragraph struct {
	Box         Box    `json:"box"`
	RightToLeft bool   `json:"rtl,omitempty"`
	Lines       []Line `json:"lines"`
}

// A Line has words in the order of reading.
type Line struct {
	Box   Box     `json:"box"`
	Turns int     `json:"turns,omitempty"` // quarters of a circle, against the clock, by which it is not upright
	Size  float64 `json:"size"`            // from the ascenders to the descenders
	// With the line upright, Foot is how far the descenders end below the box, at its
	// left, and Slope how much further for each pixel to the right.
	Foot  float64 `json:"foot"`
	Slope float64 `json:"slope,omitempty"`
	Words []Word  `json:"words"`
}

// A Word has no spaces, and its characters are in the order of reading.
type Word struct {
	Text       string `json:"t"`
	Box        Box    `json:"b"`
	Confidence int    `json:"c"` // from 0 to 100
}

// Words yields the words in the order of reading.
func (t *Text) Words() iter.Seq[Word] {
	return func(yield func(Word) bool) {
		for _, p := range t.Paragraphs {
			for _, l := range p.Lines {
				for _, w := range l.Words {
					if !yield(w) {
						return
					}
				}
			}
		}
	}
}

// Tally returns the number of words, and the sum of their confidences.
func (t *Text) Tally() (words, confidence int) {
	for w := range t.Words() {
		words, confidence = words+1, confidence+w.Confidence
	}
	return words, confidence
}

const (
	textVersion  = 1
	maxTextBytes = 64 << 20 // of the JSON of one scan: a million words
)

// Pack returns the text as JSON in zlib's format.
func (t *Text) Pack() []byte {
	t.Version = textVersion
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_ = json.NewEncoder(z).Encode(t) // the numbers are finite, and writing to memory cannot fail
	_ = z.Close()
	return packed.Bytes()
}

// Unpack is the reverse of [Text.Pack]. It fails if the bytes have been damaged.
func Unpack(packed []byte) (*Text, error) {
	z, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(z, maxTextBytes))
	if err != nil {
		return nil, err
	}
	t := new(Text)
	if err = json.Unmarshal(data, t); err == nil && (t.Version != textVersion || t.Width < 1 || t.Height < 1) {
		err = errors.New("not a text that this release can read")
	}
	return t, err
}
