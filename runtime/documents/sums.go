package documents

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/runtime/output"
)

// sums is a writer that keeps what the manifest says of an output's content.
type sums struct {
	strong hash.Hash
	quick  xxh3.Hasher
	bytes  int64
}

func newSums() *sums { return &sums{strong: sha256.New()} }

func (s *sums) Write(p []byte) (int, error) {
	s.strong.Write(p)
	s.bytes += int64(len(p))
	return s.quick.Write(p)
}

func (s *sums) describe(e *output.Entry) {
	e.Bytes, e.SHA256, e.XXH128 = s.bytes, hex.EncodeToString(s.strong.Sum(nil)), blocks.Sum(s.quick.Sum128().Bytes()).String()
}
