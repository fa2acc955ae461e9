package dct

import (
	"bytes"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"testing"
)

func noise(width, height int) *image.RGBA {
	m := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.Pix)
	return m
}

func encode(t testing.TB, m image.Image) []byte {
	var b bytes.Buffer
	if err := jpeg.Encode(&b, m, &jpeg.Options{Quality: 95}); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestJoiningChangesNoPixel(t *testing.T) {
	const width, height, side = 70, 50, 32
	source := noise(96, 64)
	var out bytes.Buffer
	var j *Joiner
	tiles := map[image.Point]image.Image{}
	for y := 0; y < height; y += side {
		var band []*Image
		for x := 0; x < width; x += side {
			data := encode(t, source.SubImage(image.Rect(x, y, x+side, y+side)))
			tiles[image.Pt(x, y).Div(side)], _ = jpeg.Decode(bytes.NewReader(data))
			m, err := Parse(nil, data)
			if err != nil {
				t.Fatal(err)
			}
			band = append(band, m)
		}
		if j == nil {
			j = NewJoiner(&out, band[0], width, height, true)
		}
		if _, err := j.Add(band, side, min(side, height-y)); err != nil {
			t.Fatal(err)
		}
	}
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	joined, err := jpeg.Decode(&out)
	if err != nil || joined.Bounds().Size() != image.Pt(width, height) {
		t.Fatalf("decoding: %v", err)
	}
	for y := range height {
		for x := range width {
			if got, want := joined.At(x, y), tiles[image.Pt(x, y).Div(side)].At(x%side, y%side); got != want {
				t.Fatalf("pixel %d,%d = %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestEveryCutIsFound(t *testing.T) {
	data := encode(t, noise(24, 24))
	for n := range len(data) + 1 {
		m, err := Parse(nil, data[:n])
		if err == nil {
			err = m.Check()
		}
		if whole := n >= len(data)-2; whole != (err == nil) { // the end marker holds no pixels
			t.Errorf("%d of %d bytes: %v", n, len(data), err)
		}
	}
}

// FuzzStream checks that what passes can be written and joined, and passes again.
func FuzzStream(f *testing.F) {
	f.Add(encode(f, noise(17, 9)))
	f.Add(encode(f, image.NewGray(image.Rect(0, 0, 20, 20))))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(nil, data)
		if err != nil || m.Check() != nil {
			return
		}
		_, _ = m.Samples(MaxDecodedPixels)
		var out bytes.Buffer
		if !m.Sequential() {
			_ = m.Write(io.Discard, true)
			return
		}
		j := NewJoiner(&out, m, m.Width, m.Height, true)
		if _, err := j.Add([]*Image{m}, m.Width, m.Height); err != nil || j.Close() != nil {
			return
		}
		if m, err = Parse(nil, out.Bytes()); err == nil {
			err = m.Check()
		}
		if err != nil {
			t.Fatalf("the joined stream: %v", err)
		}
	})
}
