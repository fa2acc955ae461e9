// Package packing tells from a file's first bytes whether it is compressed, an
// archive or a binary table, and unpacks the compressions that Drover reads.
package packing

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// HeadBytes is how much of a file decides its kind.
const HeadBytes = 512

// A Kind is the way in which a file is packed, worded for a message.
type Kind string

// The kinds that Drover reads. Others can only be refused.
const (
	Plain Kind = ""
	Gzip  Kind = "gzip"
	Bzip2 Kind = "bzip2"
	Zstd  Kind = "zstd"
	Zip   Kind = "a zip archive"
	Tar   Kind = "a tar archive"
)

const (
	recompress = "unpack it, or compress it with gzip, bzip2 or zstd"
	extract    = "unpack it first"
	export     = "export it as CSV or plain text first"
)

// A format says how to know a kind.
type format struct {
	kind       Kind
	advice     string // to whoever gave it as text
	extensions []string

	// A file has one of the signatures at offset. In them, ? is any byte.
	signatures []string
	offset     int
	// confirm, if set, must hold of the head too: text could have the signature.
	confirm func(head []byte) bool
}

// The first format that fits is the file's.
var formats = []format{
	{kind: Tar, advice: extract, extensions: []string{".tar"}, signatures: []string{"ustar\x00", "ustar  \x00"}, offset: 257},
	{kind: Gzip, extensions: []string{".gz", ".tgz", ".gzip"}, signatures: []string{"\x1f\x8b"}},
	{kind: Bzip2, extensions: []string{".bz2", ".bzip2"}, signatures: []string{"BZh?1AY&SY", "BZh?\x17rE8P\x90"}, confirm: isBinary},
	{kind: Zstd, extensions: []string{".zst", ".zstd"}, signatures: []string{"\x28\xb5\x2f\xfd", "?*M\x18"}}, // or a skippable frame

	{kind: "compressed with xz", advice: recompress, extensions: []string{".xz"}, signatures: []string{"\xfd7zXZ\x00"}},
	{kind: "compressed with lzma", advice: recompress, extensions: []string{".lzma"}, signatures: []string{"]\x00\x00??\xff\xff\xff\xff\xff\xff\xff\xff"}},
	{kind: "compressed with lzip", advice: recompress, extensions: []string{".lz"}, signatures: []string{"LZIP\x01?\x00"}},
	{kind: "compressed with lz4", advice: recompress, extensions: []string{".lz4"}, signatures: []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}},
	{kind: "compressed with lzo", advice: recompress, extensions: []string{".lzo"}, signatures: []string{"\x89LZO\x00"}},
	{kind: "compressed with snappy", advice: recompress, extensions: []string{".snappy", ".sz"}, signatures: []string{"\xff\x06\x00\x00sNaPpY", "\x82SNAPPY\x00"}},
	{kind: "compressed with zlib", advice: recompress, extensions: []string{".deflate", ".zz"}, signatures: []string{"x\x9c", "x\xda"}, confirm: isNoise},
	{kind: "compressed with brotli", advice: recompress, extensions: []string{".br"}},
	{kind: "compressed with Unix compress", advice: recompress, extensions: []string{".z"}, signatures: []string{"\x1f\x9d"}},

	{kind: "a workbook or an office document", advice: export, extensions: []string{".xlsx", ".ods", ".docx"}, signatures: []string{"PK\x03\x04"}, confirm: isOffice},
	{kind: "a workbook or an office document", advice: export, extensions: []string{".xls"}, signatures: []string{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}},
	{kind: Zip, advice: extract, extensions: []string{".zip", ".jar", ".whl"}, signatures: []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}},
	{kind: "a 7z archive", advice: extract, extensions: []string{".7z"}, signatures: []string{"7z\xbc\xaf\x27\x1c"}},
	{kind: "a rar archive", advice: extract, extensions: []string{".rar"}, signatures: []string{"Rar!\x1a\x07"}},

	{kind: "a Parquet file", advice: export, extensions: []string{".parquet"}, signatures: []string{"PAR1\x15"}},
	{kind: "an ORC file", advice: export, extensions: []string{".orc"}, signatures: []string{"ORC"}, confirm: isNoise},
	{kind: "an Avro file", advice: export, extensions: []string{".avro"}, signatures: []string{"Obj\x01"}, confirm: isBinary},
	{kind: "an Arrow file", advice: export, extensions: []string{".arrow", ".feather"}, signatures: []string{"ARROW1\x00\x00"}},
	{kind: "a SequenceFile", advice: export, signatures: []string{"SEQ\x06"}},
	{kind: "an SQLite database", advice: export, signatures: []string{"SQLite format 3\x00"}},
}

