package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"example.com/drover/functions/table/internal/unsnappy"
)

var errSize = errors.New("a page is not of the size that its header gives")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress fills all of dst.
func decompress(codec spec.CompressionCodec, dst, src []byte) (err error) {
	n := 0
	switch codec {
	case spec.Snappy:
		return unsnappy.Decode(dst, src)
	case spec.Zstd:
		var d *zstd.Decoder
		if d, err = zstdDecoder(); err == nil {
			var out []byte
			out, err = d.DecodeAll(src, dst[:0])
			n = len(out)
		}
	case spec.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = readWhole(r, dst)
		}
	case spec.Brotli:
		n, err = readWhole(brotli.NewReader(bytes.NewReader(src)), dst)
	case spec.Lz4, spec.Lz4Raw:
		if codec == spec.Lz4 && hadoopLZ4(dst, src) {
			return nil
		}
		n, err = lz4.UncompressBlock(src, dst)
	default:
		return fmt.Errorf("the compression %s is not supported", codec)
	}
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// readWhole reads on to the end, where a checksum is checked.
func readWhole(r io.Reader, dst []byte) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(more), err
}

// hadoopLZ4 reads blocks that have their sizes before them, if src is such. Other
// writers mean one bare block by the same name.
func hadoopLZ4(dst, src []byte) bool {
	for len(src) >= 4 {
		left := int(binary.BigEndian.Uint32(src))
		for src = src[4:]; left > 0; {
			if left > len(dst) || len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
				return false
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:end], dst[:left])
			if err != nil {
				return false
			}
			dst, src, left = dst[n:], src[end:], left-n
		}
	}
	return len(dst)+len(src) == 0
}
