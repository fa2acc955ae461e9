// Package tifftest makes TIFF files and reads back PDF pages, for tests and
// benchmarks. It shares no code with the reader.
package tifftest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// Tag numbers.
const (
	SubfileType     = 254
	Width           = 256
	Height          = 257
	BitsPerSample   = 258
	Compression     = 259
	Photometric     = 262
	StripOffsets    = 273
	Orientation     = 274
	SamplesPerPixel = 277
	RowsPerStrip    = 278
	StripByteCounts = 279
	XResolution     = 282
	YResolution     = 283
	PlanarConfig    = 284
	ResolutionUnit  = 296
	ColorMap        = 320
	TileWidth       = 322
	TileLength      = 323
	ExtraSamples    = 338
	SampleFormat    = 339
	JPEGOffset      = 513
	JPEGLength      = 514
	JPEGQTables     = 519
	JPEGDCTables    = 520
	JPEGACTables    = 521
	Coefficients    = 529
	Subsampling     = 530
	ReferenceLevels = 532
	ICCProfile      = 34675
)

// Tags holds values of type int, []int, float64 or []float64 (rationals), []byte
// or [][]byte (the offsets of those bytes). Nil leaves a tag out.
type Tags map[uint16]any

// An Image is one directory and its strips or tiles.
type Image struct {
	Tags     Tags
	Segments [][]byte
}

// Raw returns an uncompressed image at 300 dpi.
func Raw(width, height, bits, samples, photometric int, sample func(x, y, s int) int) Image {
	stride := (width*samples*bits + 7) / 8
	data := make([]byte, stride*height)
	for y := range height {
		row := data[y*stride:]
		for i := range width * samples {
			v := sample(i/samples, y, i%samples)
			if bits == 8 {
				row[i] = byte(v)
				continue
			}
			for b := range bits {
				at := i*bits + b
				row[at/8] |= byte(v>>(bits-1-b)&1) << (7 - at%8)
			}
		}
	}
	return Image{Tags{
		Width: width, Height: height, BitsPerSample: slices.Repeat([]int{bits}, samples), SamplesPerPixel: samples,
		Photometric: photometric, Compression: 1, XResolution: 300.0, YResolution: 300.0,
	}, [][]byte{data}}
}

// With returns the image with some tags changed and, if any are given, other segments.
func (m Image) With(tags Tags, segments ...[]byte) Image {
	m.Tags = maps.Clone(m.Tags)
	maps.Copy(m.Tags, tags)
	if segments != nil {
		m.Segments = segments
	}
	return m
}

// Encode returns a big-endian TIFF file. Each directory follows its data.
func Encode(images ...Image) []byte {
	be := binary.BigEndian
	file, link := []byte("MM\x00*\x00\x00\x00\x00"), 4
	store := func(data []byte) int {
		offset := len(file)
		file = append(append(file, data...), make([]byte, len(data)%2)...)
		return offset
	}
	for _, m := range images {
		var counts []int
		for _, s := range m.Segments {
			counts = append(counts, len(s))
		}
		tags := Tags{StripOffsets: m.Segments, StripByteCounts: counts}
		maps.Copy(tags, m.Tags)
		var entries []byte
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			if tags[tag] == nil {
				continue
			}
			kind, count, data := encodeValue(tags[tag], store)
			if len(data) > 4 {
				data = be.AppendUint32(nil, uint32(store(data)))
			}
			entries = be.AppendUint32(be.AppendUint16(be.AppendUint16(entries, tag), kind), uint32(count))
			entries = append(append(entries, data...), make([]byte, 4-len(data))...)
		}
		be.PutUint32(file[link:], uint32(len(file)))
		file = append(be.AppendUint16(file, uint16(len(entries)/12)), entries...)
		link, file = len(file), append(file, 0, 0, 0, 0)
	}
	return file
}

func encodeValue(value any, store func([]byte) int) (kind uint16, count int, data []byte) {
	be := binary.BigEndian
	var list []int
	switch v := value.(type) {
	case []byte:
		return 7, len(v), v
	case float64:
		return encodeValue([]float64{v}, store)
	case []float64:
		for _, f := range v {
			data = be.AppendUint32(be.AppendUint32(data, uint32(f*1000)), 1000)
		}
		return 5, len(v), data
	case int:
		list = []int{v}
	case []int:
		list = v
	case [][]byte:
		for _, b := range v {
			list = append(list, store(b))
		}
	}
	if slices.Max(list) < 1<<16 {
		for _, n := range list {
			data = be.AppendUint16(data, uint16(n))
		}
		return 3, len(list), data
	}
	for _, n := range list {
		data = be.AppendUint32(data, uint32(n))
	}
	return 4, len(list), data
}

// Recode returns a file as libtiff's tiffcp, at the given path, rewrites it.
func Recode(tiffcp string, file []byte, args ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "tifftest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	in, out := filepath.Join(dir, "in.tif"), filepath.Join(dir, "out.tif")
	if err := os.WriteFile(in, file, 0o600); err != nil {
		return nil, err
	}
	if text, err := exec.Command(tiffcp, slices.Concat(args, []string{in, out})...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("tiffcp %v: %w: %s", args, err, text)
	}
	return os.ReadFile(out)
}

// Render returns a page's samples, row by row, as MuPDF's mutool draws them at
// the given size with no colour management. space is gray, rgb or cmyk.
func Render(mutool, pdf string, page, width, height int, space string) ([]byte, error) {
	cmd := exec.Command(mutool, "draw", "-q", "-N", "-A0", "-f", "-w", strconv.Itoa(width), "-h", strconv.Itoa(height),
		"-c", space, "-F", "pam", "-o", "-", pdf, strconv.Itoa(page))
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil || bytes.Contains(log.Bytes(), []byte("error")) {
		return nil, fmt.Errorf("mutool on page %d of %s: %v: %s", page, pdf, err, &log)
	}
	_, samples, _ := bytes.Cut(out, []byte("ENDHDR\n"))
	return samples, nil
}