// Of returns the kind of a file that begins with head, which must have HeadBytes
// or all of the file. The name counts only for bytes that have no signature and
// are no text either: some kinds have none, and damage can take it away.
func Of(name string, head []byte) Kind {
	head = head[:min(len(head), HeadBytes)]
	for i := range formats {
		if f := &formats[i]; f.signs(head, false) && (f.confirm == nil || f.confirm(head)) {
			return f.kind
		}
	}
	if f := named(name); f != nil && len(head) > 0 && (isBinary(head) || f.kind.Compressed() && f.signs(head, true) && !bytes.HasSuffix(head, []byte{'\n'})) {
		return f.kind
	}
	return Plain
}

// Named returns the kind that a name suggests. It is for estimates, where a look
// at the bytes would cost too much.
func Named(name string) Kind {
	if f := named(name); f != nil {
		return f.kind
	}
	return Plain
}

// Compressed reports whether [Open] unpacks the kind.
func (k Kind) Compressed() bool { return k == Gzip || k == Bzip2 || k == Zstd }

// notText returns the fault of a file that was given as text.
func (k Kind) notText(name string) error {
	i := slices.IndexFunc(formats, func(f format) bool { return f.kind == k })
	return Fault(fmt.Sprintf("%s is %s, and cannot be read as text: %s", name, k, formats[i].advice))
}

var byExtension = func() map[string]*format {
	m := map[string]*format{}
	for i, f := range formats {
		for _, ext := range f.extensions {
			m[ext] = &formats[i]
		}
	}
	return m
}()

func named(name string) *format { return byExtension[strings.ToLower(path.Ext(name))] }

// within returns the name of what a compressed file holds.
func within(name string) string {
	switch ext := path.Ext(name); {
	case strings.EqualFold(ext, ".tgz"):
		return strings.TrimSuffix(name, ext) + ".tar"
	case named(name) != nil:
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// signs reports whether head has a signature or, if cut is set, ends within one.
func (f *format) signs(head []byte, cut bool) bool {
	head = head[min(f.offset, len(head)):]
	for _, signature := range f.signatures {
		i := 0
		for i < len(signature) && i < len(head) && (head[i] == signature[i] || signature[i] == '?') {
			i++
		}
		if i == len(signature) || cut && i == len(head) && strings.Trim(signature[:i], "?") != "" {
			return true
		}
	}
	return false
}

// isBinary reports whether head has what text does not: an odd control character,
// or the run of ones that erased storage gives.
func isBinary(head []byte) bool {
	var order binary.ByteOrder // of UTF-16, which PowerShell's > makes even of a gzip file
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return slices.ContainsFunc(head, isOdd) || bytes.Contains(head, []byte("\xff\xff\xff\xff"))
	}
	for ; len(head) >= 2; head = head[2:] {
		if isOdd(order.Uint16(head)) {
			return true
		}
	}
	return false
}

// isOdd leaves out the control characters of layout and colour, and separators such as Hive's.
func isOdd[C byte | uint16](c C) bool {
	return c == 0 || c >= 0x04 && c <= 0x06 || c >= 0x0e && c <= 0x19
}

// isNoise is isBinary for a signature so short that a stray NUL must not confirm it.
func isNoise(head []byte) bool {
	for i := 1; i < utf8.UTFMax && len(head) > HeadBytes-utf8.UTFMax+1 && !utf8.Valid(head); i++ {
		head = head[:len(head)-1] // the head may end within a character
	}
	return isBinary(head) && !utf8.Valid(head)
}

// isOffice goes by the name of a zip archive's first entry.
func isOffice(head []byte) bool {
	const nameAt = 30
	first := string(head[min(nameAt, len(head)):])
	return slices.ContainsFunc([]string{"[Content_Types].xml", "_rels/", "docProps/", "xl/", "mimetypeapplication/vnd.oasis"}, func(name string) bool {
		return strings.HasPrefix(first, name)
	})
}
