//go:build !amd64

package unsnappy

import "github.com/klauspost/compress/s2"

func decode(dst, block []byte, _ int) bool {
	_, err := s2.Decode(dst, block)
	return err == nil
}
