package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	spec "github.com/parquet-go/parquet-go/format"
)

const (
	maxPage   = 1 << 30
	maxHeader = 16 << 20

	// A page that claims more than trustedPage must have the footer's word for it too.
	trustedPage = 4 << 20
	// headerBytes is enough for most headers.
	headerBytes = 256
	// leastRead keeps small pages from costing a read each.
	leastRead = 32 << 10
)

// pages goes through the pages of a chunk, and holds one at a time.
type pages struct {
	file    io.ReaderAt
	meta    *chunkMeta
	at, end int64 // what is left of the chunk

	header   spec.PageHeader
	window   []byte // the bytes from at on that have been read, within buffer
	buffer   []byte
	unpacked []byte
}

func (p *pages) close() {
	giveBack(&p.buffer)
	giveBack(&p.unpacked)
	p.window = nil
}

// peek returns the next n bytes or more, and fewer only at the chunk's end.
func (p *pages) peek(n int) ([]byte, error) {
	if left := p.end - p.at; int64(len(p.window)) < min(int64(n), left) {
		buffer := borrow(int(min(int64(max(n+headerBytes, leastRead)), left)))
		had := copy(buffer, p.window)
		giveBack(&p.buffer)
		p.buffer, p.window = buffer, buffer
		if _, err := p.file.ReadAt(buffer[had:], p.at+int64(had)); err != nil {
			return nil, err
		}
	}
	return p.window, nil
}

func (p *pages) pass(n int) {
	p.at, p.window = p.at+int64(n), p.window[min(n, len(p.window)):]
}

// next reads a header. It is followed by skip or by body.
func (p *pages) next() error {
	for want := headerBytes; ; want *= 16 {
		data, err := p.peek(want)
		if err != nil {
			return err
		}
		p.header = spec.PageHeader{}
		n, err := decodeThrift(data, &p.header)
		if err != nil && len(data) >= want && want < maxHeader {
			continue
		}
		if err != nil {
			return fmt.Errorf("a page's header cannot be read: %w", err)
		}
		p.pass(n)
		stored, size := int64(p.header.CompressedPageSize), int64(p.header.UncompressedPageSize)
		if stored < 0 || stored > p.end-p.at || size < 0 || size > max(trustedPage, p.meta.Unpacked) {
			return errSize
		}
		if max(stored, size) > maxPage {
			return errors.New("a page takes more than 1 GiB")
		}
		return nil
	}
}

func (p *pages) skip() { p.pass(int(p.header.CompressedPageSize)) }

// body returns the page's content, which is valid until the next header is read.
func (p *pages) body() ([]byte, error) {
	h := &p.header
	data, err := p.peek(int(h.CompressedPageSize))
	if err != nil {
		return nil, err
	}
	p.skip()
	if data = data[:h.CompressedPageSize]; h.CRC != 0 && crc32.ChecksumIEEE(data) != uint32(h.CRC) {
		return nil, errors.New("a page does not match its checksum")
	}
	levels, packed := 0, p.meta.Codec != spec.Uncompressed // the levels of a version 2 page are never compressed
	if v2 := &h.DataPageHeaderV2.V; h.Type == spec.DataPageV2 {
		levels, packed = int(v2.RepetitionLevelsByteLength)+int(v2.DefinitionLevelsByteLength), packed && (v2.IsCompressed.V || !v2.IsCompressed.Valid)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || levels > min(len(data), int(h.UncompressedPageSize)) {
			return nil, errSize
		}
	}
	if !packed || levels == len(data) {
		return data, nil
	}
	giveBack(&p.unpacked)
	p.unpacked = borrow(int(h.UncompressedPageSize))
	if copy(p.unpacked, data[:levels]); levels < len(p.unpacked) {
		err = decompress(p.meta.Codec, p.unpacked[levels:], data[levels:])
	}
	if len(p.buffer) > leastRead { // so that one large buffer serves all columns
		large := p.buffer
		p.buffer = append(borrow(len(p.window))[:0], p.window...)
		p.window = p.buffer
		giveBack(&large)
	}
	return p.unpacked, err
}
