package tiff

import (
	"fmt"
	"math"
)

// The tags that are read.
const (
	tagSubfileType         = 254
	tagOldSubfileType      = 255
	tagWidth               = 256
	tagHeight              = 257
	tagBitsPerSample       = 258
	tagCompression         = 259
	tagPhotometric         = 262
	tagFillOrder           = 266
	tagStripOffsets        = 273
	tagOrientation         = 274
	tagSamplesPerPixel     = 277
	tagRowsPerStrip        = 278
	tagStripByteCounts     = 279
	tagXResolution         = 282
	tagYResolution         = 283
	tagPlanarConfig        = 284
	tagT4Options           = 292
	tagResolutionUnit      = 296
	tagPredictor           = 317
	tagColorMap            = 320
	tagTileWidth           = 322
	tagTileLength          = 323
	tagTileOffsets         = 324
	tagTileByteCounts      = 325
	tagInkSet              = 332
	tagExtraSamples        = 338
	tagSampleFormat        = 339
	tagJPEGTables          = 347
	tagJPEGProc            = 512
	tagJPEGOffset          = 513
	tagJPEGLength          = 514
	tagJPEGRestart         = 515
	tagJPEGQTables         = 519
	tagJPEGDCTables        = 520
	tagJPEGACTables        = 521
	tagYCbCrCoefficients   = 529
	tagYCbCrSubsampling    = 530
	tagReferenceBlackWhite = 532
	tagImageDepth          = 32997
	tagICCProfile          = 34675
)

// The types of values that are not whole numbers.
const (
	typeASCII     = 2
	typeRational  = 5
	typeSRational = 10
	typeFloat     = 11
	typeDouble    = 12
)

// typeSizes has the bytes in one value of each type.
var typeSizes = [...]uint64{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8}

type entry struct {
	tag, kind uint16
	count     uint64
	field     []byte // the values if they fit, or else their offset
}

// A directory holds one image's tags. A tag that cannot be read counts as
// absent, and the first such fault is kept in err.
type directory struct {
	f       *File
	entries []entry
	err     error
}

func (d *directory) fail(tag uint16, err error) {
	if d.err == nil {
		d.err = fmt.Errorf("tag %d: %w", tag, err)
	}
}

// values returns the bytes of at most limit values of a tag.
func (d *directory) values(tag uint16, limit int) (data []byte, kind uint16) {
	for _, e := range d.entries {
		if e.tag != tag || e.count == 0 {
			continue
		}
		if int(e.kind) >= len(typeSizes) || typeSizes[e.kind] == 0 {
			d.fail(tag, fmt.Errorf("unknown type %d", e.kind))
			break
		}
		size := typeSizes[e.kind]
		n := min(e.count, uint64(limit)) * size
		if e.count <= d.f.word/size {
			return e.field[:n], e.kind
		}
		data, err := d.f.read(nil, d.f.uint(e.field), n)
		if err != nil {
			d.fail(tag, err)
		}
		return data, e.kind
	}
	return nil, 0
}

func (d *directory) uints(tag uint16, limit int) []uint64 {
	data, kind := d.values(tag, limit)
	switch {
	case data == nil:
		return nil
	case kind == typeASCII, kind == typeRational, kind >= typeSRational && kind <= typeDouble:
		d.fail(tag, fmt.Errorf("type %d is not a whole number", kind))
		return nil
	}
	size := int(typeSizes[kind])
	list := make([]uint64, len(data)/size)
	for i := range list {
		list[i] = d.f.uint(data[i*size:][:size])
	}
	return list
}

// int returns a tag's first value, capped so that two can be multiplied.
func (d *directory) int(tag uint16, absent int) int {
	if list := d.uints(tag, 1); list != nil {
		return int(min(list[0], math.MaxInt32))
	}
	return absent
}

// floats returns as many values as absent has, or absent if there are fewer.
func (d *directory) floats(tag uint16, absent ...float64) []float64 {
	data, kind := d.values(tag, len(absent))
	size := int(typeSizes[kind])
	if data == nil || kind == typeASCII || len(data) < size*len(absent) {
		return absent
	}
	list := make([]float64, len(absent))
	for i := range list {
		switch b := data[i*size:][:size]; kind {
		case typeRational:
			list[i] = float64(d.f.uint(b[:4])) / float64(d.f.uint(b[4:]))
		case typeSRational:
			list[i] = float64(int32(d.f.uint(b[:4]))) / float64(int32(d.f.uint(b[4:])))
		case typeFloat:
			list[i] = float64(math.Float32frombits(uint32(d.f.uint(b))))
		case typeDouble:
			list[i] = math.Float64frombits(d.f.uint(b))
		default:
			list[i] = float64(d.f.uint(b))
		}
	}
	return list
}
