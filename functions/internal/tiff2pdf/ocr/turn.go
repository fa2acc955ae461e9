package ocr

import (
	"context"
	"errors"
	"image"

	"example.com/drover/functions/internal/tiff2pdf/picture"
)

const (
	// doubtful is the mean confidence below which a page may be the wrong way up. Such text
	// gets from 35 in one language to 65 in four, and clean print over 90.
	doubtful = 75

	trialLines  = 4
	trialMargin = 20 // pixels
)

// readAnyWayUp takes the sheet as upright, and Tesseract notices by itself if the lines run
// down. If that goes badly, it tries a few lines the other way up, and then maybe all.
func (r *Reader) readAnyWayUp(ctx context.Context, s Sheet) (*Text, error) {
	text, err := r.read(ctx, s)
	if err != nil || !text.worseThan(doubtful) {
		return text, err
	}
	sample, area := text.sample()
	turns := (sample.Paragraphs[0].Lines[0].Turns + 2) % 4
	part := s
	part.Picture = s.Crop(area)
	trial, err := r.read(ctx, part.righted(turns))
	if err == nil && trial.beats(sample) {
		if trial, err = r.read(ctx, s.righted(turns)); err == nil && trial.beats(text) {
			trial.turn(turns)
			return trial, nil
		}
	}
	if errors.As(err, new(Unreadable)) {
		err = nil
	}
	return text, err
}

func (t *Text) worseThan(mean int) bool {
	words, confidence := t.Tally()
	return confidence < mean*words
}

// beats reports whether a text is clearly more sure than another, and not by having few words.
func (t *Text) beats(other *Text) bool {
	words, confidence := other.Tally()
	_, own := t.Tally()
	return own > confidence && !t.worseThan(confidence/words+5)
}

// sample returns the first lines of the paragraph that has the most words in those, and where they are.
func (t *Text) sample() (best *Text, area image.Rectangle) {
	most := 0
	for _, p := range t.Paragraphs {
		p.Lines = p.Lines[:min(len(p.Lines), trialLines)]
		sample := &Text{Paragraphs: []Paragraph{p}}
		if words, _ := sample.Tally(); words > most {
			best, most = sample, words
		}
	}
	for _, l := range best.Paragraphs[0].Lines {
		area = area.Union(image.Rect(l.Box[0], l.Box[1], l.Box[2], l.Box[3]))
	}
	return best, area.Inset(-trialMargin)
}

// righted undoes some quarter turns against the clock.
func (s Sheet) righted(turns int) Sheet {
	s.Picture = s.Upright(picture.TurnedLeft[turns])
	return s
}

// turn moves the text as some quarter turns against the clock move its sheet.
func (t *Text) turn(turns int) {
	for range turns {
		move := func(b *Box) { *b = Box{b[1], t.Width - b[2], b[3], t.Width - b[0]} }
		for i := range t.Paragraphs {
			p := &t.Paragraphs[i]
			move(&p.Box)
			for k := range p.Lines {
				l := &p.Lines[k]
				move(&l.Box)
				l.Turns = (l.Turns + 1) % 4
				for n := range l.Words {
					move(&l.Words[n].Box)
				}
			}
		}
		t.Width, t.Height = t.Height, t.Width
	}
}
