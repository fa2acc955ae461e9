// Package blocks keeps files as checksummed, replicated blocks on the
// cluster's stores. It knows no names: a File says all that a reader needs.
package blocks

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"
)

// A File is a self-contained reference to a file's bytes. It stays readable
// when replicas move. Copies share their extents, which must not be changed.
type File struct {
	Size     int64    `cbor:"1,keyasint,omitempty"`
	Sum      Sum      `cbor:"2,keyasint"`
	Replicas int      `cbor:"3,keyasint,omitempty"` // how many are wanted
	Extents  []Extent `cbor:"4,keyasint,omitempty"` // in file order
}

// An Extent is a stretch of a file's bytes that lies in one block.
type Extent struct {
	_      struct{} `cbor:",toarray"`
	At     int64    // in the file
	Offset int64    // in the block
	Length int64
	Block  *Block
}

// Packed reports whether the block holds other bytes too.
func (e Extent) Packed() bool { return e.Length < e.Block.Size }

// A Block is an immutable object that holds part of a file, or many small ones.
type Block struct {
	_      struct{} `cbor:",toarray"`
	ID     ID
	Size   int64    // of the data, without checksums
	Stores []string // where the replicas were last known to be
}

// Slice returns a reference that can read only the given range, and perhaps a
// little around it. Offsets keep their meaning. A negative length means to the end.
func (f File) Slice(offset, length int64) File {
	if length < 0 || length > f.Size-offset {
		length = f.Size - offset
	}
	all := f.Extents
	all = all[sort.Search(len(all), func(i int) bool { return all[i].At+all[i].Length > offset }):]
	f.Extents = all[:sort.Search(len(all), func(i int) bool { return all[i].At >= offset+length })]
	return f
}

// A Sum identifies content, however it is cut into blocks: it is the XXH3-128
// of the whole file.
type Sum [16]byte

func (s Sum) String() string { return hex.EncodeToString(s[:]) }

// SumOf returns the Sum that a file with the reader's bytes would have.
func SumOf(r io.Reader) (Sum, error) {
	h := xxh3.New()
	_, err := io.Copy(h, r)
	return h.Sum128().Bytes(), err
}

// An ID names a block: its kind, the Tag of the lease that it was written
// under, and eight random bytes.
type ID [16]byte

// A Tag marks the blocks of one lease.
type Tag [7]byte

// The key prefixes of the two kinds of block.
const (
	DataPrefix     = "blocks/"
	ManifestPrefix = "manifests/"
)

const dataKind, manifestKind = 0xd0, 0xa0

// TagOf returns the tag of a lease.
func TagOf(lease string) Tag {
	sum := sha256.Sum256([]byte(lease))
	return Tag(sum[:len(Tag{})])
}

func newID(kind byte, lease string) ID {
	id, tag := ID{kind}, TagOf(lease)
	copy(id[1:], tag[:])
	_, _ = rand.Read(id[1+len(tag):]) // never fails
	return id
}

// NewManifestID returns an unused name for a block of the namespace's own data.
func NewManifestID(lease string) ID { return newID(manifestKind, lease) }

// ParseKey is the inverse of ID.Key. It reports false for any other key.
func ParseKey(key string) (ID, bool) {
	_, name, _ := strings.Cut(key, "/")
	raw, err := hex.DecodeString(name)
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, false
	}
	return ID(raw), ID(raw).Key() == key
}

// Tag returns the tag of the lease that the block was written under.
func (id ID) Tag() Tag { return Tag(id[1:]) }

// DataPrefix begins the keys of the data blocks that bear the tag.
func (t Tag) DataPrefix() string {
	return DataPrefix + hex.EncodeToString(append([]byte{dataKind}, t[:]...))
}

// IsManifest reports whether the block holds the namespace's own data.
func (id ID) IsManifest() bool { return id[0] == manifestKind }

// Key returns the key of the block's replicas.
func (id ID) Key() string {
	if id.IsManifest() {
		return ManifestPrefix + id.String()
	}
	return DataPrefix + id.String()
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }
