package pdf

import (
	"fmt"
	"io"
)

// An Image describes pixels.
type Image struct {
	Width, Height int
	Colours       int // samples in a pixel
	Bits          int // in a sample: 1, 2, 4, 8 or 16
	Space         Space
	Decode        []float64 // what each sample's least and greatest values mean, if not the usual
	Mask          Ref       // a gray image that gives opacity
	Matte         []float64 // of a mask: the colour that its image has been blended with
}

func (w *Writer) image(m Image, filter string, write func(io.Writer) error) (Ref, error) {
	entries := fmt.Sprintf("/Type/XObject/Subtype/Image/Width %d/Height %d/BitsPerComponent %d/ColorSpace%s", m.Width, m.Height, m.Bits, m.Space)
	if m.Decode != nil {
		entries += "/Decode[" + numbers(m.Decode...) + "]"
	}
	if m.Mask != 0 {
		entries += "/SMask " + m.Mask.String()
	}
	if m.Matte != nil {
		entries += "/Matte[" + numbers(m.Matte...) + "]"
	}
	return w.stream(entries+"/Filter"+filter, write)
}

// Group4 adds an image whose CCITT Group 4 data comes from write. Black runs
// are samples of 1 if blackIsOne, and otherwise of 0.
func (w *Writer) Group4(m Image, blackIsOne bool, write func(io.Writer) error) (Ref, error) {
	return w.image(m, fmt.Sprintf("/CCITTFaxDecode/DecodeParms<</K -1/Columns %d/Rows %d/BlackIs1 %t>>", m.Width, m.Height, blackIsOne), write)
}

// JPEG adds an image whose JPEG data comes from write.
func (w *Writer) JPEG(m Image, ycbcr bool, write func(io.Writer) error) (Ref, error) {
	if ycbcr {
		return w.image(m, "/DCTDecode/DecodeParms<</ColorTransform 1>>", write)
	}
	return w.image(m, "/DCTDecode/DecodeParms<</ColorTransform 0>>", write)
}

// Flate adds an image whose packed rows come, one call of add each, from rows.
func (w *Writer) Flate(m Image, rows func(add func(row []byte) error) error) (Ref, error) {
	filter := fmt.Sprintf("/FlateDecode/DecodeParms<</Predictor 15/Columns %d/Colors %d/BitsPerComponent %d>>", m.Width, m.Colours, m.Bits)
	return w.image(m, filter, func(out io.Writer) error {
		d := deflaters.Get().(*deflater)
		defer deflaters.Put(d)
		if err := d.start(out, m); err != nil {
			return err
		}
		if err := rows(d.add); err != nil {
			return err
		}
		return d.close()
	})
}
