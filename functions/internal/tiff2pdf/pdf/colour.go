package pdf

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/zeebo/xxh3"

	"example.com/drover/functions/internal/tiff2pdf/icc"
)

// A Space is a colour space, in PDF's syntax.
type Space string

// The spaces that need no profile. The file's output intent makes RGB sRGB.
const (
	Gray Space = "/DeviceGray"
	RGB  Space = "/DeviceRGB"
)

// Lab returns CIE L*a*b* for samples of 8 or 16 bits whose a* and b* start at -128.
func Lab(bits int) Space {
	top := 128 - 256/float64(int(1)<<bits)
	return Space("[/Lab<</WhitePoint[0.9642 1 0.8249]/Range[" + numbers(-128, top, -128, top) + "]>>]")
}

var (
	packedSRGB  = sync.OnceValue(func() []byte { return pack(icc.SRGB()) })
	genericCMYK = sync.OnceValue(icc.CMYK)
	packers     = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
)

func pack(data []byte) []byte {
	var b bytes.Buffer
	z := packers.Get().(*zlib.Writer)
	defer packers.Put(z)
	z.Reset(&b)
	_, _ = z.Write(data) // writing to memory cannot fail
	_ = z.Close()
	return b.Bytes()
}

// Space returns the space of 1, 3 or 4 colours that a checked ICC profile
// describes or, with nil, the usual one. A file holds each profile once.
func (w *Writer) Space(colours int, profile []byte) Space {
	if profile == nil {
		switch colours {
		case 1:
			return Gray
		case 3:
			return RGB
		}
		profile = genericCMYK()
	}
	key := xxh3.Hash128(profile)
	if w.profiles[key] == 0 {
		w.profiles[key] = w.bytes(fmt.Sprintf("/N %d/Filter/FlateDecode", colours), pack(profile))
	}
	return Space(fmt.Sprintf("[/ICCBased %v]", w.profiles[key]))
}

// Indexed returns a space of up to 256 colours, each three bytes in base.
func Indexed(base Space, colours []byte) Space {
	return Space(fmt.Sprintf("[/Indexed%s %d<%x>]", base, len(colours)/3-1, colours))
}
